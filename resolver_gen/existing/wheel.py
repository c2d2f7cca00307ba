"""Reads a wheel that resolver-gen wrote."""

import zipfile
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from resolver_gen.errors import ZIP_ERRORS, InputError
from resolver_gen.text import printable

RESOLVER = "ai_edge_litert/interpreter.py"
RESOLVER_IN_TENSORFLOW = "tensorflow/_slim/interpreter.py"
MOST_BYTES = 30_000_000


def is_wheel(path: Path) -> bool:
    return path.suffix.lower() == ".whl"


def resolver_among(names: Iterable[str]) -> str:
    """Return the resolver's path among a wheel's files, or an empty string."""
    return min({*names} & {RESOLVER, RESOLVER_IN_TENSORFLOW}, default="")


def wheel_files(path: Path) -> dict[str, bytes]:
    """Return the files that installing a wheel would write."""
    try:
        with path.open("rb") as file:
            try:
                return files_in(file)
            except ZIP_ERRORS as error:
                raise InputError(
                    f"{printable(path)}: cannot use it: {printable(error)}. Give a wheel that "
                    "resolver-gen wrote, or build it again."
                ) from None
    except OSError as error:
        raise InputError(
            f"{printable(path)}: cannot read it: {error.strerror}. Check the path."
        ) from None


def files_in(wheel: BinaryIO) -> dict[str, bytes]:
    archive = zipfile.ZipFile(wheel)
    members = [member for member in archive.infolist() if not member.is_dir()]
    names = [PurePosixPath(member.filename) for member in members]
    if not resolver_among(map(str, names)) or not any(n.match("libslim_*") for n in names):
        raise ValueError("it is not a slim build")
    if sum(member.file_size for member in members) > MOST_BYTES:
        raise ValueError(f"it unpacks to more than the limit of {MOST_BYTES:,} bytes")
    if any(name.is_absolute() or ".." in name.parts for name in names):
        raise ValueError("it names a file outside itself")
    return {str(name): archive.read(member) for name, member in zip(names, members, strict=True)}
