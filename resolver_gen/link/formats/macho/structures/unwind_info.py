"""Builds `__unwind_info`: an index of pages, each of which lists functions with their encodings."""

import struct
from collections.abc import Iterator, Sequence

from resolver_gen.link.formats.macho.constants import (
    COMPRESSED_PAGE,
    ENCODING_SHIFT,
    UNWIND_HEADER,
    UNWIND_INDEX_ROW,
    UNWIND_LSDA_ROW,
    UNWIND_PAGE,
    UnwindEntry,
)

_VERSION = 1
# A page then stays within 4,096 bytes, and each encoding's number within its byte.
_MOST_ENTRIES, _MOST_ENCODINGS = 760, 255


def unwind_info(entries: Sequence[UnwindEntry], end: int, personalities: Sequence[int]) -> bytes:
    """Pack sorted entries, which reach up to `end`. A personality is given by its slot."""
    pages = [*_pages(entries)]
    index = UNWIND_HEADER.size + 4 * len(personalities)
    lsdas_start = index + UNWIND_INDEX_ROW.size * (len(pages) + 1)
    pages_start = lsdas_start + UNWIND_LSDA_ROW.size * sum(bool(each.lsda) for each in entries)
    rows, lsdas, bodies = bytearray(), bytearray(), bytearray()
    for page in pages:
        rows += UNWIND_INDEX_ROW.pack(
            page[0].start, pages_start + len(bodies), lsdas_start + len(lsdas)
        )
        lsdas += b"".join(UNWIND_LSDA_ROW.pack(each.start, each.lsda) for each in page if each.lsda)
        bodies += _page_content(page)
    rows += UNWIND_INDEX_ROW.pack(end, 0, pages_start)
    lists = UNWIND_HEADER.size, 0, UNWIND_HEADER.size, len(personalities), index, len(pages) + 1
    return UNWIND_HEADER.pack(_VERSION, *lists) + _numbers(personalities) + rows + lsdas + bodies


def _pages(entries: Sequence[UnwindEntry]) -> Iterator[list[UnwindEntry]]:
    page, encodings = list[UnwindEntry](), set[int]()
    for entry in entries:
        if page and not entry.lsda and entry[1:] == page[-1][1:]:
            continue  # The entry before serves this function too.
        is_full = len(page) == _MOST_ENTRIES or len(encodings) == _MOST_ENCODINGS
        if page and (is_full or (entry.start - page[0].start) >> ENCODING_SHIFT):
            yield page
            page, encodings = [], set()
        page.append(entry)
        encodings.add(entry.encoding)
    if page:
        yield page


def _page_content(page: Sequence[UnwindEntry]) -> bytes:
    encodings = {each: number for number, each in enumerate(sorted({e.encoding for e in page}))}
    rows = [encodings[e.encoding] << ENCODING_SHIFT | e.start - page[0].start for e in page]
    lists = UNWIND_PAGE.size, len(rows), UNWIND_PAGE.size + 4 * len(rows), len(encodings)
    return UNWIND_PAGE.pack(COMPRESSED_PAGE, *lists) + _numbers([*rows, *encodings])


def _numbers(numbers: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(numbers)}I", *numbers)
