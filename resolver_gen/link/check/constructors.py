"""Proves that no constructor that was dropped can write what the output's code reads.

It can reach no further than its references do, of any kind and to any depth, in the original. So it
is enough that no variable which it reaches is one that the output refers to.

    dropped --> f --> slot --> locale
    kept g  -----------------> locale     fails
"""

from resolver_gen.link.atoms import UNWINDING, WRITABLE, Atom
from resolver_gen.link.check.destinations import Destinations
from resolver_gen.link.check.mismatch import Mismatch
from resolver_gen.link.input.program import Program


def check_dropped_constructors(
    program: Program, destinations: Destinations, kept: list[Atom]
) -> None:
    main = program.main
    in_use = {
        main.variable(address)
        for address, atom in destinations.targets()
        if atom.area in WRITABLE and address < program.main_end
    }
    seen = set[Atom]()
    for constructor in sorted({*main.constructors()} - {*kept}):
        pending = [constructor]
        while pending:
            for ref in main.references(pending.pop()):
                atom = ref.atom
                if atom.area in UNWINDING:
                    continue
                if atom.area in WRITABLE:
                    if not main.may_write_through(ref):
                        continue
                    if (variable := main.variable(ref.target)) in in_use:
                        name = main.name(atom._replace(start=variable))
                        raise Mismatch(f"{main.name(constructor)} is dropped, but may write {name}")
                if atom not in seen:
                    seen.add(atom)
                    pending.append(atom)
