"""Encodes an atom's references again, for where everything now lies."""

from collections.abc import Iterable, Mapping

from resolver_gen.link.atoms import DISTANCE, Atom, Ref


def patch(
    memory: bytearray, shift: int, refs: Iterable[Ref], addresses: Mapping[Atom, int]
) -> None:
    """Encode an atom's references for their new addresses.

    `shift` is how far the atom has moved.
    """
    for site, encoding, base, target, owner in refs:
        if not encoding.mask:  # The file holds no bit of this address.
            continue
        moved = target + addresses[owner] - owner.start
        if encoding.plain:
            DISTANCE.pack_into(memory, site + shift, moved - base - shift)
            continue
        field = slice(site + shift, site + shift + encoding.size)
        word = encoding.encode(int.from_bytes(memory[field], "little"), base + shift, moved)
        memory[field] = word.to_bytes(encoding.size, "little")
