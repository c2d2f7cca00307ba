"""`resolver-gen size MODEL...`"""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated

from typer import Option

import resolver_gen
from resolver_gen.cli import options
from resolver_gen.cli.console import field, print_json, table, working
from resolver_gen.cli.summary import print_excluded, print_runtimes, print_sizes
from resolver_gen.text import listed_shapes, printable

if TYPE_CHECKING:
    from resolver_gen.api.size import SizeReport

_BAR_WIDTH = 40


def command(
    models: options.Models,
    kept: options.Kept,
    machine: options.Machine,
    console: options.Console,
    form: Annotated[
        str | None,
        Option("--format", metavar="python|wheel|c|jnilibs", help="The build to measure."),
    ] = None,
    why: Annotated[
        str | None, Option(metavar="NAME", help="Show the references that keep a function instead.")
    ] = None,
    compare: Annotated[
        bool, Option("--compare", help="Show each mode's bytes and inference time instead.")
    ] = False,
    inputs: options.Inputs = None,
    input_shape: options.InputShapes = None,
) -> None:
    """Show where the bytes of the models' slim build go, or those of a slim library or archive."""
    with working(console) as progress:
        report = resolver_gen.size(
            models,
            xnnpack=not kept.no_xnnpack,
            fallback=not kept.no_fallback,
            keep_all_types=kept.keep_all_types,
            custom_ops=options.custom_ops(kept.custom_op),
            target=machine.target(),
            why=why,
            compare=compare,
            format=form,
            spare_ops=kept.op or (),
            signatures=kept.signature or (),
            exclude=kept.exclude or (),
            inputs=inputs,
            input_shapes=options.input_shapes(input_shape),
            progress=progress,
        )
    if console.as_json:
        print_json(**asdict(report))
        return
    if report.chains:
        print("\n\n".join("\n  -> ".join(map(printable, chain)) for chain in report.chains))
    elif report.modes_by_platform:
        for number, (platform, modes) in enumerate(report.modes_by_platform.items()):
            print(end="\n" * bool(number))
            field("Target", [platform])
            _print_modes(replace(report, modes=modes, shapes={} if number else report.shapes))
    elif report.modes:
        _print_modes(report)
    elif report.parts:
        _print_parts(report)
    if report.runtimes:
        print_runtimes(report.runtimes)
    print_excluded(report.excluded)
    field("Not read", report.not_read)


def _print_parts(report: "SizeReport") -> None:
    largest, rows = max(part.bytes for part in report.parts), [("part", "bytes", "alone", "")]
    for whole in report.parts:
        for part in (whole, *(report.xnnpack if whole.name == "XNNPACK" else ())):
            name = printable(part.name) if part is whole else f"  {part.name}"
            alone = "" if part.alone is None else f"{part.alone:,}"
            bar = ("#" if part is whole else "-") * round(_BAR_WIDTH * part.bytes / largest)
            rows.append((name, f"{part.bytes:,}", alone, bar))
    print(*table([*rows, ("total", f"{report.bytes:,}", "", "")], right=[1, 2]), sep="\n")
    if report.footprints[1:] or any(each.zipped_bytes for each in report.footprints):
        print(f"\nThat is for {report.footprints[0].platform}.")
        print_sizes(report.footprints)
    if report.spare_ops:
        costs = [(op.name, f"{op.bytes:,}") for op in report.spare_ops]
        print("", *table([("spare op", "adds"), *costs], right=[1]), sep="\n")
    if report.models:
        added = [(printable(m.name), f"{m.bytes:,}", f"{m.alone:,}") for m in report.models]
        print("", *table([("model", "adds", "alone"), *added], right=[1, 2]), sep="\n")


def _print_modes(report: "SizeReport") -> None:
    modes = report.modes
    stock = modes[0].seconds

    def time(seconds: float | None, model: str) -> str:
        reference = stock[model]
        return (
            f"{seconds * 1e3:,.3f} ms ({seconds / reference:.2f}x)"
            if seconds and reference
            else "-"
        )

    rows = [("mode", "bytes", *map(printable, stock))]
    for mode in modes:
        times = (time(seconds, model) for model, seconds in mode.seconds.items())
        rows.append((mode.name, f"{mode.bytes:,}" if mode.bytes else "-", *times))
    print(*table(rows, right=range(1, len(rows[0]))), sep="\n")
    field("Stock", [printable(modes[0].compared)])
    timed = [f"{printable(model)}: {listed_shapes(each)}" for model, each in report.shapes.items()]
    field(
        "Timed on",
        timed
        and [*timed, "Times depend on the shapes. For others, give --input-shape or --inputs."],
    )
    field("Note", dict.fromkeys(mode.note for mode in modes if mode.note))
