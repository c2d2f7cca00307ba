"""Writes the live atoms as one object file, in a static archive.

The object is shaped as a compiler's, so that any linker takes it. Each function and each LSDA has a
symbol, at which a linker may split its section, and every reference to one is a relocation. Each
section of data has a single symbol, and so moves whole. Imports still go through slots of our own,
which are plain data. Only the exports are global.
"""

import struct
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence

from resolver_gen.link.ar import ARCHIVE_MAGIC, BSD_LONG_NAME, MEMBER_HEADER, member
from resolver_gen.link.arch.aarch64 import BRANCH
from resolver_gen.link.atoms import Area, Atom, LinkError
from resolver_gen.link.formats.macho.constants import (
    BSS,
    COMPACT_UNWIND,
    CONST,
    CONSTRUCTORS,
    CXX_PERSONALITY,
    DATA,
    INDEX_NAME,
    LIBSYSTEM,
    LSDA,
    MH_OBJECT,
    MH_SUBSECTIONS_VIA_SYMBOLS,
    N_EXT,
    N_SECT,
    N_WEAK_REF,
    RELOCATION,
    RELRO,
    SYMBOL,
    TEXT,
    UNWIND_ENTRIES,
    UNWIND_PERSONALITY,
    VM_EXECUTE,
    VM_READ,
    VM_WRITE,
    Command,
    SectionKind,
    UnwindEntry,
    in_object,
)
from resolver_gen.link.formats.macho.structures.commands import (
    OutputSection,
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
from resolver_gen.link.formats.macho.structures.dylib import personality_import
from resolver_gen.link.formats.macho.write.atoms import AREAS, Placed, is_served_by_copy
from resolver_gen.link.formats.macho.write.frames import unwind_entries
from resolver_gen.link.formats.macho.write.relocations import Relocations
from resolver_gen.link.library import WORD, Import
from resolver_gen.link.options import LinkOptions
from resolver_gen.link.write.kept import Kept

_MEMBER_NAME = b"slim.o"
_NAME_ROOM = 20  # With its header, that keeps a member's content aligned to 8.
_LEAST_ALIGN = 4
_PERSONALITY_FIELD, _LSDA_FIELD = 16, 24


def write_archive(kept: Kept, options: LinkOptions) -> tuple[bytes, dict[Atom, int]]:
    placed, sections, end = Placed(kept, options), dict[SectionKind, OutputSection](), 0
    addresses = placed.addresses

    def add(kind: SectionKind, size: int | None = None) -> None:
        nonlocal end
        aligns = [atom.align for area in AREAS.get(kind, ()) for atom in kept.atoms(area)]
        align = max(_LEAST_ALIGN, *aligns) if aligns else WORD
        start = end + -end % align
        if size := placed.place(kind, start) if size is None else size:
            sections[kind], end = OutputSection(in_object(kind), start, size, align), start + size

    for kind in (TEXT, CONST, LSDA, RELRO, DATA):
        add(kind)
    entries = unwind_entries(kept, addresses, placed.handler_lsdas)
    frames = [(atom, entry) for atom, entry in entries if entry.encoding]
    add(CONSTRUCTORS, WORD * len(kept.constructors))
    add(UNWIND_ENTRIES, COMPACT_UNWIND.size * len(frames))
    filled = end
    add(BSS)

    memory, (pointers, words) = placed.memory(end), placed.words()
    personality = personality_import([entry for _, entry in frames], kept.sources)
    imports = sorted({*personality, *(symbol for symbol, _ in words.values())})
    local = [*_local_symbols(kept, placed, sections)]
    exported, imported = _global_symbols(kept, addresses, imports)
    rows = {each.name[1:]: row for row, each in enumerate(imported, len(local) + len(exported))}
    starts = [symbol.value for symbol in local]
    relocations = Relocations(memory, lambda at: (row := bisect_right(starts, at) - 1, starts[row]))
    for site, (symbol, addend) in words.items():
        relocations.add_word(site, rows[symbol.name], addend)
    _relocate_atoms(kept, addresses, pointers, relocations)
    for site, target in placed.landing_pads():
        relocations.add_reference(site, BRANCH, target, target)
    for number, atom in enumerate(kept.constructors):
        relocations.add_pointer(sections[CONSTRUCTORS].address + WORD * number, addresses[atom])
    for number, (atom, entry) in enumerate(frames):
        site = sections[UNWIND_ENTRIES].address + COMPACT_UNWIND.size * number
        size = atom.size + BRANCH.size * (atom in placed.handler_lsdas)
        _add_frame(site, size, entry, memory, relocations, rows)

    groups = local, exported, imported
    content = _object_file([*sections.values()], memory[:filled], relocations, groups, imports)
    return _archived(content, [symbol.name for symbol in exported]), addresses


def _local_symbols(
    kept: Kept, placed: Placed, sections: Mapping[SectionKind, OutputSection]
) -> Iterator[OutputSymbol]:
    """Yield the symbols, sorted by address. A linker drops those whose names start with `l`."""
    for number, (kind, section) in enumerate(sections.items(), 1):
        starts = {section.address} if kind in AREAS else set()
        atoms = kept.atoms(*AREAS[kind]) if kind in (TEXT, LSDA) else []
        starts.update(
            map(placed.addresses.__getitem__, atoms),
            placed.handler_lsdas.values() if kind == LSDA else (),
        )
        names = {at: f"l{at:x}" for at in starts}
        names |= {
            placed.addresses[a]: f"_{kept.program.name(a)}"
            for a in atoms
            if a.start in kept.program.functions
        }
        yield from (OutputSymbol(names[at], N_SECT, number, 0, at) for at in sorted(names))


def _global_symbols(
    kept: Kept, addresses: Mapping[Atom, int], imports: Sequence[Import]
) -> tuple[list[OutputSymbol], list[OutputSymbol]]:
    is_weak = {symbol.name: symbol.is_weak for symbol in imports}
    if both := sorted(is_weak.keys() & kept.exports):
        raise LinkError(f"the output would both import and export {both[0]}")
    if data := sorted(name for name, atom in kept.exports.items() if atom.area is not Area.CODE):
        raise LinkError(f"an archive cannot export the variable {data[0]}")
    return (
        [
            OutputSymbol(f"_{name}", N_SECT | N_EXT, 1, 0, addresses[atom])
            for name, atom in sorted(kept.exports.items())
        ],
        [OutputSymbol(f"_{name}", N_EXT, 0, N_WEAK_REF * weak) for name, weak in is_weak.items()],
    )


def _relocate_atoms(
    kept: Kept, addresses: Mapping[Atom, int], pointers: Mapping[int, int], relocations: Relocations
) -> None:
    for atom, address in addresses.items():
        shift = address - atom.start
        for ref in kept.graph[atom]:
            site, encoding, _, target, owner = ref
            if site + shift in pointers:
                relocations.add_pointer(site + shift, pointers[site + shift], addresses[owner])
            elif encoding.mask and not is_served_by_copy(ref):
                moved = target + addresses[owner] - owner.start
                relocations.add_reference(site + shift, encoding, moved, addresses[owner])


def _add_frame(
    site: int,
    size: int,
    entry: UnwindEntry,
    memory: bytearray,
    relocations: Relocations,
    import_rows: Mapping[str, int],
) -> None:
    COMPACT_UNWIND.pack_into(memory, site, 0, size, entry.encoding & ~UNWIND_PERSONALITY, 0, 0)
    relocations.add_pointer(site, entry.start)
    if entry.encoding & UNWIND_PERSONALITY:
        relocations.add_word(site + _PERSONALITY_FIELD, import_rows[CXX_PERSONALITY], 0)
    if entry.lsda:
        relocations.add_pointer(site + _LSDA_FIELD, entry.lsda)


def _object_file(
    sections: Sequence[OutputSection],
    memory: bytearray,
    relocations: Relocations,
    groups: Sequence[Sequence[OutputSymbol]],
    imports: Sequence[Import],
) -> bytes:
    """Return the header, the sections, their relocations and the symbols, in that order."""
    body, tables = padded(memory), [*map(relocations.table, sections)]
    symbols, names = symbol_table(symbol for group in groups for symbol in group)

    def head(start: int) -> bytes:
        stored, position = [], start + len(body)
        for section, table in zip(sections, tables, strict=True):
            stored.append(
                section._replace(
                    offset=(start + section.address) * (section.kind != BSS),
                    relocations_offset=position * bool(table),
                    relocation_count=len(table) // RELOCATION.size,
                )
            )
            position += len(table)
        access, count = VM_READ | VM_WRITE | VM_EXECUTE, len(symbols) // SYMBOL.size
        commands = [
            segment_command(
                OutputSegment("", 0, sections[-1].end, start, len(memory), access, 0, stored)
            ),
            version_command(imports),
            *map(_autolink_command, sorted({each.library for each in imports} - {"", LIBSYSTEM})),
            numbers_command(Command.SYMTAB, position, count, position + len(symbols), len(names)),
            groups_command(*map(len, groups)),
        ]
        return header(MH_OBJECT, MH_SUBSECTIONS_VIA_SYMBOLS, commands)

    return b"".join([head(len(head(0))), body, *tables, symbols, names])


def _autolink_command(library: str) -> bytes:
    """Ask the linker for a library, so that a C program need not name libc++."""
    name = library.rpartition("/lib")[2].partition(".")[0]
    return command(Command.LINKER_OPTION, struct.pack("<I", 1) + f"-l{name}\0".encode())


def _archived(content: bytes, names: list[str]) -> bytes:
    """Return a sorted index, by which a linker finds each name, and then the one member."""
    text, offsets = bytearray(), []
    for name in names:
        offsets.append(len(text))
        text += name.encode("latin-1") + b"\0"
    numbers, strings = struct.Struct(f"<{2 + 2 * len(names)}I"), padded(text)
    start = len(ARCHIVE_MAGIC) + MEMBER_HEADER.size + _NAME_ROOM + numbers.size + len(strings)
    rows = (number for offset in offsets for number in (offset, start))
    index = numbers.pack(WORD * len(names), *rows, len(strings)) + strings
    return ARCHIVE_MAGIC + _member(INDEX_NAME, index) + _member(_MEMBER_NAME, content)


def _member(name: bytes, content: bytes) -> bytes:
    return member(BSD_LONG_NAME + b"%d" % _NAME_ROOM, name.ljust(_NAME_ROOM, b"\0") + content)
