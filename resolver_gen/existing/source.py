"""Opens a resolver file, and reads literals from it without running it."""

import ast
import warnings
from pathlib import Path
from typing import Any

from resolver_gen.errors import InputError
from resolver_gen.parsing import PARSER
from resolver_gen.text import printable

MOST_RESOLVER_BYTES = 5_000_000


def read_source(path: Path) -> bytes:
    """Read a resolver of any form."""
    try:
        if not path.is_file():
            path.stat()
            raise InputError(f"{printable(path)}: it is not a regular file. Name the resolver.")
        with path.open("rb") as file:
            content = file.read(MOST_RESOLVER_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"{printable(path)}: cannot read it: {error.strerror}. Check the path."
        ) from None
    if len(content) > MOST_RESOLVER_BYTES:
        raise InputError(
            f"{printable(path)}: it is over the limit of {MOST_RESOLVER_BYTES:,} bytes for a "
            "resolver. Check that it is the right file."
        )
    return content


def parse_python(source: str, path: Path) -> ast.Module:
    try:
        with PARSER, warnings.catch_warnings(action="ignore"):  # Its style is not our business.
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(
            f"{printable(path)}: it is not valid Python: {printable(error)}. Correct or "
            "regenerate it."
        ) from None


def literal_table(module: ast.Module, name: str) -> dict[Any, Any]:
    """Return the value of a top-level `NAME = {...}`, or an empty table."""
    for statement in module.body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=found)], value=ast.Dict()) if found == name:
                try:
                    return dict(ast.literal_eval(statement.value))
                except (ValueError, TypeError):
                    break
    return {}
