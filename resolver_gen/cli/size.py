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
    why: Annotated[
        str | None, Option(metavar="NAME", help="Show the references that keep a function instead.")
    ] = None,
    no_xnnpack: options.NoXnnpack = False,
    keep_all_types: options.KeepAllTypes = False,
    custom_op: options.CustomOps = None,
    platform: options.Platform = None,
    python_version: options.PythonVersion = None,
    litert_version: options.LitertVersion = None,
    litert_wheel: options.LitertWheel = None,
    as_json: options.Json = False,
) -> None:
    """Show where the bytes of the models' slim interpreter go."""
    with working(as_json=as_json) as progress:
        report = resolver_gen.size(
            models,
            xnnpack=not no_xnnpack,
            keep_all_types=keep_all_types,
            custom_ops=options.custom_ops(custom_op),
            target=resolver_gen.Target(platform, python_version, litert_version, litert_wheel),
            why=why,
            progress=progress,
        )
    if as_json:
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
