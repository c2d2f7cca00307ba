"""Writes the live atoms as a new shared library.

The tables are sized, everything gets an address, and then each atom is copied and each of its
references is encoded again. All symbols are bound at load. Unless the options give one, the
library has no soname, so that any number of them can share a process.

    input    0x5000  call +0x3ffb     to f, at 0x9000
    output   0x1200  call +0x003b     to f, now at 0x1240
"""

from resolver_gen.link.atoms import DISTANCE
from resolver_gen.link.elf import WORD
from resolver_gen.link.write.headers import with_headers
from resolver_gen.link.write.kept import Kept
from resolver_gen.link.write.layout import Layout, lay_out
from resolver_gen.link.write.tables import Tables


def write(kept: Kept) -> tuple[bytes, Layout]:
    tables = Tables(kept)
    layout = lay_out(kept, tables.sizes)
    memory = _copied_atoms(kept, layout)
    contents = tables.contents(layout)
    if threads := kept.thread_data:
        contents[".tdata"] = kept.program.image[threads.start : threads.start + threads.filled]
    body = bytearray()
    for name, section in layout.sections.items():
        if section.in_file:
            content = contents.get(name) or memory[section.address : section.end]
            body += bytes(section.offset - len(body)) + content.ljust(section.size, b"\0")
    machine = kept.program.arch.elf_machine
    return with_headers(bytes(body), layout, machine, tables.version_counts), layout


def _copied_atoms(kept: Kept, layout: Layout) -> bytearray:
    """The output's memory, with every atom in its place and patched."""
    image, addresses, text = kept.program.image, layout.addresses, layout.sections[".text"]
    memory = bytearray(max(section.end for section in layout.sections.values()))
    memory[text.address : text.end] = bytes([kept.program.arch.padding]) * text.size
    for atom, address in addresses.items():
        memory[address : address + atom.size] = image[atom.start : atom.end]
    for site, (atom, _) in kept.relocations.items():
        address = site + addresses[atom] - atom.start
        memory[address : address + WORD] = bytes(WORD)
    # Atoms may overlap, so none is patched until all are copied.
    for atom, refs in kept.graph.items():
        shift = addresses[atom] - atom.start
        for site, form, base, target, owner in refs:
            if not form.mask:  # The file holds no bit of this address.
                continue
            moved = target + addresses[owner] - owner.start
            if form.plain:
                DISTANCE.pack_into(memory, site + shift, moved - base - shift)
                continue
            field = slice(site + shift, site + shift + form.size)
            word = form.encode(int.from_bytes(memory[field], "little"), base + shift, moved)
            memory[field] = word.to_bytes(form.size, "little")
    return memory
