"""The x86-64 decoder, against iced-x86: on LiteRT's own code, and on every opcode."""

from itertools import product

import pytest
from support.bench import linker_of
from support.machines import each_release, release_for

from resolver_gen.link.arch.x86_64_decode import decode
from resolver_gen.link.atoms import LinkError

iced = pytest.importorskip("iced_x86", reason="iced-x86 has no wheel for this machine")
EVERY_OPCODE = range(0x800)


def assert_agrees(ours, theirs, start, end):
    assert ours.end == theirs.next_ip, theirs
    if theirs.is_ip_rel_memory_operand:
        assert ours.target == theirs.ip_rel_memory_address, theirs
        if ours.width:
            assert theirs.mnemonic != iced.Mnemonic.LEA
            assert ours.width >= iced.MemorySizeExt.size(theirs.memory_size), theirs
    elif theirs.near_branch_target and not start <= theirs.near_branch_target < end:
        assert ours.target % 2**64 == theirs.near_branch_target, theirs
    else:
        assert ours.target is None, theirs


@each_release
def test_every_instruction_of_a_release(version):
    program = linker_of(release_for("x86_64", version)).binary
    count = 0
    for start, end, *_ in program.functions.values():
        theirs = iced.Decoder(64, bytes(program.image[start:end]), ip=start)
        for pair in zip(decode(program.image, start, end, EVERY_OPCODE), theirs, strict=True):
            assert_agrees(*pair, start, end)
            count += 1
    assert count > 1_000_000


def lead_ins():
    """All that can stand before an opcode: legacy prefixes with an escape, VEX, and EVEX."""
    for parts in product(("", "66", "f2", "f3", "66f2"), ("", "48"), ("", "0f", "0f38", "0f3a")):
        yield bytes.fromhex("".join(parts))
    for prefix, wide, length in product(range(4), (0, 0x80), (0, 4)):
        yield bytes([0xC5, 0xF8 | length | prefix])
        for table in (1, 2, 3):
            yield bytes([0xC4, 0xE0 | table, wide | 0x78 | length | prefix])
    for prefix, wide, table in product(range(4), (0, 0x80), (1, 2, 3, 5, 6)):
        for length in (0x08, 0x28, 0x48, 0x58):
            yield bytes([0x62, 0xF0 | table, wide | 0x7C | prefix, length])


# A register, RIP-relative with each opcode extension, and each size of SIB and displacement.
OPERANDS = [b"\xc1", *(bytes([n << 3 | 5]) for n in range(8)), b"\x04\x25", b"\x44\x24", b"\x83"]


def test_every_opcode_is_decoded_alike_or_refused():
    agreed, refused = 0, set()
    for lead_in, opcode, operand in product(lead_ins(), range(256), OPERANDS):
        code = bytearray(lead_in + bytes([opcode]) + operand + b"\x11\x12\x13\x14" * 3)
        theirs = iced.Decoder(64, bytes(code)).decode()
        if theirs.is_invalid:
            continue
        try:
            (ours,) = decode(code, 0, theirs.len, EVERY_OPCODE)
        except LinkError:
            refused.add(
                iced.Formatter(iced.FormatterSyntax.INTEL).format_mnemonic(theirs).split()[-1]
            )
            continue
        assert_agrees(ours, theirs, 0, theirs.len)
        agreed += 1
    assert agreed > 100_000
    # Only what compilers do not emit: moves to control registers, and vendors' own extensions.
    assert refused == {"mov", "vmread", "femms", "xstore", "extrq", "insertq"}


@pytest.mark.parametrize(
    "code", ["d5 00 90", "62 f4 7c 08 01 c0", "c4 e9 78 01 c0", "48 8b 05 00"], ids=str
)
def test_what_is_not_understood_is_refused(code):
    code = bytearray.fromhex(code)
    with pytest.raises(LinkError):
        list(decode(code + bytes(8), 0, len(code), ()))
