"""The record that a slim C library carries of its build. It is read from the bytes, never run."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import get_origin

from resolver_gen.errors import InputError
from resolver_gen.existing.app.packages import app_files
from resolver_gen.existing.entries import Build, Entry, Place, Resolver, ResolverFile
from resolver_gen.model.exclusions import Exclusions
from resolver_gen.model.sources import is_app
from resolver_gen.platforms import platforms
from resolver_gen.platforms.android import BY_ABI
from resolver_gen.shim.record import FORMAT_VERSION, MARK, LibraryRecord
from resolver_gen.text import printable

LIBRARY_NAME = "libtensorflowlite_c.so"
IN_SDK = Path("lib", LIBRARY_NAME)
ARCHIVE_IN_SDK = IN_SDK.with_suffix(".a")
ANDROID_SDK_FOLDER = "jni"
MOST_LIBRARY_BYTES = 32_000_000
"""No library that we make comes near it."""
_RECORD = re.compile(re.escape(MARK) + rb"(\{[ -~]*\})\0")
_OPENINGS = (b"\x7fELF", b"!<ar")


@dataclass(frozen=True)
class CLibrary:
    path: Path
    content: bytes = field(repr=False)

    @cached_property
    def record(self) -> LibraryRecord:
        try:
            table = json.loads(found[1] if (found := _RECORD.search(self.content)) else "{}")
        except (ValueError, RecursionError):
            table = {}
        if isinstance(table.get("format"), int) and table["format"] > FORMAT_VERSION:
            raise InputError(
                f"{printable(self.path)}: a newer resolver-gen wrote it. Upgrade resolver-gen."
            )
        if table.get("format") == 1 and "machine" in table:
            table["platform"] = f"linux-{table.pop('machine')}"
            table |= {"types": {}, "spare_ops": [], "signatures": []}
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
                record.platform,
                record.xnnpack,
                record.trimmed,
                record.types,
                record.spare_ops,
                record.signatures,
            ),
        )


def libraries_in(path: Path) -> list[CLibrary]:
    """Those that a path stands for: itself, or those of an SDK, a jniLibs folder or an app."""
    if is_app(path):
        return _in_app(path)
    if not os.path.isdir(path):
        return _libraries(path)
    abis = (top / abi for top in (path, path / ANDROID_SDK_FOLDER) for abi in BY_ABI)
    return slim_libraries_in(path / IN_SDK.parent) or slim_libraries_in(path, *abis)


def slim_libraries_in(*folders: Path) -> list[CLibrary]:
    """Whatever their names, but for those that a resolver.py loads."""
    paths = (path for folder in folders for path in sorted(folder.glob("*.so")))
    found = _libraries(*(path for path in paths if not path.name.startswith("libslim_")))
    return [library for library in found if MARK in library.content]


def _in_app(path: Path) -> list[CLibrary]:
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
            if (start := file.read(4)) in _OPENINGS:
                found.append(CLibrary(path, start + file.read(MOST_LIBRARY_BYTES)))
    return found


def has_record(path: Path) -> bool:
    with suppress(InputError):
        return any(_RECORD.search(library.content) for library in libraries_in(path))
    return False
