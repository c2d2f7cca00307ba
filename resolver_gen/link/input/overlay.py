"""What a link changes of its inputs, which themselves stay as they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from resolver_gen.link.atoms import Area, Atom, Ref
from resolver_gen.link.library import (
    WORD,
    Relocation,
)

# The gap keeps the new atoms from touching, which would tie them together.
_SPACING = 16


class Addition(NamedTuple):
    """An atom past the end of the inputs. `relocations` fill its first words."""

    atom: Atom
    content: bytes
    name: str = ""
    references: Sequence[Ref] = ()
    relocations: Sequence[Relocation] = ()

    @property
    def is_code(self) -> bool:
        return self.atom.area is Area.CODE


@dataclass(frozen=True)
class Overlay:
    additions: tuple[Addition, ...] = ()
    """In the order of their addresses."""
    relocations: Mapping[int, Relocation | None] = field(default_factory=dict)
    """What fills a word of an input instead. None leaves it null."""
    direct_calls: bool = False
    """Whether the shim calls a function of the program itself, and not through an import stub."""
    diversions: Mapping[int, Atom] = field(default_factory=dict)
    """By a function's address, what the main input's calls of it lead to instead."""

    def __add__(self, later: "Overlay") -> "Overlay":
        return Overlay(
            self.additions + later.additions,
            {**self.relocations, **later.relocations},
            self.direct_calls or later.direct_calls,
            {**self.diversions, **later.diversions},
        )

    def applied_to(self, relocations: Mapping[int, Relocation]) -> dict[int, Relocation]:
        result = dict(relocations)
        for site, relocation in self.relocations.items():
            if relocation:
                result[site] = relocation
            else:
                del result[site]
        for addition in self.additions:
            for index, relocation in enumerate(addition.relocations):
                result[addition.atom.start + WORD * index] = relocation
        return result


class FreeSpace:
    """Hands out the addresses after `end`, in order."""

    def __init__(self, end: int) -> None:
        self._end = end

    def take(self, area: Area, size: int) -> Atom:
        start = self._end + _SPACING - self._end % _SPACING
        self._end = start + size
        return Atom(start, self._end, area, WORD)
