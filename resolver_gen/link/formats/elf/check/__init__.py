"""Reads an ELF output back for the structural check. It shares no code with the writers."""

from collections.abc import Mapping

from resolver_gen.link.check import Output
from resolver_gen.link.check.mismatch import Mismatch
from resolver_gen.link.formats.elf.check.lookup import check_lookup
from resolver_gen.link.formats.elf.check.tables import (
    check_destructors,
    check_library_names,
    check_search_table,
)
from resolver_gen.link.formats.elf.objects import SECTIONS
from resolver_gen.link.formats.elf.reader import SharedObject
from resolver_gen.link.formats.elf.static.wrap import wrap
from resolver_gen.link.input.program import Program
from resolver_gen.link.library import Import, Relocation, RelocationKind
from resolver_gen.link.options import LinkOptions
from resolver_gen.link.result import Linked


class LibraryOutput(Output):
    library: SharedObject

    def __init__(self, program: Program, options: LinkOptions, linked: Linked) -> None:
        self._program, self._options, self._linked = program, options, linked
        self._read()

    def _read(self) -> None:
        self.library, self.addresses = SharedObject(self._linked.content), self._linked.addresses
        check_library_names(self._program.main.library, self._options, self.library)

    def as_stored(self, relocation: Relocation) -> Relocation:
        symbol = relocation.symbol
        if symbol and not symbol.version:  # Only a version ties an import to its library.
            return relocation._replace(symbol=symbol._replace(library=""))
        return relocation

    def check_tables(self, frames: Mapping[int, int]) -> None:
        check_search_table(self.library, frames)
        versions = dict.fromkeys(self._options.exports, self._options.export_version)
        if self.library.export_versions() != versions:
            raise Mismatch("version of the exports")
        check_lookup(self.library)


class ArchiveOutput(LibraryOutput):
    """An archive is first linked into a shared library, by a static linker of our own."""

    def _read(self) -> None:
        linked = self._linked
        self.library = SharedObject(wrap(linked.content, self._options.page_size, {}))
        check_destructors(self._program, self._options, linked)
        starts = [self.library.sections[name].start for name in SECTIONS]
        self.addresses = {atom: starts[atom.area] + at for atom, at in linked.addresses.items()}

    def as_stored(self, relocation: Relocation) -> Relocation:
        symbol = relocation.symbol and Import(relocation.symbol.name, relocation.symbol.is_weak)
        return Relocation(RelocationKind.ABSOLUTE, symbol, relocation.addend)
