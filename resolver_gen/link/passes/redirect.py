"""Points references at their new targets, and gathers what the roots then reach.

marked        root --> f --> g,  root --> f2 --> g,  root --trap--> h
apply_cuts    root --> f --> g,  root --> f2 --> g,  root --> trap --> message, slot
apply_twins   root --> f --> g,  root --> f,         root --> trap --> message, slot
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from operator import attrgetter

from resolver_gen.link.atoms import KEEPS, Area, Atom, Graph, Ref
from resolver_gen.link.input.program import Program
from resolver_gen.link.options import Cut
from resolver_gen.link.result import Marks

_ATOM = attrgetter("atom")


def apply_cuts(
    program: Program, roots: list[Atom], marks: Marks, stubs: Mapping[Cut, Atom]
) -> Graph:
    def references(atom: Atom) -> Sequence[Ref]:
        if not (cuts := marks.cuts.get(atom)):
            return program.references(atom)
        return [
            _moved(ref, stubs[cuts[ref]]) if ref in cuts else ref
            for ref in program.references(atom)
        ]

    return _reached(roots, references)


def apply_twins(
    graph: Graph, roots: list[Atom], twins: Mapping[Atom, Atom], frameless: Collection[Atom] = ()
) -> Graph:
    """Point references at the twins that stay.

    The `frameless` functions also let go of their unwind records.
    """

    def references(atom: Atom) -> Sequence[Ref]:
        refs = graph[atom]
        if atom in frameless:
            refs = [ref for ref in refs if ref.encoding is not KEEPS]
        return [_moved(ref, twins[ref.atom]) if ref.atom in twins else ref for ref in refs]

    return _reached(roots, references)


def with_all_of_bss(program: Program, graph: Graph) -> Graph:
    """Add all of `.bss` to a graph. It costs no bytes in the file, so it stays as it was."""
    zeroed = [Atom(s.start, s.end, Area.BSS, s.align) for s in program.zeroed_sections()]
    return {**graph, **dict.fromkeys(zeroed, ())}


def _moved(ref: Ref, atom: Atom) -> Ref:
    return ref._replace(target=ref.target - ref.atom.start + atom.start, atom=atom)


def _reached(roots: list[Atom], references: Callable[[Atom], Sequence[Ref]]) -> Graph:
    graph: dict[Atom, Sequence[Ref]] = {}
    pending = list(roots)
    while pending:
        atom = pending.pop()
        if atom not in graph:
            graph[atom] = refs = references(atom)
            pending += map(_ATOM, refs)
    return graph
