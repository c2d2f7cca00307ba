"""The ELF format, as far as the reader and the writer share it: its records and its numbers."""

import struct

from resolver_gen.link.library import Import, SymbolKind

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

BLOOM_WORD_BITS, END_OF_CHAIN = 64, 1
STT_OBJECT, STT_FUNC, STT_SECTION = 1, 2, 3
STB_GLOBAL, STB_WEAK = 1, 2
SYMBOL_TYPE_MASK, BINDING_SHIFT = 0xF, 4
GLOBAL_FUNCTION = STB_GLOBAL << BINDING_SHIFT | STT_FUNC
GLOBAL_OBJECT = STB_GLOBAL << BINDING_SHIFT | STT_OBJECT

_SYMBOL_TYPES = {
    SymbolKind.UNTYPED: 0,
    SymbolKind.OBJECT: STT_OBJECT,
    SymbolKind.FUNCTION: STT_FUNC,
    SymbolKind.THREAD_LOCAL: 6,
}
SYMBOL_KINDS = {number: kind for kind, number in _SYMBOL_TYPES.items()}


def symbol_info(symbol: Import) -> int:
    """Pack an import's binding and type into one byte."""
    return (STB_WEAK if symbol.is_weak else STB_GLOBAL) << BINDING_SHIFT | _SYMBOL_TYPES[
        symbol.kind
    ]


def import_from(name: str, info: int, library: str = "", version: str = "") -> Import:
    kind = SYMBOL_KINDS.get(info & SYMBOL_TYPE_MASK, SymbolKind.UNTYPED)
    return Import(name, info >> BINDING_SHIFT == STB_WEAK, kind, library, version)
