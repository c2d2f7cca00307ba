"""Decodes every address in the output's atoms, and compares every other byte.

A word that the loader overwrites must be zero, whatever the original had there.
"""

from collections.abc import Collection
from contextlib import suppress

from resolver_gen.link.atoms import (
    DISTANCE,
    KEEPS,
    POINTER,
    Area,
    Atom,
    LinkError,
    Ref,
    RelocationEncoding,
)
from resolver_gen.link.check.destinations import Destinations
from resolver_gen.link.check.mismatch import Mismatch
from resolver_gen.link.input.program import Program
from resolver_gen.link.library import (
    WORD,
    Access,
    Library,
    Relocation,
    moved_pointer,
)


def check_contents(
    program: Program, output: Library, destinations: Destinations, frameless: Collection[Atom]
) -> tuple[dict[int, Relocation], dict[int, int]]:
    """Return the relocations that the atoms need, by site, and their FDEs, by function."""
    relocations: dict[int, Relocation] = {}
    frames, bindings, image = {}, destinations.bindings, output.image
    for atom, address in destinations.copies.items():
        shift = address - atom.start
        expected = bytearray(program.image[atom.start : atom.end])
        for site, relocation in program.relocations(atom.start, atom.end):
            words = bindings.words(site, relocation) if bindings else [relocation]
            relocations |= {site + shift + WORD * n: word for n, word in enumerate(words)}
            expected[site - atom.start : site - atom.start + WORD] = bytes(WORD)
        for ref in destinations.references(atom):
            site, encoding, base, _, _ = ref
            if encoding is KEEPS:
                if atom not in frameless:
                    frames[address] = destinations.address(atom, ref)
                continue
            target = destinations.address(atom, ref)
            if (
                encoding.plain
                and DISTANCE.unpack_from(image, site + shift)[0] == target - base - shift
            ):
                DISTANCE.pack_into(expected, site - atom.start, target - base - shift)
                continue
            if encoding is POINTER:
                relocations[site + shift] = moved_pointer(relocations.get(site + shift), target)
                continue
            found = output.image[site + shift : site + shift + encoding.size]
            field = slice(site - atom.start, site - atom.start + encoding.size)
            decoded = address_in(encoding, found, expected[field], base + shift)
            if decoded != target & encoding.mask and not _is_a_copy(program, output, ref, decoded):
                raise Mismatch(f"{encoding.name} at +{field.start:#x} in {program.name(atom)}")
            expected[field] = found
        if output.image[address : address + atom.size] != expected:
            raise Mismatch(f"content of {program.name(atom)}")
    return relocations, frames


def address_in(
    encoding: RelocationEncoding, found: bytes, original: bytes | bytearray, base: int
) -> int | None:
    """Return the bits of an address that a field holds, unless the rest of its instruction has
    changed.
    """
    new, old = int.from_bytes(found, "little"), int.from_bytes(original, "little")
    address = encoding.decode(new, base)
    with suppress(LinkError):
        return address if encoding.encode(old, base, address) == new else None
    return None


def _is_a_copy(program: Program, output: Library, ref: Ref, address: int | None) -> bool:
    """Return whether a load finds, in memory that cannot be written, the constant that it needs."""
    size = ref.encoding.loads
    if not size or address is None or ref.atom.area is not Area.CONST:
        return False
    return output.image.startswith(program.image[ref.target : ref.target + size], address) and any(
        start <= address <= end - size and Access.WRITE not in access
        for start, end, _, access in output.segments
    )
