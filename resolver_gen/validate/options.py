"""What to validate, and the report of what was."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from resolver_gen.errors import InputError

NOT_VALIDATED = "nothing was run (--no-validate)"


@dataclass(frozen=True)
class Validation:
    """How to validate.

    `inputs` is an `.npz` file of real inputs, and `expected` one of the outputs that they must
    give. `tensorflow` also compares with TensorFlow's interpreter. `timeout` is in seconds per run.
    """

    inputs: str | os.PathLike[str] | None = None
    expected: str | os.PathLike[str] | None = None
    tensorflow: bool = False
    timeout: float | None = None

    def __post_init__(self) -> None:
        if self.expected and not self.inputs:
            raise InputError("--expected needs the inputs that give those outputs. Add --inputs.")
        if self.timeout is not None and not 0 < self.timeout <= 1e6:
            raise InputError("--timeout must be a number of seconds above 0, and at most 1000000.")

    @property
    def files(self) -> list[Path]:
        return [Path(path) for path in (self.inputs, self.expected) if path]


@dataclass(frozen=True)
class ValidationReport:
    """A validation that fails raises an error, so it has no report.

    `status` is `partial` if some model could not be run. `checked` and `not_checked` say in
    sentences what was done, and `outputs` counts the arrays that were compared.
    """

    status: Literal["passed", "partial", "skipped"]
    outputs: int = 0
    checked: tuple[str, ...] = ()
    not_checked: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def report(
    outputs: int, checked: Sequence[str], not_checked: Sequence[str], warnings: Sequence[str] = ()
) -> ValidationReport:
    details = (outputs, tuple(checked), tuple(not_checked), tuple(warnings))
    if not checked:
        return ValidationReport("skipped", *details)
    return ValidationReport("partial" if not_checked else "passed", *details)


def skipped(reason: str) -> ValidationReport:
    return report(0, [], [reason])
