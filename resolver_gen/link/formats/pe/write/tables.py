"""The tables that Windows' loader and unwinder read."""

import struct
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from resolver_gen.link.formats.pe.constants import (
    EXPORT_DIRECTORY,
    FUNCTION_ROW,
    IMPORT_DESCRIPTOR,
    PAGE,
    RANGE,
    RELOCATE_WORD,
)
from resolver_gen.link.library import WORD


def _terminated(text: str) -> bytes:
    return text.encode("latin-1") + b"\0"


def export_table(start: int, name: str, exports: Mapping[str, int]) -> bytes:
    names, number = sorted(exports), len(exports)
    addresses = start + EXPORT_DIRECTORY.size
    pointers, ordinals, texts = (addresses + size * number for size in (4, 8, 10))
    strings, places = bytearray(_terminated(name)), []
    for each in names:
        places.append(texts + len(strings))
        strings += _terminated(each)
    directory = EXPORT_DIRECTORY.pack(texts, 1, number, number, addresses, pointers, ordinals)
    columns = *(exports[each] for each in names), *places, *range(number)
    return directory + struct.pack(f"<{2 * number}I{number}H", *columns) + strings


def import_table(
    start: int, words: int, imports: Mapping[str, Sequence[str]]
) -> tuple[bytes, bytes]:
    """Return the table that lies at `start`, and the `words` that the loader replaces.

    `imports` has the names that each DLL serves. Each DLL's words end in a null one.
    """
    descriptors_size = IMPORT_DESCRIPTOR.size * (len(imports) + 1)
    lookups = start + descriptors_size + -descriptors_size % WORD
    texts = lookups + WORD * sum(len(names) + 1 for names in imports.values())
    descriptors, entries, strings = bytearray(), bytearray(), bytearray()

    def stored(content: bytes) -> int:
        address = texts + len(strings)
        strings.extend(content + bytes(len(content) % 2))
        return address

    for library, names in imports.items():
        descriptors += IMPORT_DESCRIPTOR.pack(
            lookups + len(entries), stored(_terminated(library)), words + len(entries)
        )
        places = [stored(bytes(2) + _terminated(name)) for name in names]
        entries += struct.pack(f"<{len(names) + 1}Q", *places, 0)
    return bytes(descriptors.ljust(lookups - start, b"\0") + entries + strings), bytes(entries)


def relocation_table(sites: Iterable[int]) -> bytes:
    table = bytearray()
    for page, group in groupby(sorted(sites), lambda site: site & -PAGE):
        entries = [RELOCATE_WORD * PAGE + site - page for site in group]
        entries += [0] * (len(entries) % 2)
        table += RANGE.pack(page, RANGE.size + 2 * len(entries))
        table += struct.pack(f"<{len(entries)}H", *entries)
    return bytes(table)


def function_table(code: range, usual: int, others: Iterable[tuple[int, int, int]]) -> bytes:
    """Give all of the code the `usual` unwind record, but for some functions with their own."""
    rows, start = [], code.start
    for row in sorted(others):
        rows += [(start, row[0], usual), row]
        start = row[1]
    rows.append((start, code.stop, usual))
    return b"".join(FUNCTION_ROW.pack(*row) for row in rows if row[0] < row[1])
