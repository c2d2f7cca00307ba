"""Builds the tables by which the loader binds symbols: only the imports that are still used."""

import struct
from collections.abc import Iterable
from itertools import groupby

from elftools.elf.hash import ELFHashTable, GNUHashTable

from resolver_gen.link.elf import STT_FUNC, SYMBOL, Import

_GLOBAL_FUNCTION = 1 << 4 | STT_FUNC
_UNVERSIONED = 1


class Strings:
    """An ELF string table."""

    def __init__(self, strings: Iterable[str]) -> None:
        self.content = bytearray(1)
        self._offsets = {"": 0}
        for string in strings:
            if string not in self._offsets:
                self._offsets[string] = len(self.content)
                self.content += string.encode("latin-1") + b"\0"

    def __getitem__(self, string: str) -> int:
        return self._offsets[string]


class DynamicSymbols:
    """The null symbol, then the imports, then the exports."""

    def __init__(self, imports: set[Import], exports: Iterable[str], needed: list[str]) -> None:
        self._imports, self._exports = sorted(imports), sorted(exports)
        self.row = {symbol: row for row, symbol in enumerate(self._imports, 1)}
        self._versions = sorted({(s.library, s.version) for s in imports if s.version})
        self.library_count = len({library for library, _ in self._versions})
        self.size = SYMBOL.size * (1 + len(imports) + len(self._exports))
        names = [*needed, *(symbol.name for symbol in self._imports), *self._exports]
        self.strings = Strings([*names, *(name for pair in self._versions for name in pair)])

    def table(self, addresses: dict[str, int], code_section: int) -> bytes:
        rows = [bytes(SYMBOL.size)]
        rows += [SYMBOL.pack(self.strings[s.name], s.info, 0, 0, 0, 0) for s in self._imports]
        rows += [
            SYMBOL.pack(self.strings[name], _GLOBAL_FUNCTION, 0, code_section, addresses[name], 0)
            for name in self._exports
        ]
        return b"".join(rows)

    def hash_table(self) -> bytes:
        """A GNU hash table with a true Bloom filter and one chain: there are few exports."""
        hashes = [GNUHashTable.gnu_hash(name) for name in self._exports]
        bloom = 0
        for value in hashes:
            bloom |= 1 << value % 64 | 1 << (value >> 6) % 64
        chain = [value & ~1 for value in hashes]
        chain[-1] |= 1
        first = 1 + len(self._imports)
        return struct.pack(f"<4IQI{len(chain)}I", 1, first, 1, 6, bloom, first, *chain)

    def version_indices(self) -> bytes:
        index = {version: number for number, version in enumerate(self._versions, 2)}
        rows = [index.get((s.library, s.version), _UNVERSIONED) for s in self._imports]
        rows = [0, *rows, *[_UNVERSIONED] * len(self._exports)]
        return struct.pack(f"<{len(rows)}H", *rows)

    def version_needs(self) -> bytes:
        content = bytearray()
        numbered = enumerate(self._versions, 2)
        for count, (library, group) in enumerate(groupby(numbered, lambda row: row[1][0]), 1):
            versions = [(number, version) for number, (_, version) in group]
            following = 16 * (1 + len(versions)) if count < self.library_count else 0
            content += struct.pack("<2H3I", 1, len(versions), self.strings[library], 16, following)
            for number, version in versions:
                step = 0 if number == versions[-1][0] else 16
                digest = ELFHashTable.elf_hash(version)
                content += struct.pack("<I2H2I", digest, 0, number, self.strings[version], step)
        return bytes(content)
