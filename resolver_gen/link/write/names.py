"""Names the functions of the output, for debuggers and profilers."""

import io
from collections.abc import Mapping
from typing import Any

from elftools.elf.elffile import ELFFile

from resolver_gen.link.atoms import Atom
from resolver_gen.link.elf import STT_FUNC, Access
from resolver_gen.link.frame.headers import ElfFile
from resolver_gen.link.frame.segments import BUILD_ID, OutputSection, OutputSegment
from resolver_gen.link.frame.symbols import symbol_tables
from resolver_gen.link.input.program import Program
from resolver_gen.link.result import Linked


def function_symbols(
    program: Program, addresses: Mapping[Atom, int], section: int
) -> list[tuple[str, int, int, int, int]]:
    """A local symbol for each."""
    functions = sorted(atom for atom in addresses if program.functions.get(atom.start) == atom)
    return [(program.name(a), STT_FUNC, section, addresses[a], a.size) for a in functions]


def debug_file(linked: Linked) -> bytes:
    """As `objcopy --only-keep-debug` would leave it: the headers, the build ID and the symbols."""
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
    file = ElfFile(linked.program.arch.elf_machine, segments)
    for section in elf.iter_sections():
        if (h := section.header).sh_addr:
            kind = "NOTE" if section.name == BUILD_ID else "NOBITS"
            place = h.sh_offset, h.sh_addr, h.sh_size, h.sh_addralign
            file.put(section.name, OutputSection(kind, h.sh_flags, *place), section.data())
    rows = function_symbols(linked.program, linked.addresses, elf.get_section_index(".text"))
    symbols, strings = symbol_tables(rows)
    file.append(".symtab", "SYMTAB", symbols, info=1 + len(rows))
    file.append(".strtab", "STRTAB", strings, align=1)
    return file.finished()
