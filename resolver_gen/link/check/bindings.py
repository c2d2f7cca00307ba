"""Works out from the options, not from the bind pass, what each import must have become."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from resolver_gen.link.atoms import Area, Atom, Ref
from resolver_gen.link.check.mismatch import Mismatch
from resolver_gen.link.input.program import Program
from resolver_gen.link.library import (
    THREAD_LOCAL,
    WORD,
    Import,
    Library,
    Relocation,
    RelocationKind,
    pointer_to,
)
from resolver_gen.link.options import Shim
from resolver_gen.link.result import Linked


class Bindings:
    """Says what each import must have become.

    `address_of` tells where an atom of either input is in the output.
    """

    def __init__(
        self, program: Program, shim: Shim, linked: Linked, address_of: Callable[[Atom], int]
    ) -> None:
        assert program.shim
        self._shim_binary = program.shim
        self._program, self._shim, self._address_of = program, shim, address_of
        self._diversions = {
            program.main.address(old): program.shim.symbol(new)
            for old, new in shim.diversions.items()
        }
        claimed = {name: linked.program.symbol(name) for name in shim.given_names}
        self._given = {
            name: (atom, linked.addresses[atom])
            for name, atom in claimed.items()
            if atom in linked.addresses
        }

    def _pointer_to_input(self, target: int) -> Relocation:
        atom = self._program.atom(target)
        return pointer_to(self._address_of(atom) + target - atom.start)

    def _in_main(self, name: str) -> int | None:
        """Return the address in the main input that an import of the shim stands for, if any."""
        symbol = None if name in self._shim.given_names else self._shim.bindings.get(name, name)
        return None if symbol is None else self._program.main.addresses.get(symbol)

    def _given_address(self, name: str) -> int:
        if name not in self._given:
            raise Mismatch(f"{name} is missing")
        return self._given[name][1]

    def words(self, site: int, original: Relocation) -> list[Relocation]:
        """Return what must fill the copy of a word in the output, and the next.

        With none, it is null.
        """
        emulation = self._shim.thread_locals
        if not emulation or original.symbol or original.kind not in THREAD_LOCAL:
            return [*filter(None, [self._word(site, original)])]
        variable = pointer_to(self._given_address(emulation.template) + original.addend)
        if original.kind is not RelocationKind.THREAD_DESCRIPTOR:
            return [variable]
        return [self._pointer_to_input(self._shim_binary.address(emulation.resolver)), variable]

    def _word(self, site: int, original: Relocation) -> Relocation | None:
        kind, symbol, addend = original
        if symbol is None:
            return original
        if site < self._program.main_end:
            if symbol.name not in self._shim.overrides:
                return original
            return self._pointer_to_input(
                self._shim_binary.address(self._shim.overrides[symbol.name]) + addend
            )
        if symbol.name in self._shim.given_names:
            return pointer_to(self._given_address(symbol.name) + addend)
        if (address := self._in_main(symbol.name)) is not None:
            return self._pointer_to_input(address + addend)
        if symbol.name in self._shim.bindings:
            return None
        known = self._program.main.library.imports.get(symbol.name, symbol)
        imported = Import(symbol.name, symbol.is_weak, known.kind, known.library, known.version)
        return Relocation(kind, imported, addend)

    def targets(self, kept: Iterable[Atom]) -> Iterator[int]:
        """Yield the addresses in the main input that the shim's imports and arrays stand for."""
        program, arrays = self._program, self._shim.pointer_arrays
        for atom in (atom for atom in kept if atom.start >= program.main_end):
            for _, (_, symbol, addend) in program.relocations(atom.start, atom.end):
                if symbol and (address := self._in_main(symbol.name)) is not None:
                    yield address + addend
        for name in self._given:
            yield from map(program.main.address, arrays.get(name, ()))

    def references(self, atom: Atom) -> Sequence[Ref]:
        """Return an atom's references, with each call leading to what it will run."""
        references = self._program.references(atom)
        if atom.start < self._program.main_end:
            return [*map(self._diverted, references)] if self._diversions else references
        return [self._direct(ref) for ref in references]

    def _diverted(self, ref: Ref) -> Ref:
        if not ref.encoding.branch or ref.target not in self._diversions:
            return ref
        function = self._diversions[ref.target]
        return ref._replace(target=function.start, atom=function)

    def _direct(self, ref: Ref) -> Ref:
        shim = self._shim_binary
        if not (ref.encoding.branch and shim.is_import_stub(ref.atom)):
            return ref
        _, symbol, own = shim.library.relocations[shim.references(ref.atom)[0].target]
        address = self._in_main(symbol.name) if symbol else own
        if address is None or address not in self._program.functions:
            return ref
        return ref._replace(target=address, atom=self._program.functions[address])

    def check_given(self, output: Library) -> Iterator[tuple[int, Relocation]]:
        """Compare the constants that were kept, and return the relocations of the arrays."""
        for name, (atom, address) in self._given.items():
            symbols = self._shim.pointer_arrays.get(name, ())
            content = self._shim.constants.get(name, bytes(WORD * len(symbols)))
            area = Area.CONST if name in self._shim.constants else Area.RELRO
            if atom.area is not area or atom.size < len(content) or address % WORD:
                raise Mismatch(f"place of {name}")
            if not output.image.startswith(content, address):
                raise Mismatch(f"content of {name}")
            for index, symbol in enumerate(symbols):
                target = self._program.main.address(symbol)
                yield address + WORD * index, self._pointer_to_input(target)
