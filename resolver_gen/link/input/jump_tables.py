"""Recognises tables of 32-bit offsets from the table itself: to a function's cases, or to strings.

Nothing marks a table's end, so it runs on while its entries make sense. It is copied, never patched
in place, so entries taken from a neighbour do no harm.

    0x500  +0x1b10  -> 0x2010   in the function at 0x2000..0x2040
    0x504  +0x1b28  -> 0x2028   in it
    0x508  +0x0007  -> 0x0507   not in it, so the table has two entries
"""

import struct
from collections.abc import Callable, Iterator
from itertools import pairwise

from resolver_gen.link.atoms import Atom

_ENTRY = struct.Struct("<i")
ENTRY_SIZE = _ENTRY.size


def entries(
    image: bytes, start: int, limit: int, accepts: Callable[[int], bool]
) -> Iterator[tuple[int, int]]:
    """Yield each entry's site and target, up to `limit` or the first target that is not
    accepted.
    """
    for site in range(start, limit - ENTRY_SIZE + 1, ENTRY_SIZE):
        target = start + _ENTRY.unpack_from(image, site)[0]
        if not accepts(target):
            return
        yield site, target


def likely_tables(
    image: bytes, start: int, end: int, function_at: Callable[[int], Atom | None]
) -> Iterator[tuple[int, Atom]]:
    """Yield each place in a range whose first two entries would lead into one function,
    with that.
    """
    start += -start % ENTRY_SIZE
    offsets = memoryview(image)[start : end - (end - start) % ENTRY_SIZE].cast("i")
    for index, (first, second) in enumerate(pairwise(offsets)):
        site = start + ENTRY_SIZE * index
        function = function_at(site + first) if 0 < site + first < len(image) else None
        if function and function.start <= site + second <= function.end:
            yield site, function
