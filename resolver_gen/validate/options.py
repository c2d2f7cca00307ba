"""How to validate."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from resolver_gen.errors import InputError


@dataclass(frozen=True)
class Validation:
    """How to validate.

    `inputs` is an `.npz` file of real inputs, and `expected` one of the outputs that they must
    give. `tensorflow` also compares with TensorFlow's interpreter. `timeout` is seconds per call.
    `input_shapes` gives, by name, the shapes at which inputs with dynamic axes are generated.
    `device` runs an Android library through adb: on the one that is attached, or on that serial.
    `strict` makes any status but `passed` an error.
    """

    inputs: str | os.PathLike[str] | None = None
    expected: str | os.PathLike[str] | None = None
    tensorflow: bool = False
    timeout: float | None = None
    input_shapes: Mapping[str, Sequence[int]] = field(default_factory=dict, hash=False)
    device: bool | str = False
    strict: bool = False

    def __post_init__(self) -> None:
        if self.expected and not self.inputs:
            raise InputError("--expected needs the inputs that give those outputs. Add --inputs.")
        if self.timeout is not None and not 0 < self.timeout <= 1e6:
            raise InputError("--timeout must be a number of seconds above 0, and at most 1000000.")

    @property
    def files(self) -> list[Path]:
        return [Path(path) for path in (self.inputs, self.expected) if path]
