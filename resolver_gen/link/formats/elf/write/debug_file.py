"""Names the functions of the output, for debuggers and profilers."""

import io
import struct
from collections.abc import Mapping
from typing import Any

from elftools.elf.elffile import ELFFile

from resolver_gen.link.atoms import KEEPS, Area, Atom
from resolver_gen.link.dwarf import RECORD_LENGTH
from resolver_gen.link.formats.elf.constants import STT_FUNC
from resolver_gen.link.formats.elf.machines import (
    ELF_MACHINES,
)
from resolver_gen.link.formats.elf.structures.headers import ElfFile
from resolver_gen.link.formats.elf.structures.segments import BUILD_ID, OutputSection, OutputSegment
from resolver_gen.link.formats.elf.structures.symbols import symbol_tables
from resolver_gen.link.input.program import Program
from resolver_gen.link.input.unwind.eh_frame import frame_rules
from resolver_gen.link.library import (
    WORD,
    Access,
)
from resolver_gen.link.result import Linked

_CIE_OPENING = b"\xff\xff\xff\xff\x01\0"
"""Its mark, its version, and no augmentation."""
_FDE_OPENING = struct.Struct("<I2Q")
"""Where its CIE is, and its function's address and size."""


def function_symbols(
    program: Program, addresses: Mapping[Atom, int], section: int
) -> list[tuple[str, int, int, int, int]]:
    """Return a local symbol for each function."""
    functions = sorted(atom for atom in addresses if program.functions.get(atom.start) == atom)
    return [(program.name(a), STT_FUNC, section, addresses[a], a.size) for a in functions]


def debug_file(linked: Linked) -> bytes:
    """Return the headers, the build ID, the symbols, and the unwind records that the library may
    lack.
    """
    elf: Any = ELFFile(io.BytesIO(linked.content))
    segments = [
        OutputSegment(
            h.p_type.removeprefix("PT_"),
            Access(h.p_flags),
            *(
                h.p_offset,
                h.p_vaddr,
                h.p_filesz if h.p_type == "PT_NOTE" else 0,
                h.p_memsz,
                h.p_align,
            ),
        )
        for h in (segment.header for segment in elf.iter_segments())
    ]
    file = ElfFile(ELF_MACHINES[linked.program.arch.name].number, segments)
    for section in elf.iter_sections():
        if (h := section.header).sh_addr:
            kind = "NOTE" if section.name == BUILD_ID else "NOBITS"
            place = h.sh_offset, h.sh_addr, h.sh_size, h.sh_addralign
            file.put(section.name, OutputSection(kind, h.sh_flags, *place), section.data())
    rows = function_symbols(linked.program, linked.addresses, elf.get_section_index(".text"))
    symbols, strings = symbol_tables(rows)
    file.append(".debug_frame", "PROGBITS", _debug_frames(linked))
    file.append(".symtab", "SYMTAB", symbols, info=1 + len(rows))
    file.append(".strtab", "STRTAB", strings, align=1)
    return file.finished()


def _debug_frames(linked: Linked) -> bytearray:
    program, content, cies = linked.program, bytearray(), dict[bytes, int]()

    def add(record: bytes) -> int:
        record += bytes(-(RECORD_LENGTH.size + len(record)) % WORD)
        start = len(content)
        content.extend(RECORD_LENGTH.pack(len(record)) + record)
        return start

    for atom in sorted(atom for atom in linked.addresses if atom.area is Area.CODE):
        for fde in (ref.atom for ref in program.references(atom) if ref.encoding is KEEPS):
            common, own = frame_rules(program.image, fde)
            if common not in cies:
                cies[common] = add(_CIE_OPENING + common)
            add(_FDE_OPENING.pack(cies[common], linked.addresses[atom], atom.size) + own)
    return content
