"""Builds the tables by which the loader binds symbols: only the imports that are still used."""

import struct
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby

from elftools.elf.hash import ELFHashTable

from resolver_gen.link.atoms import LinkError
from resolver_gen.link.formats.elf.constants import (
    GLOBAL_FUNCTION,
    GLOBAL_OBJECT,
    SYMBOL,
    VERSION_INDEX,
    symbol_info,
)
from resolver_gen.link.formats.elf.structures.hash_table import HashTable
from resolver_gen.link.formats.elf.structures.segments import Layout
from resolver_gen.link.library import (
    Import,
)

_VER_NDX_LOCAL, _VER_NDX_GLOBAL, _FIRST_VERSION = 0, 1, 2
_VER_NEED_CURRENT = _VER_DEF_CURRENT = _VER_FLG_BASE = 1
_DEFINITION = struct.Struct("<4H3I")
"""Format, flags, index, number of names, hash, distance to its name, distance to the next one."""
_DEFINED_NAME = struct.Struct("<2I")
_LIBRARY_NEED = struct.Struct("<2H3I")
"""Format, number of versions, library, distance to its versions, distance to the next library."""
_VERSION_NEED = struct.Struct("<I2H2I")
"""Hash, flags, index, name, distance to the next version."""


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
    """The null symbol, then the imports, then the exports.

    The versions that are `defined` are none, or the library's own name and that of its exports.
    """

    def __init__(
        self,
        imports: set[Import],
        exports: Collection[str],
        libraries: list[str],
        defined: list[str],
    ) -> None:
        # The loader would bind such an import to this library, or to another like it.
        if both := sorted(symbol.name for symbol in imports if symbol.name in exports):
            raise LinkError(f"the output would both import and export {both[0]}")
        self._hashed = HashTable(exports)
        self._imports, self._exports = sorted(imports), self._hashed.names
        self.row = {symbol: row for row, symbol in enumerate(self._imports, 1)}
        self._versions = sorted({(s.library, s.version) for s in imports if s.version})
        self._defined, self._first_needed = defined, max(_FIRST_VERSION, 1 + len(defined))
        self.library_count = len({library for library, _ in self._versions})
        self.size = SYMBOL.size * (1 + len(imports) + len(self._exports))
        names = [*libraries, *defined, *(symbol.name for symbol in self._imports), *self._exports]
        self.strings = Strings([*names, *(name for pair in self._versions for name in pair)])

    def table(self, extents: dict[str, tuple[int, int]], layout: Layout) -> bytes:
        """Return `.dynsym`. `extents` has the address and the size of each export."""
        rows = [bytes(SYMBOL.size)]
        rows += [
            SYMBOL.pack(self.strings[s.name], symbol_info(s), 0, 0, 0, 0) for s in self._imports
        ]
        for name in self._exports:
            section = layout.section_at(extents[name][0])
            kind = GLOBAL_FUNCTION if section == ".text" else GLOBAL_OBJECT
            number = layout.section_number(section)
            rows.append(SYMBOL.pack(self.strings[name], kind, 0, number, *extents[name]))
        return b"".join(rows)

    def hash_table(self) -> bytes:
        return self._hashed.content(1 + len(self._imports))

    def version_indices(self) -> bytes:
        index = {
            version: number for number, version in enumerate(self._versions, self._first_needed)
        }
        rows = [index.get((s.library, s.version), _VER_NDX_GLOBAL) for s in self._imports]
        rows = [
            _VER_NDX_LOCAL,
            *rows,
            *[len(self._defined) or _VER_NDX_GLOBAL] * len(self._exports),
        ]
        return b"".join(map(VERSION_INDEX.pack, rows))

    def version_definitions(self) -> bytes:
        content = b""
        for index, name in enumerate(self._defined, _VER_NDX_GLOBAL):
            flags = _VER_FLG_BASE if index == _VER_NDX_GLOBAL else 0
            step = _DEFINITION.size + _DEFINED_NAME.size if index < len(self._defined) else 0
            digest = ELFHashTable.elf_hash(name.encode("latin-1"))
            content += _DEFINITION.pack(
                _VER_DEF_CURRENT, flags, index, 1, digest, _DEFINITION.size, step
            )
            content += _DEFINED_NAME.pack(self.strings[name], 0)
        return content

    def version_needs(self) -> bytes:
        content = bytearray()
        numbered = enumerate(self._versions, self._first_needed)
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


def symbol_tables(rows: Sequence[tuple[str, int, int, int, int]]) -> tuple[bytes, bytearray]:
    """Return a `.symtab` and its `.strtab`. A row has a name, info, section, value and size."""
    strings = Strings(name for name, *_ in rows)
    packed = (SYMBOL.pack(strings[name], info, 0, *rest) for name, info, *rest in rows)
    return b"".join([bytes(SYMBOL.size), *packed]), strings.content
