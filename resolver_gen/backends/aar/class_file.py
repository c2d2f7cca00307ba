"""Finds the native methods that a compiled Java class declares."""

import io
import struct
from collections.abc import Iterator

from resolver_gen.shim.java import Native

_MAGIC = 0xCAFEBABE
_TEXT, _CLASS, _TWO_SLOTS = 1, 7, (5, 6)
_CONSTANT_BYTES = {3: 4, 4: 4, 5: 8, 6: 8, 8: 2, 15: 3, 16: 2, 19: 2, 20: 2}
_CONSTANT_BYTES |= dict.fromkeys((9, 10, 11, 12, 17, 18), 4)
_NATIVE = 0x100


def native_methods(content: bytes) -> Iterator[Native]:
    """Raise `ValueError` if it is damaged."""
    try:
        yield from _read(io.BytesIO(content))
    except (KeyError, struct.error):
        raise ValueError("a class in it is damaged") from None


def _read(stream: io.BytesIO) -> Iterator[Native]:
    def numbers(layout: str) -> tuple[int, ...]:
        return struct.unpack(f">{layout}", stream.read(struct.calcsize(f">{layout}")))

    magic, slots = numbers("I4xH")
    if magic != _MAGIC:
        raise KeyError(magic)
    texts, classes, slot = {}, {}, 1
    while slot < slots:
        (tag,) = numbers("B")
        if tag == _TEXT:
            texts[slot] = stream.read(*numbers("H")).decode(errors="replace")
        elif tag == _CLASS:
            (classes[slot],) = numbers("H")
        else:
            stream.read(_CONSTANT_BYTES[tag])
        slot += 1 + (tag in _TWO_SLOTS)
    own, interfaces = numbers("2xH2xH")
    stream.read(2 * interfaces)
    for are_methods in (False, True):
        for _ in range(*numbers("H")):
            access, name, descriptor, attributes = numbers("4H")
            for _ in range(attributes):
                stream.read(*numbers("2xI"))
            if are_methods and access & _NATIVE:
                yield Native(texts[classes[own]], texts[name], texts[descriptor])
