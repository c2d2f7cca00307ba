"""Tells which extension of the instruction set an instruction needs, beyond ARMv8.0.

The tests compare it with LLVM's disassembler, for each of Apple's chips.
"""

from functools import cache

from resolver_gen.link.arch.aarch64_decode import Encoding

LDAPR = Encoding("ss 111 0 00 10 1 11111 1100 00")
EOR3 = Encoding("11001110 000 mmmmm 0")
SDOT = Encoding("01001110 10 0 mmmmm 100101")
LOWERED = LDAPR, EOR3, SDOT
"""The instructions that a link can rewrite for older chips."""

# The first row that matches counts. Where a whole class is new, its last row takes all the rest.
_ROWS = (
    ("rcpc", "ss 111 0 00 10 1 11111 1100 00"),
    ("lse", "ss 111 0 00 xx 1 xxxxx xxxx 00"),
    ("lse", "ss 001000 1 x 1"),  # CAS
    ("lse", "0s 001000 0 x 1"),  # CASP
    ("lor", "ss 001000 1 x 0 xxxxx 0"),
    ("rcpc2", "ss 011 x 01 xx 0"),
    ("pauth", "11 111 0 00 xx 1 xxxxxxxxx x1"),
    ("pauth", "1101011 xxxx 11111 00001"),
    ("pauth", "110 11010110 00001"),
    ("pauth", "100 11010110 mmmmm 001100"),
    ("crc", "s00 11010110 mmmmm 010"),
    ("flagm", "x01 11010000 xxxxx x00001"),
    ("flagm", "x01 11010000 000000 x0010"),
    ("flagm", "1101010100 0 00 000 0100 xxxx 000"),
    ("flagm2", "1101010100 0 00 000 0100 xxxx 001"),
    ("flagm2", "1101010100 0 00 000 0100 xxxx 010"),
    ("sb", "1101010100 0 00 011 0011 xxxx 111"),
    ("sme", "1101010100 0 00 011 0100 xxxx 011"),
    ("sme", "xxx 0010"),  # Apple's chips run SVE only in SME's streaming mode.
    ("sme", "1xx 0000"),
    ("sha3", "11001110"),
    # Scalar floating point
    ("bf16", "000 11110 01 1 0001 10 10000"),
    (None, "000 11110 ss 1 0001 xx 10000"),  # FCVT has always converted halves.
    ("frintts", "000 11110 ss 1 0100 xx 10000"),
    ("jscvt", "000 11110 01 1 11 110 000000"),
    ("fp16", "s00 1111x 11"),
    (None, "x0x 1111x"),
    # Vectors, and their scalar forms
    ("fp16", "0xx x1110 x10 mmmmm 00 xxx 1"),
    ("fp16", "0xx x1110 x 1111 00 xxxxx 10"),
    ("fp16", "0x0 x1110 xx 11000 011xx 10"),
    ("fp16", "0x0 01111 00000 xxx 1111 11"),
    ("fp16", "0xx x1111 0 001x xxx 111xx 1"),
    ("bf16", "0x0 01110 10 10000 10110 10"),
    ("frintts", "0xx 01110 0x 10000 1111x 10"),
    ("fhm", "0x0 01110 xx 1 mmmmm 11101 1"),
    ("fhm", "0x1 01110 xx 1 mmmmm 11001 1"),
    ("rdm", "0x1 x1110 ss 0 mmmmm 1 000x 1"),
    ("dotprod", "0xx 01110 ss 0 mmmmm 1 0010 1"),
    ("fcma", "0x1 01110 ss 0 mmmmm 1 10xx 1"),
    ("fcma", "0x1 01110 ss 0 mmmmm 1 11x0 1"),
    ("bf16", "0x1 01110 ss 0 mmmmm 1 11x1 1"),
    ("i8mm", "0xx 01110 ss 0 mmmmm 1 xxxx 1"),
    # The same, by element
    ("rdm", "0x1 x1111 ss xx mmmm 11x1 x 0"),
    ("dotprod", "0xx 01111 ss xx mmmm 1110 x 0"),
    ("i8mm", "0x0 01111 x0 xx mmmm 1111 x 0"),
    ("bf16", "0x0 01111 x1 xx mmmm 1111 x 0"),
    ("fcma", "0x1 01111 ss xx mmmm 0xx1 x 0"),
    ("fhm", "0x0 01111 10 xx mmmm 0x00 x 0"),
    ("fhm", "0x1 01111 10 xx mmmm 1x00 x 0"),
    ("fp16", "0xx x1111 00 xx mmmm xxxx x 0"),
)
_PATTERNS = [(name, Encoding(pattern)) for name, pattern in _ROWS]


@cache
def _rows_for(top_byte: int) -> list[tuple[str | None, Encoding]]:
    return [row for row in _PATTERNS if (top_byte ^ row[1].bits >> 24) & row[1].mask >> 24 == 0]


def extension_of(word: int) -> str | None:
    for name, pattern in _rows_for(word >> 24):
        if word & pattern.mask == pattern.bits:
            return name
    return None
