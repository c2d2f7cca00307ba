"""Builds the GNU hash table, by which the loader finds an export.

A Bloom filter, with two bits set per name, turns away most names that other libraries define. For
the rest, the hash picks a bucket: a run of consecutive symbols, whose hashes the chain repeats. The
lowest bit of an entry ends its run.

    symbols   5: open   6: read   7: close
    buckets   5, 0, 7               the second is empty
    chain     hash(open) & ~1, hash(read) | 1, hash(close) | 1
"""

import struct
from collections.abc import Collection

from elftools.elf.hash import GNUHashTable

from resolver_gen.link.formats.elf.constants import BLOOM_WORD_BITS, END_OF_CHAIN, HASH_HEADER

_NAMES_PER_BUCKET, _NAMES_PER_BLOOM_WORD = 4, 8
# The second bit comes from the top of the hash, as the bottom picks the word and the first bit.
_BLOOM_SHIFT = 26


class HashTable:
    def __init__(self, names: Collection[str]) -> None:
        self._hashes = {name: GNUHashTable.gnu_hash(name) for name in names}
        self._bucket_count = max(1, len(names) // _NAMES_PER_BUCKET)
        self.names = sorted(names, key=lambda name: (self._bucket(name), name))
        """In the order that the symbol table must have."""

    def _bucket(self, name: str) -> int:
        return self._hashes[name] % self._bucket_count

    def _bloom_filter(self) -> list[int]:
        # The loader needs a power of two.
        words = [0] * (1 << (len(self.names) // _NAMES_PER_BLOOM_WORD).bit_length())
        for value in self._hashes.values():
            word, bit = divmod(value, BLOOM_WORD_BITS)
            words[word % len(words)] |= 1 << bit | 1 << (value >> _BLOOM_SHIFT)
        return words

    def content(self, first_row: int) -> bytes:
        """Return the table, for names that start at `first_row` of the symbol table."""
        buckets, chain = [0] * self._bucket_count, list[int]()
        for row, name in enumerate(self.names, first_row):
            if buckets[self._bucket(name)]:
                chain[-1] &= ~END_OF_CHAIN
            else:
                buckets[self._bucket(name)] = row
            chain.append(self._hashes[name] | END_OF_CHAIN)
        bloom = self._bloom_filter()
        header = HASH_HEADER.pack(len(buckets), first_row, len(bloom), _BLOOM_SHIFT)
        layout = f"<{len(bloom)}Q{len(buckets) + len(chain)}I"
        return header + struct.pack(layout, *bloom, *buckets, *chain)
