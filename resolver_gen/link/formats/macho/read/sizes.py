"""Says where the bytes of a finished dylib go."""

from collections import Counter

from resolver_gen.link.formats.macho.constants import (
    CONST,
    DATA,
    LSDA,
    MH_DYLIB,
    RELRO,
    TEXT,
    UNWIND_INFO,
    Command,
)
from resolver_gen.link.formats.macho.read.commands import MachOFile, well_formed

_PARTS = {
    TEXT: "code",
    CONST: "constants",
    UNWIND_INFO: "unwind tables",
    LSDA: "unwind tables",
    RELRO: "data",
    DATA: "data",
}


def bytes_by_part(content: bytes) -> Counter[str]:
    counts = Counter[str]()
    with well_formed("library"):
        file = MachOFile(content, MH_DYLIB)
        for section in file.sections:
            if section.kind in _PARTS:
                counts[_PARTS[section.kind]] += section.size
        counts["relocations"] = sum(map(len, file.ranges(Command.DYLD_INFO_ONLY)[:-1]))
        counts["signature"] = sum(map(len, file.ranges(Command.CODE_SIGNATURE)))
    return counts
