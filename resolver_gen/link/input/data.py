"""Decides how much data a reference needs.

A linked library no longer says where its anonymous objects end, so every answer errs towards more.
Each data section is split into pieces at boundaries that are certain: symbols, and the ends of
strings in the merged string pool. A direct read of constants needs just its own bytes. Anything
else needs its whole piece. Compilers also form addresses just before an array or one past its
end, so an address that could be one of those brings its neighbours along.

    const int a[64], b[64], c[64];      adjacent, in this order

    b[5]            keeps those 4 bytes
    b + 32          keeps b
    b               keeps a and b: it is also the end of a
    b + 62          keeps b and c: it is also c - 2, as a loop over c[i - 2] would form it
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection
from functools import cached_property

from resolver_gen.link.atoms import Area, Atom
from resolver_gen.link.library import (
    WORD,
    Role,
    Section,
    Symbol,
)

# How far before an array an address that is meant for it may lie.
REACH = 64
# No single object is this many printable strings in a row; only the linker's pool is.
_STRING_POOL = re.compile(rb"(?<![\t\n\r -~])(?:[\t\n\r -~]++\0){32,}")
# Virtual tables, type infos and type names: never indexed from outside.
_SELF_CONTAINED = {"_ZTV": 8, "_ZTC": 8, "_ZTI": 8, "_ZTS": 1}


def _lowest_bit(value: int) -> int:
    return value & -value


class DataSection:
    """One section of data, split into pieces.

    A library `has_pools` of strings among its constants unless they have a section of their own.
    """

    def __init__(
        self,
        section: Section,
        area: Area,
        image: bytes,
        objects: list[Symbol],
        boundaries: Collection[int],
        *,
        indivisible: bool = False,
        has_pools: bool = True,
    ) -> None:
        self._section, self._area, self._image = section, area, image
        self._objects = {symbol.start: symbol for symbol in objects}
        self._indivisible = indivisible or section.indivisible
        self._has_pools = has_pools and area is Area.CONST and not indivisible
        self._boundaries = boundaries
        self.may_hold_tables = section.role is Role.CONST and not self._indivisible

    @cached_property
    def _starts(self) -> list[int]:
        start, end = self._section.start, self._section.end
        inside = {at for at in (*self._boundaries, *self._pools) if start < at < end}
        return [start, *sorted(inside), end]

    @cached_property
    def _pools(self) -> list[int]:
        """The start and the end of each run of pooled strings, as one sorted list."""
        if self._section.role is Role.STRINGS:
            return [self._section.start, self._section.end]
        if not self._has_pools:
            return []
        edges = []
        named = sorted((s.start, s.start + s.size) for s in self._objects.values())
        ends = [self._section.start, *(end for _, end in named)]
        for start, end in zip(
            ends, [*(start for start, _ in named), self._section.end], strict=True
        ):
            for run in _STRING_POOL.finditer(self._image, start, end):
                # The outermost strings may really be the edge of a neighbouring object.
                edges.append(self._image.index(0, run.start()) + 1)
                edges.append(self._image.rindex(0, 0, run.end() - 1) + 1)
        return edges

    def in_string_pool(self, address: int) -> bool:
        return bisect_right(self._pools, address) % 2 == 1

    def piece(self, address: int) -> tuple[int, int]:
        index = min(bisect_right(self._starts, address), len(self._starts) - 1)
        return self._starts[index - 1], self._starts[index]

    def atom(self, address: int, width: int) -> Atom:
        """Return the atom that a reference needs. `width` is 0 if the address itself is taken."""
        if self._indivisible:
            return self._span(self._section.start, self._section.end)
        start, end = self.piece(address)
        symbol = self._objects.get(start)
        if width and (self._area is Area.CONST or (symbol is None and self._area is not Area.BSS)):
            align = min(1 << (width - 1).bit_length(), self._section.align)
            end = address + width
            if self._area is not Area.CONST:
                end += -end % WORD  # A width may err upwards, and must not split a pointer.
            return Atom(address, min(end, self._section.end), self._area, align)
        if self.in_string_pool(address):
            return self._string(address)
        kind = symbol.name[:4] if symbol and address < end else ""
        if kind in _SELF_CONTAINED and (address == start or kind in ("_ZTV", "_ZTC")):
            return Atom(start, end, self._area, _SELF_CONTAINED[kind])
        if self._area is Area.CONST:
            start, end = self._around(address - 1, address + REACH)
            # A piece may end inside a string whose tail is shared.
            end = self._image.find(0, end - 1, self._section.end) + 1 or self._section.end
        elif width:
            start, end = self._around(address, address + width)
        elif address != start and self._area is not Area.BSS:
            start, end = self._around(address, address + REACH)
        return self._span(start, end)

    def _string(self, address: int) -> Atom:
        start = max(self._image.rindex(0, 0, address) + 1, self._section.start)
        # An address at the terminator may be meant for the next string.
        end = self._image.find(0, address + 1, self._section.end) + 1 or self._section.end
        return Atom(start, end, self._area, 1 if start % 16 else min(16, self._section.align))

    def _around(self, low: int, high: int) -> tuple[int, int]:
        """Widen a range to whole pieces. In the string pool, whole strings are enough."""
        first = max(bisect_right(self._starts, low) - 1, 0)
        last = min(bisect_left(self._starts, high), len(self._starts) - 1)
        return (
            low if self.in_string_pool(low) else self._starts[first],
            high if self.in_string_pool(high) else self._starts[last],
        )

    def _span(self, start: int, end: int) -> Atom:
        symbol, align = self._objects.get(start), self._section.align
        if symbol and end <= start + symbol.size:
            align = min(align, _lowest_bit(start))
        return Atom(start, end, self._area, align)
