"""Whether any library, ours or not, loads where pages are large."""

from collections.abc import Iterator
from typing import Any

from elftools.construct import ConstructError
from elftools.elf.structs import ELFStructs

_ELF_64 = b"\x7fELF\x02\x01"


def _segments(head: bytes) -> list[Any]:
    """Return a library's loaded segments.

    Apps also keep other files under a library's name. Those have none.
    """
    structs: Any = ELFStructs(little_endian=True, elfclass=64)
    structs.create_basic_structs()
    structs.create_advanced_structs()
    try:
        header = structs.Elf_Ehdr.parse(head)
        starts = (header.e_phoff + n * header.e_phentsize for n in range(header.e_phnum))
        return [structs.Elf_Phdr.parse(head[at:]) for at in starts if head.startswith(_ELF_64)]
    except ConstructError:
        return []


def page_objections(head: bytes, page: int) -> Iterator[str]:
    """Say why a library would not load with pages of some size.

    `head` is the start of the file, with its program headers.
    """
    segments = _segments(head)
    loads = [segment for segment in segments if segment.p_type == "PT_LOAD"]
    if any(s.p_align < page or (s.p_vaddr - s.p_offset) % page for s in loads):
        yield f"its segments are not aligned to {page // 1024} KB"
    for relro in (segment for segment in segments if segment.p_type == "PT_GNU_RELRO"):
        end = relro.p_vaddr + relro.p_memsz
        protected = range(end, end + -end % page)
        if protected and any(
            s.p_vaddr < protected.stop and s.p_vaddr + s.p_memsz > end for s in loads
        ):
            yield f"its read-only data ends within a page of {page // 1024} KB that must be written"
