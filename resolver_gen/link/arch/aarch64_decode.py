"""Just enough of the A64 encoding to follow a value through the general registers."""

import struct
from functools import cache
from typing import NamedTuple

from resolver_gen.link.atoms import signed

NOP = 0xD503201F
SP, FRAME_POINTER = 31, 29
CALLER_SAVED = (1 << 19) - 1 | 1 << 30


class Transfer(NamedTuple):
    """A load or store at a fixed offset from `base`.

    `registers` has one entry per `width` bytes: a 64-bit general register, or None for any other.
    """

    load: bool
    base: int
    offset: int
    width: int
    registers: tuple[int | None, ...]


def words(image: bytearray, start: int, end: int) -> list[int]:
    return list(struct.unpack_from(f"<{(end - start) // 4}I", image, start))


def adr_immediate(word: int) -> int:
    return signed((word >> 5 & 0x7FFFF) << 2 | word >> 29 & 3, 21)


def is_call(word: int) -> bool:
    return word >> 26 == 0x25 or word & 0xFFFFFC1F == 0xD63F0000


def is_add_immediate(word: int) -> bool:
    return word >> 22 == 0x244


def _single_width(word: int) -> int:
    return 16 if word & 0x04800000 == 0x04800000 else 1 << (word >> 30)


def access_width(word: int) -> int:
    """The bytes that a load or store with an unsigned offset accesses; 0 for anything else."""
    return _single_width(word) if word & 0x3B000000 == 0x39000000 else 0


def completes_address(word: int, register: int) -> bool:
    """Whether an instruction adds a 12-bit immediate to a register to form an address."""
    return word >> 5 & 31 == register and (is_add_immediate(word) or access_width(word) > 0)


def moved(word: int) -> tuple[int, int] | None:
    """The source and the destination of a 64-bit `mov`."""
    return (word >> 16 & 31, word & 31) if word & 0xFFE0FFE0 == 0xAA0003E0 else None


@cache
def transfer(word: int) -> Transfer | None:
    vector, base, first = word >> 26 & 1, word >> 5 & 31, word & 31
    if word & 0x3B800000 == 0x29000000:  # LDP, STP
        width = 4 << (word >> 30) if vector else 4 << (word >> 31)
        pair = (first, word >> 10 & 31) if width == 8 and not vector else (None, None)
        return Transfer(bool(word >> 22 & 1), base, signed(word >> 15, 7) * width, width, pair)
    width = _single_width(word)
    if access_width(word):
        offset = (word >> 10 & 0xFFF) * width
    elif word & 0x3B200C00 == 0x38000000:  # LDUR, STUR
        offset = signed(word >> 12, 9)
    else:
        return None
    load = bool(word >> 22 & (1 if vector else 3))
    general = width == 8 and not vector and not word >> 23 & 1
    return Transfer(load, base, offset, width, (first if general else None,))


@cache
def written(word: int) -> int:
    """The general registers that an instruction overwrites, as a bit mask."""
    destination, group = 1 << (word & 31), word >> 25 & 15
    if group in (8, 9):  # Data processing with an immediate
        return destination
    if group in (5, 13):  # Data processing on registers, where only CCMP and CCMN have no result
        return 0 if word & 0x1FE00000 == 0x1A400000 else destination
    if group in (10, 11):  # Branches and system instructions
        if is_call(word):
            return CALLER_SAVED
        return destination if word >> 21 == 0x6A9 else 0  # MRS
    if group in (7, 15):
        return destination if _vector_to_general(word) else 0
    return _written_by_memory_access(word) if group & 5 == 4 else 0


def _vector_to_general(word: int) -> bool:
    if word & 0x5F20FC00 == 0x1E200000:  # Conversions; opcodes 2, 3 and 7 go the other way
        return word >> 16 & 7 not in (2, 3, 7)
    if word & 0x5F200000 == 0x1E000000:  # Conversions to fixed point
        return word >> 16 & 7 < 2
    return word & 0xBFE0EC00 == 0x0E002C00  # SMOV, UMOV


def _written_by_memory_access(word: int) -> int:
    first, base, second, status = (1 << (word >> shift & 31) for shift in (0, 5, 10, 16))
    general, load = not word >> 26 & 1, word >> 22 & 1
    kind = word >> 28 & 3
    if kind == 0 and not general:  # Vector structures, perhaps post-indexed
        return base if word >> 23 & 1 else 0
    if kind == 0:  # Exclusive, ordered, and compare-and-swap
        ordered, paired = word >> 23 & 1, word >> 21 & 1
        if ordered and paired:
            return status
        if load:
            return first | (second if paired else 0)
        return 0 if ordered else status
    if kind == 1:  # Literals
        return first if general and word >> 30 != 3 else 0
    if kind == 2:  # Pairs
        return (first | second if general and load else 0) | (base if word >> 23 & 1 else 0)
    atomic = word & 0x01200C00 == 0x00200000
    prefetch = word & 0xC0C00000 == 0xC0800000
    loads = general and (atomic or (word >> 22 & 3 and not prefetch))
    return (first if loads else 0) | (base if word & 0x01200400 == 0x00000400 else 0)
