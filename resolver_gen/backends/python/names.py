"""Which file names Python can import a resolver by."""

import keyword
import sys
from pathlib import Path

from resolver_gen.errors import InputError
from resolver_gen.text import printable

_ALSO_IMPORTED = ("numpy", "ml_dtypes")


def refuse_unimportable(output: Path, *, force: bool) -> None:
    start, name = f"{printable(output)}: Python cannot import it", output.stem
    if output.suffix != ".py":
        raise InputError(f"{start}. Name a .py file.")
    if "." in name:
        raise InputError(f"{start}, since a dot in its name means a package. Use an underscore.")
    in_package = output.with_name("__init__.py").is_file()
    if name in (*sys.stdlib_module_names, *_ALSO_IMPORTED) and not (in_package or force):
        raise InputError(
            f"{start}, since it would hide the module {name} or be hidden by it. Choose another "
            "name, or give --force if it goes into a package."
        )


def import_warning(output: Path) -> str | None:
    if output.stem.isidentifier() and not keyword.iskeyword(output.stem):
        return None
    return (
        f"an import statement cannot name {printable(output.name)}. Rename it, or load it with "
        "importlib.import_module"
    )
