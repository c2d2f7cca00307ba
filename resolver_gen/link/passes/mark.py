"""Finds the live atoms: those that the roots reach by references that are not cut.

A cut applies to a reference to a function. A skipped one leads to a stub that returns zero. A
trapped one does not keep its function alive: if nothing else does, it leads to a stub that stops
the process with a message. Static constructors are not roots. One is kept if it names a variable
that live code names too, which may bring more to life, until nothing changes.
"""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum

from resolver_gen.link.atoms import KEEPS, Area, Atom, Ref
from resolver_gen.link.input.program import Program


class Cut(Enum):
    SKIP = "skip"
    TRAP = "trap"


CutPolicy = Callable[[list[str], list[str]], Cut | None]
"""Given the names of a referring atom and of the function that it refers to, how to cut."""


@dataclass
class Marks:
    keeper: dict[Atom, Atom | None] = field(default_factory=dict)
    """Every live atom, with the atom that first reached it."""
    cuts: dict[tuple[Atom, int], Cut] = field(default_factory=dict)
    """The references that lead to a stub, by referring atom and site."""
    constructors: list[Atom] = field(default_factory=list)

    def cut_of(self, atom: Atom, ref: Ref) -> Cut | None:
        return None if ref.form is KEEPS else self.cuts.get((atom, ref.site))


def mark(program: Program, roots: Iterable[Atom], policy: CutPolicy) -> Marks:
    marks = Marks()
    cut: list[tuple[Atom, Ref, Cut]] = []
    variables: set[int] = set()

    def spread(starts: Iterable[Atom]) -> None:
        pending = deque(atom for atom in starts if atom not in marks.keeper)
        marks.keeper.update(dict.fromkeys(pending))
        while pending:
            atom = pending.popleft()
            variables.update(_variables(program, atom))
            names = program.names.get(atom.start, [])
            for ref in program.references(atom):
                target = ref.atom
                if _can_cut(program, atom, ref) and (
                    how := policy(names, program.names[ref.target])
                ):
                    cut.append((atom, ref, how))
                elif target not in marks.keeper:
                    marks.keeper[target] = atom
                    pending.append(target)

    spread(roots)
    constructors = program.pointer_array(".init_array")
    touched = {atom: _initialised(program, atom) for atom in constructors}
    while needed := [c for c in constructors if c not in marks.keeper and touched[c] & variables]:
        spread(needed)
    spread(_stream_initialiser(program, constructors, marks))
    marks.constructors = [atom for atom in constructors if atom in marks.keeper]
    marks.cuts = {
        (atom, ref.site): how
        for atom, ref, how in cut
        if how is Cut.SKIP or ref.atom not in marks.keeper
    }
    return marks


def _can_cut(program: Program, atom: Atom, ref: Ref) -> bool:
    own = atom.area in (Area.UNWIND, Area.TABLE) or ref.atom == atom or ref.form is KEEPS
    return not own and ref.target in program.functions


def _variables(program: Program, atom: Atom) -> set[int]:
    if atom.area is Area.LSDA or atom.area is Area.UNWIND:
        return set()
    return {
        program.variable(ref.target)
        for ref in program.references(atom)
        if ref.atom.area >= Area.DATA
        and not program.is_import_stub(atom)
        and program.name(ref.atom) != "__dso_handle"
    }


def _initialised(program: Program, constructor: Atom) -> set[int]:
    """The variables that a constructor names, itself or in the helpers split off from it."""
    variables = _variables(program, constructor)
    for ref in program.references(constructor):
        if ref.form.branch and program.name(ref.atom).startswith(("__cxx_global", "_Z41__static")):
            variables |= _initialised(program, ref.atom)
    return variables


def _stream_initialiser(program: Program, constructors: list[Atom], marks: Marks) -> list[Atom]:
    """Before GCC 13, `std::cerr` and its kin work only once some library has set them up."""

    def imports(atom: Atom) -> set[str]:
        relocations = program.relocations(atom.start, atom.end)
        return {relocation.symbol.name for _, relocation in relocations if relocation.symbol}

    def sets_up_streams(constructor: Atom) -> bool:
        stubs = [ref.atom for ref in program.references(constructor) if ref.form.branch]
        slots = (
            ref.atom for s in stubs if program.is_import_stub(s) for ref in program.references(s)
        )
        return any("_ZNSt8ios_base4InitC1Ev" in imports(slot) for slot in slots)

    used = set().union(*(imports(atom) for atom in marks.keeper if atom.area is Area.RELRO))
    if used.isdisjoint({"_ZSt4cout", "_ZSt4cerr", "_ZSt4clog", "_ZSt3cin"}):
        return []
    return sorted(filter(sets_up_streams, constructors), key=lambda atom: atom.size)[:1]
