"""Proves that no exception can pass through the functions that are said to need no unwind record.

It is enough that each of them calls only others of them, imports that never throw, or
pointers that the options vouch for.
"""

from collections.abc import Collection

from resolver_gen.link.atoms import INDIRECT, SPLIT_OFF, Atom
from resolver_gen.link.check.destinations import Destinations
from resolver_gen.link.check.mismatch import Mismatch
from resolver_gen.link.input.program import Program
from resolver_gen.link.library import (
    Library,
)
from resolver_gen.link.options import Cut, LinkOptions
from resolver_gen.link.result import Linked


def check_frameless(
    program: Program,
    options: LinkOptions,
    output: Library,
    linked: Linked,
    destinations: Destinations,
) -> None:
    claimed = {linked.addresses[atom] for atom in linked.frameless}
    harmless: Collection[str] = options.never_throwing or ()

    def is_quiet(atom: Atom) -> bool:
        if atom not in destinations.copies:  # A stub for cuts. Only the trap calls anything.
            own = program.shim_function(options.trap_function)
            return atom != linked.stubs[Cut.TRAP] or (
                destinations.address_of(own) in claimed
                if own
                else options.trap_function in harmless
            )
        refs = destinations.references(atom)
        if program.is_import_stub(atom):
            slot = output.relocations.get(destinations.address(atom, refs[0]))
            return bool(
                slot and (slot.symbol.name in harmless if slot.symbol else slot.addend in claimed)
            )
        name = program.name(atom)
        vouched_for = atom.start < program.main_end and options.calls_no_thrower(name)
        return SPLIT_OFF not in name and all(
            vouched_for
            if ref.encoding is INDIRECT
            else destinations.address(atom, ref) - (ref.target - ref.atom.start) in claimed
            for ref in refs
            if ref.encoding.branch
        )

    for atom in linked.frameless:
        if options.never_throwing is None or not is_quiet(atom):
            raise Mismatch(f"{linked.program.name(atom)} has no unwind record, but may need one")
