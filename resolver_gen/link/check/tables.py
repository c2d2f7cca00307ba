"""Checks the constructors, relocations, exports and thread-local data of the output."""

from collections.abc import Callable, Mapping

from resolver_gen.link.atoms import Atom
from resolver_gen.link.check.destinations import Destinations
from resolver_gen.link.check.mismatch import Mismatch
from resolver_gen.link.input.program import Program
from resolver_gen.link.library import (
    WORD,
    Library,
    Relocation,
    Role,
    pointer_to,
)
from resolver_gen.link.options import LinkOptions


def constructor_relocations(
    program: Program,
    output: Library,
    destinations: Destinations,
    first: list[Atom],
    constructors: list[Atom],
) -> dict[int, Relocation]:
    """Return what must fill the list of constructors: `first`, then some of the original's."""
    array, remaining = output.section_with(Role.CONSTRUCTORS), iter(program.main.constructors())
    sites = range(array.start, array.end, WORD) if array else range(0)
    if len(sites) != len(first + constructors) or not all(a in remaining for a in constructors):
        raise Mismatch("list of constructors")
    return {
        site: pointer_to(destinations.address_of(atom))
        for site, atom in zip(sites, first + constructors, strict=True)
    }


def check_relocations(
    options: LinkOptions,
    output: Library,
    expected: Mapping[int, Relocation],
    as_stored: Callable[[Relocation], Relocation],
) -> None:
    for site in expected.keys() | output.relocations.keys():
        wanted = expected.get(site)
        if wanted and wanted.symbol:
            if source := options.sources.get(wanted.symbol.name):
                is_weak = source.weak or wanted.symbol.is_weak
                symbol = wanted.symbol._replace(
                    is_weak=is_weak, library=source.library, version=source.version
                )
                wanted = wanted._replace(symbol=symbol)
            wanted = as_stored(wanted)
        if output.relocations.get(site) != wanted:
            raise Mismatch(f"relocation at {site:#x}")


def check_exports(
    program: Program, options: LinkOptions, output: Library, destinations: Destinations
) -> None:
    atoms = {name: program.symbol(symbol) for name, symbol in options.exports.items()}
    if output.exports != {name: destinations.address_of(atom) for name, atom in atoms.items()}:
        raise Mismatch("export table")


def check_thread_data(original: Library, options: LinkOptions, output: Library) -> None:
    wanted = _thread_data(original)
    if wanted and options.shim and options.shim.thread_locals:
        if options.shim.constants[options.shim.thread_locals.template] != wanted[0]:
            raise Mismatch("template of the thread-local data")
        wanted = None
    if _thread_data(output) != wanted:
        raise Mismatch("thread-local data")


def _thread_data(library: Library) -> tuple[bytes, int] | None:
    if not (threads := library.thread_data):
        return None
    filled = library.image[threads.start : threads.start + threads.filled]
    return filled.ljust(threads.size, b"\0"), threads.align
