"""Just enough of the A64 encoding to follow a value through the general registers.

The tests compare it with Capstone, on every instruction of the supported library.
"""

import struct
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from resolver_gen.link.atoms import signed

NOP = 0xD503201F
FRAME_POINTER, LINK_REGISTER, SP = 29, 30, 31
CALLER_SAVED = sum(1 << register for register in (*range(19), LINK_REGISTER))


class Encoding:
    """A set of instructions, written as their bits from the highest down.

    Letters, and the bits left out, may have any value.
    """

    def __init__(self, pattern: str) -> None:
        bits = pattern.replace(" ", "").ljust(32, "x")
        self.mask = int("".join("1" if bit in "01" else "0" for bit in bits), 2)
        self.bits = int("".join("1" if bit == "1" else "0" for bit in bits), 2)

    def matches(self, word: int) -> bool:
        return word & self.mask == self.bits

    def indices(self, words: Sequence[int]) -> list[int]:
        mask, bits = self.mask, self.bits
        return [index for index, word in enumerate(words) if word & mask == bits]


# d: destination   n, m: sources   t: transferred   i: immediate   s: size   v: vector   o: opcode
BRANCH_OR_SYSTEM = Encoding("xxx 101")
B = Encoding("0 00101")
BL = Encoding("1 00101")
B_COND = Encoding("01010100")
B_HI = Encoding("01010100 iiiiiiiiiiiiiiiiiii 0 1000")
CBZ_CBNZ = Encoding("s 011010")
TBZ_TBNZ = Encoding("x 011011")
BR = Encoding("1101011 0000 11111 000000 nnnnn 00000")
BLR = Encoding("1101011 0001 11111 000000 nnnnn 00000")
RET = Encoding("1101011 0010 11111 000000 nnnnn 00000")
BRANCH_TO_REGISTER = Encoding("1101011")
"""BR, BLR and RET, with or without pointer authentication."""
BRK = Encoding("11010100 001")
_MRS = Encoding("1101010100 1")

_IMMEDIATE_ARITHMETIC = Encoding("xxx 100")
ADR = Encoding("0 ii 10000")
ADRP = Encoding("1 ii 10000")
ADD_IMMEDIATE = Encoding("1 00 100010 0")

CMP_IMMEDIATE = Encoding("s 11 100010 0 iiiiiiiiiiii nnnnn 11111")
_REGISTER_ARITHMETIC = Encoding("xxx x101")
ADD_SHIFTED = Encoding("1 00 01011 00 0")
ADD_UNSHIFTED = Encoding("1 00 01011 00 0 mmmmm 000000")
_MOV = Encoding("1 01 01010 00 0 mmmmm 000000 11111")
_CCMP_CCMN = Encoding("s o x 11010010")

_FLOAT_INTEGER_CONVERSION = Encoding("s 0 x 11110 ss 1 xx ooo 000000")
_FLOAT_FIXED_CONVERSION = Encoding("s 0 x 11110 ss 0 xx ooo")
_SMOV_UMOV = Encoding("0 s 0 01110000 iiiii 0 01x1 1")
_SCVTF, _UCVTF, _FMOV_FROM_GENERAL = 2, 3, 7

_SCALABLE_TO_GENERAL = (
    Encoding("00000100 ss 1 x iiii 111"),  # CNTB, INCB, DECB and their kin
    Encoding("00000100 oo 1 nnnnn 0101"),  # ADDVL, ADDPL, RDVL and their streaming forms
    Encoding("00100101 ss 100 ooo 10"),  # CNTP
    Encoding("00100101 ss 101 ooo 10001"),  # INCP, DECP
    Encoding("00000101 ss 1 o 000 o 101"),  # LASTA, LASTB, CLASTA, CLASTB
)

_MEMORY_ACCESS = Encoding("xxxx 1x0")
_VECTOR_STRUCTURE = Encoding("xx 001 1")
_EXCLUSIVE_OR_ORDERED = Encoding("ss 001 0")
LOAD_LITERAL = Encoding("ss 011 v 00")
_PREFETCH_LITERAL = Encoding("11 011 0 00")
_ANY_PAIR = Encoding("ss 101 v")
_PAIR_AT_OFFSET = Encoding("ss 101 v 010")
_UNSIGNED_OFFSET = Encoding("ss 111 v 01")
_UNSCALED_OFFSET = Encoding("ss 111 v 00 oo 0 iiiiiiiii 00")
_PRE_OR_POST_INDEXED = Encoding("ss 111 v 00 oo 0 iiiiiiiii x1")
_ATOMIC = Encoding("ss 111 v 00 xx 1 xxxxx xooo 00")
_PREFETCH = Encoding("11 111 0 0x 10")
_WHOLE_VECTOR = Encoding("ss 111 1 0x 1")
GENERAL_REGISTER_OFFSET = Encoding("ss 111 0 00 oo 1 mmmmm xxx x 10")
LDRSW_SCALED_INDEX = Encoding("10 111 0 00 10 1 mmmmm xxx 1 10")

# Single bits of a memory access. What some mean depends on its class.
_VECTOR = 1 << 26
_WRITES_BACK = _ORDERED = _SIGN_EXTENDS = 1 << 23
_LOADS = 1 << 22
_PAIRED = 1 << 21


class Transfer(NamedTuple):
    """A load or store at a fixed offset from `base`.

    `registers` has one entry per `width` bytes: a 64-bit general register, or None for any other.
    """

    load: bool
    base: int
    offset: int
    width: int
    registers: tuple[int | None, ...]


def words(image: bytes, start: int, end: int) -> list[int]:
    return list(struct.unpack_from(f"<{(end - start) // 4}I", image, start))


def rd(word: int) -> int:
    """Return the destination, or the register that is loaded or stored."""
    return word & 31


def rn(word: int) -> int:
    """Return the first source, or the base of an address."""
    return word >> 5 & 31


def rm(word: int) -> int:
    """Return the second source, or the status of an exclusive store."""
    return word >> 16 & 31


def rt2(word: int) -> int:
    """Return the second register of a pair."""
    return word >> 10 & 31


def size_field(word: int) -> int:
    return word >> 30


def imm12(word: int) -> int:
    return word >> 10 & 0xFFF


def adr_immediate(word: int) -> int:
    high, low = word >> 5 & 0x7FFFF, word >> 29 & 3
    return signed(high << 2 | low, 21)


@cache
def branch_distance(word: int) -> int | None:
    """Return how many instructions away a direct branch or call leads."""
    if B.matches(word) or BL.matches(word):
        return signed(word, 26)
    if B_COND.matches(word) or CBZ_CBNZ.matches(word):
        return signed(word >> 5, 19)
    return signed(word >> 5, 14) if TBZ_TBNZ.matches(word) else None


@cache
def is_call(word: int) -> bool:
    return BL.matches(word) or BLR.matches(word)


def _single_width(word: int) -> int:
    return 16 if _WHOLE_VECTOR.matches(word) else 1 << size_field(word)


@cache
def access_width(word: int) -> int:
    """Return the bytes that a load or store with an unsigned offset accesses; 0 for
    anything else.
    """
    return _single_width(word) if _UNSIGNED_OFFSET.matches(word) else 0


@cache
def completed_register(word: int) -> int | None:
    """Return the register to which an instruction adds a 12-bit immediate, to form an address."""
    return rn(word) if ADD_IMMEDIATE.matches(word) or access_width(word) else None


def moved(word: int) -> tuple[int, int] | None:
    """Return the source and the destination of a 64-bit `mov`."""
    return (rm(word), rd(word)) if _MOV.matches(word) else None


@cache
def transfer(word: int) -> Transfer | None:
    vector = word & _VECTOR
    if _PAIR_AT_OFFSET.matches(word):
        width = 4 << (size_field(word) if vector else size_field(word) // 2)
        pair = (rd(word), rt2(word)) if width == 8 and not vector else (None, None)
        return Transfer(bool(word & _LOADS), rn(word), signed(word >> 15, 7) * width, width, pair)
    width = _single_width(word)
    if _UNSIGNED_OFFSET.matches(word):
        offset = imm12(word) * width
    elif _UNSCALED_OFFSET.matches(word):
        offset = signed(word >> 12, 9)
    else:
        return None
    load = bool(word & (_LOADS if vector else _LOADS | _SIGN_EXTENDS))
    general = width == 8 and not vector and not _PREFETCH.matches(word)
    return Transfer(load, rn(word), offset, width, (rd(word) if general else None,))


@cache
def written(word: int) -> int:
    """Return the general registers that an instruction overwrites, as a bit mask."""
    if is_call(word):
        return CALLER_SAVED
    if _MEMORY_ACCESS.matches(word):
        return _written_by_memory_access(word)
    return 1 << rd(word) if _has_general_result(word) else 0


def _has_general_result(word: int) -> bool:
    if _REGISTER_ARITHMETIC.matches(word):
        return not _CCMP_CCMN.matches(word)
    if _FLOAT_INTEGER_CONVERSION.matches(word) or _FLOAT_FIXED_CONVERSION.matches(word):
        return word >> 16 & 7 not in (_SCVTF, _UCVTF, _FMOV_FROM_GENERAL)
    others = (_IMMEDIATE_ARITHMETIC, _MRS, _SMOV_UMOV, *_SCALABLE_TO_GENERAL)
    return any(encoding.matches(word) for encoding in others)


def _written_by_memory_access(word: int) -> int:
    first, base, second, status = (1 << field(word) for field in (rd, rn, rt2, rm))
    general = not word & _VECTOR
    if _VECTOR_STRUCTURE.matches(word):
        return base if word & _WRITES_BACK else 0
    if _EXCLUSIVE_OR_ORDERED.matches(word):
        if word & _ORDERED and word & _PAIRED:  # Compare and swap
            return status
        if word & _LOADS:
            return first | (second if word & _PAIRED else 0)
        return 0 if word & _ORDERED else status
    if LOAD_LITERAL.matches(word):
        return first if general and not _PREFETCH_LITERAL.matches(word) else 0
    if _ANY_PAIR.matches(word):
        loaded = first | second if general and word & _LOADS else 0
        return loaded | (base if word & _WRITES_BACK else 0)
    loads = _ATOMIC.matches(word) or (
        word & (_LOADS | _SIGN_EXTENDS) and not _PREFETCH.matches(word)
    )
    return (first if general and loads else 0) | (base if _PRE_OR_POST_INDEXED.matches(word) else 0)
