"""Finds where x86-64 instructions end, and which of them hold an address.

That depends only on an instruction's shape: prefixes, an opcode in one of a few maps, a ModRM byte
with its operand, and an immediate. What it computes never matters, so new vector instructions need
no new entry. The full decoders on PyPI either lack those or have no wheel for Arm hosts. The tests
compare this one with iced-x86.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from resolver_gen.link.atoms import LinkError

LEA, MOVSXD, ADD_TO_OPERAND, ADD_TO_REGISTER = 0x8D, 0x63, 0x01, 0x03
THROUGH_OPERAND = 0xFF
"""Calls, jumps to or pushes its operand, among others."""
REX_W, REX_R, REX_X, REX_B = 8, 4, 2, 1

# A ModRM byte is a mode (2 bits), a register or more of the opcode (3), and an operand (3).
MODE_DISP8, MODE_DISP32, MODE_REGISTER = 0x40, 0x80, 0xC0
OPERAND_MASK, HAS_SIB = 0x07, 0x04
_MODE_AND_OPERAND, _RIP_RELATIVE = 0xC7, 0x05
_UNLESS_TEST = 0x30
_SIB_NO_BASE = 0x05

_OPERAND_SIZE, _REP, _REPNE = 0x66, 0xF3, 0xF2
_ESCAPE, _VEX2, _VEX3, _EVEX = 0x0F, 0xC5, 0xC4, 0x62
_EVEX_BROADCAST = 0x10
# The opcode maps, as the high byte of an opcode.
_0F, _0F38, _0F3A = 0x100, 0x200, 0x300
_LONGER_ESCAPES = {0x38: _0F38, 0x3A: _0F3A}
_EXTRQ_INSERTQ = 0x78

# One letter per opcode, in rows of 16, as in the opcode maps of Intel's manual.
#   m ModRM   M ModRM, 1 byte   Z ModRM, operand-sized   t ModRM, and an immediate if it is TEST
#   . nothing   b w e q: 1, 2, 3, 8 bytes   z operand-sized   v operand-sized, up to 8 bytes
#   j J: a 1- or 4-byte branch   p prefix   r REX   x escape to another map   ! not understood
_SHAPES = (
    "mmmmbz!!mmmmbz!x mmmmbz!!mmmmbz!! mmmmbzp!mmmmbzp! mmmmbzp!mmmmbzp!"
    "rrrrrrrrrrrrrrrr ................ !!xmppppzZbM.... jjjjjjjjjjjjjjjj"
    "MZ!Mmmmmmmmmmmmm ..........!..... qqqq....bz...... bbbbbbbbvvvvvvvv"
    "MMw.xxMZe.w..b!. mmmm!!!.mmmmmmmm jjjjbbbbJJ!j.... p.pp..tt......mm"
    # After 0F
    "mmmm!.....!.!m!! mmmmmmmmmmmmmmmm !!!!!!!!mmmmmmmm ......!.x!x!!!!!"
    "mmmmmmmmmmmmmmmm mmmmmmmmmmmmmmmm mmmmmmmmmmmmmmmm MMMMmmm.mmmmmmmm"
    "JJJJJJJJJJJJJJJJ mmmmmmmmmmmmmmmm ...mMm!!...mMmmm mmmmmmmmmmMmmmmm"
    "mmMmMMMm........ mmmmmmmmmmmmmmmm mmmmmmmmmmmmmmmm mmmmmmmmmmmmmmmm"
).replace(" ", "")
# 0F38 and 0F3A, then EVEX's maps 4 (APX) to 7.
_SHAPES += "".join(shape * 256 for shape in "mM!mm!")
_HAS_MODRM = frozenset("mMZt")
WITH_MODRM = frozenset(opcode for opcode, shape in enumerate(_SHAPES) if shape in _HAS_MODRM)
_IMMEDIATE = {"b": 1, "M": 1, "j": 1, "w": 2, "e": 3, "J": 4, "q": 8}
_VECTOR_PREFIXES = (0, _OPERAND_SIZE, _REP, _REPNE)

# Moves, conversions, arithmetic and comparison, where a prefix selects one float or one double.
_SCALAR = {_0F | low for low in b"\x10\x11\x2c\x2d\x51\x52\x53\x58\x59\x5a\x5c\x5d\x5e\x5f\xc2"}
_COMIS, _MOVD_MOVQ, _MOVZX = (0x2E, 0x2F), (0x6E, 0x7E, 0xD6), (0xB6, 0xB7)
_CMOV = range(0x40, 0x50)
_NARROW_BROADCASTS, _WIDE_BROADCASTS = (0x18, 0x58, 0x78, 0x79), (0x19, 0x59)
_X87, _SAVE_STATE = (0xD9, 0xDB, 0xDD, 0xDF), (0xAE, 0xC7)
_TILE_CONFIG, _KEY_LOCKER, _MOVDIR64B = 0x49, (0xD8, 0xDC, 0xDD, 0xDE, 0xDF), 0xF8
_WIDTHS = {
    **dict.fromkeys(range(_0F), 8),
    **{_0F | low: 8 for low in (*_COMIS, *_MOVD_MOVQ, *_CMOV, *_MOVZX)},
    **{_0F38 | low: 4 for low in _NARROW_BROADCASTS},
    **{_0F38 | low: 8 for low in _WIDE_BROADCASTS},
    # Some forms of these touch larger blocks, so they count as taking an address.
    **dict.fromkeys((LEA, THROUGH_OPERAND, *_X87), 0),
    **{_0F | low: 0 for low in _SAVE_STATE},
    **{_0F38 | low: 0 for low in (_TILE_CONFIG, *_KEY_LOCKER, _MOVDIR64B)},
}


class Instruction(NamedTuple):
    """One decoded instruction.

    `opcode` has its map in the high byte. `operand` is where the bytes after it start.

    A branch or a RIP-relative operand has a `target`, stored in `size` bytes at `site`. `width` is
    at least what that operand reads or writes, or 0 if the address itself may be used.
    """

    end: int
    opcode: int
    rex: int
    operand: int
    target: int | None = None
    site: int = 0
    size: int = 0
    width: int = 0
    is_branch: bool = False


def decode(code: bytes, start: int, end: int, opcodes: Collection[int]) -> Iterator[Instruction]:
    """Yield the instructions that name data or branch out of the range, and those in `opcodes`."""
    at = start
    while at < end:
        first, rex, prefix, short, vector = at, 0, 0, False, 16
        opcode = code[at]
        while (shape := _SHAPES[opcode]) in "rp":
            if shape == "r":
                rex = opcode
            else:
                rex, short = 0, short or opcode == _OPERAND_SIZE
                prefix = opcode if opcode in (_REP, _REPNE) else prefix
            at += 1
            opcode = code[at]
        at += 1
        if shape == "x":
            at, opcode, prefix, vector = _escape(code, at, opcode, prefix)
            shape = _SHAPES[opcode]
        operand, site = at, 0
        if shape in _HAS_MODRM:
            modrm = code[at]
            at += 1
            if modrm < MODE_REGISTER:
                if modrm & _MODE_AND_OPERAND == _RIP_RELATIVE:
                    site, at = at, at + 4
                elif modrm & OPERAND_MASK == HAS_SIB:
                    no_base = modrm < MODE_DISP8 and code[at] & OPERAND_MASK == _SIB_NO_BASE
                    at += 5 if no_base else 1
                if modrm >= MODE_DISP8:
                    at += 1 if modrm < MODE_DISP32 else 4
            if shape == "t":
                shape = "m" if modrm & _UNLESS_TEST else "Z" if opcode & 1 else "M"
        if shape != "m":
            if shape in "zZv":
                at += (8 if shape == "v" else 4) if rex & REX_W else 2 if short else 4
            elif shape in "!x":
                raise LinkError(f"the instruction at {first:#x} cannot be decoded")
            else:
                at += _IMMEDIATE.get(shape, 0)
            if shape in "jJ":
                target = at + int.from_bytes(code[operand:at], "little", signed=True)
                if not start <= target < end:
                    yield Instruction(
                        at, opcode, rex, operand, target, operand, at - operand, 0, True
                    )
                    continue
        if site:
            target = at + int.from_bytes(code[site : site + 4], "little", signed=True)
            yield Instruction(
                at, opcode, rex, operand, target, site, 4, _width(opcode, prefix, vector)
            )
        elif opcode in opcodes:
            yield Instruction(at, opcode, rex, operand)
    if at != end:
        raise LinkError(f"the instruction before {end:#x} runs on past it")


def _escape(code: bytes, at: int, escape: int, prefix: int) -> tuple[int, int, int, int]:
    """Read an opcode of a later map. Give its end, it, its prefix, and its vectors' bytes."""
    if escape == _ESCAPE:
        if code[at] == _EXTRQ_INSERTQ:  # They have two immediates, where EVEX's opcode has none.
            raise LinkError(f"the instruction near {at:#x} cannot be decoded")
        if code[at] in _LONGER_ESCAPES:
            return at + 2, _LONGER_ESCAPES[code[at]] | code[at + 1], prefix, 16
        return at + 1, _0F | code[at], prefix, 16
    # Each of these holds a map, a vector length, and `fields` that end in an implied prefix.
    if escape == _VEX2:
        table, fields, length, at = 1, code[at], code[at] >> 2 & 1, at + 1
    elif escape == _VEX3:
        table, fields, length, at = code[at] & 31, code[at + 1], code[at + 1] >> 2 & 1, at + 2
    else:
        table, fields, length, at = code[at] & 7, code[at + 1], code[at + 2] >> 5 & 3, at + 3
    if not 1 <= table <= 7:
        raise LinkError(f"the instruction near {at:#x} is in the unknown map {table}")
    broadcast = escape == _EVEX and code[at - 1] & _EVEX_BROADCAST
    vector = 8 if broadcast else 16 << length
    return at + 1, table << 8 | code[at], _VECTOR_PREFIXES[fields & 3], vector


def _width(opcode: int, prefix: int, vector: int) -> int:
    if opcode in _SCALAR and prefix in (_REP, _REPNE):
        return 4 if prefix == _REP else 8
    return _WIDTHS.get(opcode, vector)
