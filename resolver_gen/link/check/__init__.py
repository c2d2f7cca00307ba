"""The structural check: reads a linked library again, and compares it with the original.

The check shares the reader and the decoders with the linker, and nothing with its passes or its
writers. It takes from them only claims, and tests each: where an atom went, which atoms are twins,
which need no unwind record, and which constructors run. It works the cuts and the shim's bindings
out for itself. So it covers the code that no run of a model reaches.

    the original has    call g   at f+9
    the claims are      f is at 0x1200, g is a twin of h, h is at 0x1240
    so the check needs  that the policy does not cut f --> g, that g does what h does,
                        and that the bytes at 0x1209 are a call of 0x1240

Each file format reads its own output back, and checks the tables that only it has.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace

from resolver_gen.link.atoms import Area, Atom
from resolver_gen.link.check.chain import unchained
from resolver_gen.link.check.constructors import check_dropped_constructors
from resolver_gen.link.check.contents import check_contents
from resolver_gen.link.check.destinations import Destinations
from resolver_gen.link.check.frames import check_frameless
from resolver_gen.link.check.placement import ACCESS, check_pages, check_placement
from resolver_gen.link.check.stubs import check_stubs
from resolver_gen.link.check.tables import (
    check_exports,
    check_relocations,
    check_thread_data,
    constructor_relocations,
)
from resolver_gen.link.check.twins import check_twins
from resolver_gen.link.input.program import Program
from resolver_gen.link.library import Access, Library, Relocation
from resolver_gen.link.options import LinkOptions
from resolver_gen.link.result import Linked


class Output(ABC):
    """A link's result, as its format reads it back."""

    library: Library
    addresses: dict[Atom, int]
    """Where each atom is said to lie in `library`."""
    access: Mapping[Area, Access] = ACCESS
    """The permissions that each area's segment must have."""
    has_unwind_records = True
    """If not, the format itself checks that every frame can be unwound."""

    def as_stored(self, relocation: Relocation) -> Relocation:
        """Return the relocation of an import without what the format has no field for."""
        return relocation

    @abstractmethod
    def check_tables(self, frames: Mapping[int, int]) -> None:
        """Check the format's own tables. `frames` has each function's unwind record."""


def check_structure(program: Program, options: LinkOptions, linked: Linked, stored: Output) -> None:
    """Raise `LinkError` at the first difference that the options do not call for.

    If the options have a shim, `program` is the two inputs joined, and not bound.
    """
    output, linked = stored.library, replace(linked, addresses=stored.addresses)
    destinations, first = Destinations(program, options, linked), []
    if relocator := options.shim and options.shim.relocator:
        output = unchained(program, relocator, output, destinations)
        first = [program.symbol(relocator.function)]
    check_placement(program, output, linked.addresses, stored.access)
    check_pages(output, options.page_size)
    check_twins(program, destinations, linked.twins)
    relocations, frames = check_contents(program, output, destinations, linked.frameless)
    if stored.has_unwind_records:
        check_frameless(program, options, output, linked, destinations)
    relocations |= check_stubs(program, options, output, linked, destinations)
    if destinations.bindings:
        relocations.update(destinations.bindings.check_given(output))
    constructors = linked.marks.constructors
    relocations |= constructor_relocations(program, output, destinations, first, constructors)
    check_dropped_constructors(program, destinations, constructors)
    check_relocations(options, output, relocations, stored.as_stored)
    check_exports(program, options, output, destinations)
    check_thread_data(program.main.library, options, output)
    stored.check_tables(frames)
