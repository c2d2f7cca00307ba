"""Applies the relocations of instructions, as Apple's ABI for arm64 defines them."""

import struct

from resolver_gen.link.atoms import LinkError, unsigned
from resolver_gen.link.formats.macho.constants import Arm64

_INSTRUCTION = struct.Struct("<I")
_ACCESS_MASK, _ACCESS = 0x3B000000, 0x39000000
_WHOLE_VECTOR = 0x04800000


def relocate(kind: Arm64, memory: bytearray, site: int, value: int) -> None:
    """Add an address to an instruction. Its field must be empty, since linkers differ otherwise."""
    (word,) = _INSTRUCTION.unpack_from(memory, site)
    if kind is Arm64.BRANCH26:
        field, bits = 0x03FFFFFF, unsigned((value - site) >> 2, 26)
    elif kind is Arm64.PAGE21:
        pages = unsigned((value >> 12) - (site >> 12), 21)
        field, bits = 0x60FFFFE0, (pages & 3) << 29 | (pages >> 2) << 5
    else:
        offset, misaligned = divmod(value & 0xFFF, _scale(word))
        if misaligned:
            raise LinkError("an access to data has lost its alignment")
        field, bits = 0x003FFC00, offset << 10
    if word & field:
        raise LinkError("an instruction that is relocated holds an address already")
    _INSTRUCTION.pack_into(memory, site, word | bits)


def _scale(word: int) -> int:
    if word & _ACCESS_MASK != _ACCESS:
        return 1
    return 16 if word & _WHOLE_VECTOR == _WHOLE_VECTOR else 1 << (word >> 30)
