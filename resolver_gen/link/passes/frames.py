"""Finds the functions that no exception can pass through. They need no unwind record.

An exception starts in an import, or in whatever a pointer leads to. From there it can pass through
every caller in turn, and through nothing else.

    a --> b --> import __cxa_throw     a and b keep their records
    c --> a pointer                    so does c, unless the options vouch for its pointers
    d --> e --> import memcpy          d and e lose theirs, if the options say memcpy never throws
"""

from collections import defaultdict

from resolver_gen.link.atoms import INDIRECT, SPLIT_OFF, Area, Atom, Graph
from resolver_gen.link.input.program import Program
from resolver_gen.link.options import LinkOptions


def never_unwound(program: Program, graph: Graph, trap: Atom, options: LinkOptions) -> set[Atom]:
    """Return the code that no exception can pass through.

    The `trap` jumps through a slot, as stubs do.
    """
    if (harmless := options.never_throwing) is None:
        return set()
    code = {atom for atom in graph if atom.area is Area.CODE}
    callers: dict[Atom, list[Atom]] = defaultdict(list)
    pending = []
    for atom in code:
        if atom == trap or program.is_import_stub(atom):
            slot = next(ref for ref in graph[atom] if ref.atom.area is Area.RELRO)
            imports = program.relocations(slot.target, slot.target + 1)
            if bound := [ref.atom for ref in graph[slot.atom] if ref.site == slot.target]:
                callers[bound[0]].append(atom)
            elif not any(r.symbol and r.symbol.name in harmless for _, r in imports):
                pending.append(atom)
            continue
        if SPLIT_OFF in program.name(atom):
            pending.append(atom)
        for ref in graph[atom]:
            if ref.encoding is INDIRECT:
                if atom.start >= program.main_end or not options.calls_no_thrower(
                    program.name(atom)
                ):
                    pending.append(atom)
            elif ref.encoding.branch:
                callers[ref.atom].append(atom)
    while pending:
        if (atom := pending.pop()) in code:
            code.remove(atom)
            pending += callers[atom]
    return code
