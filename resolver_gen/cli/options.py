"""The arguments that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import resolver_gen


class Reference(StrEnum):
    LITERT = "litert"
    TENSORFLOW = "tensorflow"


Models = Annotated[
    list[Path],
    Argument(
        metavar="MODEL",
        readable=False,
        show_default=False,
        help="A .tflite or .task file, a C array, a SavedModel, a .keras file, or a folder.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
NoXnnpack = Annotated[bool, Option("--no-xnnpack", help="Leave XNNPACK out: smallest, but slower.")]
KeepAllTypes = Annotated[
    bool, Option("--keep-all-types", help="Select by op only, and keep XNNPACK whole.")
]
CustomOps = Annotated[
    list[str] | None,
    Option(
        "--custom-op",
        metavar="NAME[=FUNCTION]",
        help="A custom op that your application or a delegate supplies. Repeat it for each.",
    ),
]
Platform = Annotated[
    str | None, Option("--target", metavar="PLATFORM", help="linux-x86_64 or linux-aarch64.")
]
PythonVersion = Annotated[str | None, Option(metavar="X.Y", help="The target's Python version.")]
LitertVersion = Annotated[str | None, Option(metavar="X.Y.Z", help="The LiteRT release to use.")]
LitertWheel = Annotated[
    Path | None, Option(metavar="FILE", help="An official wheel to use, offline.")
]
TargetPython = Annotated[
    str | None, Option(metavar="COMMAND", help="Starts the target's Python, to validate there.")
]
Inputs = Annotated[Path | None, Option(metavar="FILE.npz", help="Real inputs to validate with.")]
Expected = Annotated[
    Path | None, Option(metavar="FILE.npz", help="The outputs that those inputs must give.")
]
SecondReference = Annotated[
    Reference, Option("--reference", help="tensorflow also compares with TensorFlow's interpreter.")
]
Timeout = Annotated[
    float | None, Option(metavar="SECONDS", help="How long one run of a model may take.")
]


def custom_ops(given: list[str] | None) -> dict[str, str | None]:
    """Split each NAME=FUNCTION at its last `=`. A name that holds one can end in a bare `=`."""
    pairs = (text.rsplit("=", 1) for text in given or ())
    return {pair[0]: pair[-1] if len(pair) == 2 and pair[1] else None for pair in pairs}


def validation(
    inputs: Path | None, expected: Path | None, reference: Reference, timeout: float | None
) -> "resolver_gen.Validation":
    return resolver_gen.Validation(inputs, expected, reference is Reference.TENSORFLOW, timeout)
