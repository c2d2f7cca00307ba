"""Everything that goes into the output, before any of it has an address."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from resolver_gen.link.atoms import KEEPS, POINTER, Area, Atom, Graph, Ref
from resolver_gen.link.input.program import Program
from resolver_gen.link.library import (
    WORD,
    Import,
    Relocation,
    ThreadData,
)
from resolver_gen.link.options import Source


@dataclass(frozen=True)
class Kept:
    program: Program
    graph: Graph
    exports: dict[str, Atom]
    constructors: list[Atom]
    sources: Mapping[str, Source]
    thread_data: ThreadData | None
    """What the loader is to give each thread."""
    chain_head: Atom | None
    """With one, the first constructor fills the pointers."""
    destructors: list[Atom]
    """Only an archive has any: a shared library of ours is never unloaded."""
    needed: Sequence[str] = ()
    """The libraries that the loader must bring in."""
    frameless: Collection[Atom] = ()
    """The code that no exception can pass through."""
    catch_all: Atom | None = None
    """The function that is given an exception which reaches other code with no unwind record."""

    def atoms(self, area: Area) -> list[Atom]:
        return sorted(atom for atom in self.graph if atom.area is area)

    @cached_property
    def relocations(self) -> dict[int, tuple[Atom, Relocation]]:
        """Each word that the loader fills, by its old site, with an atom that holds it."""
        return {
            site: (atom, self._with_source(relocation))
            for atom in self.graph
            if atom.area in (Area.RELRO, Area.DATA)
            for site, relocation in self.program.relocations(atom.start, atom.end)
        }

    @cached_property
    def pointers(self) -> dict[int, Ref]:
        """The words that point at an atom, by their old sites."""
        return {
            ref.site: ref for refs in self.graph.values() for ref in refs if ref.encoding is POINTER
        }

    def _with_source(self, relocation: Relocation) -> Relocation:
        if not relocation.symbol or relocation.symbol.name not in self.sources:
            return relocation
        name, is_weak, kind, *_ = relocation.symbol
        library, version, weak = self.sources[name]
        return relocation._replace(symbol=Import(name, is_weak or weak, kind, library, version))

    def is_blank(self, start: int, end: int) -> bool:
        """Return whether part of the program's image is zero, but for words that the loader
        overwrites.
        """
        content = bytearray(self.program.image[start:end])
        for site, _ in self.program.relocations(start, end):
            if self.chain_head and site in self.pointers:
                return False
            content[site - start : site - start + WORD] = bytes(min(WORD, end - site))
        return not any(content)

    @cached_property
    def imports(self) -> set[Import]:
        return {
            relocation.symbol for _, relocation in self.relocations.values() if relocation.symbol
        }

    @cached_property
    def frames(self) -> list[tuple[Atom, Atom]]:
        """Each function that has an unwind record, with that record."""
        return [
            (atom, ref.atom)
            for atom, refs in self.graph.items()
            for ref in refs
            if ref.encoding is KEEPS
        ]

    def copy(self, addresses: Mapping[Atom, int], memory: bytearray) -> None:
        """Put some atoms in their places, with zero in each word that is filled at load."""
        for atom, address in addresses.items():
            memory[address : address + atom.size] = self.program.image[atom.start : atom.end]
        for site, (atom, _) in self.relocations.items():
            if atom in addresses:
                address = site + addresses[atom] - atom.start
                memory[address : address + WORD] = bytes(WORD)
