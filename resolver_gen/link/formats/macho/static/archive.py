"""Reads an archive that holds one object file."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from resolver_gen.link.ar import ARCHIVE_MAGIC, BSD_LONG_NAME, members
from resolver_gen.link.atoms import LinkError, signed
from resolver_gen.link.formats.macho.constants import (
    BSS,
    CONST,
    CONSTRUCTORS,
    DATA,
    INDEX_NAME,
    LSDA,
    MH_OBJECT,
    MH_SUBSECTIONS_VIA_SYMBOLS,
    N_EXT,
    RELOCATION,
    RELRO,
    TEXT,
    UNWIND_ENTRIES,
    Arm64,
    in_object,
)
from resolver_gen.link.formats.macho.read.commands import MachOFile, RawSection, RawSymbol
from resolver_gen.link.leb128 import Cursor

_KINDS = {
    in_object(kind): kind
    for kind in (TEXT, CONST, LSDA, CONSTRUCTORS, RELRO, DATA, BSS, UNWIND_ENTRIES)
}
_SYMBOL_BITS = 24
# By type: whether it is relative to its site, and its size.
_FORMS = {
    Arm64.UNSIGNED: (False, 8),
    Arm64.BRANCH26: (True, 4),
    Arm64.PAGE21: (True, 4),
    Arm64.PAGEOFF12: (False, 4),
}


class InputRelocation(NamedTuple):
    """`site` is an address in the object. The value is `symbol` plus `addend`."""

    site: int
    kind: Arm64
    symbol: RawSymbol
    addend: int


class Archive:
    """An archive of ours, or the object alone, as a framework has it."""

    def __init__(self, data: bytes) -> None:
        index, start, content = None, 0, data
        if data.startswith(ARCHIVE_MAGIC):
            found = [(start, *_named(name, content)) for start, name, content in members(data)]
            if len(found) != 2 or found[0][1] != INDEX_NAME:
                raise LinkError("it holds other files than an index and the one object of ours")
            (_, _, index), (start, _, content) = found
        self.file = file = MachOFile(content, MH_OBJECT)
        kinds = [each.kind for each in file.sections]
        if not {*kinds} <= _KINDS.keys() or file.flags != MH_SUBSECTIONS_VIA_SYMBOLS:
            raise LinkError("it has other sections than an archive of ours")
        self.sections = {_KINDS[each.kind]: each for each in file.sections}
        self.symbols = file.symbols()
        self.exports = [each for each in self.symbols if each.type & N_EXT and each.section]
        wanted = sorted((each.name, start) for each in self.exports)
        if index is not None and [*_indexed(index)] != wanted:
            raise LinkError("its index does not lead to its symbols")

    def content(self, section: RawSection) -> bytes:
        if section.kind == BSS:
            return bytes(section.size)
        return self.file.data[section.offset : section.offset + section.size]

    def relocations(self, section: RawSection) -> Iterator[InputRelocation]:
        start, addend = section.relocations_offset, 0
        table = self.file.data[start : start + RELOCATION.size * section.relocation_count]
        for offset, fields in RELOCATION.iter_unpack(table):
            flags, number = divmod(fields, 1 << _SYMBOL_BITS)
            kind, is_symbol, size = Arm64(flags >> 4), flags & 8, 1 << (flags >> 1 & 3)
            if kind is Arm64.ADDEND:
                addend = signed(number, _SYMBOL_BITS)
                continue
            if not is_symbol or (flags & 1, size) != _FORMS[kind]:
                raise LinkError(f"it has a relocation of an unknown form, at {offset:#x}")
            if offset + size > section.size:
                raise LinkError(f"a relocation lies outside {section.kind.name}")
            yield InputRelocation(section.address + offset, kind, self.symbols[number], addend)
            addend = 0


def _named(name: bytes, content: bytes) -> tuple[bytes, bytes]:
    room = int(name.removeprefix(BSD_LONG_NAME))
    return content[:room].rstrip(b"\0"), content[room:]


def _indexed(index: bytes) -> Iterator[tuple[str, int]]:
    """Yield each symbol, and where the member starts that has it."""
    (size,) = struct.unpack_from("<I", index)
    for name, start in struct.iter_unpack("<2I", index[4 : 4 + size]):
        yield Cursor(index, 8 + size + name).name(), start
