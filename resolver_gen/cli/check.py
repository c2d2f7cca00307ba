"""`resolver-gen check MODEL...`"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import resolver_gen
from resolver_gen.cli import options
from resolver_gen.cli.console import field, print_json, working
from resolver_gen.errors import describe
from resolver_gen.text import counted, listed


def command(
    models: options.Models,
    console: options.Console,
    runtime: Annotated[
        str | None,
        Option(
            metavar="NAME", help="litert (the default without --resolver), micro or tflite-2.14."
        ),
    ] = None,
    resolver: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A Python, C++ or Micro resolver, or our wheel or C library. It is never run.",
        ),
    ] = None,
    no_xnnpack: options.NoXnnpack = False,
    custom_op: options.CustomOps = None,
    inputs: options.Inputs = None,
    input_shape: options.InputShapes = None,
) -> None:
    """Hold the models against a runtime or an existing resolver."""
    with working(console) as progress:
        progress("Checking")
        report = resolver_gen.check(
            models,
            runtime=runtime,
            resolver=resolver,
            xnnpack=not no_xnnpack,
            custom_ops=options.custom_ops(custom_op),
            inputs=inputs,
            input_shapes=options.input_shapes(input_shape),
        )
    if console.as_json:
        print_json(ok=not report.problems, **asdict(report))
    else:
        verdict = counted(len(report.problems), "problem") if report.problems else "No problems"
        print(f"{verdict} against {listed(report.against)}", *describe(report.problems), sep="\n")
        field("Not checked", report.not_checked)
        field("Warning", report.warnings)
    raise Exit(1 if report.problems else 0)
