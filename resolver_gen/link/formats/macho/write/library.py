"""Writes the live atoms as a new dylib. All symbols are bound at load."""

from resolver_gen.link.atoms import Area, Atom
from resolver_gen.link.formats.macho.constants import (
    BSS,
    CONST,
    CONSTRUCTORS,
    DATA,
    LSDA,
    RELRO,
    TEXT,
    SectionKind,
)
from resolver_gen.link.formats.macho.structures.dylib import (
    DylibParts,
    end_text_segment,
    make_dylib,
    personality_import,
)
from resolver_gen.link.formats.macho.structures.layout import Layout
from resolver_gen.link.formats.macho.write.atoms import Placed
from resolver_gen.link.formats.macho.write.frames import unwind_entries
from resolver_gen.link.library import WORD
from resolver_gen.link.options import LinkOptions
from resolver_gen.link.write.kept import Kept


def write_library(kept: Kept, options: LinkOptions) -> tuple[bytes, dict[Atom, int]]:
    layout, placed = Layout(options.page_size), Placed(kept, options)
    addresses = placed.addresses

    def add(*kinds: SectionKind) -> None:
        for kind in kinds:
            layout.add(kind, placed.place(kind, layout.next_start(kind)))

    add(TEXT, CONST, LSDA)
    entries = [entry for _, entry in unwind_entries(kept, addresses, placed.handler_lsdas)]
    personality = personality_import(entries, options.sources)
    end_text_segment(layout, entries, personality)
    array = layout.add(CONSTRUCTORS, WORD * len(kept.constructors))
    add(RELRO, DATA, BSS)

    pointers, imports = placed.words()
    pointers |= {array + WORD * n: addresses[atom] for n, atom in enumerate(kept.constructors)}
    parts = DylibParts(
        layout,
        placed.memory(layout.end),
        pointers,
        imports,
        {name: addresses[atom] for name, atom in kept.exports.items()},
        entries,
        personality,
        [addresses[atom] for atom in kept.atoms(Area.CODE)],
        options.soname,
        kept.needed,
    )
    return make_dylib(parts), addresses
