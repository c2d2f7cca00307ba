"""Links an archive, and nothing else, into a shared library. That can be checked, and run.

No section lands where its offsets would have it, so a relocation that is missing shows.
"""

import struct
from collections.abc import Iterator, Mapping, Sequence

from resolver_gen.link.atoms import LinkError
from resolver_gen.link.dwarf import RECORD_LENGTH
from resolver_gen.link.formats.elf.constants import import_from
from resolver_gen.link.formats.elf.machines import (
    ElfMachine,
    machine_named,
)
from resolver_gen.link.formats.elf.objects import CONSTRUCTORS
from resolver_gen.link.formats.elf.static.archive import Archive
from resolver_gen.link.formats.elf.static.relocate import relocate
from resolver_gen.link.formats.elf.structures.segments import READ_WRITE, Layout
from resolver_gen.link.formats.elf.structures.tables import Interface, Tables
from resolver_gen.link.library import (
    WORD,
    Access,
    Import,
    Relocation,
    RelocationKind,
    pointer_to,
)
from resolver_gen.link.options import Source

_FDE_DISTANCES = struct.Struct("<Ii")
"""After a record's length: back to its CIE, or zero in a CIE, and then to its function."""


def wrap(
    content: bytes,
    page_size: int,
    sources: Mapping[str, Source],
    libraries: Sequence[str] = (),
    soname: str | None = None,
) -> bytes:
    """Link an archive into a shared library.

    An import comes from its entry in `sources`, or else from one of the `libraries`.
    """
    archive = Archive(content)
    try:
        return _wrapped(archive, page_size, sources, libraries, soname)
    except (struct.error, LookupError) as error:
        raise LinkError(f"it is not a well-formed archive ({error})") from error


def _wrapped(
    archive: Archive,
    page_size: int,
    sources: Mapping[str, Source],
    libraries: Sequence[str],
    soname: str | None,
) -> bytes:
    machine = machine_named(archive.machine)
    absolute = machine.relocation_types[RelocationKind.ABSOLUTE]
    imports = {
        name: import_from(name, info, *sources.get(name, Source())[:2])
        for name, info, section, *_ in archive.symbols[1:]
        if not section
    }
    needed = sorted({symbol.library for symbol in imports.values()} - {""})
    if any(name not in sources and not symbol.is_weak for name, symbol in imports.items()):
        needed += libraries
    kinds = [row[1] for section in archive.sections.values() for row in section.relocations]
    fdes = [*_fde_offsets(archive.sections[".eh_frame"].content)]
    interface = Interface({*imports.values()}, archive.exports, needed, soname)
    tables = Tables(machine, interface, kinds.count(absolute), len(fdes))

    layout = _lay_out(archive, page_size, tables.sizes)
    starts = {name: section.address for name, section in layout.sections.items()}
    starts[CONSTRUCTORS] = starts[".init_array"]
    memory = bytearray(layout.address)
    for name, section in archive.sections.items():
        memory[starts[name] : starts[name] + len(section.content)] = section.content
    relocations = dict(_relocated(archive, machine, imports, starts, memory))
    exports = {n: (starts[s.section] + s.value, s.size) for n, s in archive.exports.items()}
    frames = [
        (_function_of(memory, starts[".eh_frame"] + at), starts[".eh_frame"] + at) for at in fdes
    ]
    return tables.library(layout, memory, exports, relocations, frames)


def _lay_out(archive: Archive, page_size: int, table_sizes: Mapping[str, int]) -> Layout:
    layout = Layout(page_size, table_sizes)

    def add(*names: str, kind: str = "PROGBITS", trailer: int = 0) -> None:
        for name in names:
            content, align, _ = archive.sections[name]
            layout.reserve(name, kind, len(content) + trailer, align)

    add(".gcc_except_table", ".rodata", ".rodata.tables")
    layout.reserve(".eh_frame_hdr", "PROGBITS", table_sizes[".eh_frame_hdr"])
    add(".eh_frame", trailer=RECORD_LENGTH.size)
    layout.next_segment(Access.READ | Access.EXECUTE)
    add(".text")
    layout.next_segment(READ_WRITE)
    layout.reserve(".dynamic", "DYNAMIC", table_sizes[".dynamic"])
    layout.reserve(".init_array", "INIT_ARRAY", len(archive.sections[CONSTRUCTORS].content))
    add(".data.rel.ro")
    layout.fill_page()
    protected = layout.next_segment(READ_WRITE)
    add(".data")
    add(".bss", kind="NOBITS")
    layout.finish(protected)
    return layout


def _relocated(
    archive: Archive,
    machine: ElfMachine,
    imports: Mapping[str, Import],
    starts: Mapping[str, int],
    memory: bytearray,
) -> Iterator[tuple[int, Relocation]]:
    """Fill each field, and return the words that only the loader can."""
    absolute = machine.relocation_types[RelocationKind.ABSOLUTE]
    for name, section in archive.sections.items():
        for offset, kind, row, addend in section.relocations:
            symbol, site = archive.symbols[row], starts[name] + offset
            if offset + (WORD if kind == absolute else 4) > len(section.content):
                raise LinkError(f"a relocation lies outside {name}")
            if kind == absolute and not symbol.section:
                yield site, Relocation(RelocationKind.ABSOLUTE, imports[symbol.name], addend)
                continue
            value = starts[symbol.section] + symbol.value + addend
            if kind == absolute:
                yield site, pointer_to(value)
            else:
                relocate(machine.name, kind, memory, site, value)


def _fde_offsets(frames: bytes) -> Iterator[int]:
    position = 0
    while position < len(frames):
        if _FDE_DISTANCES.unpack_from(frames, position + RECORD_LENGTH.size)[0]:
            yield position
        position += RECORD_LENGTH.size + RECORD_LENGTH.unpack_from(frames, position)[0]


def _function_of(memory: bytearray, fde: int) -> int:
    distance: int = _FDE_DISTANCES.unpack_from(memory, fde + RECORD_LENGTH.size)[1]
    return fde + 2 * RECORD_LENGTH.size + distance
