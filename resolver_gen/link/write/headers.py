"""Puts the ELF headers around the sections."""

from elftools.elf.enums import ENUM_E_TYPE, ENUM_P_TYPE_BASE, ENUM_SH_TYPE_BASE

from resolver_gen.link.elf import (
    DYNAMIC_ENTRY,
    FILE_HEADER,
    RELOCATION,
    SECTION_HEADER,
    SEGMENT_HEADER,
    SYMBOL,
    VERSION_INDEX,
    WORD,
)
from resolver_gen.link.write.layout import Layout, OutputSection
from resolver_gen.link.write.symbols import Strings

_ELFCLASS64, _ELFDATA2LSB, _EV_CURRENT = 2, 1, 1
_IDENTITY = b"\x7fELF" + bytes([_ELFCLASS64, _ELFDATA2LSB, _EV_CURRENT])
_NO_ENTRY_POINT = _NO_FLAGS = 0
_FIRST_GLOBAL_SYMBOL = 1
_LINKS = {
    ".dynsym": ".dynstr",
    ".dynamic": ".dynstr",
    ".gnu.version_d": ".dynstr",
    ".gnu.version_r": ".dynstr",
    ".gnu.version": ".dynsym",
    ".gnu.hash": ".dynsym",
    ".rela.dyn": ".dynsym",
}
_ENTRY_SIZES = {
    ".dynsym": SYMBOL.size,
    ".gnu.version": VERSION_INDEX.size,
    ".rela.dyn": RELOCATION.size,
    ".dynamic": DYNAMIC_ENTRY.size,
}


def with_headers(
    body: bytes, layout: Layout, machine: int, version_counts: dict[str, int]
) -> bytes:
    """The loader needs no section headers, but debuggers, `strip` and auditwheel do."""
    names = Strings([*layout.sections, ".shstrtab"])
    sections = layout.sections | {
        ".shstrtab": OutputSection("STRTAB", _NO_FLAGS, len(body), 0, len(names.content), 1)
    }
    body += names.content
    body += bytes(-len(body) % WORD)
    info = {".dynsym": _FIRST_GLOBAL_SYMBOL, **version_counts}
    section_headers = [bytes(SECTION_HEADER.size)] + [
        SECTION_HEADER.pack(
            names[name],
            ENUM_SH_TYPE_BASE[f"SHT_{section.kind}"],
            section.flags,
            section.address,
            section.offset,
            section.size,
            layout.section_number(_LINKS[name]) if name in _LINKS else 0,
            info.get(name, 0),
            section.align,
            _ENTRY_SIZES.get(name, 0),
        )
        for name, section in sections.items()
    ]
    head = FILE_HEADER.pack(
        _IDENTITY,
        ENUM_E_TYPE["ET_DYN"],
        machine,
        _EV_CURRENT,
        _NO_ENTRY_POINT,
        FILE_HEADER.size,  # Where the segments' headers start,
        len(body),  # and the sections'.
        _NO_FLAGS,
        FILE_HEADER.size,
        SEGMENT_HEADER.size,
        len(layout.segments),
        SECTION_HEADER.size,
        len(section_headers),
        len(section_headers) - 1,  # The section that holds the names.
    )
    for kind, access, offset, address, filled, size, align in layout.segments:
        number = ENUM_P_TYPE_BASE[f"PT_{kind}"]
        head += SEGMENT_HEADER.pack(number, access, offset, address, address, filled, size, align)
    return b"".join([head, body[len(head) :], *section_headers])
