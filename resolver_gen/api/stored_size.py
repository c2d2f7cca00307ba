"""Says where the bytes of a finished C library or archive go. That needs no model and no link."""

import io
from collections import Counter
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from resolver_gen.errors import InputError
from resolver_gen.existing.c_library import CLibrary
from resolver_gen.link import LinkError
from resolver_gen.litert.linker import loadable
from resolver_gen.platforms import platforms
from resolver_gen.text import printable

_PARTS = {
    "code": (".text",),
    "constants": (".rodata",),
    "unwind tables": (".eh_frame", ".gcc_except_table"),
    "data": (".data", ".tdata"),
    "relocations": (".rela",),
}


def bytes_by_part(library: CLibrary) -> Counter[str]:
    """An archive counts as it would in a shared library."""
    counts = Counter[str]()
    try:
        content = loadable(library.content, platforms()[library.record.platform])
        elf: Any = ELFFile(io.BytesIO(content))
        for section in elf.iter_sections():
            for part, starts in _PARTS.items():
                counts[part] += section["sh_size"] if section.name.startswith(starts) else 0
    except (LinkError, ELFError, OverflowError):
        raise InputError(f"{printable(library.path)}: it is damaged. Regenerate it.") from None
    counts["ELF tables and padding"] = len(content) - counts.total()
    return counts
