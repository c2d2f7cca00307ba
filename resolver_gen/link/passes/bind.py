"""Ties the shim and the core together, so that the loader has nothing to look up between them.

Each word that the loader would fill with an import becomes a plain pointer, a null, or an import
with the core's version. The shim's constants and arrays become new atoms. A call from the shim that
would go through a stub and such a pointer goes straight to the function, so both of those die.

    shim: call stub --> slot: import run     becomes   call run, in the core
    shim: load slot: import table                      load slot --> table, a new atom
    shim: call stub --> slot: import abort             the same, with the core's version of abort
    core: call stub --> slot: import abort             call stub --> slot --> its override
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from resolver_gen.link.atoms import POINTER, Area, Atom, LinkError, Ref
from resolver_gen.link.elf import SYMBOL_TYPE_MASK, WORD, Import, Relocation
from resolver_gen.link.input.additions import Addition, FreeSpace
from resolver_gen.link.input.joined import Joined
from resolver_gen.link.input.program import Program
from resolver_gen.link.request import Shim

_Rewiring = Iterator[tuple[int, Relocation | None]]


def bind(joined: Joined, shim: Shim) -> Program:
    meanings = Counter([*shim.bindings, *shim.constants, *shim.pointer_arrays])
    if repeated := [name for name, count in meanings.items() if count > 1]:
        raise LinkError(f"the shim's import {repeated[0]} is given more than one meaning")
    additions = [*_new_data(joined, shim)]
    given = {addition.name: addition.atom for addition in additions}
    rewired = dict([*_shim_imports(joined, shim, given), *_overridden_imports(joined, shim)])
    return _Bound(joined, given, rewired).extended(additions)


def _new_data(joined: Joined, shim: Shim) -> Iterator[Addition]:
    # None is left empty, so that each has an address of its own.
    space, relative = FreeSpace(len(joined.image)), joined.arch.relocations.relative
    for name, content in sorted(shim.constants.items()):
        atom = space.take(Area.CONST, len(content) or 1)
        yield Addition(atom, content.ljust(atom.size, b"\0"), name)
    for name, symbols in sorted(shim.pointer_arrays.items()):
        atom = space.take(Area.RELRO, WORD * (len(symbols) or 1))
        targets = [joined.core.address(symbol) for symbol in symbols]
        references = [
            Ref(site, POINTER, site, target, joined.atom(target))
            for site, target in zip(range(atom.start, atom.end, WORD), targets, strict=False)
        ]
        relocations = [Relocation(relative, None, target) for target in targets]
        yield Addition(atom, bytes(atom.size), name, references, relocations)


def _shim_imports(joined: Joined, shim: Shim, given: Mapping[str, Atom]) -> _Rewiring:
    core, relative = joined.core, joined.arch.relocations.relative
    declared = {name: atom.start for name, atom in given.items()}
    declared |= {name: core.address(to) for name, to in shim.bindings.items() if to is not None}
    for site, (kind, symbol, addend) in joined.shim.library.relocations.items():
        if symbol is None:
            continue
        if symbol.name in shim.bindings and shim.bindings[symbol.name] is None:
            if not symbol.is_weak:
                raise LinkError(f"the shim's import {symbol.name} is not weak, so cannot be null")
            yield site, None
        elif (address := declared.get(symbol.name, core.addresses.get(symbol.name))) is not None:
            yield site, Relocation(relative, None, address + addend)
        elif known := core.library.imports.get(symbol.name):
            yield site, Relocation(kind, _as_weak_as(symbol, known), addend)


def _as_weak_as(own: Import, known: Import) -> Import:
    return known._replace(info=own.info & ~SYMBOL_TYPE_MASK | known.info & SYMBOL_TYPE_MASK)


def _overridden_imports(joined: Joined, shim: Shim) -> _Rewiring:
    addresses, relative = {}, joined.arch.relocations.relative
    for name, replacement in shim.overrides.items():
        if replacement not in joined.shim.addresses:
            raise LinkError(f"the shim lacks the symbol {replacement}, to override {name}")
        addresses[name] = joined.shim.addresses[replacement]
    for site, (_, symbol, addend) in joined.core.library.relocations.items():
        if symbol and symbol.name in addresses:
            yield site, Relocation(relative, None, addresses[symbol.name] + addend)


class _Bound(Joined):
    """A joined program with other relocations. Where one is None, its word is null."""

    def __init__(
        self, joined: Joined, given: Mapping[str, Atom], rewired: Mapping[int, Relocation | None]
    ) -> None:
        vars(self).update(vars(joined))
        self._given = given
        self._references, self._atoms = {}, {}
        self.addresses = {**joined.addresses, **{name: atom.start for name, atom in given.items()}}
        self._relocations = relocations = dict(self._relocations)
        for site, relocation in rewired.items():
            if relocation:
                relocations[site] = relocation
            else:
                del relocations[site]
        self._sites = sorted(relocations)

    def _find_atom(self, address: int, width: int) -> Atom:
        given = (atom for atom in self._given.values() if atom.start <= address <= atom.end)
        return next(given, None) or super()._find_atom(address, width)

    def _decode(self, atom: Atom) -> Sequence[Ref]:
        references = super()._decode(atom)
        is_shim_code = atom.area is Area.CODE and atom.start in self.shim.functions
        return [*map(self._past_stub, references)] if is_shim_code else references

    def _past_stub(self, ref: Ref) -> Ref:
        if ref.form.branch and self.shim.is_import_stub(ref.atom):
            slot = self.references(ref.atom)[0].atom
            for pointer in self.references(slot):
                if pointer.target in self.functions:
                    return ref._replace(target=pointer.target, atom=pointer.atom)
        return ref
