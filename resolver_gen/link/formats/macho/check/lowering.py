"""Checks each instruction that was lowered, and puts the original back for the shared check."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import resolver_gen.link.arch.aarch64_decode as decode
from resolver_gen.link.arch.aarch64 import instructions
from resolver_gen.link.arch.aarch64_decode import Encoding, rd, rm, rn, rt2
from resolver_gen.link.arch.aarch64_extensions import EOR3, LDAPR, SDOT
from resolver_gen.link.atoms import Atom
from resolver_gen.link.check.mismatch import Mismatch
from resolver_gen.link.formats.macho.read.dylib import Dylib
from resolver_gen.link.input.program import Program

_LDAR = Encoding("ss 001000 1 1 0 11111 1 11111")
_EOR = Encoding("01101110 001 mmmmm 000111")
# With the registers of the SDOT, and two that are borrowed.
_DOT_PRODUCT = (
    "10101101 10 1110110 {b} 11111 {a}",  # stp a, b, [sp, #-160]!
    "00001110 001 {m} 110000 {n} {a}",  # smull a.8h, n.8b, m.8b
    "01001110 001 {m} 110000 {n} {b}",  # smull2 b.8h, n.16b, m.16b
    "01001110 011 00000 001010 {a} {a}",  # saddlp a.4s, a.8h
    "01001110 011 00000 001010 {b} {b}",
    "01001110 101 {b} 101111 {a} {a}",  # addp a.4s, a.4s, b.4s
    "01001110 101 {a} 100001 {d} {d}",  # add d.4s, d.4s, a.4s
    "10101100 11 0001010 {b} 11111 {a}",  # ldp a, b, [sp], #160
)


def as_before_lowering(
    program: Program,
    is_lowered: Callable[[Sequence[str]], bool],
    dylib: Dylib,
    placed: Mapping[Atom, int],
) -> Dylib:
    image, main = bytearray(dylib.image), program.main
    checks = {LDAPR: _is_the_same_load, EOR3: _is_the_same_sum, SDOT: _is_the_same_product}
    for function in (atom for atom in placed if main.functions.get(atom.start) == atom):
        words = instructions(function, main) if is_lowered(main.names[function.start]) else []
        for pattern, is_equivalent in checks.items():
            for index in pattern.indices(words):
                site = placed[function] + 4 * index
                if not is_equivalent(dylib.image, site, words[index]):
                    raise Mismatch(f"lowered code at +{4 * index:#x} in {program.name(function)}")
                image[site : site + 4] = words[index].to_bytes(4, "little")
    return dylib.with_memory(bytes(image), dylib.relocations)


def _is_the_same_load(image: bytes, site: int, original: int) -> bool:
    (found,) = decode.words(image, site, site + 4)
    return _LDAR.matches(found) and all(
        f(found) == f(original) for f in (decode.size_field, rn, rd)
    )


def _veneer(image: bytes, site: int, count: int) -> list[int]:
    """Return the instructions that a site branches to, if it does and they branch back."""
    (jump,) = decode.words(image, site, site + 4)
    start = site + 4 * (decode.branch_distance(jump) or 0)
    *steps, back = decode.words(image, start, start + 4 * count + 4)
    comes_back = start + 4 * (count + (decode.branch_distance(back) or 0)) == site + 4
    return steps if comes_back and decode.B.matches(jump) and decode.B.matches(back) else []


def _is_the_same_sum(image: bytes, site: int, original: int) -> bool:
    """Run the veneer on symbols: a register holds the set of those that are XORed in it."""
    steps, registers = _veneer(image, site, 2), [{number} for number in range(32)]
    wanted, operands = [*registers], Counter(field(original) for field in (rn, rm, rt2))
    wanted[rd(original)] = {number for number, count in operands.items() if count % 2}
    for step in steps:
        registers[rd(step)] = registers[rn(step)] ^ registers[rm(step)]
    return bool(steps) and all(map(_EOR.matches, steps)) and registers == wanted


def _is_the_same_product(image: bytes, site: int, original: int) -> bool:
    if not (steps := _veneer(image, site, len(_DOT_PRODUCT))):
        return False
    own = {"d": rd(original), "n": rn(original), "m": rm(original)}
    borrowed = {"a": rd(steps[0]), "b": rt2(steps[0])}
    fields = {name: f"{number:05b}" for name, number in (own | borrowed).items()}
    wanted = [Encoding(pattern.format(**fields)).bits for pattern in _DOT_PRODUCT]
    return steps == wanted and len({*borrowed.values()} - {*own.values()}) == len(borrowed)
