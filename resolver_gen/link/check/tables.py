"""Checks the tables that the writer makes anew."""

from collections.abc import Mapping

from resolver_gen.link.atoms import Atom
from resolver_gen.link.check.destinations import Destinations
from resolver_gen.link.check.mismatch import Mismatch
from resolver_gen.link.dwarf import SEARCH_FORMAT, SEARCH_HEADER, SEARCH_ROW
from resolver_gen.link.elf import (
    BINDING_SHIFT,
    STB_WEAK,
    SYMBOL_TYPE_MASK,
    WORD,
    Import,
    Relocation,
)
from resolver_gen.link.input.program import Program
from resolver_gen.link.input.shared_object import SharedObject
from resolver_gen.link.options import LinkOptions, Source
from resolver_gen.link.result import Linked
from resolver_gen.link.static.archive import Archive


def constructor_relocations(
    program: Program,
    output: SharedObject,
    destinations: Destinations,
    first: list[Atom],
    constructors: list[Atom],
) -> dict[int, Relocation]:
    """What fills `.init_array`: the `first`, then some of the original's, in their order."""
    array, remaining = output.sections[".init_array"], iter(program.main.constructors())
    sites = range(array.start, array.end, WORD)
    if len(sites) != len(first + constructors) or not all(a in remaining for a in constructors):
        raise Mismatch("list of constructors")
    return {
        site: Relocation(program.arch.relocations.relative, None, destinations.address_of(atom))
        for site, atom in zip(sites, first + constructors, strict=True)
    }


def check_relocations(
    program: Program, options: LinkOptions, output: SharedObject, expected: Mapping[int, Relocation]
) -> None:
    types = program.arch.relocations
    for site in expected.keys() | output.relocations.keys():
        wanted = expected.get(site)
        if wanted and wanted.type == types.jump_slot:
            wanted = wanted._replace(type=types.global_data)
        if wanted and wanted.symbol and wanted.symbol.name in options.sources:
            symbol = _taken_from(options.sources[wanted.symbol.name], wanted.symbol)
            wanted = wanted._replace(symbol=symbol)
        if wanted and wanted.symbol and options.archive:
            name, info, *_ = wanted.symbol
            symbol = Import(name, info & ~SYMBOL_TYPE_MASK)
            wanted = Relocation(types.absolute, symbol, wanted.addend)
        if output.relocations.get(site) != wanted:
            raise Mismatch(f"relocation at {site:#x}")


def _taken_from(source: Source, symbol: Import) -> Import:
    binding = STB_WEAK if source.weak else symbol.info >> BINDING_SHIFT
    info = binding << BINDING_SHIFT | symbol.info & SYMBOL_TYPE_MASK
    # Only a version ties an import to its library.
    return Import(symbol.name, info, source.library if source.version else "", source.version)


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
    absolute, offsets = program.arch.relocations.absolute, linked.addresses
    wanted = [(0, absolute, ".text", offsets[program.symbol(name)]) for name in names]
    found = [
        (site, kind, archive.symbols[row].section, archive.symbols[row].value + addend)
        for site, kind, row, addend in archive.destructors.relocations
    ]
    if found != wanted or len(archive.destructors.content) != WORD * len(wanted):
        raise Mismatch("list of destructors")


def check_exports(
    program: Program, options: LinkOptions, output: SharedObject, destinations: Destinations
) -> None:
    atoms = {name: program.symbol(symbol) for name, symbol in options.exports.items()}
    if output.exports != {name: destinations.address_of(atom) for name, atom in atoms.items()}:
        raise Mismatch("export table")
    if output.export_versions() != dict.fromkeys(atoms, options.export_version):
        raise Mismatch("version of the exports")


def check_library_names(original: SharedObject, options: LinkOptions, output: SharedObject) -> None:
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


def check_thread_data(original: SharedObject, options: LinkOptions, output: SharedObject) -> None:
    wanted = _thread_data(original)
    if wanted and options.shim and options.shim.thread_locals:
        if options.shim.constants[options.shim.thread_locals.template] != wanted[0]:
            raise Mismatch("template of the thread-local data")
        wanted = None
    if _thread_data(output) != wanted:
        raise Mismatch("thread-local data")


def _thread_data(library: SharedObject) -> tuple[bytes, int] | None:
    if not (threads := library.thread_data):
        return None
    filled = library.image[threads.start : threads.start + threads.filled]
    return filled.ljust(threads.size, b"\0"), threads.align
