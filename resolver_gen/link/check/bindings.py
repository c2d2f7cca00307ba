"""Works out from the request, not from the bind pass, what each import must have become."""

from collections.abc import Callable, Iterator, Sequence

from resolver_gen.link.atoms import Area, Atom, Ref
from resolver_gen.link.check.mismatch import Mismatch
from resolver_gen.link.elf import BINDING_SHIFT, SYMBOL_TYPE_MASK, WORD, Import, Relocation
from resolver_gen.link.input.joined import Joined
from resolver_gen.link.input.shared_object import SharedObject
from resolver_gen.link.request import Shim
from resolver_gen.link.result import Linked


class Bindings:
    """`address_of` tells where an atom of either input is in the output."""

    def __init__(
        self, program: Joined, shim: Shim, linked: Linked, address_of: Callable[[Atom], int]
    ) -> None:
        self._program, self._shim, self._address_of = program, shim, address_of
        claimed = {name: linked.program.symbol(name) for name in shim.given_names}
        self._given = {
            name: (atom, linked.addresses[atom])
            for name, atom in claimed.items()
            if atom in linked.addresses
        }

    def _pointer(self, target: int) -> Relocation:
        return Relocation(self._program.arch.relocations.relative, None, target)

    def _pointer_to_input(self, target: int) -> Relocation:
        atom = self._program.atom(target)
        return self._pointer(self._address_of(atom) + target - atom.start)

    def _in_core(self, name: str) -> int | None:
        """The address in the core that an import of the shim stands for, if any."""
        symbol = None if name in self._shim.given_names else self._shim.bindings.get(name, name)
        return None if symbol is None else self._program.core.addresses.get(symbol)

    def relocation(self, site: int, original: Relocation) -> Relocation | None:
        """What must fill the copy of a word in the output. None leaves it null."""
        kind, symbol, addend = original
        if symbol is None:
            return original
        if site < self._program.core_end:
            if symbol.name not in self._shim.overrides:
                return original
            return self._pointer_to_input(
                self._program.shim.address(self._shim.overrides[symbol.name]) + addend
            )
        if symbol.name in self._shim.given_names:
            if symbol.name not in self._given:
                raise Mismatch(f"{symbol.name} is missing")
            return self._pointer(self._given[symbol.name][1] + addend)
        if (address := self._in_core(symbol.name)) is not None:
            return self._pointer_to_input(address + addend)
        if symbol.name in self._shim.bindings:
            return None
        _, info, library, version = self._program.library.imports.get(symbol.name, symbol)
        info = symbol.info >> BINDING_SHIFT << BINDING_SHIFT | info & SYMBOL_TYPE_MASK
        return Relocation(kind, Import(symbol.name, info, library, version), addend)

    def references(self, atom: Atom) -> Sequence[Ref]:
        """An atom's references, with each of the shim's calls leading to what it will run."""
        references = self._program.references(atom)
        if atom.start < self._program.core_end:
            return references
        return [self._direct(ref) for ref in references]

    def _direct(self, ref: Ref) -> Ref:
        shim = self._program.shim
        if not (ref.form.branch and shim.is_import_stub(ref.atom)):
            return ref
        _, symbol, own = shim.library.relocations[shim.references(ref.atom)[0].target]
        address = self._in_core(symbol.name) if symbol else own
        if address is None or address not in self._program.functions:
            return ref
        return ref._replace(target=address, atom=self._program.functions[address])

    def check_given(self, output: SharedObject) -> Iterator[tuple[int, Relocation]]:
        """Compare the constants that were kept, and give the relocations of the arrays."""
        for name, (atom, address) in self._given.items():
            symbols = self._shim.pointer_arrays.get(name, ())
            content = self._shim.constants.get(name, bytes(WORD * len(symbols)))
            area = Area.CONST if name in self._shim.constants else Area.RELRO
            if atom.area is not area or atom.size < len(content) or address % WORD:
                raise Mismatch(f"place of {name}")
            if not output.image.startswith(content, address):
                raise Mismatch(f"content of {name}")
            for index, symbol in enumerate(symbols):
                target = self._program.core.address(symbol)
                yield address + WORD * index, self._pointer_to_input(target)
