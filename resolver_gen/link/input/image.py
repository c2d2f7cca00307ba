"""What can be asked both of one input and of a whole program."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence

from resolver_gen.link.arch.interface import Architecture
from resolver_gen.link.atoms import POINTER, Atom, LinkError, Ref
from resolver_gen.link.library import (
    THREAD_LOCAL,
    Relocation,
)


class Image(ABC):
    """Bytes by address, with their names and relocations, as atoms that refer to each other."""

    arch: Architecture
    image: bytes
    names: Mapping[int, list[str]]
    addresses: Mapping[str, int]
    functions: Mapping[int, Atom]

    def __init__(self, relocations: Mapping[int, Relocation]) -> None:
        self._relocations, self._sites = relocations, sorted(relocations)

    @abstractmethod
    def atom(self, address: int, width: int = 0) -> Atom:
        """Return the atom that must be kept for a reference to an address."""

    @abstractmethod
    def references(self, atom: Atom) -> Sequence[Ref]: ...

    def name(self, atom: Atom) -> str:
        """Return the atom's symbol, or a description of where it lies."""
        if names := self.names.get(atom.start):
            return names[0]
        return f"{atom.area.name.lower()}@{atom.start:#x}"

    def address(self, name: str) -> int:
        if name not in self.addresses:
            raise LinkError(f"it lacks the symbol {name}")
        return self.addresses[name]

    def symbol(self, name: str) -> Atom:
        return self.atom(self.address(name))

    def relocations(self, start: int, end: int) -> Iterator[tuple[int, Relocation]]:
        for site in self._sites[bisect_left(self._sites, start) : bisect_left(self._sites, end)]:
            yield site, self._relocations[site]

    def _pointers(self, data: Atom) -> Iterator[Ref]:
        for site, relocation in self.relocations(data.start, data.end):
            if relocation.symbol is None and relocation.kind not in THREAD_LOCAL:
                yield Ref(site, POINTER, site, relocation.addend, self.atom(relocation.addend))
