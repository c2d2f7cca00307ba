"""Gives a library names of its own for what it would otherwise share with others in a process.

Each name is a hash of the file as it stands before any is put in, so it is the same in every build
of one library, and differs between libraries.

    "__registry_v5__" with the unique string "registry" becomes "__kqzmwhra_v5__"
"""

import re
from collections.abc import Collection

from resolver_gen.link.atoms import Area, LinkError
from resolver_gen.link.request import unique_name
from resolver_gen.link.write.kept import Kept
from resolver_gen.link.write.layout import Layout
from resolver_gen.link.write.placement import runs_of

# Two libraries could get the same name by chance if it had fewer letters.
_SHORTEST = 8


def make_unique(content: bytes, kept: Kept, layout: Layout, strings: Collection[bytes]) -> bytes:
    constants, runs = layout.sections[".rodata"], runs_of(kept, Area.CONST)
    changed = bytearray(content)
    for original in strings:
        pattern = re.compile(re.escape(original))
        addresses = [
            match.start() + layout.addresses[run.atoms[0]] - run.start
            for run in runs
            for match in pattern.finditer(kept.program.library.image, run.start, run.end)
        ]
        if not addresses:
            raise LinkError(f"the constants that are kept lack the string {original!r}")
        if len(original) < _SHORTEST:
            raise LinkError(f"the string {original!r} is too short to be made unique")
        name = unique_name(original, content)
        for address in addresses:
            offset = address - constants.address + constants.offset
            changed[offset : offset + len(name)] = name
    return bytes(changed)
