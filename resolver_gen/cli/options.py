"""The arguments that several commands share."""

import os
import re
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import resolver_gen
from resolver_gen.errors import InputError
from resolver_gen.platforms import target_names
from resolver_gen.text import printable

# "1,500 MB" could be either of two numbers, so commas group plain bytes only.
_BYTE_COUNT = re.compile(
    r"\+?(?=\.?\d)(?P<whole>\d{1,3}(,\d{3})+(?= ?(b|bytes)?$)|[\d_]{0,18})(?P<fraction>\.\d{1,9})?"
    r" ?((?P<prefix>[kmg])(?P<binary>i)?)?(b|bytes)?"
)


class Reference(StrEnum):
    LITERT = "litert"
    TENSORFLOW = "tensorflow"


MODELS = Argument(
    metavar="MODEL...",
    readable=False,
    show_default=False,
    help="A .tflite or .task file, an app, a C array, a SavedModel, a .keras file, or a folder.",
)
Models = Annotated[list[Path], MODELS]
NoXnnpack = Annotated[bool, Option("--no-xnnpack", help="Leave XNNPACK out: smallest, but slower.")]
CustomOps = Annotated[
    list[str] | None,
    Option(
        "--custom-op",
        metavar="NAME[=FUNCTION]",
        help="A custom op that your application or a delegate supplies. Repeat it for each.",
    ),
]
Signatures = Annotated[
    list[str] | None,
    Option(
        "--signature", metavar="KEY", help="Only what this signature reaches. Repeat it for each."
    ),
]
Exclusions = Annotated[
    list[str] | None,
    Option(
        "--exclude",
        metavar="PATTERN",
        help="Leave out the files of a folder or an app that match. Repeat it for each.",
    ),
]
LitertWheel = Annotated[
    Path | None, Option(metavar="FILE", help="An official wheel to use, offline.")
]
Inputs = Annotated[
    Path | None, Option(metavar="FILE.npz", help="Real inputs to run the models on.")
]
Expected = Annotated[
    Path | None, Option(metavar="FILE.npz", help="The outputs that those inputs must give.")
]
Timeout = Annotated[
    float | None, Option(metavar="SECONDS", help="How long one call of a model may take.")
]
Strict = Annotated[bool, Option("--strict", help='Fail unless the status is "passed".')]
InputShapes = Annotated[
    list[str] | None,
    Option(
        "--input-shape",
        metavar="NAME=1,1280",
        help="The shape at which to run an input with dynamic axes. Repeat it for each.",
    ),
]


@dataclass(frozen=True)
class Console:
    """What is printed"""

    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False
    verbose: Annotated[
        bool, Option("-v", "--verbose", help="Log each stage with its time, on standard error.")
    ] = False


@dataclass(frozen=True)
class Kept:
    """What is kept"""

    no_xnnpack: NoXnnpack = False
    no_fallback: Annotated[
        bool,
        Option("--no-fallback", help="Drop the builtin kernels of ops that XNNPACK takes whole."),
    ] = False
    keep_all_types: Annotated[
        bool,
        Option(
            "--keep-all-types",
            help="Select by op only: XNNPACK stays whole, and Micro gets plain calls.",
        ),
    ] = False
    custom_op: CustomOps = None
    op: Annotated[
        list[str] | None,
        Option(
            "--op",
            metavar="NAME[:TYPE,...]",
            help="Also keep this op, for models to come. Repeat it for each.",
        ),
    ] = None
    signature: Signatures = None
    exclude: Exclusions = None


@dataclass(frozen=True)
class Machine:
    """What it is for"""

    platform: Annotated[
        list[str] | None,
        Option(
            "--target",
            metavar="PLATFORM",
            help=f"{target_names()}. Repeat it for each. [default: this machine]",
        ),
    ] = None
    litert_version: Annotated[
        str | None, Option(metavar="X.Y.Z", help="The LiteRT release to use.")
    ] = None
    litert_wheel: LitertWheel = None

    def target(self, python_command: str | None = None) -> "resolver_gen.Target":
        return resolver_gen.Target(
            self.platform,
            litert_version=self.litert_version,
            litert_wheel=self.litert_wheel,
            python_command=python_command,
        )


@dataclass(frozen=True)
class Trial:
    """Validation"""

    target_python: Annotated[
        str | None, Option(metavar="COMMAND", help="Starts the target's Python, to validate there.")
    ] = None
    inputs: Inputs = None
    input_shape: InputShapes = None
    expected: Expected = None
    reference: Annotated[
        Reference,
        Option("--reference", help="tensorflow also compares with TensorFlow's interpreter."),
    ] = Reference.LITERT
    timeout: Timeout = None
    device: Annotated[
        str | None, Option(metavar="[SERIAL]", help="Android: run the library there, through adb.")
    ] = None
    strict: Strict = False

    def validation(self) -> "resolver_gen.Validation":
        tensorflow, shapes = self.reference is Reference.TENSORFLOW, input_shapes(self.input_shape)
        device = self.device is not None and (self.device or True)
        return resolver_gen.Validation(
            self.inputs, self.expected, tensorflow, self.timeout, shapes, device, self.strict
        )


def with_empty_serial(arguments: list[str]) -> list[str]:
    """Rewrite the command line for `--device`.

    Typer has no optional values, so a bare --device gets an empty one.
    """

    def is_serial(word: str) -> bool:
        is_file = os.path.exists(word) or re.search(r"/|\.(tflite|task|so|apk|aab)$", word)
        return bool(word) and not word.startswith("-") and not is_file

    pairs = zip(arguments, [*arguments[1:], ""], strict=False)
    return ["--device=" if a == "--device" and not is_serial(b) else a for a, b in pairs]


def byte_count(text: str | None) -> int | None:
    """Read 1500000, 1,500,000, 1.5MB or 640 KiB."""
    if text is None:
        return None
    parts = _BYTE_COUNT.fullmatch(text.strip().lower())
    if not parts or (parts["fraction"] and not parts["prefix"]):
        raise InputError(
            f"--max-bytes {printable(text)}: write it as 1500000, 1.5MB or 640KiB, with a point "
            "for decimals."
        )
    number = Decimal(re.sub("[,_]", "", parts["whole"] or "0") + (parts["fraction"] or ""))
    power = " kmg".index(parts["prefix"] or " ")
    return int(number * (1024 if parts["binary"] else 1000) ** power)


def custom_ops(given: list[str] | None) -> dict[str, str | None]:
    """Split each NAME=FUNCTION at its last `=`. A name that holds one can end in a bare `=`."""
    pairs = (text.rsplit("=", 1) for text in given or ())
    return {pair[0]: pair[-1] if len(pair) == 2 and pair[1] else None for pair in pairs}


def input_shapes(given: list[str] | None) -> dict[str, tuple[int, ...]]:
    """Read each NAME=1,1280. The shape may be pasted as `inspect` or numpy prints one."""
    shapes: dict[str, tuple[int, ...]] = {}
    for text in given or ():
        name, equals, axes = text.rpartition("=")
        lengths = re.split(r"\s*[,x]\s*|\s+", axes.strip("[](), \t"))
        if not equals or not all(re.fullmatch("[0-9]{1,18}", length) for length in lengths):
            raise InputError(
                f"--input-shape {printable(text)}: write it as NAME=1,1280, with a length for "
                "every axis. `resolver-gen inspect` lists the inputs."
            )
        shape = tuple(map(int, lengths))
        if shapes.setdefault(name.strip(), shape) != shape:
            raise InputError(f"--input-shape gives {printable(name)} two shapes. Drop one.")
    return shapes
