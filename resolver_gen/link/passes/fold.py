"""Folds identical functions into one.

Two functions are twins if their bytes are equal apart from addresses, those addresses lead to the
same places, and the same holds for their jump tables and unwind records. A function whose address
is taken is never folded away, since the program may compare that address. Folding some functions
can make their callers identical, so this repeats until nothing changes.

    a: return x * 3      b: return x * 3      the first round folds b into a
    f: return a(x) + 1   g: return b(x) + 1   so the second folds g into f
    h: return a(x) + 1, and a table holds &h  so h stays, and f and g fold into it instead
"""

from collections import defaultdict
from collections.abc import Hashable

from resolver_gen.link.atoms import KEEPS, Area, Atom, Graph, Ref
from resolver_gen.link.input.fingerprint import without_addresses
from resolver_gen.link.input.program import Program

_OWNED = (Area.UNWIND, Area.LSDA, Area.TABLE)


def find_twins(program: Program, graph: Graph, roots: list[Atom]) -> dict[Atom, Atom]:
    """Map each function that can go to the one that stands in for it."""
    exposed = set(roots)
    for atom, refs in graph.items():
        if atom.area not in _OWNED:
            exposed.update(ref.atom for ref in refs if not ref.encoding.branch)
    by_size: dict[tuple[int, int], list[Atom]] = defaultdict(list)
    functions = (atom for atom in graph if program.functions.get(atom.start) == atom)
    for atom in sorted(functions, key=lambda atom: (atom not in exposed, atom.start)):
        by_size[atom.size, len(graph[atom])].append(atom)
    by_bytes: dict[bytes, list[Atom]] = defaultdict(list)
    for group in by_size.values():
        if len(group) > 1 and group[-1] not in exposed:
            for atom in group:
                by_bytes[without_addresses(program, atom)].append(atom)

    twins: dict[Atom, Atom] = {}

    def outline(atom: Atom, function: Atom) -> Hashable:
        def destination(ref: Ref) -> Hashable:
            if ref.atom == function:
                return ref.target - function.start
            if ref.atom.area in _OWNED and (
                ref.encoding is KEEPS or ref.atom.area is not Area.UNWIND
            ):
                return without_addresses(program, ref.atom), outline(ref.atom, function)
            return twins.get(ref.atom, ref.atom), ref.target - ref.atom.start

        return tuple((ref.site - atom.start, ref.encoding, destination(ref)) for ref in graph[atom])

    count = -1
    while count != len(twins):
        count = len(twins)
        for group in by_bytes.values():
            first: dict[Hashable, Atom] = {}
            for atom in (atom for atom in group if len(group) > 1 and atom not in twins):
                kept = first.setdefault(outline(atom, atom), atom)
                if kept != atom and atom not in exposed:
                    twins.update({gone: kept for gone, twin in twins.items() if twin == atom})
                    twins[atom] = kept
    return twins
