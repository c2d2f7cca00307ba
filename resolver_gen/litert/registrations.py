"""Finds the functions that kernels compute in, through their `TfLiteRegistration`."""

from collections.abc import Iterable, Iterator

from resolver_gen.link import Binary

Edge = tuple[tuple[str, ...], str]
"""A reference as a cut policy sees it: the names of its atom, and the first name of its target."""

_INVOKE = 3 * 8  # After `init`, `free` and `prepare`, as the C API fixes it.


def edges_to_invoke(binary: Binary, dropped: Iterable[str], kept: Iterable[str]) -> set[Edge]:
    """Return the references to cut, so that some `Register_*` functions keep all but their
    `invoke`.

    LiteRT prepares every node before a delegate sees it, so the rest of the kernel must stay.
    """
    needed = {target for symbol in kept for _, target in _edges(binary, symbol)}
    return {edge for symbol in dropped for edge in _edges(binary, symbol) if edge[1] not in needed}


def _edges(binary: Binary, symbol: str) -> Iterator[Edge]:
    """Yield the references from a `Register_*` function to its kernel's `invoke`.

    Such a function returns a static variable, or calls another that does.
    """
    for ref in map(binary.resolve_got, binary.references(binary.symbol(symbol))):
        name = binary.names.get(ref.target, [""])[0]
        if "Register_" not in name or name == symbol:
            continue
        if ref.target in binary.functions:
            yield from _edges(binary, name)
        for _, pointer in binary.relocations(ref.target + _INVOKE, ref.target + _INVOKE + 1):
            if pointer.addend in binary.functions:
                yield tuple(binary.names.get(ref.atom.start, ())), binary.names[pointer.addend][0]
