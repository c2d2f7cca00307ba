"""Reads a Mach-O output back for the structural check. It shares no code with the writers."""

from collections.abc import Mapping

from resolver_gen.link.atoms import Area
from resolver_gen.link.check import Output
from resolver_gen.link.check.placement import ACCESS
from resolver_gen.link.formats.macho.check.frames import check_unwind_entries, with_records
from resolver_gen.link.formats.macho.check.lowering import as_before_lowering
from resolver_gen.link.formats.macho.check.signature import check_signature
from resolver_gen.link.formats.macho.check.tables import (
    check_coalescing,
    check_library_names,
    check_protection,
    check_symbols,
    check_version,
)
from resolver_gen.link.formats.macho.read.commands import well_formed
from resolver_gen.link.formats.macho.read.dylib import Dylib
from resolver_gen.link.formats.macho.static.wrap import StaticLink
from resolver_gen.link.input.program import Program
from resolver_gen.link.library import Import, Relocation, RelocationKind
from resolver_gen.link.options import LinkOptions
from resolver_gen.link.result import Linked

_GAP = 16
_IN_TEXT_SEGMENT = (Area.CONST, Area.TABLE, Area.LSDA)


class MachOOutput(Output):
    """An archive is first linked into a dylib, by a static linker of our own."""

    access = ACCESS | dict.fromkeys(_IN_TEXT_SEGMENT, ACCESS[Area.CODE])

    def __init__(self, program: Program, options: LinkOptions, linked: Linked) -> None:
        self._program, self._options, self._linked = program, options, linked
        content, self._placed, static = linked.content, linked.addresses, None
        if options.archive:
            static = StaticLink(content, options.page_size, options.sources, gap=_GAP)
            content = static.content
            self._placed = {atom: static.moved(at) for atom, at in linked.addresses.items()}
        self._dylib = Dylib(content)
        self._stored_file = static.archive.file if static else self._dylib.file
        dylib = self._dylib
        if options.lowers_instructions:
            dylib = as_before_lowering(program, options.lowers_instructions, dylib, self._placed)
        self.library, self.addresses = with_records(program, dylib, self._placed, linked.frameless)

    def as_stored(self, relocation: Relocation) -> Relocation:
        assert relocation.symbol
        name, is_weak, _, library, _ = relocation.symbol
        if self._options.archive and name not in self._options.sources:
            library = ""
        return Relocation(
            RelocationKind.ABSOLUTE, Import(name, is_weak, library=library), relocation.addend
        )

    def check_tables(self, frames: Mapping[int, int]) -> None:
        dylib, options = self._dylib, self._options
        with well_formed("library"):
            check_unwind_entries(
                self._program, options, dylib, self._placed, frames, self._linked.frameless
            )
            check_protection(dylib, self._placed)
            check_coalescing(dylib)
            check_symbols(dylib)
            check_library_names(dylib, None if options.archive else options.soname)
            check_version(self._stored_file, dylib, options.sources)
            check_signature(dylib.file)
