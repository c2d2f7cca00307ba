"""`resolver-gen unflex MODEL -o OUTPUT`"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import resolver_gen
from resolver_gen.cli import options
from resolver_gen.cli.console import field, print_json, working, wrapped
from resolver_gen.cli.summary import print_validation
from resolver_gen.errors import InputError
from resolver_gen.text import counted, printable


def command(
    model: Annotated[
        Path, Argument(readable=False, help="A .tflite file, a .keras file or a SavedModel.")
    ],
    output: Annotated[
        Path, Option("-o", "--output", readable=False, metavar="FILE", help="The model to write.")
    ],
    console: options.Console,
    signature: options.Signatures = None,
    source: Annotated[
        Path | None,
        Option(metavar="PATH", help="The .keras file or SavedModel to compare the result with."),
    ] = None,
    flex_python: Annotated[
        str | None,
        Option(metavar="COMMAND", help="Starts a Python with tensorflow 2.18, to compare with."),
    ] = None,
    inputs: options.Inputs = None,
    input_shape: options.InputShapes = None,
    expected: options.Expected = None,
    timeout: options.Timeout = None,
    strict: options.Strict = False,
    no_validate: Annotated[bool, Option("--no-validate", help="Do not run the result.")] = False,
    force: Annotated[
        bool, Option("--force", help="Replace a file that unflex did not write.")
    ] = False,
) -> None:
    """Rewrite a model's Flex ops as builtin ones."""
    with working(console) as progress:
        if no_validate and (strict or source or flex_python or inputs or expected):
            raise InputError("--no-validate leaves nothing to compare. Drop it, or the other flag.")
        shapes = options.input_shapes(input_shape)
        validation = resolver_gen.Validation(
            inputs, expected, timeout=timeout, input_shapes=shapes, strict=strict
        )
        report = resolver_gen.unflex(
            model,
            output,
            signatures=signature or (),
            source=source,
            flex_python=flex_python,
            validation=None if no_validate else validation,
            force=force,
            progress=progress,
        )
    if console.as_json:
        print_json(**asdict(report))
        return
    ops = [f"{op} ({counted(count, 'node')})" for op, count in report.rewritten.items()]
    field("Rewrote", wrapped(", ".join(ops) or "nothing, since the model has no Flex op"))
    field("Wrote", [f"{printable(report.file.path)} ({report.file.bytes:,} bytes)"])
    print_validation(report.validation)
    field("Note", [line for note in report.notes for line in wrapped(note)])
