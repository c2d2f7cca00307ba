"""Describes code apart from where it lies."""

import hashlib

from resolver_gen.link.atoms import DISTANCE, Atom, LinkError
from resolver_gen.link.input.image import Image


def without_addresses(program: Image, atom: Atom) -> bytes:
    content = bytearray(program.image[atom.start : atom.end])
    for ref in program.references(atom):
        if ref.encoding.plain:
            DISTANCE.pack_into(content, ref.site - atom.start, 0)
            continue
        field = slice(ref.site - atom.start, ref.site - atom.start + ref.encoding.size)
        word = ref.encoding.encode(int.from_bytes(content[field], "little"), 0, 0)
        content[field] = word.to_bytes(ref.encoding.size, "little")
    return bytes(content)


def fingerprint(program: Image, symbol: str) -> bytes:
    """Return the SHA-256 of a function's code, without the addresses of what it calls and reads."""
    if not (function := program.functions.get(program.address(symbol))):
        raise LinkError(f"its symbol {symbol} is not a function")
    return hashlib.sha256(without_addresses(program, function)).digest()
