"""Puts the ELF headers around the sections."""

from collections.abc import Mapping, Sequence

from elftools.elf.enums import ENUM_E_TYPE, ENUM_P_TYPE_BASE, ENUM_SH_TYPE_BASE

from resolver_gen.link.formats.elf.constants import (
    DYNAMIC_ENTRY,
    FILE_HEADER,
    RELOCATION,
    SECTION_HEADER,
    SEGMENT_HEADER,
    SYMBOL,
    VERSION_INDEX,
)
from resolver_gen.link.formats.elf.structures.segments import OutputSection, OutputSegment
from resolver_gen.link.formats.elf.structures.symbols import Strings
from resolver_gen.link.library import (
    WORD,
)

_ELFCLASS64, _ELFDATA2LSB, _EV_CURRENT = 2, 1, 1
_IDENTITY = b"\x7fELF" + bytes([_ELFCLASS64, _ELFDATA2LSB, _EV_CURRENT])
_NO_ENTRY_POINT = _NO_FLAGS = 0
# By a section's type: the sections that it may refer to, and the size of its entries.
_LINKS = {
    **dict.fromkeys(("DYNSYM", "DYNAMIC", "GNU_verdef", "GNU_verneed"), (".dynstr",)),
    **dict.fromkeys(("GNU_versym", "GNU_HASH", "RELA"), (".dynsym", ".symtab")),
    "SYMTAB": (".strtab",),
}
_ENTRY_SIZES = {
    "DYNSYM": SYMBOL.size,
    "SYMTAB": SYMBOL.size,
    "GNU_versym": VERSION_INDEX.size,
    "RELA": RELOCATION.size,
    "DYNAMIC": DYNAMIC_ENTRY.size,
}


class ElfFile:
    """An ELF file that is being written.

    `sections` lie where they say, and `append` adds more. With no segments, it is an object.
    """

    def __init__(self, machine: int, segments: Sequence[OutputSegment] = ()) -> None:
        self._machine, self._segments = machine, segments
        self._body = bytearray(FILE_HEADER.size + SEGMENT_HEADER.size * len(segments))
        self.sections: dict[str, OutputSection] = {}

    def put(self, name: str, section: OutputSection, content: bytes | bytearray) -> None:
        self.sections[name] = section
        if section.in_file:
            self._body += bytes(section.offset - len(self._body))
            self._body += content.ljust(section.size, b"\0")

    def append(
        self,
        name: str,
        kind: str,
        content: bytes | bytearray,
        align: int = WORD,
        flags: int = _NO_FLAGS,
        info: int = 0,
    ) -> None:
        offset = len(self._body) + -len(self._body) % align
        self.put(name, OutputSection(kind, flags, offset, 0, len(content), align, info), content)

    def finished(self) -> bytes:
        """Add the section headers, and return the file.

        The loader needs no section headers, but debuggers, `strip` and auditwheel do.
        """
        names = Strings([*self.sections, ".shstrtab"])
        self.append(".shstrtab", "STRTAB", names.content, align=1)
        body, segments = self._body + bytes(-len(self._body) % WORD), self._segments
        numbers = {name: number for number, name in enumerate(self.sections, 1)}
        section_headers = [bytes(SECTION_HEADER.size)] + [
            _section_header(names[name], section, numbers)
            for name, section in self.sections.items()
        ]
        head = FILE_HEADER.pack(
            _IDENTITY,
            ENUM_E_TYPE["ET_DYN" if segments else "ET_REL"],
            self._machine,
            _EV_CURRENT,
            _NO_ENTRY_POINT,
            FILE_HEADER.size if segments else 0,  # Where the segments' headers start,
            len(body),  # and the sections'.
            _NO_FLAGS,
            FILE_HEADER.size,
            SEGMENT_HEADER.size if segments else 0,
            len(segments),
            SECTION_HEADER.size,
            len(section_headers),
            numbers[".shstrtab"],
        )
        for kind, access, offset, address, filled, size, align in segments:
            number = ENUM_P_TYPE_BASE[f"PT_{kind}"]
            head += SEGMENT_HEADER.pack(
                number, access, offset, address, address, filled, size, align
            )
        return b"".join([head, body[len(head) :], *section_headers])


def _section_header(name: int, section: OutputSection, numbers: Mapping[str, int]) -> bytes:
    kind, flags, offset, address, size, align, info = section
    link = next((numbers[other] for other in _LINKS.get(kind, ()) if other in numbers), 0)
    number, entry_size = ENUM_SH_TYPE_BASE[f"SHT_{kind}"], _ENTRY_SIZES.get(kind, 0)
    return SECTION_HEADER.pack(
        name, number, flags, address, offset, size, link, info, align, entry_size
    )
