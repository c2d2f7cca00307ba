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
from resolver_gen.platforms import android, platforms
from resolver_gen.platforms.android import BY_ABI
from resolver_gen.shim.record import FORMAT_VERSION, MARK, LibraryRecord
from resolver_gen.text import printable

LIBRARY_NAME = "libtensorflowlite_c.so"
IN_SDK = Path("lib", LIBRARY_NAME)
ANDROID_SDK_FOLDER = "jni"
_RECORD = re.compile(re.escape(MARK) + rb"(\{[ -~]*\})\0")
_ELF = b"\x7fELF"


def libraries_in(path: Path) -> list[Path]:
    """The libraries that a path stands for: itself, or those of an SDK or a jniLibs folder."""
    if not os.path.isdir(path):
        return [path] if _is_library(path) else []
    folders = [path, *(top / abi for top in (path, path / ANDROID_SDK_FOLDER) for abi in BY_ABI)]
    for_android = [folder / android.LIBRARY_NAME for folder in folders]
    return [*filter(_is_library, [path / IN_SDK])] or [*filter(_is_library, for_android)]


def _is_library(path: Path) -> bool:
    with suppress(OSError):  # Whoever reads it next says what is wrong.
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(_ELF)) == _ELF
    return False


def has_record(path: Path) -> bool:
    return bool(_is_library(path) and _stored_record(path))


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
