"""Says where the bytes of a finished shared library go."""

import io
from collections import Counter
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from resolver_gen.link.atoms import LinkError

_PARTS = {
    "code": (".text",),
    "constants": (".rodata",),
    "unwind tables": (".eh_frame", ".gcc_except_table"),
    "data": (".data", ".tdata"),
    "relocations": (".rela",),
}


def bytes_by_part(content: bytes) -> Counter[str]:
    counts = Counter[str]()
    try:
        elf: Any = ELFFile(io.BytesIO(content))
        for section in elf.iter_sections():
            for part, starts in _PARTS.items():
                counts[part] += section["sh_size"] if section.name.startswith(starts) else 0
    except (ELFError, OverflowError) as error:
        raise LinkError(f"it is not a well-formed ELF library ({error})") from error
    return counts
