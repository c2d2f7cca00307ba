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
    resolver: Annotated[
        Path,
        Argument(readable=False, help="A generated resolver.py, wheel, C library or SDK folder."),
    ],
    models: options.Models,
    trial: options.Trial,
    console: options.Console,
    litert_wheel: options.LitertWheel = None,
    exclude: options.Exclusions = None,
) -> None:
    """Validate a generated interpreter or C library again."""
    with working(console) as progress:
        report = resolver_gen.verify(
            resolver,
            models,
            target=resolver_gen.Target(
                litert_wheel=litert_wheel, python_command=trial.target_python
            ),
            validation=trial.validation(),
            exclude=exclude or (),
            progress=progress,
        )
    if console.as_json:
        print_json(validation=asdict(report))
    else:
        print_validation(report)
