"""`resolver-gen size MODEL...`"""

from dataclasses import asdict
from typing import Annotated

from typer import Option

import resolver_gen
from resolver_gen.cli import options
from resolver_gen.cli.console import print_json, table, working
from resolver_gen.text import printable

_BAR_WIDTH = 40


def command(
    models: options.Models,
    kept: options.Kept,
    machine: options.Machine,
    console: options.Console,
    form: Annotated[
        str, Option("--format", metavar="python|wheel|c", help="The build to measure.")
    ] = "python",
    why: Annotated[
        str | None, Option(metavar="NAME", help="Show the references that keep a function instead.")
    ] = None,
) -> None:
    """Show where the bytes of the models' slim build go."""
    with working(console) as progress:
        report = resolver_gen.size(
            models,
            xnnpack=not kept.no_xnnpack,
            fallback=not kept.no_fallback,
            keep_all_types=kept.keep_all_types,
            custom_ops=options.custom_ops(kept.custom_op),
            target=machine.target(),
            why=why,
            format=form,
            progress=progress,
        )
    if console.as_json:
        print_json(**asdict(report))
    elif report.chains:
        print("\n\n".join("\n  -> ".join(map(printable, chain)) for chain in report.chains))
    else:
        largest = max(part.bytes for part in report.parts)
        rows = [
            (
                printable(part.name),
                f"{part.bytes:,}",
                "" if part.alone is None else f"{part.alone:,}",
                "#" * round(_BAR_WIDTH * part.bytes / largest),
            )
            for part in report.parts
        ]
        rows = [("part", "bytes", "alone", ""), *rows, ("total", f"{report.bytes:,}", "", "")]
        print(*table(rows, right=[1, 2]), sep="\n")
