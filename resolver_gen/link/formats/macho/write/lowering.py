"""Rewrites the instructions that older chips lack, where others do exactly the same.

LDAPR becomes LDAR, which orders at least as much. The others become a branch to a veneer, which
follows their function.

    eor3 v0, v1, v2, v0      b veneer       veneer: eor v0, v0, v1
    next                     next                   eor v0, v0, v2
                                                    b next
"""

import struct
from collections.abc import Iterator

import resolver_gen.link.arch.aarch64_decode as decode
from resolver_gen.link.arch.aarch64 import BRANCH, instructions
from resolver_gen.link.arch.aarch64_extensions import EOR3, LDAPR, LOWERED
from resolver_gen.link.atoms import Atom, LinkError
from resolver_gen.link.input.program import Program
from resolver_gen.link.options import LinkOptions

_LDAR, _SIZE_AND_REGISTERS = 0x08DFFC00, 0xC00003FF
_EOR, _SMULL, _SMULL2, _SADDLP = 0x6E201C00, 0x0E20C000, 0x4E20C000, 0x4E602800
_ADDP, _ADD = 0x4EA0BC00, 0x4EA08400
# Two vectors are kept at [sp, #-160], below the 128 bytes that a leaf function may use there.
_PUSH_PAIR, _POP_PAIR = 0xADBB03E0, 0xACC503E0


def to_lower(program: Program, options: LinkOptions, function: Atom) -> Iterator[tuple[int, int]]:
    """Yield the offset of each such instruction in a function, and the instruction."""
    main, lowers = program.main, options.lowers_instructions
    if lowers and function.start in main.functions and lowers(main.names[function.start]):
        words = instructions(function, main)
        for index in sorted(index for each in LOWERED for index in each.indices(words)):
            yield 4 * index, words[index]


def veneer_size(word: int) -> int:
    return 0 if LDAPR.matches(word) else 4 * len(_steps(word)) + BRANCH.size


def lower(memory: bytearray, site: int, word: int, veneer: int) -> None:
    if LDAPR.matches(word):
        word = _LDAR | word & _SIZE_AND_REGISTERS
    else:
        steps = _steps(word)
        back = BRANCH.encode(decode.B.bits, veneer + 4 * len(steps), site + 4)
        struct.pack_into(f"<{len(steps) + 1}I", memory, veneer, *steps, back)
        word = BRANCH.encode(decode.B.bits, site, veneer)
    memory[site : site + 4] = word.to_bytes(4, "little")


def _steps(word: int) -> list[int]:
    return _without_eor3(word) if EOR3.matches(word) else _without_sdot(word)


def _vector(operation: int, result: int, first: int, second: int = 0) -> int:
    return operation | second << 16 | first << 5 | result


def _without_eor3(word: int) -> list[int]:
    """An operand that is also the result is used first, before it is overwritten."""
    result, operands = decode.rd(word), (decode.rn(word), decode.rm(word), decode.rt2(word))
    first, second, third = sorted(operands, key=lambda register: register != result)
    if third == result:
        raise LinkError("an EOR3 has one register for all of its operands")
    return [_vector(_EOR, result, first, second), _vector(_EOR, result, result, third)]


def _without_sdot(word: int) -> list[int]:
    """Multiply each half into 16 bits, and add neighbours up twice, in 32."""
    total, left, right = decode.rd(word), decode.rn(word), decode.rm(word)
    low, high, *_ = (number for number in range(32) if number not in (total, left, right))
    return [
        _PUSH_PAIR | high << 10 | low,
        _vector(_SMULL, low, left, right),
        _vector(_SMULL2, high, left, right),
        _vector(_SADDLP, low, low),
        _vector(_SADDLP, high, high),
        _vector(_ADDP, low, low, high),
        _vector(_ADD, total, total, low),
        _POP_PAIR | high << 10 | low,
    ]
