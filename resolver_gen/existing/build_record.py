"""The `BUILD` table of a generated resolver, and the names of its libraries."""

import ast
import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from resolver_gen.errors import InputError
from resolver_gen.existing.source import literal_table, read_source
from resolver_gen.platforms import platforms
from resolver_gen.text import printable, source_text

FORMAT_VERSION = 4
LIBRARY_NAME = re.compile(r"libslim_[0-9a-f]{16}\.(?:so|pyd)")
_LIBRARY_FIELD = re.compile(rf"""["'][\w-]+["']: ["']({LIBRARY_NAME.pattern})["']""")
_SINCE_FORMAT_1 = ("format", "litert", "xnnpack", "trimmed", "custom_ops")


@dataclass(frozen=True)
class BuildRecord:
    """The `BUILD` table of a generated resolver.

    `libraries` has the name of each platform's library. `custom_ops` may be used with no
    registration, since XNNPACK or the application has them.
    `embedded` libraries are inside the resolver. Only XNNPACK can run the ops `without_fallback`.
    `spare_ops` and `signatures` are as --op and --signature named them.
    """

    format: int
    litert: str
    libraries: dict[str, str]
    embedded: bool
    xnnpack: bool
    trimmed: bool
    custom_ops: list[str]
    without_fallback: list[str]
    spare_ops: list[str]
    signatures: list[str]


def library_name(content: bytes) -> str:
    """Packagers follow an import of it, so it ends as that system's modules do."""
    ending = "pyd" if content.startswith(b"MZ") else "so"
    return f"libslim_{hashlib.sha256(content).hexdigest()[:16]}.{ending}"


def upgraded(table: dict[str, Any]) -> dict[str, Any]:
    """Bring the table of any earlier format up to the current one. `format` stays as it was."""
    table = dict(table)
    if table.get("format") == 1:
        table = {key: table.get(key) for key in (*_SINCE_FORMAT_1, "machine", "library")}
        table |= {"embedded": False, "without_fallback": []}
    if table.get("format") in (1, 2):
        table |= {"platform": f"linux-{table.get('machine')}", "spare_ops": [], "signatures": []}
    if table.get("format") in (1, 2, 3):
        table.pop("machine", None)
        table["libraries"] = {str(table.pop("platform", None)): table.pop("library", None)}
    return table


def read_record(module: ast.Module, path: Path) -> BuildRecord:
    """Read a generated resolver's record without running it."""
    table = upgraded(literal_table(module, "BUILD"))
    if isinstance(table.get("format"), int) and table["format"] > FORMAT_VERSION:
        raise InputError(f"{printable(path)}: a newer resolver-gen wrote it. Upgrade resolver-gen.")
    kinds = {
        name: getattr(kind, "__origin__", kind)
        for name, kind in BuildRecord.__annotations__.items()
    }
    if (
        {key: type(value) for key, value in table.items()} != kinds
        or not table["libraries"]
        or not table["libraries"].keys() <= platforms().keys()
        or not all(LIBRARY_NAME.fullmatch(str(name)) for name in table["libraries"].values())
    ):
        raise InputError(
            f"{printable(path)}: it has no BUILD table as resolver-gen writes one. Give a "
            "generated resolver.py, or use `check --resolver` for other forms."
        )
    return BuildRecord(**table)


def libraries_named_by(path: Path) -> set[str]:
    try:
        return set(_LIBRARY_FIELD.findall(source_text(read_source(path))))
    except InputError:
        return set()
