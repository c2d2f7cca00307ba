"""Arranges a shared library's sections in memory and in the file.

    segment                     holds                                   offset   address
    read-only                   headers, loader's tables, constants     0x0000   0x0000
    code                        .text                                   0x0730   0x1730
    read-only once relocated    .dynamic, .init_array, .data.rel.ro     0x0a50   0x2a50
    writable                    .data, .bss                             0x0c00   0x3c00

A word that the loader fills is zero in the file. Runs of only such words go to the end of their
segment, as `.bss.rel.ro` or `.bss`, which the loader clears and the file need not hold.
"""

from collections.abc import Mapping

from elftools.elf.constants import SH_FLAGS

from resolver_gen.link.atoms import Area, Atom
from resolver_gen.link.dwarf import RECORD_LENGTH
from resolver_gen.link.formats.elf.objects import SECTIONS
from resolver_gen.link.formats.elf.structures.segments import READ_WRITE, Layout
from resolver_gen.link.library import (
    WORD,
    Access,
)
from resolver_gen.link.write.kept import Kept
from resolver_gen.link.write.placement import Run, place, runs_of, split_off_zeros

_ATOM_SECTION_ALIGN = 16


def lay_out(
    kept: Kept, page_size: int, table_sizes: Mapping[str, int]
) -> tuple[Layout, dict[Atom, int]]:
    layout, addresses = Layout(page_size, table_sizes), dict[Atom, int]()

    def add(name: str, runs: list[Run], kind: str = "PROGBITS", trailer: int = 0) -> None:
        start = layout.address + -layout.address % _ATOM_SECTION_ALIGN
        placed, end = place(kept, runs, start)
        addresses.update(placed)
        layout.reserve(name, kind, end - start + trailer, _ATOM_SECTION_ALIGN)

    for area in (Area.LSDA, Area.CONST, Area.TABLE):
        add(SECTIONS[area], runs_of(kept, area))
    layout.reserve(".eh_frame_hdr", "PROGBITS", table_sizes[".eh_frame_hdr"])
    add(".eh_frame", runs_of(kept, Area.UNWIND), trailer=RECORD_LENGTH.size)

    layout.next_segment(Access.READ | Access.EXECUTE)
    add(".text", runs_of(kept, Area.CODE))

    layout.next_segment(READ_WRITE)
    layout.reserve(".dynamic", "DYNAMIC", table_sizes[".dynamic"])
    layout.reserve(".init_array", "INIT_ARRAY", WORD * len(kept.constructors))
    if threads := kept.thread_data:
        layout.reserve(".tdata", "PROGBITS", threads.size, threads.align, SH_FLAGS.SHF_TLS)
    filled, zeros = split_off_zeros(kept, runs_of(kept, Area.RELRO))
    add(".data.rel.ro", filled)
    add(".bss.rel.ro", zeros, "NOBITS")
    layout.fill_page()

    protected = layout.next_segment(READ_WRITE)
    filled, zeros = split_off_zeros(kept, runs_of(kept, Area.DATA))
    add(".data", filled)
    add(".bss", zeros + runs_of(kept, Area.BSS), "NOBITS")
    layout.finish(protected)
    return layout, addresses
