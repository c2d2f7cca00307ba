"""Finds the live atoms: those that the roots reach by references that are not cut.

The search is breadth first, so `why_live` gives a shortest path from a root to each atom. The
policy is asked about each reference within the main input from one function, or from data, to
another function. A trapped one merely does not keep its function alive, and leads to a stub only if
nothing else does. Any other cut always leads to its stub. The static constructors that live code
needs then become roots, which may bring more to life, until nothing changes.

    root --> a --> b             live: root, a, b
    root --trap--> b             still calls b, which a keeps
    root --trap--> c --> d       calls the trap; c and d go
    root --skip--> a             calls the stub that returns zero, although a stays
"""

from collections import defaultdict, deque
from collections.abc import Iterable

from resolver_gen.link.atoms import WRITABLE, Area, Atom, Ref
from resolver_gen.link.input.program import Program
from resolver_gen.link.options import Cut, CutPolicy
from resolver_gen.link.passes.constructors import Constructors
from resolver_gen.link.result import Marks

# These refer to a function only because they are part of it.
_PARTS_OF_FUNCTIONS = (Area.UNWIND, Area.TABLE)


def mark(program: Program, roots: Iterable[Atom], policy: CutPolicy) -> Marks:
    why_live: dict[Atom, Atom | None] = {}
    declared: list[tuple[Atom, Ref, Cut]] = []
    variables: set[int] = set()
    functions, all_names, main_end = program.functions, program.names, program.main_end

    def spread(starts: Iterable[Atom]) -> None:
        pending = deque(atom for atom in starts if atom not in why_live)
        why_live.update(dict.fromkeys(pending))
        while pending:
            atom = pending.popleft()
            names = program.names.get(atom.start, [])
            can_cut = atom.area not in _PARTS_OF_FUNCTIONS and atom.start < main_end
            for ref in program.references(atom):
                _, _, _, target, other = ref
                to_function = can_cut and target in functions and target < main_end
                if to_function and other != atom and (how := policy(names, all_names[target])):
                    declared.append((atom, ref, how))
                elif other not in why_live:
                    why_live[other] = atom
                    pending.append(other)
                if other.area in WRITABLE:
                    variables.add(target)

    spread(roots)
    constructors = Constructors(program)
    while missing := [c for c in constructors.needed_by(why_live, variables) if c not in why_live]:
        spread(missing)

    cuts: dict[Atom, dict[Ref, Cut]] = defaultdict(dict)
    for atom, ref, how in declared:
        if how is not Cut.TRAP or ref.atom not in why_live:
            cuts[atom][ref] = how
    return Marks(why_live, dict(cuts), [atom for atom in constructors.all if atom in why_live])
