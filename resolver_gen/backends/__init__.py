"""One folder per kind of output. Each describes itself in a `FORMAT`, and needs no registering."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from pkgutil import iter_modules, resolve_name
from typing import Any

from resolver_gen.errors import InputError
from resolver_gen.text import listed, printable

FOLDER = "/"
"""Among a format's `endings`, this stands for an output that is a folder."""
SLIM_FLAGS = (
    "--no-xnnpack", "--keep-all-types", "--target", "--python-version", "--litert-version",
    "--litert-wheel", "--target-python", "--input-shape", "--reference", "--self-test",
    "--max-bytes", "--link-map", "--no-fallback", "--device", "--signature", "--all-versions",
    "--symbols",
)  # fmt: skip
"""What every format with a slim library takes."""


@dataclass(frozen=True)
class Format:
    """`backend` is `module:class`, so that only the format in use is imported.

    An output whose name has one of `endings` selects the format. `flags` are those of
    `BuildSpec.particular_flags` that it takes.
    """

    name: str
    backend: str
    default_output: str
    endings: tuple[str, ...]
    flags: tuple[str, ...]

    def load(self) -> Any:
        return resolve_name(self.backend)

    def refuse_other_flags(self, flags: Iterable[str]) -> None:
        for flag in flags:
            if flag not in self.flags:
                raise InputError(
                    f"{flag} has no meaning with --format {self.name}. Drop one of them."
                )


def formats() -> dict[str, Format]:
    folders = (module.name for module in iter_modules(__path__) if module.ispkg)
    found = (import_module(f"{__name__}.{folder}").FORMAT for folder in folders)
    return {form.name: form for form in found}


def named(name: str) -> Format:
    if name not in (known := formats()):
        raise InputError(f"--format {printable(name)} is unknown. Use one of {listed(known)}.")
    return known[name]
