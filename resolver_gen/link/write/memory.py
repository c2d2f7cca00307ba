"""Fills the memory of a shared library, whatever its format.

A relocation takes 24 bytes, and the packed kinds need a recent loader. So a library with a
relocator fills its own pointers. Until then, each holds its target and the way to the next.

    0x3000  0x1240, 8      becomes   base + 0x1240
    0x3008  0x1200, 0      becomes   base + 0x1200, and is the last
"""

from collections.abc import Mapping
from itertools import pairwise

from resolver_gen.link.atoms import Atom
from resolver_gen.link.chain import CHAIN_HEAD, CHAIN_LINK
from resolver_gen.link.library import Relocation
from resolver_gen.link.write.kept import Kept
from resolver_gen.link.write.patch import patch


def copy_and_patch(kept: Kept, addresses: Mapping[Atom, int], memory: bytearray) -> None:
    kept.copy(addresses, memory)
    # Atoms may overlap, so none is patched until all are copied.
    for atom, address in addresses.items():
        patch(memory, address - atom.start, kept.graph[atom], addresses)


def words_to_fill(
    kept: Kept, addresses: Mapping[Atom, int]
) -> tuple[dict[int, int], dict[int, Relocation]]:
    """Return the library's own pointers with their targets, and its other relocations, by site."""
    pointers, relocations = {}, {}
    for site, (atom, relocation) in kept.relocations.items():
        address = site + addresses[atom] - atom.start
        if ref := kept.pointers.get(site):
            pointers[address] = ref.target + addresses[ref.atom] - ref.atom.start
        else:
            relocations[address] = relocation
    return pointers, relocations


def write_chain(
    pointers: Mapping[int, int], head: int, protected: tuple[int, int], memory: bytearray
) -> None:
    """Link the pointers into a chain. `protected` is the range that the loader makes read-only."""
    sites = sorted(pointers)
    for site, following in pairwise([*sites, *sites[-1:]]):
        CHAIN_LINK.pack_into(memory, site, pointers[site], following - site)
    CHAIN_HEAD.pack_into(memory, head, head, sites[0] if sites else 0, *protected)
