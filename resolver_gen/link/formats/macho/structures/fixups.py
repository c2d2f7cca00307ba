"""Builds the opcodes that tell the loader which words to fill."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from resolver_gen.link.formats.macho.constants import (
    FLAT_LOOKUP,
    IMMEDIATE,
    TYPE_POINTER,
    WEAK_IMPORT,
    Bind,
    Rebase,
)
from resolver_gen.link.formats.macho.structures.commands import OutputSegment, padded
from resolver_gen.link.leb128 import leb128
from resolver_gen.link.library import WORD, Import


class _Opcodes(bytearray):
    """Opcodes so far, and the address that they have reached."""

    def __init__(
        self, segments: Sequence[OutputSegment], opcodes: type[Rebase] | type[Bind]
    ) -> None:
        super().__init__([opcodes.SET_TYPE | TYPE_POINTER])
        self._segments, self._opcodes = segments, opcodes
        self._segment, self.address = -1, 0

    def add(self, opcode: int, *operands: bytes) -> None:
        self.append(opcode)
        self.extend(b"".join(operands))

    def go_to(self, site: int) -> None:
        number = max(n for n, segment in enumerate(self._segments) if segment.address <= site)
        if number != self._segment or site < self.address:
            offset = site - self._segments[number].address
            self.add(self._opcodes.SET_SEGMENT_AND_OFFSET | number, leb128(offset))
        elif site != self.address:
            self.add(self._opcodes.ADD_ADDRESS, leb128(site - self.address))
        self._segment, self.address = number, site

    def finished(self) -> bytes:
        return padded(self + bytes([self._opcodes.DONE])) if self._segment >= 0 else b""


def rebase_opcodes(sites: Iterable[int], segments: Sequence[OutputSegment]) -> bytes:
    opcodes = _Opcodes(segments, Rebase)
    starts = {segment.address for segment in segments}
    runs: list[list[int]] = []
    for site in sorted(sites):
        if runs and site == runs[-1][-1] + WORD and site not in starts:
            runs[-1].append(site)
        else:
            runs.append([site])
    for run in runs:
        opcodes.go_to(run[0])
        if len(run) <= IMMEDIATE:
            opcodes.add(Rebase.DO_FEW | len(run))
        else:
            opcodes.add(Rebase.DO_MANY, leb128(len(run)))
        opcodes.address += WORD * len(run)
    return opcodes.finished()


def bind_opcodes(
    words: Iterable[tuple[Import, int, int]],
    segments: Sequence[OutputSegment],
    ordinals: Mapping[str, int] | None,
) -> bytes:
    """Bind each import, with an addend, at a site.

    Without `ordinals`, this is the table by which another image's definition takes over.
    """
    opcodes, library, last_addend = _Opcodes(segments, Bind), None, 0
    for symbol, group in groupby(sorted(words), lambda word: word[0]):
        if ordinals is not None and library != (library := symbol.library):
            opcodes.add(
                Bind.SET_LIBRARY | ordinals[library]
                if library
                else Bind.SET_SPECIAL_LIBRARY | FLAT_LOOKUP
            )
        name = f"_{symbol.name}\0".encode("latin-1")
        opcodes.add(Bind.SET_SYMBOL | WEAK_IMPORT * symbol.is_weak, name)
        for _, addend, site in group:
            if last_addend != (last_addend := addend):
                opcodes.add(Bind.SET_ADDEND, leb128(addend, sign=True))
            opcodes.go_to(site)
            opcodes.add(Bind.DO)
            opcodes.address += WORD
    return opcodes.finished()
