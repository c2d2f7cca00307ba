"""Reads the header, the load commands and the symbols of any Mach-O file for arm64."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from resolver_gen.link.atoms import LinkError
from resolver_gen.link.formats.macho.constants import (
    BUILD_VERSION,
    COMMAND_HEADER,
    CPU_TYPE_ARM64,
    DYLIB,
    FILE_HEADER,
    LC_REQ_DYLD,
    MAGIC,
    N_STAB,
    SECTION,
    SEGMENT,
    SYMBOL,
    Command,
    SectionKind,
)
from resolver_gen.link.leb128 import Cursor

_MOST_ADDRESS = 1 << 28
_MOST_ALIGN_BITS = 14


@contextmanager
def well_formed(what: str) -> Iterator[None]:
    try:
        yield
    except (struct.error, ValueError, LookupError, OverflowError) as error:
        raise LinkError(f"it is not a well-formed Mach-O {what} ({error})") from error


class RawSegment(NamedTuple):
    name: str
    address: int
    size: int
    offset: int
    filled: int
    access: int
    flags: int


class RawSection(NamedTuple):
    kind: SectionKind
    address: int
    size: int
    offset: int
    align: int
    relocations_offset: int
    relocation_count: int
    stub_size: int

    @property
    def end(self) -> int:
        return self.address + self.size


class RawSymbol(NamedTuple):
    """A C name opens with an underscore. `section` counts from one, and is zero for an import."""

    name: str
    type: int
    section: int
    description: int
    value: int


def _text(field: bytes) -> str:
    return field.rstrip(b"\0").decode("latin-1")


class MachOFile:
    def __init__(self, data: bytes, *file_types: int) -> None:
        self.data = data
        magic, cpu, _, file_type, count, _, self.flags, _ = FILE_HEADER.unpack_from(data)
        if magic != MAGIC or file_type not in file_types:
            raise ValueError("it is another kind of file")
        if cpu != CPU_TYPE_ARM64:
            raise LinkError(f"it is built for the CPU type {cpu:#x}")
        self._commands: list[tuple[int, bytes]] = []
        position = FILE_HEADER.size
        for _ in range(count):
            kind, size = COMMAND_HEADER.unpack_from(data, position)
            if kind & LC_REQ_DYLD and kind not in {*Command}:
                raise LinkError(f"it has the unknown load command {kind:#x}")
            if size < COMMAND_HEADER.size:
                raise ValueError("a load command is empty")
            self._commands.append((kind, data[position + COMMAND_HEADER.size : position + size]))
            position += size
        self.segments: list[RawSegment] = []
        self.sections: list[RawSection] = []
        for body in self.commands(Command.SEGMENT_64):
            self._read_segment(body)

    def _read_segment(self, body: bytes) -> None:
        name, address, size, offset, filled, _, access, _, flags = SEGMENT.unpack_from(body)
        if address + size > _MOST_ADDRESS or offset + filled > len(self.data) or filled > size:
            raise ValueError("a segment lies outside it")
        self.segments.append(RawSegment(_text(name), address, size, offset, filled, access, flags))
        for row in SECTION.iter_unpack(body[SEGMENT.size :]):
            own, segment, start, length, at, align, relocations, count, attributes, _, stub, _ = row
            if not address <= start <= address + size - length or align > _MOST_ALIGN_BITS:
                raise ValueError("a section lies outside its segment")
            kind = SectionKind(_text(segment), _text(own), attributes)
            self.sections.append(
                RawSection(kind, start, length, at, 1 << align, relocations, count, stub)
            )

    def commands(self, *kinds: Command) -> list[bytes]:
        """Return the commands of some kinds, without their headers."""
        return [body for kind, body in self._commands if kind in kinds]

    def ranges(self, kind: Command) -> list[bytes]:
        """Return the tables that a command lists by offset and size."""
        rows = (row for body in self.commands(kind) for row in struct.iter_unpack("<2I", body))
        return [self.data[offset : offset + size] for offset, size in rows]

    def library_names(self, *kinds: Command) -> list[str]:
        return [
            Cursor(body, DYLIB.unpack_from(body)[0] - COMMAND_HEADER.size).name()
            for body in self.commands(*kinds)
        ]

    def oldest_system(self) -> tuple[int, int]:
        """Return the platform, and its oldest version that can load the file."""
        (body,) = self.commands(Command.BUILD_VERSION)
        platform, version, _, _ = BUILD_VERSION.unpack_from(body)
        return platform, version

    def symbols(self) -> list[RawSymbol]:
        (body,) = self.commands(Command.SYMTAB)
        offset, count, names_offset, names_size = struct.unpack("<4I", body)
        names = self.data[names_offset : names_offset + names_size].decode("latin-1")
        rows = SYMBOL.iter_unpack(self.data[offset : offset + SYMBOL.size * count])
        return [
            RawSymbol(names[at : names.index("\0", at)], kind, section, description, value)
            for at, kind, section, description, value in rows
            if not kind & N_STAB
        ]
