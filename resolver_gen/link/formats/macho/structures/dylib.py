"""Builds the tables that the loader and the unwinder read, and makes a signed dylib with them."""

import hashlib
import struct
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from resolver_gen.link.atoms import LinkError
from resolver_gen.link.formats.macho.constants import (
    COMMAND_HEADER,
    CXX_PERSONALITY,
    DYLIB,
    DYNAMIC_LOOKUP_ORDINAL,
    GOT,
    LIBSYSTEM,
    MH_APP_EXTENSION_SAFE,
    MH_BINDS_TO_WEAK,
    MH_DYLDLINK,
    MH_DYLIB,
    MH_NO_REEXPORTED_DYLIBS,
    MH_NOUNDEFS,
    MH_TWOLEVEL,
    N_EXT,
    N_SECT,
    N_WEAK_REF,
    ORDINAL_SHIFT,
    REPLACEABLE,
    TEXT,
    UNWIND_INFO,
    UNWIND_PERSONALITY,
    VM_READ,
    Command,
    UnwindEntry,
    packed_version,
)
from resolver_gen.link.formats.macho.structures.commands import (
    OutputSegment,
    OutputSymbol,
    command,
    groups_command,
    header,
    numbers_command,
    padded,
    segment_command,
    symbol_table,
    version_command,
)
from resolver_gen.link.formats.macho.structures.export_trie import export_trie
from resolver_gen.link.formats.macho.structures.fixups import bind_opcodes, rebase_opcodes
from resolver_gen.link.formats.macho.structures.layout import HEADER_ROOM, Layout
from resolver_gen.link.formats.macho.structures.signature import (
    SIGNATURE_ALIGN,
    signature,
    signature_size,
)
from resolver_gen.link.formats.macho.structures.unwind_info import unwind_info
from resolver_gen.link.leb128 import leb128
from resolver_gen.link.library import WORD, Import
from resolver_gen.link.options import Source

_UNNAMED = "libslim.dylib"
_FLAGS = MH_NOUNDEFS | MH_DYLDLINK | MH_TWOLEVEL | MH_NO_REEXPORTED_DYLIBS | MH_APP_EXTENSION_SAFE
_ANY_VERSION = packed_version("1.0")
_UUID_BYTES = 16


def personality_import(
    entries: Sequence[UnwindEntry], sources: Mapping[str, Source]
) -> list[Import]:
    """Return the personality routine, if any entry needs it."""
    library, version, is_weak = sources.get(CXX_PERSONALITY, Source())
    is_needed = any(entry.encoding & UNWIND_PERSONALITY for entry in entries)
    return [Import(CXX_PERSONALITY, is_weak, library=library, version=version)] * is_needed


def end_text_segment(
    layout: Layout, entries: Sequence[UnwindEntry], personality: list[Import]
) -> None:
    """Make room for the unwind table, which ends `__TEXT`, and for the personality's slot."""
    layout.add(UNWIND_INFO, len(unwind_info(entries, 0, [0] * len(personality))))
    layout.add(GOT, WORD * len(personality))


@dataclass(frozen=True)
class DylibParts:
    """All that goes into a dylib. `memory` holds every section but those of `end_text_segment`."""

    layout: Layout
    memory: bytearray
    pointers: Mapping[int, int]
    imports: Mapping[int, tuple[Import, int]]
    """By site, each with its addend."""
    exports: Mapping[str, int]
    unwind_entries: Sequence[UnwindEntry]
    personality: list[Import]
    function_starts: Sequence[int]
    name: str | None
    needed: Sequence[str]


class _LinkEdit:
    """The last segment, which holds the loader's tables."""

    def __init__(self, offset: int) -> None:
        self.offset, self.content = offset, bytearray()

    def add(self, table: bytes, align: int = WORD) -> tuple[int, int]:
        """Return the table's offset in the file, and its size."""
        self.content += bytes(-len(self.content) % align) + table
        return (self.offset + len(self.content) - len(table), len(table)) if table else (0, 0)


def make_dylib(parts: DylibParts) -> bytes:
    layout, name = parts.layout, parts.name or _UNNAMED
    segments, imports = [*layout.segments()], dict(parts.imports)
    slots = [layout.sections[GOT].address for _ in parts.personality]
    imports |= {slot: (each, 0) for slot, each in zip(slots, parts.personality, strict=True)}
    symbols = sorted({symbol for symbol, _ in imports.values()})
    needed = [
        *dict.fromkeys([*parts.needed, *(s.library for s in symbols if s.library), LIBSYSTEM])
    ]
    ordinals = {library: number for number, library in enumerate(needed, 1)}

    body = _filled_segments(parts, slots, segments[-1].offset + segments[-1].filled)
    tables = _LinkEdit(len(body))
    words = [(symbol, addend, site) for site, (symbol, addend) in imports.items()]
    replaceable = [word for word in words if REPLACEABLE.match(word[0].name)]
    for_loader = numbers_command(
        Command.DYLD_INFO_ONLY,
        *tables.add(rebase_opcodes(parts.pointers, segments)),
        *tables.add(bind_opcodes(words, segments, ordinals)),
        *tables.add(bind_opcodes(replaceable, segments, None)),
        *tables.add(b""),  # Nothing is bound lazily.
        *tables.add(export_trie(parts.exports)),
    )
    steps = b"".join(leb128(b - a) for a, b in pairwise([0, *parts.function_starts]))
    starts = numbers_command(Command.FUNCTION_STARTS, *tables.add(padded(steps + b"\0")))
    for_tools = _add_symbols(parts, symbols, ordinals, tables)
    signed_size = len(body := body + padded(tables.content, SIGNATURE_ALIGN))
    size = signed_size - tables.offset + signature_size(signed_size, name)
    address, memory_size = segments[-1].address + segments[-1].size, size + -size % layout.page_size
    segments.append(OutputSegment("__LINKEDIT", address, memory_size, tables.offset, size, VM_READ))

    def with_header(identity: bytes) -> bytes:
        commands = [
            *map(segment_command, segments),
            _library_command(Command.ID_DYLIB, f"@rpath/{name}", 0),
            for_loader,
            *for_tools,
            command(Command.UUID, identity),
            version_command(symbols),
            *(_library_command(Command.LOAD_DYLIB, each, _ANY_VERSION) for each in needed),
            starts,
            numbers_command(Command.CODE_SIGNATURE, signed_size, signature_size(signed_size, name)),
        ]
        head = header(MH_DYLIB, _FLAGS | MH_BINDS_TO_WEAK * bool(replaceable), commands)
        if len(head) > HEADER_ROOM:
            raise LinkError("the output's name is too long for its header")
        return head + body[len(head) :]

    digest = hashlib.sha256(with_header(bytes(_UUID_BYTES))).digest()
    content = with_header(uuid.UUID(bytes=digest[:_UUID_BYTES], version=3).bytes)
    return content + signature(content, name, segments[0].filled)


def _filled_segments(parts: DylibParts, personality_slots: list[int], size: int) -> bytes:
    memory, sections = parts.memory[:size].ljust(size, b"\0"), parts.layout.sections
    table = unwind_info(parts.unwind_entries, sections[TEXT].end, personality_slots)
    memory[sections[UNWIND_INFO].address : sections[UNWIND_INFO].end] = table
    for site, target in parts.pointers.items():
        memory[site : site + WORD] = target.to_bytes(WORD, "little")
    return bytes(memory)


def _add_symbols(
    parts: DylibParts, imports: Sequence[Import], ordinals: Mapping[str, int], tables: _LinkEdit
) -> list[bytes]:
    """Add the symbol table, which only tools read, and return its commands."""
    if both := sorted(parts.exports.keys() & {symbol.name for symbol in imports}):
        raise LinkError(f"the output would both import and export {both[0]}")
    rows = [
        OutputSymbol(f"_{name}", N_SECT | N_EXT, parts.layout.section_number(address), 0, address)
        for name, address in sorted(parts.exports.items())
    ]
    by_name = {symbol.name: symbol for symbol in imports}
    for symbol in by_name.values():
        ordinal = ordinals.get(symbol.library, DYNAMIC_LOOKUP_ORDINAL)
        description = ordinal << ORDINAL_SHIFT | N_WEAK_REF * symbol.is_weak
        rows.append(OutputSymbol(f"_{symbol.name}", N_EXT, 0, description))
    indirect = [len(parts.exports) + [*by_name].index(each.name) for each in parts.personality]
    table, names = symbol_table(rows)
    table_offset, _ = tables.add(table)
    indirect_offset, _ = tables.add(struct.pack(f"<{len(indirect)}I", *indirect))
    return [
        numbers_command(Command.SYMTAB, table_offset, len(rows), *tables.add(names)),
        groups_command(0, len(parts.exports), len(by_name), indirect_offset, len(indirect)),
    ]


def _library_command(kind: Command, name: str, version: int) -> bytes:
    fields = DYLIB.pack(COMMAND_HEADER.size + DYLIB.size, 1, version, version)
    return command(kind, fields + name.encode("latin-1") + b"\0")
