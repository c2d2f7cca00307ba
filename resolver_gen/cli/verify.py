"""`resolver-gen verify RESOLVER MODEL...`"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument

import resolver_gen
from resolver_gen.cli import options
from resolver_gen.cli.console import print_json, working
from resolver_gen.cli.summary import print_validation


def command(
    resolver: Annotated[Path, Argument(readable=False, help="A generated resolver.py.")],
    models: options.Models,
    inputs: options.Inputs = None,
    expected: options.Expected = None,
    reference: options.SecondReference = options.Reference.LITERT,
    timeout: options.Timeout = None,
    litert_wheel: options.LitertWheel = None,
    target_python: options.TargetPython = None,
    as_json: options.Json = False,
) -> None:
    """Validate a generated interpreter again."""
    with working(as_json=as_json) as progress:
        report = resolver_gen.verify(
            resolver,
            models,
            target=resolver_gen.Target(litert_wheel=litert_wheel, python_command=target_python),
            validation=options.validation(inputs, expected, reference, timeout),
            progress=progress,
        )
    if as_json:
        print_json(validation=asdict(report))
    else:
        print_validation(report)
