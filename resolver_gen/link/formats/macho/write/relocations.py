"""Turns references into the relocations of an object file."""

from collections import defaultdict
from collections.abc import Callable

from resolver_gen.link.arch import aarch64
from resolver_gen.link.atoms import LinkError, RelocationEncoding, unsigned
from resolver_gen.link.formats.macho.constants import POINTER_TAG, RELOCATION, Arm64
from resolver_gen.link.formats.macho.structures.commands import OutputSection
from resolver_gen.link.library import WORD

_PAIR = (Arm64.PAGE21, Arm64.PAGEOFF12)
_TYPES = {
    aarch64.BRANCH: (Arm64.BRANCH26,),
    aarch64.PAGE: (Arm64.PAGE21,),
    aarch64.LOW: (Arm64.PAGEOFF12,),
    aarch64.NEAR_PAIR: _PAIR,
    aarch64.LOAD_PAIR: _PAIR,
}
"""The relocation of each instruction that an encoding spans."""
_SYMBOL_BITS = 24


def _fields(kind: Arm64, symbol: int, size: int = 4) -> int:
    is_relative, is_symbol = kind in (Arm64.BRANCH26, Arm64.PAGE21), kind != Arm64.ADDEND
    flags = is_relative | (size.bit_length() - 1) << 1 | is_symbol << 3 | kind << 4
    return symbol | flags << _SYMBOL_BITS


class Relocations:
    """Clears each field's address in `memory`, and notes the relocations that fill it.

    `anchor` gives the row and the address of the symbol that an address moves with.
    """

    def __init__(self, memory: bytearray, anchor: Callable[[int], tuple[int, int]]) -> None:
        self._memory, self._anchor = memory, anchor
        self._by_site: dict[int, list[int]] = defaultdict(list)

    def add_word(self, site: int, symbol: int, addend: int) -> None:
        self._memory[site : site + WORD] = (addend % 2**64).to_bytes(WORD, "little")
        self._by_site[site] = [_fields(Arm64.UNSIGNED, symbol, WORD)]

    def add_pointer(self, site: int, value: int, owner: int | None = None) -> None:
        """`owner` is the address of the atom that a pointer is meant for, if it may lie outside."""
        symbol, start = self._anchor(value % POINTER_TAG if owner is None else owner)
        self.add_word(site, symbol, value - start)

    def add_reference(
        self, site: int, encoding: RelocationEncoding, target: int, owner: int
    ) -> None:
        symbol, start = self._anchor(owner)
        if encoding not in _TYPES:
            raise LinkError(f"an archive cannot hold a {encoding.name} that leads to another atom")
        field = slice(site, site + encoding.size)
        word = encoding.encode(int.from_bytes(self._memory[field], "little"), 0, 0)
        self._memory[field] = word.to_bytes(encoding.size, "little")
        addend = [_fields(Arm64.ADDEND, unsigned(target - start, _SYMBOL_BITS))] * (target != start)
        for index, kind in enumerate(_TYPES[encoding]):
            self._by_site[site + 4 * index] = [*addend, _fields(kind, symbol)]

    def table(self, section: OutputSection) -> bytes:
        """Return a section's relocations. Like a compiler's, they run from its end to its start."""
        sites = (site for site in self._by_site if section.address <= site < section.end)
        return b"".join(
            RELOCATION.pack(site - section.address, fields)
            for site in sorted(sites, reverse=True)
            for fields in self._by_site[site]
        )
