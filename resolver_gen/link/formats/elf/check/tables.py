"""Checks the tables that only ELF has."""

from collections.abc import Mapping

from resolver_gen.link.check.mismatch import Mismatch
from resolver_gen.link.dwarf import SEARCH_FORMAT, SEARCH_HEADER, SEARCH_ROW
from resolver_gen.link.formats.elf.machines import (
    ELF_MACHINES,
)
from resolver_gen.link.formats.elf.reader import SharedObject
from resolver_gen.link.formats.elf.static.archive import Archive
from resolver_gen.link.input.program import Program
from resolver_gen.link.library import WORD, Library, RelocationKind
from resolver_gen.link.options import LinkOptions
from resolver_gen.link.result import Linked


def check_search_table(output: SharedObject, frames: Mapping[int, int]) -> None:
    table = output.sections[".eh_frame_hdr"]
    distance = output.sections[".eh_frame"].start - (table.start + len(SEARCH_FORMAT))
    header = SEARCH_HEADER.unpack_from(output.image, table.start)
    rows = SEARCH_ROW.iter_unpack(output.image[table.start + SEARCH_HEADER.size : table.end])
    found = [(table.start + function, table.start + fde) for function, fde in rows]
    if header != (*SEARCH_FORMAT, distance, len(frames)) or found != sorted(frames.items()):
        raise Mismatch("unwind search table")


def check_destructors(program: Program, options: LinkOptions, linked: Linked) -> None:
    """Those of an archive, which no shared library of ours would run."""
    archive = Archive(linked.content)
    names = [options.shim.destructor] if options.shim and options.shim.destructor else []
    absolute, offsets = (
        ELF_MACHINES[program.arch.name].relocation_types[RelocationKind.ABSOLUTE],
        linked.addresses,
    )
    wanted = [(0, absolute, ".text", offsets[program.symbol(name)]) for name in names]
    found = [
        (site, kind, archive.symbols[row].section, archive.symbols[row].value + addend)
        for site, kind, row, addend in archive.destructors.relocations
    ]
    if found != wanted or len(archive.destructors.content) != WORD * len(wanted):
        raise Mismatch("list of destructors")


def check_library_names(original: Library, options: LinkOptions, output: SharedObject) -> None:
    if output.soname != (options.soname or None):
        raise Mismatch("soname")
    wanted = {symbol.library for symbol in output.imports.values() if symbol.version}
    wanted |= {options.sources[name].library for name in output.imports.keys() & options.sources}
    wanted.discard("")
    if not options.drop_unused_libraries:
        wanted.update(original.needed)
    wanted.difference_update(options.private_libraries)
    in_order = dict.fromkeys([*original.needed, *sorted(wanted)])
    if output.needed != [name for name in in_order if name in wanted]:
        raise Mismatch("list of needed libraries")
