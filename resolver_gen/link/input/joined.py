"""The core and a shim as one program, in which neither refers to the other yet.

The shim is read as if it were loaded just past the core. So an address tells whose it is, and each
input goes on decoding its own atoms.

    0x000000..0x9a1230   the core
    0x9b0000..0x9b4100   the shim, whose own 0x1200 is now 0x9b1200
"""

from collections.abc import Sequence

from resolver_gen.link.atoms import Area, Atom, LinkError, Ref
from resolver_gen.link.elf import WORD, Section
from resolver_gen.link.input.program import Program
from resolver_gen.link.request import Request

_RELOCATED = (Area.RELRO, Area.DATA)


class _ShimProgram(Program):
    # A table of offsets to strings is told from one of numbers by a large string pool, which a
    # shim lacks. The offsets stay right if all constants move as one.
    _indivisible_areas = (Area.CONST,)

    def _refuse_the_unknown(self) -> None:
        super()._refuse_the_unknown()
        kinds = {relocation.type for relocation in self.library.relocations.values()}
        if self.library.thread_data or kinds & self.arch.relocations.thread_local:
            raise LinkError("it uses thread-local data")
        if constructors := self.pointer_array(".init_array"):
            raise LinkError(f"it has the static constructor {self.name(constructors[0])}")


class Joined(Program):
    """`library` and the constructors are the core's. Where both have a name, it is the shim's."""

    def __init__(self, core: Program, shim_content: bytes) -> None:
        vars(self).update(vars(core))
        base = core.core_end + core.arch.page_size - core.core_end % core.arch.page_size
        try:
            shim = _ShimProgram(shim_content, base)
        except LinkError as error:
            raise LinkError(f"the shim cannot be linked: {error}") from None
        if shim.arch is not core.arch:
            raise LinkError(f"the shim is built for {shim.arch.name}, not {core.arch.name}")
        self.core, self.shim = core, shim
        # A word that loses its relocation must be null, and not what lazy binding left there.
        tail = bytearray(shim.image[core.core_end :])
        for site in shim.library.relocations:
            tail[site - core.core_end : site - core.core_end + WORD] = bytes(WORD)
        self.image = core.image + tail
        self.names = {**core.names, **shim.names}
        self.addresses = {**core.addresses, **shim.addresses}
        self.functions = {**core.functions, **shim.functions}
        self._relocations = {**core.library.relocations, **shim.library.relocations}
        self._sites = [*core._sites, *shim._sites]
        self._references, self._atoms = {}, {}

    def _owner(self, address: int) -> Program:
        return self.core if address <= self.core_end else self.shim

    def shim_function(self, name: str) -> Atom | None:
        return self.shim.functions.get(self.shim.addresses.get(name, -1))

    def _decode(self, atom: Atom) -> Sequence[Ref]:
        # Pointers follow from this program's relocations, which binding changes.
        if atom.area in _RELOCATED or atom.start >= len(self.shim.image):
            return [*self._find_references(atom)]
        return self._owner(atom.start).references(atom)

    def _find_atom(self, address: int, width: int) -> Atom:
        return self._owner(address).atom(address, width)

    def zeroed_sections(self) -> list[Section]:
        return self.core.zeroed_sections() + self.shim.zeroed_sections()

    def variable(self, address: int) -> int:
        return self._owner(address).variable(address)

    def is_import_stub(self, atom: Atom) -> bool:
        return self._owner(atom.start).is_import_stub(atom)

    def imported_name(self, stub: Atom) -> str:
        return self._owner(stub.start).imported_name(stub)


def own_trap_function(program: Program, request: Request) -> Atom | None:
    """The request's trap function, unless that is an import."""
    return program.shim_function(request.trap_function) if isinstance(program, Joined) else None
