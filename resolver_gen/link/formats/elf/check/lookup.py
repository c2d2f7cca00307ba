"""Looks each export up in the output's hash table, as the loader will."""

import struct

from elftools.elf.hash import GNUHashTable

from resolver_gen.link.check.mismatch import Mismatch
from resolver_gen.link.formats.elf.constants import (
    BLOOM_WORD_BITS,
    END_OF_CHAIN,
    HASH_HEADER,
    SYMBOL,
)
from resolver_gen.link.formats.elf.reader import SharedObject


def check_lookup(output: SharedObject) -> None:
    table, symbols = output.sections[".gnu.hash"], output.sections[".dynsym"]
    bucket_count, first, word_count, shift = HASH_HEADER.unpack_from(output.image, table.start)
    names = [*output.exports]
    body = struct.Struct(f"<{word_count}Q{bucket_count + len(names)}I")
    if (
        table.end - table.start != HASH_HEADER.size + body.size
        or symbols.end - symbols.start != SYMBOL.size * (first + len(names))
        or word_count.bit_count() != 1
    ):
        raise Mismatch("size of the hash table")
    numbers = body.unpack_from(output.image, table.start + HASH_HEADER.size)
    bloom, buckets, chain = numbers[:word_count], numbers[word_count:], numbers[-len(names) :]
    for index, name in enumerate(names):
        value = GNUHashTable.gnu_hash(name)
        word = bloom[value // BLOOM_WORD_BITS % word_count]
        start = buckets[value % bucket_count] - first
        if not (
            all(word >> bit % BLOOM_WORD_BITS & 1 for bit in (value, value >> shift))
            and 0 <= start <= index
            and not any(entry & END_OF_CHAIN for entry in chain[start:index])
            and chain[index] | END_OF_CHAIN == value | END_OF_CHAIN
        ):
            raise Mismatch(f"the hash table does not lead to {name}")
