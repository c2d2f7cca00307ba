"""The files of a slim interpreter: `resolver.py`, its library and the library's notice."""

import ast
import inspect
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from resolver_gen.errors import InputError
from resolver_gen.existing.source import literal_table, read_source
from resolver_gen.litert.linker import LIBRARY_NAME, MODULE, SlimLibrary
from resolver_gen.model.records import Model
from resolver_gen.output.render import render
from resolver_gen.selection import Selection
from resolver_gen.shipped import facts
from resolver_gen.text import printable

FORMAT_VERSION = 1
NOTICE = "libslim.NOTICE.txt"
_LIBRARY_FIELD = re.compile(rf"""["']library["']: ["']({LIBRARY_NAME.pattern})["']""")


@dataclass(frozen=True)
class BuildRecord:
    """The `BUILD` table of a generated resolver.

    `custom_ops` may be used with no registration, since XNNPACK or the application has them.
    `cut_ops` are XNNPACK's other custom ops, whose code is gone.
    """

    format: int
    litert: str
    python: str
    machine: str
    library: str
    xnnpack: bool
    trimmed: bool
    ml_dtypes: bool
    custom_ops: list[str]
    cut_ops: list[str]


@dataclass(frozen=True)
class Bundle:
    resolver: bytes
    library: SlimLibrary
    record: BuildRecord

    def files(self, resolver_name: str) -> dict[str, bytes]:
        """The files in the order to publish them: the resolver names the library, so it is last."""
        return {
            self.library.name: self.library.content,
            NOTICE: render("notice.txt"),
            resolver_name: self.resolver,
        }


def make_bundle(
    models: Sequence[Model], selection: Selection, library: SlimLibrary, record: BuildRecord
) -> Bundle:
    source = inspect.getsource(facts)
    resolver = render(
        "resolver.py",
        models=sorted({model.name for model in models}),
        selection=selection,
        build=asdict(record),
        left_out=library.left_out,
        module=MODULE,
        later_options=library.later_options,
        facts=source[source.index("\nCUSTOM = ") :],
    )
    return Bundle(resolver, library, record)


def read_record(module: ast.Module, path: Path) -> BuildRecord:
    """Read a generated resolver's record without running it."""
    table = literal_table(module, "BUILD")
    if isinstance(table.get("format"), int) and table["format"] > FORMAT_VERSION:
        raise InputError(f"{printable(path)}: a newer resolver-gen wrote it. Upgrade resolver-gen.")
    kinds = {
        name: getattr(kind, "__origin__", kind)
        for name, kind in BuildRecord.__annotations__.items()
    }
    if {key: type(value) for key, value in table.items()} != kinds or not LIBRARY_NAME.fullmatch(
        table["library"]
    ):
        raise InputError(
            f"{printable(path)}: it has no BUILD table as resolver-gen writes one. Give a "
            "generated resolver.py, or use `check --resolver` for other forms."
        )
    return BuildRecord(**table)


def libraries_named_by(path: Path) -> set[str]:
    try:
        return set(_LIBRARY_FIELD.findall(read_source(path).decode("latin-1")))
    except InputError:
        return set()
