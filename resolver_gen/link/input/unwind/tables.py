"""What every kind of unwind record shares: the LSDAs that they point to.

An LSDA lists landing pads, which are relative to the function and so need no patch. It ends in a
table of pointers to the types that the function catches.
"""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from resolver_gen.link.atoms import Area, Atom, LinkError, Use
from resolver_gen.link.dwarf import DW_EH_PE_OMIT, DW_EH_PE_ULEB128, CallSite
from resolver_gen.link.input.unwind.pointers import encoding_of, read_pointer
from resolver_gen.link.leb128 import Cursor
from resolver_gen.link.library import Library, Role


class _Lsda(NamedTuple):
    type_format: int
    types_end: int
    call_sites: list[CallSite]
    actions: int


class UnwindTables(ABC):
    """The unwind records of one library, by the function that they describe."""

    def __init__(self, library: Library) -> None:
        self._image = library.image
        self._lsda_of: dict[int, Use] = {}
        self.record_of: dict[int, int] = {}
        self._index(library)
        self._lsda_starts = sorted({use.target for use in self._lsda_of.values()})
        if self._lsda_starts:
            if not (tables := library.section_with(Role.LSDA)):
                raise LinkError("its unwind records point to exception tables that it lacks")
            self._lsda_starts.append(tables.end)

    @abstractmethod
    def _index(self, library: Library) -> None:
        """Find each function's record, and each record's LSDA."""

    @abstractmethod
    def record(self, position: int) -> Atom: ...

    @abstractmethod
    def record_uses(self, position: int) -> Iterator[Use]: ...

    def lsda(self, position: int) -> Atom:
        end = self._lsda_starts[bisect_right(self._lsda_starts, position)]
        return Atom(position, end, Area.LSDA, 4)

    def _read_lsda(self, position: int) -> _Lsda:
        cursor, types_end = Cursor(self._image, position), 0
        if cursor.byte() != DW_EH_PE_OMIT:
            raise LinkError("a function has its landing pads outside itself")
        if (type_format := cursor.byte()) != DW_EH_PE_OMIT:
            types_end = cursor.leb128() + cursor.position
        if cursor.byte() != DW_EH_PE_ULEB128:
            raise LinkError("its exception tables use an unknown call-site encoding")
        actions = cursor.leb128() + cursor.position
        sites = []
        while cursor.position < actions:
            start, length, landing_pad, action = (cursor.leb128() for _ in range(4))
            sites.append(CallSite(start, start + length, landing_pad, action))
        return _Lsda(type_format, types_end, sites, actions)

    def call_sites(self, function: int) -> list[CallSite]:
        pointer = self._lsda_of.get(self.record_of.get(function, -1))
        return self._read_lsda(pointer.target).call_sites if pointer else []

    def lsda_uses(self, position: int) -> Iterator[Use]:
        """Yield the pointers in an LSDA's type table.

        That has no length, so the entries are found through the actions.
        """
        type_format, types_end, sites, actions = self._read_lsda(position)
        entries = set()
        for action in {site.action for site in sites} - {0}:
            cursor, step = Cursor(self._image, actions + action - 1), 1
            while step:
                selector = cursor.leb128(sign=True)
                if selector > 0:
                    entries.add(selector)
                elif selector < 0:
                    entries.update(iter(Cursor(self._image, types_end - selector - 1).leb128, 0))
                link = cursor.position
                step = cursor.leb128(sign=True)
                cursor.position = link + step
        for entry in sorted(entries):
            cursor = Cursor(self._image, types_end - entry * encoding_of(type_format).size)
            yield from filter(None, [read_pointer(cursor, type_format)])
