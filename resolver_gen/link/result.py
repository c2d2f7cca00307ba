"""What a link gives back."""

from collections.abc import Mapping
from dataclasses import dataclass

from resolver_gen.link.atoms import Atom, Graph, Ref
from resolver_gen.link.input.program import Program
from resolver_gen.link.library import (
    Import,
)
from resolver_gen.link.options import Cut


@dataclass(frozen=True)
class Marks:
    why_live: Mapping[Atom, Atom | None]
    """Every live atom, with the atom that first reached it."""
    cuts: Mapping[Atom, Mapping[Ref, Cut]]
    """The references that lead to a stub, by referring atom."""
    constructors: list[Atom]


@dataclass(frozen=True)
class Linked:
    """A new library, and where everything in it came from."""

    content: bytes
    program: Program
    """The inputs, bound to each other, with all that the link added."""
    graph: Graph
    addresses: dict[Atom, int]
    """In an archive, each counts from the start of its area's section."""
    exports: dict[str, Atom]
    imports: set[Import]
    marks: Marks
    stubs: dict[Cut, Atom]
    twins: dict[Atom, Atom]
    """Each function or LSDA that was left out for an equal one, with that one."""
    frameless: set[Atom]
    """The code that no exception can pass through, and that so has no unwind record."""
