"""Opens the files that hold other files: zip and tar archives, and compressed streams."""

import bz2
import gzip
import lzma
import mmap
import os
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from resolver_gen.model import foreign

MOST_MEMBERS = 250_000
MOST_RATIO = 100
"""How many times its own size a file may unpack to, beyond the first 64 MB."""
MOST_LEVELS = 8
CHUNK_BYTES = 2**20
_ZIP_END, _ZIP_END_BYTES = b"PK\x05\x06", 22
TAIL_BYTES = _ZIP_END_BYTES + 0xFFFF
"""A zip's last record, with the longest comment."""
_FREE_BYTES = 64_000_000
_STREAMS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_CLOSED = {
    b"\x28\xb5\x2f\xfd": "Zstandard",
    b"\x04\x22\x4d\x18": "LZ4",
    b"7z\xbc\xaf\x27\x1c": "7-Zip",
    b"Rar!\x1a\x07": "RAR",
    b"UnityFS\0": "Unity's bundle",
}
_TAR_MAGIC = slice(257, 262)

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


class PastLimitsError(Exception):
    def __str__(self) -> str:
        return (
            f"it is past the limits of {MOST_MEMBERS:,} files, {MOST_RATIO} times its own size and "
            f"{MOST_LEVELS} levels. If it is genuine, unpack it and give the .tflite files."
        )


class Allowance:
    """The bytes that one file on disk may still unpack to, with all that is nested in it."""

    def __init__(self, size: int) -> None:
        self._left = _FREE_BYTES + MOST_RATIO * size

    def spend(self, count: int) -> None:
        if count > self._left:
            raise PastLimitsError
        self._left -= count


@dataclass(frozen=True)
class Member:
    """A file on disk, which has a `path`, or one inside it.

    `label` names it in reports, and `inner` is the end of that, within what the user named. It is
    empty for the named file itself.
    """

    label: str
    inner: str
    open: Opener
    allowance: Allowance
    path: Path | None = None
    level: int = 0

    @classmethod
    def on_disk(cls, path: Path, inner: str = "") -> "Member":
        return cls(str(path), inner, lambda: path.open("rb"), Allowance(path.stat().st_size), path)

    @property
    def name(self) -> str:
        return self.label.replace(os.sep, "/").rpartition("/")[2]

    @property
    def suffix(self) -> str:
        return os.path.splitext(self.name)[1].lower()

    def child(self, name: str, opener: Opener) -> "Member":
        """Return a member of this one. With no name, it is the same file, unpacked."""
        if self.level >= MOST_LEVELS:
            raise PastLimitsError
        label, inner = ("/".join(filter(None, [each, name])) for each in (self.label, self.inner))
        return Member(label, inner, opener, self.allowance, None, self.level + 1)

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """Open it as a seekable file.

        One that is not on disk is copied to a temporary file, so that memory stays small.
        """
        with self.open() as source:
            if self.path:
                yield source
                return
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(source, copy, CHUNK_BYTES)
                copy.seek(0)
                yield copy

    def mapped(self) -> mmap.mmap:
        with self.seekable() as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def closed_format(head: bytes) -> str | None:
    """Return the name of a format that may hold a model, and that we cannot open."""
    return next((name for magic, name in _CLOSED.items() if head.startswith(magic)), None)


def members_of(parent: Member, head: bytes) -> Iterator[Member] | None:
    """Iterate over a container's members, or return None if it is no container.

    Each member can be opened until the next one is asked for.
    """
    if foreign.zip_start(head) is not None and len(head) >= 4:
        return _zip_members(parent, head)
    if head[_TAR_MAGIC] == b"ustar":
        return _tar_members(parent)
    unpack = next((each for magic, each in _STREAMS.items() if head.startswith(magic)), None)
    return unpack and _unpacked(parent, unpack)


def members_at_end(parent: Member, tail: bytes) -> Iterator[Member] | None:
    """Iterate over the members of a zip that follows other bytes, as in a program that unpacks
    itself.
    """
    at = tail.rfind(_ZIP_END)
    comment = tail[at + _ZIP_END_BYTES :]
    states_its_end = (
        tail[at:][_ZIP_END_BYTES - 2 : _ZIP_END_BYTES] == len(comment).to_bytes(4, "little")[:2]
    )
    return _zip_members(parent, b"") if at >= 0 and states_its_end else None


def _zip_members(parent: Member, head: bytes) -> Iterator[Member]:
    with parent.seekable() as file:
        if not zipfile.is_zipfile(file):
            raise foreign.CutZipError
        with zipfile.ZipFile(file) as archive:
            entries = archive.infolist()
            if _lost_its_directory(entries, head):
                raise foreign.CutZipError
            if len(entries) > MOST_MEMBERS:
                raise PastLimitsError
            parent.allowance.spend(sum(entry.file_size for entry in entries))
            for entry in sorted(entries, key=lambda entry: entry.filename):
                if not entry.is_dir():
                    yield parent.child(entry.filename, partial(archive.open, entry))


def _lost_its_directory(entries: list[zipfile.ZipInfo], head: bytes) -> bool:
    """Return whether the directory that was found is that of another zip, which this one stores.

    A bundle may store other bundles, and a model with metadata ends in a zip of its labels.
    """
    start = foreign.zip_start(head)
    return start is not None and all(entry.header_offset > start for entry in entries)


def _tar_members(parent: Member) -> Iterator[Member]:
    with parent.seekable() as file, tarfile.open(fileobj=file, mode="r:") as archive:
        for number, entry in enumerate(archive):
            if number >= MOST_MEMBERS:
                raise PastLimitsError
            parent.allowance.spend(entry.size)
            if entry.isfile():
                opener: Any = partial(archive.extractfile, entry)
                yield parent.child(entry.name.removeprefix("./"), opener)


def _unpacked(parent: Member, unpack: Callable[[IO[bytes]], Any]) -> Iterator[Member]:
    """Yield the one member of a compressed stream.

    A stream does not state its size, so it is unpacked once, and counted on the way.
    """

    @contextmanager
    def opener() -> Iterator[IO[bytes]]:
        copy.seek(0)
        yield copy

    with parent.open() as packed, unpack(packed) as source, tempfile.TemporaryFile() as copy:
        while chunk := source.read(CHUNK_BYTES):
            parent.allowance.spend(len(chunk))
            copy.write(chunk)
        yield parent.child("", opener)
