"""Applies an object file's relocations, as each CPU's ELF supplement defines them."""

import struct
from collections.abc import Callable
from functools import partial

from resolver_gen.link.atoms import LinkError, unsigned

_Apply = Callable[[bytearray, int, int], None]
"""Given the memory, a site in it, and the symbol's address plus the addend."""
_INSTRUCTION = struct.Struct("<I")


def _distance(size: int, memory: bytearray, site: int, value: int) -> None:
    memory[site : site + size] = unsigned(value - site, 8 * size).to_bytes(size, "little")


def _set_bits(memory: bytearray, site: int, shift: int, count: int, bits: int) -> None:
    (word,), mask = _INSTRUCTION.unpack_from(memory, site), (1 << count) - 1
    _INSTRUCTION.pack_into(memory, site, word & ~(mask << shift) | (bits & mask) << shift)


def _page(memory: bytearray, site: int, value: int) -> None:
    pages = unsigned((value >> 12) - (site >> 12), 21)
    _set_bits(memory, site, 29, 2, pages)
    _set_bits(memory, site, 5, 19, pages >> 2)


def _low_bits(width: int, memory: bytearray, site: int, value: int) -> None:
    if value % width:
        raise LinkError("an access to data has lost its alignment")
    _set_bits(memory, site, 10, 12, (value & 0xFFF) // width)


_LOW_BITS = {277: 1, 278: 1, 284: 2, 285: 4, 286: 8, 299: 16}
_RULES: dict[str, dict[int, _Apply]] = {
    "x86_64": {2: partial(_distance, 4), 24: partial(_distance, 8)},
    "aarch64": {
        260: partial(_distance, 8),
        261: partial(_distance, 4),
        275: _page,
        **{kind: partial(_low_bits, width) for kind, width in _LOW_BITS.items()},
    },
}


def relocate(machine: str, kind: int, memory: bytearray, site: int, value: int) -> None:
    if kind not in _RULES[machine]:
        raise LinkError(f"it has relocations of the unknown type {kind}")
    _RULES[machine][kind](memory, site, value)
