"""The `BUILD` table of a generated resolver, and the name of its library."""

import ast
import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from resolver_gen.errors import InputError
from resolver_gen.existing.source import literal_table, read_source
from resolver_gen.platforms import platforms
from resolver_gen.text import printable, source_text

FORMAT_VERSION = 3
LIBRARY_NAME = re.compile(r"libslim_[0-9a-f]{16}\.so")
_LIBRARY_FIELD = re.compile(rf"""["']library["']: ["']({LIBRARY_NAME.pattern})["']""")


@dataclass(frozen=True)
class BuildRecord:
    """The `BUILD` table of a generated resolver.

    `custom_ops` may be used with no registration, since XNNPACK or the application has them.
    An `embedded` library is inside the resolver. Only XNNPACK can run the ops `without_fallback`.
    `spare_ops` and `signatures` are as --op and --signature named them.
    """

    format: int
    litert: str
    platform: str
    machine: str
    library: str
    embedded: bool
    xnnpack: bool
    trimmed: bool
    custom_ops: list[str]
    without_fallback: list[str]
    spare_ops: list[str]
    signatures: list[str]


def library_name(content: bytes) -> str:
    return f"libslim_{hashlib.sha256(content).hexdigest()[:16]}.so"


def read_record(module: ast.Module, path: Path) -> BuildRecord:
    """Read a generated resolver's record without running it."""
    table = literal_table(module, "BUILD")
    if isinstance(table.get("format"), int) and table["format"] > FORMAT_VERSION:
        raise InputError(f"{printable(path)}: a newer resolver-gen wrote it. Upgrade resolver-gen.")
    if table.get("format") == 1:
        table = {key: table.get(key) for key in BuildRecord.__annotations__}
        table |= {"embedded": False, "without_fallback": []}
    if table.get("format") in (1, 2):
        table |= {"platform": f"linux-{table.get('machine')}", "spare_ops": [], "signatures": []}
    kinds = {
        name: getattr(kind, "__origin__", kind)
        for name, kind in BuildRecord.__annotations__.items()
    }
    if (
        {key: type(value) for key, value in table.items()} != kinds
        or table["platform"] not in platforms()
        or not LIBRARY_NAME.fullmatch(table["library"])
    ):
        raise InputError(
            f"{printable(path)}: it has no BUILD table as resolver-gen writes one. Give a "
            "generated resolver.py, or use `check --resolver` for other forms."
        )
    return BuildRecord(**table)


def python_of(module: ast.Module) -> str | None:
    """The one Python version that a build of format 1 runs on. Later ones run on any."""
    version = literal_table(module, "BUILD").get("python")
    return version if isinstance(version, str) else None


def libraries_named_by(path: Path) -> set[str]:
    try:
        return set(_LIBRARY_FIELD.findall(source_text(read_source(path))))
    except InputError:
        return set()
