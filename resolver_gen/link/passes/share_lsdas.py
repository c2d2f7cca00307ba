"""Lets functions with equal exception tables share one.

An LSDA gives its call sites and landing pads as offsets in whichever function is being unwound, so
it does not belong to any one. Two are equal if their bytes are, and they catch the same types.

    f: calls in +4..+9 unwind to +32, to clean up      f's LSDA stays
    g: calls in +4..+9 unwind to +32, to clean up      g's FDE now points to f's LSDA
    h: calls in +4..+9 unwind to +32, to catch Error   h's stays
"""

from collections.abc import Hashable

from resolver_gen.link.atoms import Area, Atom, Graph
from resolver_gen.link.input.fingerprint import without_addresses
from resolver_gen.link.input.program import Program


def find_equal_lsdas(program: Program, graph: Graph) -> dict[Atom, Atom]:
    """Map each LSDA that can go to the one that stands in for it."""
    first: dict[Hashable, Atom] = {}
    twins = {}
    for atom in sorted(atom for atom in graph if atom.area is Area.LSDA):
        types = tuple((ref.site - atom.start, ref.target, ref.atom) for ref in graph[atom])
        kept = first.setdefault((without_addresses(program, atom), types), atom)
        if kept != atom:
            twins[atom] = kept
    return twins
