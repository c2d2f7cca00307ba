"""Writes the live atoms as a new shared library.

The tables are sized, everything gets an address, and then each atom is copied and each of its
references is encoded again. All symbols are bound at load. Unless the options give one, the
library has no soname, so that any number of them can share a process.

    input    0x5000  call +0x3ffb     to f, at 0x9000
    output   0x1200  call +0x003b     to f, now at 0x1240
"""

from collections.abc import Mapping

from resolver_gen.link.atoms import Atom
from resolver_gen.link.formats.elf.machines import (
    ELF_MACHINES,
)
from resolver_gen.link.formats.elf.structures.segments import Layout
from resolver_gen.link.formats.elf.structures.tables import Interface, Tables
from resolver_gen.link.formats.elf.write.layout import lay_out
from resolver_gen.link.library import (
    WORD,
    pointer_to,
)
from resolver_gen.link.write.kept import Kept
from resolver_gen.link.write.memory import copy_and_patch, words_to_fill, write_chain


def write_library(
    kept: Kept, interface: Interface, page_size: int
) -> tuple[bytes, dict[Atom, int]]:
    machine = ELF_MACHINES[kept.program.arch.name]
    for_loader = len(kept.relocations) - (len(kept.pointers) if kept.chain_head else 0)
    tables = Tables(machine, interface, for_loader + len(kept.constructors), len(kept.frames))
    layout, addresses = lay_out(kept, page_size, tables.sizes)
    memory = _filled_memory(kept, layout, addresses)

    pointers, relocations = words_to_fill(kept, addresses)
    if kept.chain_head:
        (relro,) = (segment for segment in layout.segments if segment.kind == "GNU_RELRO")
        protected = relro.address, relro.address + relro.size
        write_chain(pointers, addresses[kept.chain_head], protected, memory)
        pointers = {}
    array = layout.sections[".init_array"].address
    pointers |= {array + WORD * n: addresses[atom] for n, atom in enumerate(kept.constructors)}
    relocations |= {s: pointer_to(t) for s, t in pointers.items()}

    exports = {name: (addresses[atom], atom.size) for name, atom in kept.exports.items()}
    frames = ((addresses[function], addresses[fde]) for function, fde in kept.frames)
    return tables.library(layout, memory, exports, relocations, frames), addresses


def _filled_memory(kept: Kept, layout: Layout, addresses: Mapping[Atom, int]) -> bytearray:
    text = layout.sections[".text"]
    memory = bytearray(max(section.end for section in layout.sections.values()))
    memory[text.address : text.end] = bytes([kept.program.arch.padding]) * text.size
    copy_and_patch(kept, addresses, memory)
    if threads := kept.thread_data:
        start, filled = layout.sections[".tdata"].address, threads.filled
        memory[start : start + filled] = kept.program.image[threads.start : threads.start + filled]
    return memory
