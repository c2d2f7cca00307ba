"""Ties the two inputs together, so that the loader has nothing to look up between them.

Each word that the loader would fill with an import becomes a plain pointer, a null, or an import
with the main input's version. The shim's constants and arrays become new atoms. A call from the
shim that would go through a stub and such a pointer goes straight to the function, so those die.

    shim: call stub --> slot: import run     becomes   call run, in main
    shim: load slot: import table                      load slot --> table, a new atom
    shim: call stub --> slot: import abort             the same, with main's version of abort
    main: call stub --> slot: import abort             call stub --> slot --> its override
    main: call a function that is diverted             call the shim's
    main: slot: thread-local variable                  slot --> its place in the template
"""

from collections import Counter
from collections.abc import Iterator, Mapping

from resolver_gen.link.atoms import POINTER, Area, Atom, LinkError, Ref
from resolver_gen.link.input.overlay import Addition, FreeSpace, Overlay
from resolver_gen.link.input.program import Program
from resolver_gen.link.library import (
    PAIRED,
    WORD,
    Import,
    Relocation,
    RelocationKind,
    pointer_to,
)
from resolver_gen.link.options import Shim

_Rewiring = Iterator[tuple[int, Relocation | None]]


def bind(joined: Program, shim: Shim) -> Program:
    meanings = Counter([*shim.bindings, *shim.constants, *shim.pointer_arrays])
    if repeated := [name for name, count in meanings.items() if count > 1]:
        raise LinkError(f"the shim's import {repeated[0]} is given more than one meaning")
    additions = tuple(_new_data(joined, shim))
    given = {addition.name: addition.atom for addition in additions}
    rewired = dict([*_shim_imports(joined, shim, given), *_overridden_imports(joined, shim)])
    rewired.update(_thread_slots(joined, shim, given))
    diversions = {
        joined.main.address(old): joined.symbol(new) for old, new in shim.diversions.items()
    }
    return joined.overlaid(Overlay(additions, rewired, direct_calls=True, diversions=diversions))


def _new_data(joined: Program, shim: Shim) -> Iterator[Addition]:
    # None is left empty, so that each has an address of its own.
    space = FreeSpace(len(joined.image))
    for name, content in sorted(shim.constants.items()):
        atom = space.take(Area.CONST, len(content) or 1)
        yield Addition(atom, content.ljust(atom.size, b"\0"), name)
    for name, symbols in sorted(shim.pointer_arrays.items()):
        atom = space.take(Area.RELRO, WORD * (len(symbols) or 1))
        targets = [joined.main.address(symbol) for symbol in symbols]
        references = [
            Ref(site, POINTER, site, target, joined.atom(target))
            for site, target in zip(range(atom.start, atom.end, WORD), targets, strict=False)
        ]
        relocations = [pointer_to(target) for target in targets]
        yield Addition(atom, bytes(atom.size), name, references, relocations)


def _shim_imports(joined: Program, shim: Shim, given: Mapping[str, Atom]) -> _Rewiring:
    assert joined.shim
    main = joined.main
    declared = {name: atom.start for name, atom in given.items()}
    declared |= {name: main.address(to) for name, to in shim.bindings.items() if to is not None}
    for site, (kind, symbol, addend) in joined.shim.library.relocations.items():
        if symbol is None:
            continue
        if symbol.name in shim.bindings and shim.bindings[symbol.name] is None:
            if not symbol.is_weak:
                raise LinkError(f"the shim's import {symbol.name} is not weak, so cannot be null")
            yield site, None
        elif (address := declared.get(symbol.name, main.addresses.get(symbol.name))) is not None:
            yield site, pointer_to(address + addend)
        elif known := main.library.imports.get(symbol.name):
            yield site, Relocation(kind, _as_weak_as(symbol, known), addend)


def _as_weak_as(own: Import, known: Import) -> Import:
    return known._replace(is_weak=own.is_weak)


def _overridden_imports(joined: Program, shim: Shim) -> _Rewiring:
    assert joined.shim
    addresses = {}
    for name, replacement in shim.overrides.items():
        if replacement not in joined.shim.addresses:
            raise LinkError(f"the shim lacks the symbol {replacement}, to override {name}")
        addresses[name] = joined.shim.addresses[replacement]
    for site, (_, symbol, addend) in joined.main.library.relocations.items():
        if symbol and symbol.name in addresses:
            yield site, pointer_to(addresses[symbol.name] + addend)


def _thread_slots(joined: Program, shim: Shim, given: Mapping[str, Atom]) -> _Rewiring:
    if not shim.thread_locals:
        return
    template = given[shim.thread_locals.template].start
    for site, (kind, symbol, addend) in joined.main.library.relocations.items():
        if kind not in PAIRED or symbol:  # Another library's variable stays an import.
            continue
        words = [template + addend]
        if kind is RelocationKind.THREAD_DESCRIPTOR:
            words.insert(0, joined.address(shim.thread_locals.resolver))
        for index, target in enumerate(words):
            yield site + WORD * index, pointer_to(target)
