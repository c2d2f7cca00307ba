"""aarch64: branches hold word distances, and data is reached by a page and its low 12 bits."""

import struct
from bisect import bisect_right
from collections.abc import Sequence

import resolver_gen.link.arch.aarch64_decode as decode
from resolver_gen.link.arch.aarch64_flow import Flow
from resolver_gen.link.arch.interface import Architecture, Surroundings
from resolver_gen.link.atoms import (
    COMMON_ENCODINGS,
    INDIRECT,
    Atom,
    LinkError,
    Ref,
    RelocationEncoding,
    Use,
    signed,
    unsigned,
)
from resolver_gen.link.library import (
    WORD,
)

_PAGE_BITS = 12
_IN_PAGE = (1 << _PAGE_BITS) - 1
_ADR_FIELD = decode.Encoding("x 11 xxxxx 1111111111111111111").mask
_LOW_FIELD = decode.Encoding("xxxxxxxxxx 111111111111").mask
_LAST_TWO_WORDS = 0xFF8
_WIDEST_LITERAL = 16
# The scheduler may put other work between loading a table's entry and adding the table to it.
_TABLE_WINDOW = 16


def _word_distance(name: str, shift: int, bits: int, *, branch: bool = True) -> RelocationEncoding:
    field = ((1 << bits) - 1) << shift
    return RelocationEncoding(
        name,
        4,
        lambda word, base, target: word & ~field | unsigned((target - base) >> 2, bits) << shift,
        lambda word, base: base + 4 * signed(word >> shift, bits),
        branch=branch,
    )


def _with_adr_immediate(word: int, value: int) -> int:
    bits = unsigned(value, 21)
    return word & ~_ADR_FIELD | (bits & 3) << 29 | (bits >> 2) << 5


def _encode_page(word: int, base: int, target: int) -> int:
    return _with_adr_immediate(word, (target >> _PAGE_BITS) - (base >> _PAGE_BITS))


def _decode_page(word: int, base: int) -> int:
    return ((base >> _PAGE_BITS) + decode.adr_immediate(word)) << _PAGE_BITS


def _low_scale(word: int) -> int:
    return decode.access_width(word) or 1


def _encode_low(word: int, _: int, target: int) -> int:
    offset, misaligned = divmod(target & _IN_PAGE, _low_scale(word))
    if misaligned:
        raise LinkError("an access to data has lost its alignment")
    return word & ~_LOW_FIELD | offset << 10


def _decode_low(word: int, _: int) -> int:
    return decode.imm12(word) * _low_scale(word)


def _encode_pair(words: int, base: int, target: int) -> int:
    """Undo LLD's `NOP; ADR`, whose 1 MiB may no longer reach, as `ADRP; ADD`."""
    register = decode.rd(words >> 32)
    add = _encode_low(decode.ADD_IMMEDIATE.bits | register << 5 | register, base, target)
    return _encode_page(decode.ADRP.bits | register, base, target) | add << 32


def _decode_pair(words: int, base: int) -> int:
    second, first = divmod(words, 1 << 32)
    if first == decode.NOP:
        return base + 4 + decode.adr_immediate(second)
    return _decode_page(first, base) + _decode_low(second, base)


BRANCH = _word_distance("branch", 0, 26)
CONDITIONAL = _word_distance("conditional branch", 5, 19)
TEST = _word_distance("test branch", 5, 14)
LITERAL = _word_distance("literal", 5, 19, branch=False)
PAGE = RelocationEncoding("page", 4, _encode_page, _decode_page, mask=~_IN_PAGE)
LOW = RelocationEncoding("low bits", 4, _encode_low, _decode_low, mask=_IN_PAGE)
PAIR = RelocationEncoding("address pair", 8, _encode_pair, _decode_pair)
NEAR = RelocationEncoding(
    "near address",
    4,
    lambda word, base, target: _with_adr_immediate(word, target - base),
    lambda word, base: base + decode.adr_immediate(word),
)


_ENCODINGS = {
    decode.B: BRANCH,
    decode.BL: BRANCH,
    decode.B_COND: CONDITIONAL,
    decode.CBZ_CBNZ: CONDITIONAL,
    decode.TBZ_TBNZ: TEST,
    decode.LOAD_LITERAL: LITERAL,
    decode.ADRP: PAGE,
    decode.ADR: NEAR,
}
ENCODING_BY_TOP_BYTE = [
    next((encoding for pattern, encoding in _ENCODINGS.items() if pattern.matches(top << 24)), None)
    for top in range(256)
]
"""The top byte tells whether an instruction holds an address, and how."""


class AArch64(Architecture):
    name = "aarch64"
    function_alignment = 16
    code_alignment = 1 << _PAGE_BITS
    encodings = (*COMMON_ENCODINGS, BRANCH, CONDITIONAL, TEST, LITERAL, PAGE, LOW, PAIR, NEAR)
    padding = 0
    return_zero = struct.pack("<2I", 0xD2800000, 0xD65F03C0)  # mov x0, #0; ret
    return_one = struct.pack("<2I", 0xD2800020, 0xD65F03C0)  # mov x0, #1; ret
    # adrp x0; add x0, x0; adrp x16; ldr x16, [x16]; br x16
    tail_call = struct.pack("<5I", 0x90000000, 0x91000000, 0x90000010, 0xF9400210, 0xD61F0200)

    def tail_call_references(self, stub: Atom, argument: Atom, slot: Atom) -> list[Ref]:
        fields = [(PAGE, argument), (LOW, argument), (PAGE, slot), (LOW, slot)]
        return [
            Ref(stub.start + 4 * index, encoding, stub.start + 4 * index, atom.start, atom)
            for index, (encoding, atom) in enumerate(fields)
        ]

    def only_reads(self, image: bytes, ref: Ref) -> bool:
        # Every atomic operation reads a flag that one constructor sets.
        if ref.encoding is not LOW:
            return ref.encoding is PAGE  # Each instruction that completes it has its own reference.
        (word,) = decode.words(image, ref.site, ref.site + 4)
        access = decode.transfer(word)
        return bool(access and access.load and access.width < WORD)

    def is_hazardous(self, references: Sequence[Ref], shift: int) -> bool:
        # Cortex-A53 erratum 843419 needs an ADRP in one of the last two words of a page.
        return any(
            ref.encoding is PAGE and (ref.site + shift) & _LAST_TWO_WORDS == _LAST_TWO_WORDS
            for ref in references
        )

    def scan(self, function: Atom, program: Surroundings) -> list[Use]:
        start, end = function.start, function.end
        words = instructions(function, program)
        uses, pages = [], {}
        for index, word in enumerate(words):
            if encoding := ENCODING_BY_TOP_BYTE[word >> 24]:
                site = start + 4 * index
                target = encoding.decode(word, site)
                if encoding is PAGE:
                    pages[index] = target
                elif start <= target < end and (encoding, target) != (NEAR, start):
                    # It needs no patch. But a function that takes its own address must not fold.
                    continue
                elif encoding is NEAR and index and words[index - 1] == decode.NOP:
                    uses.append(Use(site - 4, PAIR, site - 4, target))
                else:
                    uses.append(
                        Use(
                            site,
                            encoding,
                            site,
                            target,
                            _WIDEST_LITERAL if encoding is LITERAL else 0,
                        )
                    )
        if pages:
            uses += _page_uses(Flow(function, words, pages, program), start)
        if any(_adds_table_to_entry(words, i) for i in decode.LDRSW_SCALED_INDEX.indices(words)):
            uses = [use._replace(indexed=not use.width) for use in uses]
        if not all(decode.RET.matches(words[i]) for i in decode.BRANCH_TO_REGISTER.indices(words)):
            uses.append(Use(start, INDIRECT, start, start))
        return uses


def instructions(function: Atom, program: Surroundings) -> list[int]:
    """Return a function's words, with any data among them blanked."""
    words = decode.words(program.image, function.start, function.end)
    edges = program.inline_data
    first, last = bisect_right(edges, function.start), bisect_right(edges, function.end - 1)
    if (first == last and first % 2 == 0) or program.is_import_stub(function):
        return words
    return [
        0 if bisect_right(edges, function.start + 4 * index) % 2 else word
        for index, word in enumerate(words)
    ]


def _page_uses(flow: Flow, start: int) -> list[Use]:
    """Return each ADRP one use per instruction that completes it, so that all must agree."""
    uses, completed = [], {}
    for index, completions in flow.completions().items():
        targets = {
            at: (flow.pages[index] + _decode_low(flow.words[at], 0)) for at in sorted(completions)
        }
        for at, target in targets.items():
            width = decode.access_width(flow.words[at])
            uses.append(Use(start + 4 * index, PAGE, start + 4 * index, target, width))
            completed[at] = Use(start + 4 * at, LOW, start + 4 * at, target, width)
        if (spread := min(targets.values()) ^ max(targets.values())) != 0:
            # Addresses that share an ADRP lie in one aligned block, which must not be split.
            block = 1 << spread.bit_length()
            first = min(targets.values()) & -block
            uses.append(Use(start + 4 * index, PAGE, start + 4 * index, first, block))
    return [*dict.fromkeys(uses), *completed.values()]


def _adds_table_to_entry(words: list[int], index: int) -> bool:
    """Recognise `ldrsw entry, [table, index, lsl 2]`, followed by the sum of entry and table."""
    operands = {decode.rd(words[index]), decode.rn(words[index])}
    return any(
        decode.ADD_UNSHIFTED.matches(word) and {decode.rn(word), decode.rm(word)} == operands
        for word in words[index + 1 : index + _TABLE_WINDOW]
    )
