"""Lays sections out in segments, which follow each other in the file with no padding.

Each starts on a new page in memory, at the same offset within that page.
"""

from collections.abc import Mapping
from typing import NamedTuple

from elftools.elf.constants import SH_FLAGS

from resolver_gen.link.formats.elf.constants import FILE_HEADER, SEGMENT_HEADER
from resolver_gen.link.library import (
    WORD,
    Access,
)

READ_WRITE = Access.READ | Access.WRITE
BUILD_ID = ".note.gnu.build-id"
_MOST_SEGMENTS = 10
_SEGMENT_ALIGN = 16
_LOADER_TABLES = {
    BUILD_ID: "NOTE",
    ".dynsym": "DYNSYM",
    ".gnu.version": "GNU_versym",
    ".gnu.version_d": "GNU_verdef",
    ".gnu.version_r": "GNU_verneed",
    ".gnu.hash": "GNU_HASH",
    ".dynstr": "STRTAB",
    ".rela.dyn": "RELA",
}
_NOTICES = {
    ".dynamic": "DYNAMIC",
    ".eh_frame_hdr": "GNU_EH_FRAME",
    ".tdata": "TLS",
    BUILD_ID: "NOTE",
}


class OutputSection(NamedTuple):
    """A section of the output. `kind` is the section's type, without `SHT_`."""

    kind: str
    flags: int
    offset: int
    address: int
    size: int
    align: int
    info: int = 0

    @property
    def end(self) -> int:
        return self.address + self.size

    @property
    def in_file(self) -> bool:
        return self.kind != "NOBITS"


class OutputSegment(NamedTuple):
    """A segment of the output.

    `kind` is the segment's type, without `PT_`. The file holds its first `filled` bytes.
    """

    kind: str
    access: Access
    offset: int = 0
    address: int = 0
    filled: int = 0
    size: int = 0
    align: int = 0


class Layout:
    """Grows section by section. It starts in a read-only segment, after the loader's tables."""

    def __init__(self, page_size: int, table_sizes: Mapping[str, int]) -> None:
        self.sections: dict[str, OutputSection] = {}
        self.segments: list[OutputSegment] = []
        self.address = self._offset = FILE_HEADER.size + _MOST_SEGMENTS * SEGMENT_HEADER.size
        self._page, self._segment = page_size, OutputSegment("LOAD", Access.READ)
        for name, kind in _LOADER_TABLES.items():
            if name in table_sizes:
                self.reserve(name, kind, table_sizes[name], 4 if kind == "NOTE" else WORD)

    def section_number(self, name: str) -> int:
        return [*self.sections].index(name) + 1

    def section_at(self, address: int) -> str:
        return next(n for n, s in self.sections.items() if 0 <= address - s.address < s.size)

    def _advance(self, size: int, kind: str) -> None:
        self.address += size
        if kind != "NOBITS":
            self._offset += size

    def reserve(self, name: str, kind: str, size: int, align: int = WORD, flags: int = 0) -> None:
        flags |= SH_FLAGS.SHF_ALLOC
        flags |= SH_FLAGS.SHF_WRITE if Access.WRITE in self._segment.access else 0
        flags |= SH_FLAGS.SHF_EXECINSTR if Access.EXECUTE in self._segment.access else 0
        self._advance(-self.address % align, kind)
        self.sections[name] = OutputSection(kind, flags, self._offset, self.address, size, align)
        self._advance(size, kind)

    def fill_page(self) -> None:
        """Pad to the end of a page, since only whole pages can be protected."""
        self.address += -self.address % self._page

    def next_segment(self, access: Access) -> OutputSegment:
        """Return the one that this ends."""
        ended = self._end_segment()
        self._advance(-self._offset % _SEGMENT_ALIGN, "PROGBITS")
        self.fill_page()
        self.address += self._offset % self._page
        self._segment = OutputSegment("LOAD", access, self._offset, self.address)
        return ended

    def _end_segment(self) -> OutputSegment:
        filled, size = self._offset - self._segment.offset, self.address - self._segment.address
        self.segments.append(self._segment._replace(filled=filled, size=size, align=self._page))
        return self.segments[-1]

    def finish(self, protected: OutputSegment) -> None:
        """End the last segment.

        The loader makes the `protected` segment read-only once it has filled it.
        """
        self._end_segment()
        self.segments.append(protected._replace(kind="GNU_RELRO", access=Access.READ, align=WORD))
        self.segments.append(OutputSegment("GNU_STACK", READ_WRITE))
        for name, kind in _NOTICES.items():
            if name in self.sections:
                _, _, offset, address, size, align, _ = self.sections[name]
                access = READ_WRITE if kind == "DYNAMIC" else Access.READ
                self.segments.append(
                    OutputSegment(kind, access, offset, address, size, size, align)
                )
