"""The record that a slim C library carries of its build. It is read from the bytes, never run."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, get_origin

from resolver_gen.errors import InputError
from resolver_gen.existing.app.inventory import take_inventory
from resolver_gen.existing.app.packages import app_files
from resolver_gen.existing.entries import Build, Entry, Place, Resolver, ResolverFile
from resolver_gen.model.exclusions import Exclusions
from resolver_gen.model.reader import is_model
from resolver_gen.model.sources import is_app, is_ios_app
from resolver_gen.platforms import platforms
from resolver_gen.shim.record import FORMAT_VERSION, MARK, STORED_RECORD, LibraryRecord
from resolver_gen.text import printable

LIBRARY_NAME = "libtensorflowlite_c.so"
MOST_LIBRARY_BYTES = 32_000_000
"""No library that we make comes near it."""
_OPENING_BYTES = 8


@dataclass(frozen=True)
class CLibrary:
    path: Path
    content: bytes = field(repr=False)

    @cached_property
    def record(self) -> LibraryRecord:
        try:
            table = json.loads(found[1] if (found := STORED_RECORD.search(self.content)) else "{}")
        except (ValueError, RecursionError):
            table = {}
        if isinstance(table.get("format"), int) and table["format"] > FORMAT_VERSION:
            raise InputError(
                f"{printable(self.path)}: a newer resolver-gen wrote it. Upgrade resolver-gen."
            )
        table = _upgraded(table)
        kinds = {each.name: get_origin(each.type) or each.type for each in fields(LibraryRecord)}
        stored = {key: type(value) for key, value in table.items()}
        if stored != kinds or table["platform"] not in platforms():
            raise InputError(
                f"{printable(self.path)}: it is not a C library from resolver-gen, or it is "
                "damaged. Give one that is, or for a Python build its resolver.py."
            )
        return LibraryRecord(**table)

    def as_resolver(self) -> ResolverFile:
        record = self.record
        entries = [Entry(op, Place(), range(v[0], v[-1] + 1)) for op, v in record.ops.items()]
        return ResolverFile(
            self.path,
            [Resolver("c", entries)],
            left_out={op: {*traits} for op, traits in record.left_out.items()},
            unlisted_ops=record.custom_ops,
            without_fallback=record.without_fallback,
            build=Build(
                record.litert,
                {record.platform: self.path.name},
                record.xnnpack,
                record.trimmed,
                record.types,
                record.spare_ops,
                record.signatures,
            ),
        )


def _upgraded(table: dict[str, Any]) -> dict[str, Any]:
    """Bring a record of any earlier format up to the current one. `format` stays as it was."""
    if table.get("format") == 1 and "machine" in table:
        table = table | {"types": {}, "spare_ops": [], "signatures": []}
        table["platform"] = f"linux-{table.pop('machine')}"
    if table.get("format") in (1, 2, 3):
        table = table | {"chip": ""}
    return table


def libraries_in(path: Path) -> list[CLibrary]:
    """Return the libraries that a path stands for: the file itself, or those of an SDK, a jniLibs
    folder, an xcframework or an app.
    """
    if is_app(path):
        return _in_app(path)
    if not os.path.isdir(path):
        return _libraries(path)
    known = platforms().values()
    in_sdk = {path / each.library_in_sdk(each.c_library_name).parent for each in known}
    folders = {path, *(path / each.folder_name for each in known if each.ships_in_apps)}
    by_pattern = (found for each in known for p in each.stored_libraries for found in path.glob(p))
    return (
        slim_libraries_in(*sorted(in_sdk))
        or slim_libraries_in(*sorted(folders))
        or [each for each in _libraries(*sorted(by_pattern)) if MARK in each.content]
    )


def slim_libraries_in(*folders: Path) -> list[CLibrary]:
    """Return the slim libraries in some folders, whatever their names, except those that a
    resolver.py loads.
    """
    suffixes = {each.library_suffix for each in platforms().values()}
    paths = (
        path for folder in folders for end in suffixes for path in sorted(folder.glob(f"*{end}"))
    )
    found = _libraries(*(path for path in paths if not path.name.startswith("libslim_")))
    return [library for library in found if MARK in library.content]


def _in_app(path: Path) -> list[CLibrary]:
    if is_ios_app(path):  # It is linked into an executable, so only its record can be had.
        runtimes = take_inventory(path, Exclusions()).runtimes
        return [CLibrary(Path(each.label), each.record) for each in runtimes if each.record]
    found = []
    with app_files(path, Exclusions()) as files:
        for file in files:
            if file.role == "library" and file.size <= MOST_LIBRARY_BYTES:
                with file.member.open() as stream:
                    found += [
                        CLibrary(Path(file.member.label), c) for c in [stream.read()] if MARK in c
                    ]
    return found


def _libraries(*paths: Path) -> list[CLibrary]:
    found = []
    for path in filter(os.path.isfile, paths):
        with suppress(OSError), path.open("rb") as file:  # Its next reader says what is wrong.
            if _is_a_library(start := file.read(_OPENING_BYTES)):
                found.append(CLibrary(path, start + file.read(MOST_LIBRARY_BYTES)))
    return found


def _is_a_library(start: bytes) -> bool:
    if (start.isascii() and start.decode().isprintable()) or is_model(start):
        return False  # The linker is slow to import, and most files are text or models.
    from resolver_gen.link import format_of

    return bool(format_of(start))


def has_record(path: Path) -> bool:
    with suppress(InputError):
        return any(STORED_RECORD.search(library.content) for library in libraries_in(path))
    return False
