"""Lays a dylib's sections out in segments.

Each segment starts on a page of its own, and lies at the same offset in the file as in memory.

    __TEXT         the header and room for more commands, code, constants, unwind tables
    __DATA_CONST   pointers and imports, which the loader makes read-only once it has filled them
    __DATA         variables. The file need not hold the last of them, which start as zeros
"""

from collections.abc import Iterator
from itertools import groupby

from resolver_gen.link.formats.macho.constants import (
    BSS,
    SG_READ_ONLY,
    VM_EXECUTE,
    VM_READ,
    VM_WRITE,
    SectionKind,
)
from resolver_gen.link.formats.macho.structures.commands import OutputSection, OutputSegment

# Our commands take about 1,300 bytes. `install_name_tool` and `codesign` add theirs in the rest.
HEADER_ROOM = 0x1000
_SECTION_ALIGN = 16
_ACCESS_AND_FLAGS = {
    "__TEXT": (VM_READ | VM_EXECUTE, 0),
    "__DATA_CONST": (VM_READ | VM_WRITE, SG_READ_ONLY),
    "__DATA": (VM_READ | VM_WRITE, 0),
}


class Layout:
    """Grows section by section. An empty section is left out."""

    def __init__(self, page_size: int) -> None:
        self.page_size, self.end = page_size, HEADER_ROOM
        self.sections: dict[SectionKind, OutputSection] = {}
        self._segment = "__TEXT"

    def next_start(self, kind: SectionKind, align: int = _SECTION_ALIGN) -> int:
        step = align if kind.segment == self._segment else self.page_size
        return self.end + -self.end % step

    def add(self, kind: SectionKind, size: int, align: int = _SECTION_ALIGN) -> int:
        """Return where the section starts."""
        start = self.next_start(kind, align)
        if size:
            self.sections[kind] = OutputSection(kind, start, size, align, start * (kind != BSS))
            self.end, self._segment = start + size, kind.segment
        return start

    def section_number(self, address: int) -> int:
        sections = enumerate(self.sections.values(), 1)
        return next(number for number, each in sections if each.address <= address < each.end)

    def segments(self) -> Iterator[OutputSegment]:
        start = 0
        for name, group in groupby(self.sections.values(), lambda each: each.kind.segment):
            sections = [*group]
            stored = max((each.end for each in sections if each.kind != BSS), default=start)
            size, filled = (
                end - start + -end % self.page_size for end in (sections[-1].end, stored)
            )
            yield OutputSegment(
                name, start, size, start, filled, *_ACCESS_AND_FLAGS[name], sections
            )
            start += size
