"""Builds a Mach-O header with its load commands, and a symbol table."""

import struct
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from resolver_gen.link.formats.macho.constants import (
    BUILD_VERSION,
    COMMAND_HEADER,
    CPU_TYPE_ARM64,
    FILE_HEADER,
    MAGIC,
    OLDEST_VERSION,
    PLATFORM_MACOS,
    SECTION,
    SEGMENT,
    SYMBOL,
    Command,
    SectionKind,
    packed_version,
)
from resolver_gen.link.library import WORD, Import


class OutputSection(NamedTuple):
    kind: SectionKind
    address: int
    size: int
    align: int
    offset: int = 0
    relocations_offset: int = 0
    relocation_count: int = 0

    @property
    def end(self) -> int:
        return self.address + self.size


class OutputSegment(NamedTuple):
    """The file holds its first `filled` bytes."""

    name: str
    address: int
    size: int
    offset: int
    filled: int
    access: int
    flags: int = 0
    sections: Sequence[OutputSection] = ()


class OutputSymbol(NamedTuple):
    """`name` is as it is stored, and `section` counts from one."""

    name: str
    type: int
    section: int = 0
    description: int = 0
    value: int = 0


def padded(content: bytes | bytearray, align: int = WORD) -> bytes:
    return bytes(content) + bytes(-len(content) % align)


def command(kind: Command, body: bytes) -> bytes:
    body = padded(body)
    return COMMAND_HEADER.pack(kind, COMMAND_HEADER.size + len(body)) + body


def numbers_command(kind: Command, *numbers: int) -> bytes:
    return command(kind, struct.pack(f"<{len(numbers)}I", *numbers))


def segment_command(segment: OutputSegment) -> bytes:
    name, *extent, access, flags, sections = segment
    body = SEGMENT.pack(name.encode(), *extent, access, access, len(sections), flags)
    for kind, address, size, align, offset, *relocations in sections:
        names, log = (kind.name.encode(), kind.segment.encode()), align.bit_length() - 1
        body += SECTION.pack(*names, address, size, offset, log, *relocations, kind.flags, 0, 0, 0)
    return command(Command.SEGMENT_64, body)


def version_command(imports: Iterable[Import]) -> bytes:
    """Name the oldest system that has every import."""
    versions = {OLDEST_VERSION, *(symbol.version for symbol in imports if symbol.version)}
    version = max(map(packed_version, versions))
    return command(Command.BUILD_VERSION, BUILD_VERSION.pack(PLATFORM_MACOS, version, version, 0))


def groups_command(local: int, exported: int, imported: int, *indirect: int) -> bytes:
    """Say how many symbols of each kind there are, and where any indirect ones are."""
    groups = 0, local, local, exported, local + exported, imported
    return numbers_command(Command.DYSYMTAB, *groups, *[0] * 6, *(indirect or (0, 0)), *[0] * 4)


def header(file_type: int, flags: int, commands: Sequence[bytes]) -> bytes:
    body = b"".join(commands)
    fields = MAGIC, CPU_TYPE_ARM64, 0, file_type, len(commands), len(body), flags, 0
    return FILE_HEADER.pack(*fields) + body


def symbol_table(symbols: Iterable[OutputSymbol]) -> tuple[bytes, bytes]:
    """Return the rows and their names."""
    rows, names = bytearray(), bytearray(b" \0")
    for name, *fields in symbols:
        rows += SYMBOL.pack(len(names), *fields)
        names += name.encode("latin-1") + b"\0"
    return bytes(rows), padded(names)
