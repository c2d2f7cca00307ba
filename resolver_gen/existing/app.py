"""Reads the native libraries of an APK, an app bundle or an AAR, one at a time."""

import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_STORED, ZipFile, ZipInfo

from resolver_gen.errors import ZIP_ERRORS, InputError
from resolver_gen.model.sources import MOST_ZIP_MEMBERS, is_app
from resolver_gen.platforms.android import BY_ABI, LIBRARY_NAME
from resolver_gen.shim.record import MARK
from resolver_gen.text import printable

MOST_LIBRARY_BYTES = 32_000_000
"""No runtime that we make or replace comes near it."""
_LIBRARY = re.compile(rf"(?:(?:[^/]+/)?lib|jni)/({'|'.join(BY_ABI)})/[^/]+\.so")
_STOCK_NAMES = (LIBRARY_NAME, "libtensorflowlite_jni_stable.so", "libtensorflowlite_c.so")
_HEADERS_BYTES = 4096
_LOCAL_HEADER = struct.Struct("<26x2H")
"""It ends in the lengths of the name and of the extra field, which the data follows."""


class AppLibrary(NamedTuple):
    """`path` is the package's, and then the entry's."""

    path: Path
    abi: str
    content: bytes


@contextmanager
def opened(path: Path) -> Iterator[ZipFile]:
    try:
        with ZipFile(path) as archive:
            if len(archive.infolist()) > MOST_ZIP_MEMBERS:
                raise InputError(
                    f"{printable(path)}: it is past the limit of {MOST_ZIP_MEMBERS:,} files. "
                    "Unpack it, and give the files that matter."
                )
            yield archive
    except (*ZIP_ERRORS, struct.error) as error:
        if cause := getattr(error, "strerror", None):
            raise InputError(
                f"{printable(path)}: cannot read it: {cause}. Check the path."
            ) from None
        raise InputError(
            f"{printable(path)}: the zip archive cannot be read: {printable(error)}. "
            "Download or build it again."
        ) from None


def _entries(archive: ZipFile) -> Iterator[tuple[str, ZipInfo]]:
    """The 64-bit libraries, with their ABIs."""
    for entry in sorted(archive.infolist(), key=lambda entry: entry.filename):
        if place := _LIBRARY.fullmatch(entry.filename):
            yield place[1], entry


def _libraries(path: Path, names: tuple[str, ...] = (".so",)) -> Iterator[AppLibrary]:
    with opened(path) as archive:
        for abi, entry in _entries(archive):
            if entry.file_size <= MOST_LIBRARY_BYTES and entry.filename.endswith(names):
                yield AppLibrary(path / entry.filename, abi, archive.read(entry))


def slim_libraries(path: Path) -> list[AppLibrary]:
    """Whatever their names."""
    return [library for library in _libraries(path) if MARK in library.content]


def stock_runtimes(paths: Iterable[Path]) -> dict[str, AppLibrary]:
    """By ABI, the first that any package among the paths holds."""
    found: dict[str, AppLibrary] = {}
    for path in filter(is_app, paths):
        for library in _libraries(path, _STOCK_NAMES):
            if MARK not in library.content:
                found.setdefault(library.abi, library)
    return found


def page_warnings(path: Path) -> Iterator[str]:
    """Of every library, ours or not."""
    from resolver_gen.platforms.android.pages import page_objections  # It is slow to import.

    with opened(path) as archive, path.open("rb") as file:
        for abi, entry in _entries(archive):
            page, start = BY_ABI[abi].page_size, printable(path / entry.filename)
            with archive.open(entry) as library:
                causes = [*page_objections(library.read(_HEADERS_BYTES), page)]
            for cause in causes[:1]:
                yield f"{start}: 16 KB devices would not load it: {cause}. Rebuild or update it"
            if path.suffix.lower() == ".apk" and entry.compress_type == ZIP_STORED:
                file.seek(entry.header_offset)
                lengths = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
                if (file.tell() + sum(lengths)) % page:
                    yield (
                        f"{start}: 16 KB devices would not load it straight from the APK, where it "
                        "is not aligned. Run `zipalign -P 16`, or use Android Gradle plugin 8.5.1"
                    )
