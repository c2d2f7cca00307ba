"""The ELF format, as far as the reader and the writer share it: its records and its numbers."""

import struct
from enum import IntFlag
from typing import NamedTuple

WORD = 8
FILE_HEADER = struct.Struct("<16s2HI3QI6H")
SEGMENT_HEADER = struct.Struct("<2I6Q")
SECTION_HEADER = struct.Struct("<2I4Q2I2Q")
DYNAMIC_ENTRY = struct.Struct("<2Q")
VERSION_INDEX = struct.Struct("<H")
SYMBOL = struct.Struct("<IBBHQQ")
"""Name, binding and type, visibility, section, value, size."""
RELOCATION = struct.Struct("<QIIq")
"""Site, type, symbol, addend."""
HASH_HEADER = struct.Struct("<4I")
"""Number of buckets, first hashed symbol, number of Bloom words, Bloom shift."""
CHAIN_HEAD = struct.Struct("<4I")
"""Its own address, that of the chain's first link, and the range that the loader protects."""
CHAIN_LINK = struct.Struct("<2I")
"""A pointer before it is filled: its target, and the distance to the next link, or zero."""

BLOOM_WORD_BITS, END_OF_CHAIN = 64, 1
STT_OBJECT, STT_FUNC, STT_SECTION = 1, 2, 3
STB_GLOBAL, STB_WEAK = 1, 2
SYMBOL_TYPE_MASK, BINDING_SHIFT = 0xF, 4
GLOBAL_FUNCTION = STB_GLOBAL << BINDING_SHIFT | STT_FUNC
GLOBAL_OBJECT = STB_GLOBAL << BINDING_SHIFT | STT_OBJECT


class Access(IntFlag):
    """A segment's permissions."""

    EXECUTE = 1
    WRITE = 2
    READ = 4


class Section(NamedTuple):
    name: str
    start: int
    end: int
    align: int
    writable: bool
    executable: bool
    zeroed: bool


class Segment(NamedTuple):
    """Memory that the loader maps from `offset` in the file."""

    start: int
    end: int
    offset: int
    access: Access


class Symbol(NamedTuple):
    name: str
    start: int
    size: int
    type: int


class Import(NamedTuple):
    """An undefined symbol. `info` is its binding and type, packed as ELF does."""

    name: str
    info: int
    library: str = ""
    version: str = ""

    @property
    def is_weak(self) -> bool:
        return self.info >> BINDING_SHIFT == STB_WEAK


class Relocation(NamedTuple):
    """A word that the loader fills. A symbol that the library defines is folded into `addend`."""

    type: int
    symbol: Import | None
    addend: int


class ThreadData(NamedTuple):
    """The initial contents of every thread's variables."""

    start: int
    filled: int
    size: int
    align: int
