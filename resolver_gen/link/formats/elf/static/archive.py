"""Reads an archive that holds one object file."""

import io
import struct
from typing import Any, NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from resolver_gen.link.ar import members
from resolver_gen.link.atoms import LinkError
from resolver_gen.link.formats.elf.constants import BINDING_SHIFT, RELOCATION, SYMBOL
from resolver_gen.link.formats.elf.objects import (
    CONSTRUCTORS,
    DESTRUCTORS,
    INDEX_NAME,
    SECTIONS,
)

# By section: its type, and its flags of 1 for writing, 2 for loading and 4 for running.
_KINDS = dict.fromkeys(SECTIONS, ("SHT_PROGBITS", 2)) | {
    ".text": ("SHT_PROGBITS", 6),
    ".data.rel.ro": ("SHT_PROGBITS", 3),
    ".data": ("SHT_PROGBITS", 3),
    ".bss": ("SHT_NOBITS", 3),
    CONSTRUCTORS: ("SHT_INIT_ARRAY", 3),
    DESTRUCTORS: ("SHT_FINI_ARRAY", 3),
}
_MOST_BYTES = 1 << 28
_MOST_ALIGN = 0x1000


class InputSection(NamedTuple):
    """A relocation has a site, a type, a row of the symbols, and an addend."""

    content: bytes
    align: int
    relocations: list[tuple[int, ...]]


class InputSymbol(NamedTuple):
    """A symbol of the object file. An undefined one has no section."""

    name: str
    info: int
    section: str
    value: int
    size: int


class Archive:
    def __init__(self, data: bytes) -> None:
        try:
            self._read(data)
        except (ELFError, struct.error, ValueError, LookupError, OverflowError) as error:
            raise LinkError(f"it is not a well-formed archive ({error})") from error

    def _read(self, data: bytes) -> None:
        found = [*members(data)]
        if len(found) == 1 and found[0][1] != INDEX_NAME:
            raise LinkError("it has no index of symbols, which `strip` removes")
        if len(found) != 2:
            raise LinkError("it holds other files than the one object of ours")
        (_, name, index), (start, _, content) = found
        elf: Any = ELFFile(io.BytesIO(content))
        if elf.elfclass != 64 or not elf.little_endian or elf["e_type"] != "ET_REL":
            raise LinkError("it does not hold a 64-bit little-endian object file")
        self.machine: str = elf["e_machine"]
        raw = [*elf.iter_sections()]
        named = {section.name: section for section in raw}
        loaded = [section.name for section in raw if section["sh_flags"] & 2]
        if named[".note.GNU-stack"]["sh_flags"] or {*loaded, DESTRUCTORS} != {*_KINDS}:
            raise LinkError("it has other sections than an archive of ours")
        self.sections = {name: _section(named[name]) for name in _KINDS if name in loaded}
        for section in raw:
            if section["sh_type"] == "SHT_RELA":
                rows = RELOCATION.iter_unpack(section.data())
                self.sections[raw[section["sh_info"]].name].relocations.extend(rows)
        # Our own static link makes a library that is never unloaded, and so has no use for these.
        self.destructors = self.sections.pop(DESTRUCTORS, InputSection(b"", 1, []))
        text = named[".strtab"].data().decode("latin-1")
        self.symbols = [
            InputSymbol(text[at : text.index("\0", at)], info, raw[section].name, value, size)
            for at, info, _, section, value, size in SYMBOL.iter_unpack(named[".symtab"].data())
        ]
        public = [symbol for symbol in self.symbols if symbol.info >> BINDING_SHIFT]
        if public != self.symbols[named[".symtab"]["sh_info"] :]:
            raise LinkError("its local symbols do not come first")
        self.exports = {symbol.name: symbol for symbol in public if symbol.section}
        if name != INDEX_NAME or _indexed(index) != dict.fromkeys(self.exports, start):
            raise LinkError("its index does not lead to its symbols")


def _indexed(index: bytes) -> dict[str, int]:
    """Return where the member starts that has each symbol."""
    (count,) = struct.unpack_from(">I", index)
    names = index[4 + 4 * count :].decode("latin-1").split("\0")[:count]
    return dict(zip(names, struct.unpack_from(f">{count}I", index, 4), strict=True))


def _section(section: Any) -> InputSection:
    size, align = section["sh_size"], section["sh_addralign"]
    is_usual = size < _MOST_BYTES and align.bit_count() == 1 and align <= _MOST_ALIGN
    if not is_usual or (section["sh_type"], section["sh_flags"]) != _KINDS[section.name]:
        raise LinkError(f"its section {section.name} is not as an archive of ours has it")
    return InputSection(section.data(), align, [])
