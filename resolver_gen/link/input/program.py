"""All that a link works on: the main input, a shim if there is one, and an overlay on both.

The shim is read as if it were loaded just past the main input, and new atoms lie past both. So an
address tells whose it is, and each input goes on decoding its own atoms.

    0x000000..0x9a1230   the main input
    0x9b0000..0x9b4100   the shim, whose own 0x1200 is now 0x9b1200
    0x9b4110..           the overlay's additions

A program never changes. A pass that adds to one gets another, over the same inputs.
"""

from collections.abc import Callable, Sequence

from resolver_gen.link.atoms import Area, Atom, LinkError, Ref
from resolver_gen.link.input.binary import Binary
from resolver_gen.link.input.image import Image
from resolver_gen.link.input.overlay import Overlay
from resolver_gen.link.library import (
    THREAD_LOCAL,
    WORD,
    Library,
    Relocation,
    Section,
)

_RELOCATED = (Area.RELRO, Area.DATA)
_SHIM_ALIGN = 0x10000  # More than any section or instruction counts on.


class _ShimBinary(Binary):
    # A table of offsets to strings is told from one of numbers by a large string pool, which a
    # shim lacks. The offsets stay right if all constants move as one.
    _indivisible_areas = (Area.CONST,)

    def _refuse_the_unknown(self) -> None:
        super()._refuse_the_unknown()
        kinds = {relocation.kind for relocation in self.library.relocations.values()}
        if self.library.thread_data or kinds & THREAD_LOCAL:
            raise LinkError("it uses thread-local data")
        if constructors := self.constructors():
            raise LinkError(f"it has the static constructor {self.name(constructors[0])}")


def read_shim(read_at: Callable[[int], Library], main: Binary) -> Binary:
    """Read the shim, just past the main input.

    `read_at` reads the shim as if it were loaded at an address.
    """
    end = len(main.image)
    base = end + _SHIM_ALIGN - end % _SHIM_ALIGN
    try:
        shim = _ShimBinary(read_at(base), base)
    except LinkError as error:
        raise LinkError(f"the shim cannot be linked: {error}") from None
    if shim.arch is not main.arch:
        raise LinkError(f"the shim is built for {shim.arch.name}, not {main.arch.name}")
    return shim


class Program(Image):
    """Where both inputs have a name, it is the shim's."""

    def __init__(
        self, main: Binary, shim: Binary | None = None, overlay: Overlay = Overlay()
    ) -> None:
        self.main, self.shim, self.arch, self._overlay = main, shim, main.arch, overlay
        self.main_end = len(main.image)
        self._inputs = inputs = [main, shim] if shim else [main]
        self._inputs_end = len(inputs[-1].image)
        self.image = self._joined_image()
        named = {a.name: a.atom.start for a in overlay.additions if a.name}
        names = {start: [name] for name, start in named.items()}
        functions = {a.atom.start: a.atom for a in overlay.additions if a.is_code}
        addresses, relocations = dict[str, int](), dict[int, Relocation]()
        for one in inputs:
            names.update(one.names)
            functions.update(one.functions)
            addresses.update(one.addresses)
            relocations.update(one.library.relocations)
        self.names, self.functions, self.addresses = names, functions, addresses | named
        super().__init__(overlay.applied_to(relocations))
        self._references = {a.atom: a.references for a in overlay.additions}

    def _joined_image(self) -> bytes:
        start = self.main_end
        tail = bytearray(self._inputs[-1].image[start:])
        # A word that loses its relocation must be null, and not what lazy binding left there.
        for site in self.shim.library.relocations if self.shim else ():
            tail[site - start : site - start + WORD] = bytes(WORD)
        for atom, content, *_ in self._overlay.additions:
            tail += bytes(atom.start - start - len(tail)) + content
        return self.main.image + tail

    def overlaid(self, overlay: Overlay) -> "Program":
        return Program(self.main, self.shim, self._overlay + overlay)

    def _owner(self, address: int) -> Binary:
        return self.main if address <= self.main_end else self._inputs[-1]

    def atom(self, address: int, width: int = 0) -> Atom:
        if address <= self._inputs_end:
            return self._owner(address).atom(address, width)
        return next(a.atom for a in self._overlay.additions if address <= a.atom.end)

    def references(self, atom: Atom) -> Sequence[Ref]:
        references = self._references.get(atom)
        if references is None:
            references = self._references[atom] = self._find_references(atom)
        return references

    def _find_references(self, atom: Atom) -> Sequence[Ref]:
        if atom.area in _RELOCATED:  # The overlay may have changed its pointers.
            return [*self._pointers(atom)]
        references = self._owner(atom.start).references(atom)
        if self._overlay.direct_calls and self.shim and atom.start in self.shim.functions:
            return [*map(self._past_stub, references)]
        if self._overlay.diversions and atom.start < self.main_end:
            return [*map(self._diverted, references)]
        return references

    def _diverted(self, ref: Ref) -> Ref:
        other = ref.encoding.branch and self._overlay.diversions.get(ref.target)
        return ref._replace(target=other.start, atom=other) if other else ref

    def _past_stub(self, ref: Ref) -> Ref:
        if ref.encoding.branch and self.is_import_stub(ref.atom):
            slot = self.references(ref.atom)[0].atom
            for pointer in self.references(slot):
                if pointer.target in self.functions:
                    return ref._replace(target=pointer.target, atom=pointer.atom)
        return ref

    def shim_function(self, name: str) -> Atom | None:
        return self.shim.functions.get(self.shim.addresses.get(name, -1)) if self.shim else None

    def zeroed_sections(self) -> list[Section]:
        return [section for one in self._inputs for section in one.zeroed_sections()]

    def is_import_stub(self, atom: Atom) -> bool:
        return self._owner(atom.start).is_import_stub(atom)
