"""Atoms that no input holds. They lie past the end of a program's image."""

from collections.abc import Sequence
from typing import NamedTuple

from resolver_gen.link.atoms import Area, Atom, Ref
from resolver_gen.link.elf import WORD, Relocation

# The gap keeps the new atoms from touching, which would tie them together.
_SPACING = 16


class Addition(NamedTuple):
    """A new atom. `relocations` fill its first words."""

    atom: Atom
    content: bytes
    name: str = ""
    references: Sequence[Ref] = ()
    relocations: Sequence[Relocation] = ()


class FreeSpace:
    """Hands out the addresses after `end`, in order."""

    def __init__(self, end: int) -> None:
        self._end = end

    def take(self, area: Area, size: int) -> Atom:
        start = self._end + _SPACING - self._end % _SPACING
        self._end = start + size
        return Atom(start, self._end, area, WORD)
