"""Writes the live atoms as one object file, in a static archive.

Each area is one section, so a static link moves it whole. A reference within a section is encoded
here, and one that leaves it becomes a relocation against the other section. Imports still go
through slots of our own, which are plain data, so the code suits any kind of program.

    .text          call +0x003b         to f, also in .text
    .text          lea  +0              PC32 against .rodata + 0x1fc
    .data.rel.ro   0                    64 against memcpy

Only the exports are global. The other functions have local symbols, for debuggers.
"""

import struct
from collections.abc import Iterator, Mapping

from elftools.elf.constants import SH_FLAGS

from resolver_gen.link.ar import ARCHIVE_MAGIC, MEMBER_HEADER, member
from resolver_gen.link.atoms import REL64, Area, Atom, LinkError, Ref
from resolver_gen.link.formats.elf.constants import (
    GLOBAL_FUNCTION,
    RELOCATION,
    STT_SECTION,
    SYMBOL_TYPE_MASK,
    symbol_info,
)
from resolver_gen.link.formats.elf.machines import (
    ELF_MACHINES,
    instruction_relocations,
)
from resolver_gen.link.formats.elf.objects import (
    CONSTRUCTORS,
    DESTRUCTORS,
    INDEX_NAME,
    SECTIONS,
)
from resolver_gen.link.formats.elf.structures.headers import ElfFile
from resolver_gen.link.formats.elf.structures.symbols import symbol_tables
from resolver_gen.link.formats.elf.write.debug_file import function_symbols
from resolver_gen.link.library import (
    WORD,
    RelocationKind,
)
from resolver_gen.link.write.kept import Kept
from resolver_gen.link.write.patch import patch
from resolver_gen.link.write.placement import place, runs_of

_Row = tuple[int, int, int, int]
"""A relocation: its site, type, symbol and addend."""
_MEMBER_NAME = b"slim.o/"
_LEAST_ALIGN = 4


def _number(area: Area) -> int:
    """Return the number of an area's section, which is also that of the section's symbol."""
    return area + 1


def write_archive(kept: Kept) -> tuple[bytes, dict[Atom, int]]:
    placed = {area: place(kept, runs_of(kept, area), 0) for area in Area}
    offsets = {atom: at for addresses, _ in placed.values() for atom, at in addresses.items()}
    local = [("", STT_SECTION, _number(area), 0, 0) for area in Area]
    local += function_symbols(kept.program, offsets, _number(Area.CODE))
    imports = {s.name: symbol_info(s) & ~SYMBOL_TYPE_MASK for s in sorted(kept.imports)}
    exports = sorted(kept.exports.items())
    if both := sorted(imports.keys() & kept.exports):
        raise LinkError(f"the output would both import and export {both[0]}")
    rows = local + [(name, info, 0, 0, 0) for name, info in imports.items()]
    rows += [(n, GLOBAL_FUNCTION, _number(Area.CODE), offsets[a], a.size) for n, a in exports]

    arch, file = kept.program.arch, ElfFile(ELF_MACHINES[kept.program.arch.name].number)
    relocations = _pointers(kept, offsets, {n: r for r, n in enumerate(imports, 1 + len(local))})
    for area, (addresses, size) in placed.items():
        memory = bytearray([arch.padding if area is Area.CODE else 0]) * size
        kept.copy(addresses, memory)
        for atom, offset in addresses.items():
            refs, shift = kept.graph[atom], offset - atom.start
            patch(memory, shift, (ref for ref in refs if ref.atom.area is area), offsets)
            for ref in refs:
                if ref.encoding.mask and ref.atom.area is not area:
                    rows_of_ref = _emit_relocations(kept, memory, shift, ref, offsets)
                    relocations[SECTIONS[area]] |= {row[0]: row for row in rows_of_ref}
        least = arch.code_alignment if area is Area.CODE else 1
        align = max(_LEAST_ALIGN, least, *(atom.align for atom in addresses))
        kind = "NOBITS" if area is Area.BSS else "PROGBITS"
        file.append(SECTIONS[area], kind, memory, align, _flags(area))
    constructors = bytes(WORD * len(kept.constructors))
    file.append(CONSTRUCTORS, "INIT_ARRAY", constructors, flags=_flags(Area.DATA))
    destructors = bytes(WORD * len(kept.destructors))
    file.append(DESTRUCTORS, "FINI_ARRAY", destructors, flags=_flags(Area.DATA))
    for number, name in enumerate([*file.sections], 1):
        if table := b"".join(RELOCATION.pack(*row) for row in sorted(relocations[name].values())):
            file.append(f".rela{name}", "RELA", table, flags=SH_FLAGS.SHF_INFO_LINK, info=number)
    symbols, strings = symbol_tables(rows)
    file.append(".note.GNU-stack", "PROGBITS", b"", align=1)  # The stack is not for code.
    file.append(".symtab", "SYMTAB", symbols, info=1 + len(local))
    file.append(".strtab", "STRTAB", strings, align=1)
    return _archived(file.finished(), [name for name, _ in exports]), offsets


def _flags(area: Area) -> int:
    access = SH_FLAGS.SHF_EXECINSTR if area is Area.CODE else 0
    return int(SH_FLAGS.SHF_ALLOC | (SH_FLAGS.SHF_WRITE if area > Area.CODE else access))


def _pointers(
    kept: Kept, offsets: Mapping[Atom, int], import_rows: Mapping[str, int]
) -> dict[str, dict[int, _Row]]:
    """Return the relocations of whole words, by section and site."""
    absolute = ELF_MACHINES[kept.program.arch.name].relocation_types[RelocationKind.ABSOLUTE]
    arrays = {CONSTRUCTORS: kept.constructors, DESTRUCTORS: kept.destructors}
    rows: dict[str, dict[int, _Row]] = {name: {} for name in (*SECTIONS, *arrays)}
    for site, (atom, (_, symbol, addend)) in kept.relocations.items():
        if ref := kept.pointers.get(site):
            target = _number(ref.atom.area), ref.target + offsets[ref.atom] - ref.atom.start
        elif symbol:
            target = import_rows[symbol.name], addend
        else:
            raise LinkError("an archive cannot hold thread-local data")
        offset = site + offsets[atom] - atom.start
        rows[SECTIONS[atom.area]][offset] = (offset, absolute, *target)
    for name, functions in arrays.items():
        for index, atom in enumerate(functions):
            rows[name][index] = WORD * index, absolute, _number(Area.CODE), offsets[atom]
    return rows


def _emit_relocations(
    kept: Kept, memory: bytearray, shift: int, ref: Ref, offsets: Mapping[Atom, int]
) -> Iterator[_Row]:
    """Clear a field's address, and return the relocations that fill it."""
    site, encoding, base, target, atom = ref
    field = slice(site + shift, site + shift + encoding.size)
    word = encoding.encode(int.from_bytes(memory[field], "little"), 0, 0)
    memory[field] = word.to_bytes(encoding.size, "little")
    symbol, addend = _number(atom.area), target + offsets[atom] - atom.start
    if encoding.plain or encoding is REL64:
        kind = ELF_MACHINES[kept.program.arch.name].distances[encoding.size]
        yield field.start, kind, symbol, addend + site - base
        return
    for offset, kind in instruction_relocations(encoding, word):
        yield field.start + offset, kind, symbol, addend


def _archived(content: bytes, names: list[str]) -> bytes:
    """Return an index, by which a linker finds each name, and then the one member."""
    text = b"".join(name.encode("latin-1") + b"\0" for name in names)
    text += bytes(len(text) % 2)
    numbers = struct.Struct(f">{1 + len(names)}I")
    start = len(ARCHIVE_MAGIC) + MEMBER_HEADER.size + numbers.size + len(text)
    index = numbers.pack(len(names), *[start] * len(names)) + text
    return ARCHIVE_MAGIC + member(INDEX_NAME, index) + member(_MEMBER_NAME, content)
