"""Reads a DLL back for the structural check. It shares no code with the writers."""

from collections.abc import Mapping

from resolver_gen.link.atoms import Area
from resolver_gen.link.check import Output
from resolver_gen.link.check.mismatch import Mismatch
from resolver_gen.link.check.placement import ACCESS
from resolver_gen.link.formats.pe.check.hazards import check_hazards
from resolver_gen.link.formats.pe.check.rewrites import Rewrites
from resolver_gen.link.formats.pe.check.tables import behind_stub, check_headers, check_unwinding
from resolver_gen.link.formats.pe.constants import Helper
from resolver_gen.link.formats.pe.reader import Dll
from resolver_gen.link.input.program import Program
from resolver_gen.link.library import Access, Import, Relocation, RelocationKind
from resolver_gen.link.options import LinkOptions
from resolver_gen.link.result import Linked


class DllOutput(Output):
    """Its `library` is the DLL with each rewrite proved and undone, and with no stubs."""

    access = ACCESS | {Area.RELRO: Access.READ}
    has_unwind_records = False

    def __init__(self, program: Program, options: LinkOptions, linked: Linked) -> None:
        self._program, self._options, self.addresses = program, options, linked.addresses
        self._dll = dll = Dll(linked.content)
        self._helpers = helpers = {name: self._place_of(name) for name in Helper}
        rewrites = Rewrites(dll, linked.addresses, helpers[Helper.COOKIE].start)
        for atom, address in linked.addresses.items():
            if program.functions.get(atom.start) == atom:
                try:
                    shipped = rewrites.undo(program.image[atom.start : atom.end], address)
                    check_hazards(shipped, has_own_record=address == helpers[Helper.ENTER].start)
                except Mismatch as error:
                    raise Mismatch(f"{error.what} in {program.name(atom)}") from None
        self.library = dll.with_memory(bytes(rewrites.memory), dll.relocations)
        enter, data = helpers[Helper.ENTER].start, dll.data_exports
        self.library.exports = {
            name: at if name in data else behind_stub(dll, at, enter)
            for name, at in dll.exports.items()
        }

    def _place_of(self, name: str) -> range:
        atom = self._program.symbol(name)
        if atom not in self.addresses:
            raise Mismatch(f"{name} is missing")
        shift = self.addresses[atom] - atom.start
        return range(self._program.address(name) + shift, atom.end + shift)

    def as_stored(self, relocation: Relocation) -> Relocation:
        assert relocation.symbol
        symbol = Import(relocation.symbol.name, library=relocation.symbol.library)
        return Relocation(RelocationKind.ABSOLUTE, symbol, relocation.addend)

    def check_tables(self, frames: Mapping[int, int]) -> None:
        check_headers(self._dll, self._options.soname, self._helpers)
        check_unwinding(self._dll, self._helpers)
