"""Builds the tables by which the loader binds symbols: only the imports that are still used."""

import struct
from collections.abc import Iterable
from itertools import groupby

from elftools.elf.hash import ELFHashTable, GNUHashTable

from resolver_gen.link.elf import GLOBAL_FUNCTION, SYMBOL, VERSION_INDEX, Import

_VER_NDX_LOCAL, _VER_NDX_GLOBAL, _FIRST_VERSION = 0, 1, 2
_VER_NEED_CURRENT = 1
_LIBRARY_NEED = struct.Struct("<2H3I")
"""Format, number of versions, library, distance to its versions, distance to the next library."""
_VERSION_NEED = struct.Struct("<I2H2I")
"""Hash, flags, index, name, distance to the next version."""
_HASH_HEADER = struct.Struct("<4IQI")
"""Buckets, first hashed symbol, Bloom words, Bloom shift, and then one Bloom word and bucket."""
_BLOOM_BITS, _BLOOM_SHIFT = 64, 6
_END_OF_CHAIN = 1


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

    def __init__(self, imports: set[Import], exports: Iterable[str], libraries: list[str]) -> None:
        self._imports, self._exports = sorted(imports), sorted(exports)
        self.row = {symbol: row for row, symbol in enumerate(self._imports, 1)}
        self._versions = sorted({(s.library, s.version) for s in imports if s.version})
        self.library_count = len({library for library, _ in self._versions})
        self.size = SYMBOL.size * (1 + len(imports) + len(self._exports))
        names = [*libraries, *(symbol.name for symbol in self._imports), *self._exports]
        self.strings = Strings([*names, *(name for pair in self._versions for name in pair)])

    def table(self, addresses: dict[str, int], code_section: int) -> bytes:
        rows = [bytes(SYMBOL.size)]
        rows += [SYMBOL.pack(self.strings[s.name], s.info, 0, 0, 0, 0) for s in self._imports]
        rows += [
            SYMBOL.pack(self.strings[name], GLOBAL_FUNCTION, 0, code_section, addresses[name], 0)
            for name in self._exports
        ]
        return b"".join(rows)

    def hash_table(self) -> bytes:
        """A GNU hash table with a true Bloom filter and one chain: there are few exports."""
        hashes = [GNUHashTable.gnu_hash(name) for name in self._exports]
        bloom = 0
        for value in hashes:
            bloom |= 1 << value % _BLOOM_BITS | 1 << (value >> _BLOOM_SHIFT) % _BLOOM_BITS
        chain = [value & ~_END_OF_CHAIN for value in hashes]
        chain[-1] |= _END_OF_CHAIN
        first = 1 + len(self._imports)
        header = _HASH_HEADER.pack(1, first, 1, _BLOOM_SHIFT, bloom, first)
        return header + struct.pack(f"<{len(chain)}I", *chain)

    def version_indices(self) -> bytes:
        index = {version: number for number, version in enumerate(self._versions, _FIRST_VERSION)}
        rows = [index.get((s.library, s.version), _VER_NDX_GLOBAL) for s in self._imports]
        rows = [_VER_NDX_LOCAL, *rows, *[_VER_NDX_GLOBAL] * len(self._exports)]
        return b"".join(map(VERSION_INDEX.pack, rows))

    def version_needs(self) -> bytes:
        content = bytearray()
        numbered = enumerate(self._versions, _FIRST_VERSION)
        for count, (library, group) in enumerate(groupby(numbered, lambda row: row[1][0]), 1):
            versions = [(number, version) for number, (_, version) in group]
            size = _LIBRARY_NEED.size + _VERSION_NEED.size * len(versions)
            following = size if count < self.library_count else 0
            content += _LIBRARY_NEED.pack(
                _VER_NEED_CURRENT,
                len(versions),
                self.strings[library],
                _LIBRARY_NEED.size,
                following,
            )
            for number, version in versions:
                step = 0 if number == versions[-1][0] else _VERSION_NEED.size
                digest = ELFHashTable.elf_hash(version)
                content += _VERSION_NEED.pack(digest, 0, number, self.strings[version], step)
        return bytes(content)
