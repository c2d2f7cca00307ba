"""The aarch64 decoder, against Capstone, on every distinct instruction of LiteRT's library.

What an instruction does is read from Capstone's text, since its lists of accessed registers are
incomplete and ten times as slow.
"""

import re
import struct
from functools import cache

import capstone
import pytest
from support.machines import release_for

from resolver_gen.link import read_binary
from resolver_gen.link.arch import aarch64
from resolver_gen.link.arch import aarch64_decode as decode

BASE = 1 << 32
# Scalable instructions with a general result, which no kernel uses yet.
RARE = [0x04BF5020, 0x25208001, 0x252C8802, 0x0520A003, 0x0531A004, 0x0420F3E5, 0x04615026]
RDSVL = decode.Encoding("00000100 10 1 11111 01011")
ONLY_READS = re.compile(r"st(?!l?x[rp])|c?cm[pn]$|tst$|[ct]bn?z$|br$|ret$|ctermeq$|ctermne$")
WRITES_SECOND = re.compile(r"ld(add|clr|eor|set|[su]m(ax|in))|swp")
WRITES_BOTH = re.compile(r"ld(n|a?x)?p")
GENERAL = re.compile(r"[wx](\d+|zr)$|w?sp$")
FIXED_OFFSET = re.compile(r"(\w+), (?:(\w+), )?\[(\w+)(?:, #(-?\w+))?\]$")
PLAIN_TRANSFER = re.compile(r"(ld|st)(p|u?r)(s?[bhw])?$|prfu?m$")
WIDTHS = {"b": 1, "h": 2, "w": 4, "s": 4, "x": 8, "d": 8, "q": 16}
FORMS = {
    **dict.fromkeys(("b", "bl"), aarch64.BRANCH),
    **dict.fromkeys(("cbz", "cbnz"), aarch64.CONDITIONAL),
    **dict.fromkeys(("tbz", "tbnz"), aarch64.TEST),
    "adrp": aarch64.PAGE,
    "adr": aarch64.NEAR,
}


@cache
def disassembly():
    """Each word that Capstone knows with its address, mnemonic and operands, and the others."""
    program = read_binary((release_for("aarch64").release.library).read_bytes())
    distinct = set(RARE)
    for function in program.functions.values():
        distinct.update(aarch64.instructions(function, program))
    words = sorted(distinct)
    engine = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)
    engine.skipdata = True
    lines = engine.disasm_lite(struct.pack(f"<{len(words)}I", *words), BASE)
    rows = [(word, at, name, text) for word, (at, _, name, text) in zip(words, lines, strict=True)]
    known = [row for row in rows if row[2] != ".byte"]
    assert len(known) > 300_000
    return known, [row[0] for row in rows if row[2] == ".byte"]


@cache
def number(operand):
    """A general register's number, or None for any other operand."""
    if not GENERAL.match(operand):
        return None
    return int(operand[1:]) if operand[1:].isdigit() else decode.SP


@pytest.mark.slow
def test_forms_and_targets():
    for word, at, name, text in disassembly()[0]:
        form = aarch64.CONDITIONAL if name.startswith("b.") else FORMS.get(name)
        if name in ("ldr", "ldrsw", "prfm") and "[" not in text:
            form = aarch64.LITERAL
        assert aarch64.ENCODING_BY_TOP_BYTE[word >> 24] is form, (name, text)
        if form:
            target = int(text.rpartition("#")[2], 0)
            assert form.decode(word, at) == target, (name, text)
            assert form.encode(form.encode(word, 0, 0), at, target) == word, (name, text)
            distance = (target - at) // 4 if form.branch else None
            assert decode.branch_distance(word) == distance, (name, text)


@pytest.mark.slow
def test_what_ends_a_path():
    encodings = {"br": decode.BR, "blr": decode.BLR, "ret": decode.RET, "brk": decode.BRK}
    words, _, names, _ = zip(*disassembly()[0], strict=True)
    for wanted, encoding in encodings.items():
        assert encoding.indices(words) == [i for i, name in enumerate(names) if name == wanted]


@cache
def results(name):
    """Which operands an instruction writes."""
    if ONLY_READS.match(name):
        return slice(0)
    return slice(1, 2) if WRITES_SECOND.match(name) else slice(2 if WRITES_BOTH.match(name) else 1)


def test_written_registers():
    # 31 is the stack pointer or the zero register, and never holds a page.
    below_31 = (1 << 31) - 1
    for word, _, name, text in disassembly()[0]:
        operands = text.split(", ")[results(name)]
        if text.endswith("]!") or re.search(r"\[(x\d+|sp)\], ", text):
            operands.append(re.findall(r"\[(\w+)", text)[-1])
        expected = sum({1 << n for n in map(number, operands) if n is not None})
        if name in ("bl", "blr"):
            expected = decode.CALLER_SAVED
        assert decode.written(word) & below_31 == expected & below_31, (name, text)


def test_transfers_and_completed_addresses():
    for word, _, name, text in disassembly()[0]:
        parts = PLAIN_TRANSFER.match(name) and FIXED_OFFSET.match(text)
        if not parts or (name.startswith(("ldr", "str")) and parts[1][0] in "zp"):
            assert decode.transfer(word) is None, (name, text)
            assert decode.access_width(word) == 0, (name, text)
            continue
        prefetch, operands = name.startswith("prf"), [part for part in parts.group(1, 2) if part]
        width = 8 if prefetch else WIDTHS[name[-1] if name[-1] in "bhw" else parts[1][0]]
        registers = tuple(number(operand) if width == 8 else None for operand in operands)
        base, offset = number(parts[3]), int(parts[4] or "0", 0)
        expected = decode.Transfer(not name.startswith("st"), base, offset, width, registers)
        assert decode.transfer(word) == expected, (name, text)
        if name.startswith(("ldr", "str", "prfm")):
            assert decode.completed_register(word) == base, (name, text)
            assert decode.access_width(word) == width, (name, text)
            assert aarch64.LOW.decode(word, 0) == offset, (name, text)


def test_copies_and_additions():
    for word, _, name, text in disassembly()[0]:
        move = name == "mov" and re.fullmatch(r"(x\w+), (x\w+)", text)
        assert decode.moved(word) == ((number(move[2]), number(move[1])) if move else None), text
        if add := name == "add" and re.fullmatch(r"(?:x\d+|sp), (\w+), #(\w+)", text):
            assert decode.completed_register(word) == number(add[1]), text
            assert aarch64.LOW.decode(word, 0) == int(add[2], 0), text
        elif decode.ADD_IMMEDIATE.matches(word):
            assert (name, "sp" in text) == ("mov", True)


def test_what_capstone_lacks_is_scalable_and_holds_no_address():
    """It predates SME2. Of those instructions, only RDSVL writes a general register."""
    unknown = disassembly()[1]
    scalable = decode.Encoding("xxx 00x0")
    assert 0 < len(unknown) < 1000
    for word in unknown:
        assert scalable.matches(word)
        assert aarch64.ENCODING_BY_TOP_BYTE[word >> 24] is None
        assert decode.written(word) == (1 << decode.rd(word) if RDSVL.matches(word) else 0)
