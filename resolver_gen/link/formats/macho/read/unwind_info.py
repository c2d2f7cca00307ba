"""Reads `__unwind_info`, and lays its entries out as one record per function.

The table is packed: neighbours that unwind alike share an entry. A record is an atom, so the passes
can keep, compare and drop it as they do an FDE.
"""

import struct
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import pairwise

from resolver_gen.link.dwarf import COMPACT_LSDA, COMPACT_RECORD
from resolver_gen.link.formats.macho.constants import (
    COMPRESSED_PAGE,
    ENCODING_SHIFT,
    REGULAR_PAGE,
    UNWIND_HEADER,
    UNWIND_INDEX_ROW,
    UNWIND_LSDA_ROW,
    UNWIND_PAGE,
    UnwindEntry,
)


class UnwindInfo:
    """`personalities` are the addresses of their slots. The last entry only ends the others."""

    def __init__(self, table: bytes, base: int) -> None:
        self.entries, self.personalities = [UnwindEntry(0, 0)], list[int]()
        if table:
            self._read(table, base)
        self._starts = [entry.start for entry in self.entries]

    def _read(self, table: bytes, base: int) -> None:
        version, *lists, index_offset, row_count = UNWIND_HEADER.unpack_from(table)
        if version != 1:
            raise ValueError(f"its unwind table has the version {version}")
        common = _numbers(table, *lists[:2])
        self.personalities = [base + slot for slot in _numbers(table, *lists[2:])]
        index_end = index_offset + UNWIND_INDEX_ROW.size * row_count
        index = [*UNWIND_INDEX_ROW.iter_unpack(table[index_offset:index_end])]
        for (first, page, lsdas), (_, _, lsdas_end) in pairwise(index):
            rows = [*UNWIND_LSDA_ROW.iter_unpack(table[lsdas:lsdas_end])]
            if rows != sorted(rows):
                raise ValueError("its exception tables are not listed in order")
            lsda_of = {function: base + lsda for function, lsda in rows}
            self.entries += [
                UnwindEntry(base + start, encoding, lsda_of.get(start, 0))
                for start, encoding in _page_entries(table, page, first, common)
            ]
        self.entries.append(UnwindEntry(base + index[-1][0], 0))
        if self.entries[1:] != sorted(self.entries[1:], key=lambda entry: entry.start):
            raise ValueError("its unwind entries are not in order")

    def entry_at(self, address: int) -> UnwindEntry:
        return self.entries[bisect_right(self._starts, address) - 1]


def _numbers(table: bytes, offset: int, count: int) -> tuple[int, ...]:
    return struct.unpack_from(f"<{count}I", table, offset)


def _page_entries(
    table: bytes, page: int, first: int, common: tuple[int, ...]
) -> Iterator[tuple[int, int]]:
    kind, offset, count, own_offset, own_count = UNWIND_PAGE.unpack_from(table, page)
    if kind == REGULAR_PAGE:
        numbers = _numbers(table, page + offset, 2 * count)
        yield from zip(numbers[::2], numbers[1::2], strict=True)
    elif kind == COMPRESSED_PAGE:
        encodings = common + _numbers(table, page + own_offset, own_count)
        for entry in _numbers(table, page + offset, count):
            number, distance = divmod(entry, 1 << ENCODING_SHIFT)
            yield first + distance, encodings[number]
    else:
        raise ValueError(f"its unwind table has a page of the kind {kind}")


def as_records(entries: Iterable[UnwindEntry], start: int) -> bytearray:
    """Lay entries out from an address."""
    content = bytearray()
    for function, encoding, lsda in entries:
        at = start + len(content)
        content += COMPACT_RECORD.pack(function - at, encoding, lsda and lsda - at - COMPACT_LSDA)
    return content
