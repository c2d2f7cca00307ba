"""Checks the tables and the commands that only Mach-O has."""

from collections.abc import Mapping

from resolver_gen.link.atoms import Area, Atom
from resolver_gen.link.check.mismatch import Mismatch
from resolver_gen.link.formats.macho.constants import (
    LIBSYSTEM,
    MH_BINDS_TO_WEAK,
    N_EXT,
    OLDEST_VERSION,
    PLATFORM_MACOS,
    REPLACEABLE,
    Command,
    packed_version,
)
from resolver_gen.link.formats.macho.read.commands import MachOFile
from resolver_gen.link.formats.macho.read.dylib import Dylib
from resolver_gen.link.options import Source


def check_protection(dylib: Dylib, placed: Mapping[Atom, int]) -> None:
    """Check that the loader protects all that is constant once it is filled, and nothing else."""
    for atom, address in placed.items():
        if any(start <= address < end for start, end in dylib.protected) != (
            atom.area is Area.RELRO
        ):
            raise Mismatch(f"protection of the atom at {address:#x}")


def check_coalescing(dylib: Dylib) -> None:
    symbols = {site: each.symbol.name for site, each in dylib.relocations.items() if each.symbol}
    wanted = {site: name for site, name in symbols.items() if REPLACEABLE.match(name)}
    if dylib.coalesced != wanted or bool(dylib.file.flags & MH_BINDS_TO_WEAK) != bool(wanted):
        raise Mismatch("binding of new and delete")


def check_symbols(dylib: Dylib) -> None:
    """Check that the table which tools read agrees with those which the loader reads."""
    found = {each.name[1:]: each.value for each in dylib.file.symbols() if each.type & N_EXT}
    if found != {**dict.fromkeys(dylib.imports, 0), **dylib.exports}:
        raise Mismatch("symbol table")


def check_library_names(dylib: Dylib, soname: str | None) -> None:
    (own,) = dylib.file.library_names(Command.ID_DYLIB)
    if soname and own != f"@rpath/{soname}":
        raise Mismatch("install name")
    if {*dylib.needed} != {LIBSYSTEM, *(each.library for each in dylib.imports.values())} - {""}:
        raise Mismatch("list of needed libraries")


def check_version(stored: MachOFile, dylib: Dylib, sources: Mapping[str, Source]) -> None:
    versions = {OLDEST_VERSION, *(sources.get(name, Source()).version for name in dylib.imports)}
    if stored.oldest_system() != (PLATFORM_MACOS, max(map(packed_version, versions - {""}))):
        raise Mismatch("oldest system version")
