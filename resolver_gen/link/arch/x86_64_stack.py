"""Decodes what x86-64 code does with the stack, and where it goes beyond the CPU to the system.

The tests compare it with iced-x86.
"""

from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from resolver_gen.link.arch.x86_64_decode import (
    HAS_SIB,
    LEA,
    MODE_DISP8,
    MODE_DISP32,
    MODE_REGISTER,
    OPERAND_MASK,
    REX_B,
    REX_R,
    REX_W,
    REX_X,
    THROUGH_OPERAND,
    WITH_MODRM,
    decode,
)


class Action(Enum):
    """What an instruction does. Each says what its step's `value` is, if it has one."""

    PUSH = auto()
    POP = auto()
    POP_FRAME = auto()
    """`pop rbp`."""
    SET_FRAME = auto()
    """`mov rbp, rsp`."""
    ENTER = auto()
    """It pushes rbp, sets the frame, and lowers rsp by so many bytes."""
    LEAVE = auto()
    LOWER = auto()
    """It lowers rsp by so many bytes, which may be negative."""
    ALIGN = auto()
    """It rounds rsp down to a multiple of so many bytes."""
    FROM_FRAME = auto()
    """It sets rsp to so many bytes below rbp."""
    FROM_REGISTER = auto()
    """It sets rsp to the register of that number."""
    UNKNOWN = auto()
    """It changes rsp in another way."""
    AT_FRAME = auto()
    """It has an operand at least so many bytes below rbp."""
    INDEXED_AT_FRAME = auto()
    AT_STACK = auto()
    """It has an operand at least so many bytes below rsp, which may be negative."""
    CALL = auto()
    BRANCH = auto()
    """It may go to that offset."""
    JUMP = auto()
    """It goes to that offset, or with -1 to where a pointer says."""
    RETURN = auto()
    THROUGH_FS = auto()
    SYSTEM_CALL = auto()


class Step(NamedTuple):
    """An action of the instruction from `start` to `end`. The one `before` starts there."""

    action: Action
    value: int
    start: int
    end: int
    before: int


_RSP, _RBP, _0F = 4, 5, 0x100
_PUSH, _POP, _MOVE_TO_OPERAND, _MOVE_TO_REGISTER = 0x50, 0x58, 0x89, 0x8B
_FS, _VEX2, _VEX3, _EVEX, _INTERRUPT, _FAST_FAIL = 0x64, 0xC5, 0xC4, 0x62, 0xCD, 0x29
_PREFIXES = bytes.fromhex("26 2e 36 3e 64 65 66 67 f0 f2 f3")
_EVERY_OPCODE = frozenset(range(0x800))
_ARITHMETIC, _ADD, _AND, _SUB, _CMP = (0x81, 0x83), 0, 4, 5, 7
_PLAIN = {
    **dict.fromkeys((*range(_PUSH, _POP), 0x68, 0x6A, 0x9C), Action.PUSH),
    **dict.fromkeys((*range(_POP, _POP + 8), 0x9D), Action.POP),
    **dict.fromkeys((*range(0x70, 0x80), *range(0xE0, 0xE4)), Action.BRANCH),
    **dict.fromkeys(range(_0F | 0x80, _0F | 0x90), Action.BRANCH),
    **dict.fromkeys((0xE9, 0xEB), Action.JUMP),
    **dict.fromkeys((0xC2, 0xC3), Action.RETURN),
    **dict.fromkeys((_0F | 0x05, _0F | 0x34, _INTERRUPT), Action.SYSTEM_CALL),
    **dict.fromkeys((0x94, 0xBC), Action.UNKNOWN),  # They name rsp, unless REX makes that r12.
    0xC8: Action.ENTER,
    0xC9: Action.LEAVE,
    0xE8: Action.CALL,
}
_THROUGH_OPERAND = {2: Action.CALL, 4: Action.JUMP, 6: Action.PUSH}
# Those of more than a byte that write the register in one field of their ModRM byte, or the other.
_WRITE_REGISTER = {
    *bytes.fromhex("03 0b 13 1b 23 2b 33 63 69 6b 87 8b 8d"),
    *(_0F | low for low in (*range(0x40, 0x50), *bytes.fromhex("af b6 b7 b8 bc bd be bf c1"))),
}
_WRITE_OPERAND = {*bytes.fromhex("01 09 11 19 21 29 31 81 83 87 89 8f c1 c7 d1 d3 f7 ff")}
_NO_ACCESS = _0F | 0x1F
_WHOLE_VECTOR = {_0F | low for low in b"\x28\x29\x6f\x7f"}
_MOVUPS = _0F | 0x10, _0F | 0x11


@lru_cache(maxsize=1 << 15)
def steps_of(code: bytes) -> tuple[Step, ...]:
    """Return the steps of a function, in the order of their offsets."""
    steps, before, start = [], 0, 0
    for end, opcode, rex, operand, *_ in decode(code, 0, len(code), _EVERY_OPCODE):
        if code[start] in _PREFIXES and _FS in _prefixes(code, start):
            steps.append(Step(Action.THROUGH_FS, 0, start, end, before))
        if opcode in WITH_MODRM:
            modrm = code[operand]
            if modrm & 6 == _RSP or modrm >> 3 & 7 == _RSP or opcode == THROUGH_OPERAND:
                for action, value in _with_modrm(code, start, end, opcode, rex, operand):
                    steps.append(Step(action, value, start, end, before))
        elif opcode in _PLAIN and (found := _plain(code, end, opcode, rex, operand)):
            steps.append(Step(*found, start, end, before))
        before, start = start, end
    return (*steps,)


def _prefixes(code: bytes, start: int) -> bytes:
    head = code[start : start + 15]
    return head[: len(head) - len(head.lstrip(_PREFIXES))]


def _signed(field: bytes) -> int:
    return int.from_bytes(field, "little", signed=True)


def _plain(code: bytes, end: int, opcode: int, rex: int, operand: int) -> tuple[Action, int] | None:
    action = _PLAIN[opcode]
    if action in (Action.BRANCH, Action.JUMP):
        return action, end + _signed(code[operand:end])
    if action is Action.ENTER:
        return (Action.UNKNOWN, 0) if code[end - 1] else (action, _signed(code[operand:end]))
    if action is Action.POP and not rex & REX_B:
        return {_POP + _RBP: Action.POP_FRAME, _POP + _RSP: Action.UNKNOWN}.get(opcode, action), 0
    if (action is Action.UNKNOWN and rex & REX_B) or (
        opcode == _INTERRUPT and code[operand] == _FAST_FAIL
    ):
        return None
    return action, 0


def _with_modrm(
    code: bytes, start: int, end: int, opcode: int, rex: int, operand: int
) -> Iterator[tuple[Action, int]]:
    modrm, escape = code[operand], start + len(_prefixes(code, start))
    if is_vector := code[escape] in (_VEX2, _VEX3, _EVEX):
        rex = 0 if code[escape] == _VEX2 else ~code[escape + 1] >> 5 & (REX_X | REX_B)
    field = modrm >> 3 & OPERAND_MASK
    register, other = field | 8 * bool(rex & REX_R), modrm & OPERAND_MASK | 8 * bool(rex & REX_B)
    base, is_indexed, offset = None, False, 0
    if modrm < MODE_REGISTER and opcode != _NO_ACCESS:
        base, is_indexed, offset = _memory(code, operand, rex)
        if code[escape] == _EVEX and modrm & MODE_REGISTER == MODE_DISP8:
            offset *= _least_scale(code[escape : escape + 4], opcode)
    if not is_vector and opcode in _WRITE_REGISTER and register == _RSP:
        if opcode == LEA and rex & REX_W and not is_indexed and base in (_RSP, _RBP):
            yield Action.LOWER if base == _RSP else Action.FROM_FRAME, -offset
        elif opcode == _MOVE_TO_REGISTER and modrm >= MODE_REGISTER and rex & REX_W:
            yield _move_to_rsp(other)
        else:
            yield Action.UNKNOWN, 0
        return
    if base == _RBP:
        yield Action.INDEXED_AT_FRAME if is_indexed else Action.AT_FRAME, -offset
    elif base == _RSP:
        yield Action.AT_STACK, -offset
    if is_vector:
        return
    if opcode == THROUGH_OPERAND and field in _THROUGH_OPERAND:
        yield _THROUGH_OPERAND[field], -1
    elif modrm >= MODE_REGISTER and opcode in _WRITE_OPERAND and other == _RSP:
        yield from _writing_rsp(opcode, rex, register, _signed(code[operand + 1 : end]))
    elif modrm >= MODE_REGISTER and (opcode, register, other) == (_MOVE_TO_OPERAND, _RSP, _RBP):
        yield Action.SET_FRAME, 0


def _memory(code: bytes, operand: int, rex: int) -> tuple[int | None, bool, int]:
    """Return an operand's base register, whether it has an index, and its displacement."""
    mode, base, at = code[operand] & MODE_REGISTER, code[operand] & OPERAND_MASK, operand + 1
    is_indexed = False
    if base == HAS_SIB:
        is_indexed = code[at] >> 3 & OPERAND_MASK != _RSP or bool(rex & REX_X)
        base, at = code[at] & OPERAND_MASK, at + 1
    if rex & REX_B or (not mode and base == _RBP):
        return None, is_indexed, 0
    size = {MODE_DISP8: 1, MODE_DISP32: 4}.get(mode, 0)
    return base, is_indexed, _signed(code[at : at + size])


def _least_scale(evex: bytes, opcode: int) -> int:
    """EVEX counts a short displacement in operands. Their size is known for the moves of spills."""
    is_packed = evex[2] & 3 < 2
    return (
        16 << (evex[3] >> 5 & 3)
        if opcode in _WHOLE_VECTOR or (opcode in _MOVUPS and is_packed)
        else 1
    )


def _move_to_rsp(register: int) -> tuple[Action, int]:
    return (Action.FROM_FRAME, 0) if register == _RBP else (Action.FROM_REGISTER, register)


def _writing_rsp(opcode: int, rex: int, register: int, number: int) -> Iterator[tuple[Action, int]]:
    operation = register & OPERAND_MASK if opcode in _ARITHMETIC else None
    if operation == _CMP:
        return
    if not rex & REX_W:
        yield Action.UNKNOWN, 0
    elif operation in (_ADD, _SUB):
        yield Action.LOWER, number if operation == _SUB else -number
    elif operation == _AND and number < 0:
        yield Action.ALIGN, -number
    elif opcode == _MOVE_TO_OPERAND:
        yield _move_to_rsp(register)
    else:
        yield Action.UNKNOWN, 0
