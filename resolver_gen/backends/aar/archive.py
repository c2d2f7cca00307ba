"""Reads an AAR whole, and packs one."""

import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from resolver_gen.backends.aar.class_file import native_methods
from resolver_gen.errors import InputError, UnsupportedError
from resolver_gen.existing.app.packages import opened
from resolver_gen.shim.java import Native, natives
from resolver_gen.text import counted, printable

MOST_BYTES = 500_000_000
"""Unpacked. The official one is about 15 MB."""
_COMPILED_MODEL = "com/google/ai/edge/litert/"
_ADVICE = "Give the AAR of tensorflow-lite 2.14 or later, of litert 1, or of litert 2.1 or later."
_UNIX, _PLAIN_FILE = 3, 0o100644 << 16


def read_aar(path: Path) -> dict[str, bytes]:
    with opened(path) as archive:
        return files_in(archive)


def files_in(archive: ZipFile) -> dict[str, bytes]:
    if sum(entry.file_size for entry in archive.infolist()) > MOST_BYTES:
        raise ValueError(f"it unpacks to more than the limit of {MOST_BYTES:,} bytes")
    return {entry.filename: archive.read(entry) for entry in archive.infolist()}


def read_official(path: Path) -> dict[str, bytes]:
    """Refuse one whose classes would call what a slim library lacks."""
    with opened(path) as archive:
        files = files_in(archive)
        declared = {*_declared(files)}
    of_compiled_model = {each for each in declared if each.owner.startswith(_COMPILED_MODEL)}
    unserved = sorted(declared - of_compiled_model - {*natives()})
    if "classes.jar" not in files:
        raise InputError(
            f"{printable(path)}: it has no classes.jar, so it is no AAR. Give the official one."
        )
    if unserved:
        lines = [printable(f"  {owner}.{name}{descriptor}") for owner, name, descriptor in unserved]
        start = (
            f"{printable(path)} declares {counted(len(lines), 'native method')} that a slim "
            "library does not serve:"
        )
        raise UnsupportedError("\n".join([start, *lines, _ADVICE]))
    if declared and declared == of_compiled_model:
        raise UnsupportedError(
            f"{printable(path)} has only CompiledModel, which a slim library does not serve. "
            f"{_ADVICE}"
        )
    return files


def _declared(files: Mapping[str, bytes]) -> Iterator[Native]:
    for jar in (content for name, content in files.items() if name.endswith(".jar")):
        for name, content in files_in(ZipFile(io.BytesIO(jar))).items():
            yield from native_methods(content) if name.endswith(".class") else ()


def packed(files: Mapping[str, bytes]) -> bytes:
    """Pack an AAR. It says nothing of the time or of the system that wrote it."""
    stream = io.BytesIO()
    with ZipFile(stream, "w") as archive:
        for name, content in files.items():
            entry = ZipInfo(name)
            entry.create_system = _UNIX
            entry.external_attr = 0o40755 << 16 if entry.is_dir() else _PLAIN_FILE
            archive.writestr(entry, content, ZIP_DEFLATED)
    return stream.getvalue()
