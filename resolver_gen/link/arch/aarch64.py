"""aarch64: branches hold word distances, and data is reached by a page and its low 12 bits."""

import struct
from bisect import bisect_right
from collections.abc import Iterator, Sequence

import resolver_gen.link.arch.aarch64_decode as decode
from resolver_gen.link.arch.aarch64_extensions import LOWERED, extension_of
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
# By the size field of a literal load into a general register: LDR W, LDR X and LDRSW.
_LOADS_AT_OFFSET = (0xB9400000, 0xF9400000, 0xB9800000)
# The scheduler may put other work between loading a table's entry and adding the table to it.
_TABLE_WINDOW = 16


def _word_distance(name: str, shift: int, bits: int, *, loads: int = 0) -> RelocationEncoding:
    field = ((1 << bits) - 1) << shift
    return RelocationEncoding(
        name,
        4,
        lambda word, base, target: word & ~field | unsigned((target - base) >> 2, bits) << shift,
        lambda word, base: base + 4 * signed(word >> shift, bits),
        branch=not loads,
        loads=loads,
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


def _encode_near_pair(words: int, base: int, target: int) -> int:
    """Undo ld64's `ADR; NOP` in the same way."""
    return _encode_pair(decode.rd(words) << 32, base, target)


def _decode_near_pair(words: int, base: int) -> int:
    second, first = divmod(words, 1 << 32)
    return base + decode.adr_immediate(first) if second == decode.NOP else _decode_pair(words, base)


def _encode_load_pair(words: int, base: int, target: int) -> int:
    """Undo ld64's `NOP; LDR literal` as `ADRP; LDR`. The loaded register holds the page."""
    load, register = words >> 32, decode.rd(words >> 32)
    if decode.LOAD_LITERAL.matches(load):
        load = _LOADS_AT_OFFSET[decode.size_field(load)] | register << 5 | register
    page = _encode_page(decode.ADRP.bits | register, base, target)
    return page | _encode_low(load, base, target) << 32


def _decode_load_pair(words: int, base: int) -> int:
    second, first = divmod(words, 1 << 32)
    return LITERAL.decode(second, base + 4) if first == decode.NOP else _decode_pair(words, base)


BRANCH = _word_distance("branch", 0, 26)
CONDITIONAL = _word_distance("conditional branch", 5, 19)
TEST = _word_distance("test branch", 5, 14)
LITERAL = _word_distance("literal", 5, 19, loads=_WIDEST_LITERAL)
PAGE = RelocationEncoding("page", 4, _encode_page, _decode_page, mask=~_IN_PAGE)
LOW = RelocationEncoding("low bits", 4, _encode_low, _decode_low, mask=_IN_PAGE)
PAIR = RelocationEncoding("address pair", 8, _encode_pair, _decode_pair)
NEAR_PAIR = RelocationEncoding("near pair", 8, _encode_near_pair, _decode_near_pair)
LOAD_PAIR = RelocationEncoding("load pair", 8, _encode_load_pair, _decode_load_pair)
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
    encodings = (
        *COMMON_ENCODINGS, BRANCH, CONDITIONAL, TEST, LITERAL, PAGE, LOW, PAIR, NEAR, NEAR_PAIR,
        LOAD_PAIR,
    )  # fmt: skip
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

    def extensions(self, function: Atom, program: Surroundings) -> set[str]:
        needs = ((extension_of(word), word) for word in {*instructions(function, program)})
        return {n for n, word in needs if n and not any(each.matches(word) for each in LOWERED)}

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
                else:
                    uses.append(Use(site, encoding, site, target, encoding.loads))
        flow = Flow(function, words, pages, program)
        page_uses = _page_uses(flow, start) if pages else []
        if program.is_relaxed_by_ld64:
            _refuse_unmarked_data(function, words, page_uses, program.inline_data)
            uses = [*_with_ld64_pairs(uses, flow, start)]
        else:
            uses = [_with_lld_pair(use, words, start) for use in uses]
        uses += page_uses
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


def _with_lld_pair(use: Use, words: list[int], start: int) -> Use:
    """Join an `ADR` to the `NOP` before it."""
    index = (use.site - start) // 4
    if use.encoding is NEAR and index and words[index - 1] == decode.NOP:
        return Use(use.site - 4, PAIR, use.site - 4, use.target)
    return use


def _with_ld64_pairs(uses: list[Use], flow: Flow, start: int) -> Iterator[Use]:
    """Join an `ADR` to the `NOP` after it, and a literal load to the `NOP` before it.

    It does not matter whose `NOP` that was, as long as no other pair takes it and nothing branches
    between the two. No switch does, since ld64 relaxes only pairs within one basic block. A use
    that has no `NOP` stays as it is, and must then still reach its target.
    """
    words, taken = flow.words, set()
    for use in uses:
        index = (use.site - start) // 4
        if use.encoding is NEAR:
            spare, pair = index + 1, use._replace(encoding=NEAR_PAIR)
        elif use.encoding is LITERAL and _can_load_at_offset(words[index], use.target):
            width = decode.access_width(_LOADS_AT_OFFSET[decode.size_field(words[index])])
            spare, pair = index - 1, Use(use.site - 4, LOAD_PAIR, use.site - 4, use.target, width)
        else:
            yield use
            continue
        is_free = 0 <= spare < len(words) and words[spare] == decode.NOP and spare not in taken
        if is_free and max(index, spare) not in flow.branch_targets:
            taken.add(spare)
            yield pair
        else:
            yield use


def _can_load_at_offset(literal_load: int, target: int) -> bool:
    """A vector load has no register for the page, and an offset is scaled by the load's width."""
    if not decode.written(literal_load):
        return False
    return target % decode.access_width(_LOADS_AT_OFFSET[decode.size_field(literal_load)]) == 0


def _refuse_unmarked_data(
    function: Atom, words: list[int], page_uses: list[Use], inline_data: list[int]
) -> None:
    """Refuse a function that reads data which was decoded as instructions.

    Mach-O has no marks for most such data, and a number may have been taken for a branch.
    """
    targets = [use.target for use in page_uses]
    for index, word in enumerate(words[:-1]):
        encoding = ENCODING_BY_TOP_BYTE[word >> 24]
        is_switch = encoding is NEAR and decode.GENERAL_REGISTER_OFFSET.matches(words[index + 1])
        if encoding in (NEAR, LITERAL) and encoding and not is_switch:
            targets.append(encoding.decode(word, function.start + 4 * index))
    inside = (target for target in targets if function.start < target < function.end)
    if any(bisect_right(inline_data, target) % 2 == 0 for target in inside):
        raise LinkError("a function holds data among its instructions")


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
