"""The record that a slim C library carries of its build. It is read from the bytes, never run."""

import json
import mmap
import os
import re
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import get_origin

from resolver_gen.errors import InputError
from resolver_gen.existing.entries import Entry, Place, Resolver, ResolverFile
from resolver_gen.platforms import platforms
from resolver_gen.shim.record import FORMAT_VERSION, MARK, LibraryRecord
from resolver_gen.text import printable

LIBRARY_NAME = "libtensorflowlite_c.so"
IN_SDK = Path("lib", LIBRARY_NAME)
_RECORD = re.compile(re.escape(MARK) + rb"(\{[ -~]*\})\0")
_ELF = b"\x7fELF"


def library_in(path: Path) -> Path | None:
    """The library that a path stands for, if it is one or is an SDK's folder."""
    library = path / IN_SDK if os.path.isdir(path) else path
    with suppress(OSError):  # Whoever reads it next says what is wrong.
        if library.is_file():
            with library.open("rb") as file:
                return library if file.read(len(_ELF)) == _ELF else None
    return None


def has_record(path: Path) -> bool:
    return bool(library_in(path) and _stored_record(path))


def _stored_record(library: Path) -> bytes | None:
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return next((bytes(found[1]) for found in _RECORD.finditer(data)), None)


def read_library_record(library: Path) -> LibraryRecord:
    try:
        table = json.loads(_stored_record(library) or "{}")
    except (OSError, ValueError, RecursionError):
        table = {}
    if isinstance(table.get("format"), int) and table["format"] > FORMAT_VERSION:
        raise InputError(
            f"{printable(library)}: a newer resolver-gen wrote it. Upgrade resolver-gen."
        )
    if table.get("format") == 1 and "machine" in table:
        table["platform"] = f"linux-{table.pop('machine')}"
    kinds = {field.name: get_origin(field.type) or field.type for field in fields(LibraryRecord)}
    found = {key: type(value) for key, value in table.items()}
    if found != kinds or table["platform"] not in platforms():
        raise InputError(
            f"{printable(library)}: it is not a C library from resolver-gen, or it is damaged. "
            "Give one that is, or for a Python build its resolver.py."
        )
    return LibraryRecord(**table)


def read_c_library(library: Path) -> ResolverFile:
    record = read_library_record(library)
    return ResolverFile(
        library,
        [
            Resolver(
                "c", [Entry(op, Place(), range(v[0], v[-1] + 1)) for op, v in record.ops.items()]
            )
        ],
        left_out={op: {*traits} for op, traits in record.left_out.items()},
        unlisted_ops=record.custom_ops,
        without_fallback=record.without_fallback,
    )
