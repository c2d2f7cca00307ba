"""Finds the functions that kernels compute in, through their `TfLiteRegistration`."""

from collections.abc import Iterable, Iterator

from resolver_gen.link import Program

Edge = tuple[tuple[str, ...], str]
"""A reference as a cut policy sees it: the names of its atom, and the first name of its target."""

_INVOKE = 3 * 8  # After `init`, `free` and `prepare`, as the C API fixes it.


def edges_to_invoke(program: Program, dropped: Iterable[str], kept: Iterable[str]) -> set[Edge]:
    """The references to cut, so that some `Register_*` functions keep all but their `invoke`.

    LiteRT prepares every node before a delegate sees it, so the rest of the kernel must stay.
    """
    needed = {target for symbol in kept for _, target in _edges(program, symbol)}
    return {edge for symbol in dropped for edge in _edges(program, symbol) if edge[1] not in needed}


def _edges(program: Program, symbol: str) -> Iterator[Edge]:
    """Such a function returns a static variable, or calls another that does."""
    for ref in program.references(program.symbol(symbol)):
        name = program.names.get(ref.target, [""])[0]
        if "Register_" not in name or name == symbol:
            continue
        if ref.target in program.functions:
            yield from _edges(program, name)
        for _, pointer in program.relocations(ref.target + _INVOKE, ref.target + _INVOKE + 1):
            if pointer.addend in program.functions:
                yield tuple(program.names.get(ref.atom.start, ())), program.names[pointer.addend][0]
