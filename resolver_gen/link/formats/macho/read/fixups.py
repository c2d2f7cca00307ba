"""Runs the opcodes that tell the loader which words to fill, and walks the tree of exports."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from resolver_gen.link.atoms import LinkError, signed
from resolver_gen.link.formats.macho.constants import (
    IMMEDIATE,
    TYPE_POINTER,
    WEAK_IMPORT,
    Bind,
    Rebase,
)
from resolver_gen.link.formats.macho.read.commands import RawSegment
from resolver_gen.link.leb128 import Cursor
from resolver_gen.link.library import WORD

_WEAK_DEFINITION = 0x04


class Binding(NamedTuple):
    """`ordinal` counts the needed libraries from one. Any other value names no library."""

    site: int
    name: str
    ordinal: int
    is_weak: bool
    addend: int


class _Sites(Cursor):
    """Reads opcodes, and keeps the address that they have reached."""

    def __init__(self, opcodes: bytes, segments: Sequence[RawSegment]) -> None:
        super().__init__(opcodes)
        self._segments, self._segment, self._offset = segments, segments[0], 0

    def opcodes(self) -> Iterator[tuple[int, int]]:
        while self.position < len(self.image):
            byte = self.byte()
            yield byte & ~IMMEDIATE, byte & IMMEDIATE

    def go_to(self, segment: int) -> None:
        self._segment, self._offset = self._segments[segment], self.leb128()

    def skip(self, distance: int) -> None:
        self._offset = signed(self._offset + distance, 64)

    def take(self, count: int, gap: int = 0) -> Iterator[int]:
        for _ in range(count):
            if not 0 <= self._offset <= self._segment.size - WORD:
                raise ValueError("a pointer lies outside its segment")
            yield self._segment.address + self._offset
            self.skip(WORD + gap)


def rebased_sites(opcodes: bytes, segments: Sequence[RawSegment]) -> Iterator[int]:
    sites = _Sites(opcodes, segments)
    for opcode, immediate in sites.opcodes():
        match Rebase(opcode):
            case Rebase.DONE:
                return
            case Rebase.SET_TYPE:
                _require_pointer(immediate)
            case Rebase.SET_SEGMENT_AND_OFFSET:
                sites.go_to(immediate)
            case Rebase.ADD_ADDRESS:
                sites.skip(sites.leb128())
            case Rebase.ADD_WORDS:
                sites.skip(WORD * immediate)
            case Rebase.DO_FEW:
                yield from sites.take(immediate)
            case Rebase.DO_MANY:
                yield from sites.take(sites.leb128())
            case Rebase.DO_AND_ADD_ADDRESS:
                yield from sites.take(1, sites.leb128())
            case Rebase.DO_MANY_SKIPPING:
                yield from sites.take(sites.leb128(), sites.leb128())


def bindings(opcodes: bytes, segments: Sequence[RawSegment]) -> Iterator[Binding]:
    """Yield what a table binds. In the lazy one, `DONE` only ends each entry."""
    sites, state = _Sites(opcodes, segments), Binding(0, "", 0, is_weak=False, addend=0)
    for opcode, immediate in sites.opcodes():
        found: Iterator[int] = iter(())
        match Bind(opcode):
            case Bind.SET_LIBRARY:
                state = state._replace(ordinal=immediate)
            case Bind.SET_LATER_LIBRARY:
                state = state._replace(ordinal=sites.leb128())
            case Bind.SET_SPECIAL_LIBRARY:
                state = state._replace(ordinal=signed(immediate, 4))
            case Bind.SET_SYMBOL:
                name = sites.name().removeprefix("_")
                state = state._replace(name=name, is_weak=bool(immediate & WEAK_IMPORT))
            case Bind.SET_TYPE:
                _require_pointer(immediate)
            case Bind.SET_ADDEND:
                state = state._replace(addend=sites.leb128(sign=True))
            case Bind.SET_SEGMENT_AND_OFFSET:
                sites.go_to(immediate)
            case Bind.ADD_ADDRESS:
                sites.skip(sites.leb128())
            case Bind.DO:
                found = sites.take(1)
            case Bind.DO_AND_ADD_ADDRESS:
                found = sites.take(1, sites.leb128())
            case Bind.DO_AND_ADD_WORDS:
                found = sites.take(1, WORD * immediate)
            case Bind.DO_MANY_SKIPPING:
                found = sites.take(sites.leb128(), sites.leb128())
        yield from (state._replace(site=site) for site in found)


def _require_pointer(kind: int) -> None:
    if kind != TYPE_POINTER:
        raise LinkError(f"it has a fixup of the unknown type {kind}")


def exported(trie: bytes) -> Iterator[tuple[str, int]]:
    """Yield each plain export with its address."""
    pending, seen = [("", 0)] if trie else [], set()
    while pending:
        name, position = pending.pop()
        if position in seen:
            raise ValueError("its tree of exports has a loop")
        seen.add(position)
        cursor = Cursor(trie, position)
        size = cursor.leb128()
        children = cursor.position + size
        if size and not cursor.leb128() & ~_WEAK_DEFINITION:
            yield name.removeprefix("_"), cursor.leb128()
        cursor.position = children
        pending += [(name + cursor.name(), cursor.leb128()) for _ in range(cursor.byte())]
