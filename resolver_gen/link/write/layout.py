"""Arranges the sections in memory and in the file.

There are four segments. They follow each other in the file with no padding, and each starts on a
new page in memory, at the same offset within that page.

    segment                     holds                                   offset   address
    read-only                   headers, loader's tables, constants     0x0000   0x0000
    code                        .text                                   0x0730   0x1730
    read-only once relocated    .dynamic, .init_array, .data.rel.ro     0x0a50   0x2a50
    writable                    .data, .bss                             0x0c00   0x3c00

The loader takes each pointer from its relocation, so virtual tables and address slots are all zero
in the file. Such runs go to the end of their segment, as `.bss.rel.ro` or `.bss`, which the loader
clears and the file need not hold.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from elftools.elf.constants import SH_FLAGS

from resolver_gen.link.atoms import Area, Atom
from resolver_gen.link.dwarf import RECORD_LENGTH
from resolver_gen.link.elf import FILE_HEADER, SEGMENT_HEADER, WORD, Access
from resolver_gen.link.write.kept import Kept
from resolver_gen.link.write.placement import Run, place, runs_of, split_off_zeros

_MOST_SEGMENTS = 9
_ATOM_SECTION_ALIGN = 16
_READ_WRITE = Access.READ | Access.WRITE
_LOADER_TABLES = {
    ".dynsym": "DYNSYM",
    ".gnu.version": "GNU_versym",
    ".gnu.version_d": "GNU_verdef",
    ".gnu.version_r": "GNU_verneed",
    ".gnu.hash": "GNU_HASH",
    ".dynstr": "STRTAB",
    ".rela.dyn": "RELA",
}


class OutputSection(NamedTuple):
    """`kind` is the section's type, without `SHT_`."""

    kind: str
    flags: int
    offset: int
    address: int
    size: int
    align: int

    @property
    def end(self) -> int:
        return self.address + self.size

    @property
    def in_file(self) -> bool:
        return self.kind != "NOBITS"


class OutputSegment(NamedTuple):
    """`kind` is the segment's type, without `PT_`. The file holds its first `filled` bytes."""

    kind: str
    access: Access
    offset: int = 0
    address: int = 0
    filled: int = 0
    size: int = 0
    align: int = 0


@dataclass(frozen=True)
class Layout:
    addresses: dict[Atom, int]
    sections: dict[str, OutputSection]
    segments: list[OutputSegment]

    def section_number(self, name: str) -> int:
        return [*self.sections].index(name) + 1


class _Cursor:
    """The next free place in memory and in the file, and all that has been put before it."""

    def __init__(self, kept: Kept) -> None:
        self._kept, self._page = kept, kept.page_size
        self.layout = Layout({}, {}, [])
        self._address = self._offset = FILE_HEADER.size + _MOST_SEGMENTS * SEGMENT_HEADER.size
        self._segment = OutputSegment("LOAD", Access.READ)

    def _advance(self, size: int, kind: str) -> None:
        self._address += size
        if kind != "NOBITS":
            self._offset += size

    def reserve(self, name: str, kind: str, size: int, align: int = WORD, flags: int = 0) -> None:
        flags |= SH_FLAGS.SHF_ALLOC
        flags |= SH_FLAGS.SHF_WRITE if Access.WRITE in self._segment.access else 0
        flags |= SH_FLAGS.SHF_EXECINSTR if Access.EXECUTE in self._segment.access else 0
        self._advance(-self._address % align, kind)
        section = OutputSection(kind, flags, self._offset, self._address, size, align)
        self.layout.sections[name] = section
        self._advance(size, kind)

    def place(self, name: str, runs: list[Run], kind: str = "PROGBITS", trailer: int = 0) -> None:
        start = self._address + -self._address % _ATOM_SECTION_ALIGN
        addresses, end = place(self._kept, runs, start)
        self.layout.addresses.update(addresses)
        self.reserve(name, kind, end - start + trailer, _ATOM_SECTION_ALIGN)

    def fill_page(self) -> None:
        self._address += -self._address % self._page

    def start_segment(self, access: Access) -> None:
        self._advance(-self._offset % _ATOM_SECTION_ALIGN, "PROGBITS")
        self.fill_page()
        self._address += self._offset % self._page
        self._segment = OutputSegment("LOAD", access, self._offset, self._address)

    def end_segment(self) -> OutputSegment:
        filled, size = self._offset - self._segment.offset, self._address - self._segment.address
        self.layout.segments.append(
            self._segment._replace(filled=filled, size=size, align=self._page)
        )
        return self.layout.segments[-1]


def lay_out(kept: Kept, table_sizes: Mapping[str, int]) -> Layout:
    cursor, threads = _Cursor(kept), kept.thread_data
    for name, kind in _LOADER_TABLES.items():
        if name in table_sizes:
            cursor.reserve(name, kind, table_sizes[name])
    cursor.place(".gcc_except_table", runs_of(kept, Area.LSDA))
    cursor.place(".rodata", runs_of(kept, Area.CONST))
    cursor.place(".rodata.tables", runs_of(kept, Area.TABLE))
    cursor.reserve(".eh_frame_hdr", "PROGBITS", table_sizes[".eh_frame_hdr"])
    cursor.place(".eh_frame", runs_of(kept, Area.UNWIND), trailer=RECORD_LENGTH.size)
    cursor.end_segment()

    cursor.start_segment(Access.READ | Access.EXECUTE)
    cursor.place(".text", runs_of(kept, Area.CODE))
    cursor.end_segment()

    cursor.start_segment(_READ_WRITE)
    cursor.reserve(".dynamic", "DYNAMIC", table_sizes[".dynamic"])
    cursor.reserve(".init_array", "INIT_ARRAY", WORD * len(kept.constructors))
    if threads:
        cursor.reserve(".tdata", "PROGBITS", threads.size, threads.align, SH_FLAGS.SHF_TLS)
    filled, zeros = split_off_zeros(kept, runs_of(kept, Area.RELRO))
    cursor.place(".data.rel.ro", filled)
    cursor.place(".bss.rel.ro", zeros, "NOBITS")
    cursor.fill_page()  # The loader protects whole pages only.
    protected = cursor.end_segment()

    cursor.start_segment(_READ_WRITE)
    filled, zeros = split_off_zeros(kept, runs_of(kept, Area.DATA))
    cursor.place(".data", filled)
    cursor.place(".bss", zeros + runs_of(kept, Area.BSS), "NOBITS")
    cursor.end_segment()

    sections = cursor.layout.sections
    notices = [
        protected._replace(kind="GNU_RELRO", access=Access.READ, align=WORD),
        _pointing_to(sections[".dynamic"], "DYNAMIC", _READ_WRITE),
        _pointing_to(sections[".eh_frame_hdr"], "GNU_EH_FRAME", Access.READ),
        OutputSegment("GNU_STACK", _READ_WRITE),
        *([_pointing_to(sections[".tdata"], "TLS", Access.READ)] if threads else []),
    ]
    return Layout(cursor.layout.addresses, sections, cursor.layout.segments + notices)


def _pointing_to(section: OutputSection, kind: str, access: Access) -> OutputSegment:
    _, _, offset, address, size, align = section
    return OutputSegment(kind, access, offset, address, size, size, align)
