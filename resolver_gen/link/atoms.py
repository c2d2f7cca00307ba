"""The linker's vocabulary: atoms, the references between them, and how a reference is encoded."""

import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import NamedTuple, TypeVar

_Record = TypeVar("_Record", bound=tuple[object, ...])

DISTANCE = struct.Struct("<i")


class LinkError(Exception):
    """The library holds something that the linker does not understand, so it will not guess."""


SPLIT_OFF = ".cold"
"""In the name of a part that GCC moves out of a function. It may hold the landing pads."""


class Area(IntEnum):
    """The output section that an atom goes to."""

    LSDA = 0
    CONST = 1
    TABLE = 2
    UNWIND = 3
    CODE = 4
    RELRO = 5
    DATA = 6
    BSS = 7


WRITABLE = (Area.DATA, Area.BSS)
UNWINDING = (Area.LSDA, Area.UNWIND)
"""Only the unwinder follows these, and it writes nothing."""


class Atom(NamedTuple):
    """A range of the input that moves as one, and keeps its address modulo `align`.

    Data atoms may overlap. Those that do are laid out together, so they still share their bytes.
    """

    start: int
    end: int
    area: Area
    align: int

    @property
    def size(self) -> int:
        return self.end - self.start


@dataclass(frozen=True, eq=False)
class RelocationEncoding:
    """One way of storing an address in `size` little-endian bytes.

    `encode(word, base, target)` gives the new word, and `decode(word, base)` gives back the bits
    of the target that `mask` selects. A `branch` transfers control without exposing the address.
    A `plain` encoding is a signed 32-bit distance and no more, as nearly all on x86-64 are.
    One that only `loads` up to so many bytes can be served by a copy of a constant.
    """

    name: str
    size: int
    encode: Callable[[int, int, int], int]
    decode: Callable[[int, int], int]
    mask: int = -1
    branch: bool = False
    plain: bool = False
    loads: int = 0


class Use(NamedTuple):
    """An address found at `site`, relative to `base`, whose atom is not yet known.

    `width` covers the bytes that are accessed directly, and is 0 if the address itself is taken.
    `indexed` says that the code may read a table of 32-bit offsets there.
    """

    site: int
    encoding: RelocationEncoding
    base: int
    target: int
    width: int = 0
    indexed: bool = False


class Ref(NamedTuple):
    """A use whose `target` moves with `atom`. `site` and `base` move with the referring atom."""

    site: int
    encoding: RelocationEncoding
    base: int
    target: int
    atom: Atom


Graph = Mapping[Atom, Sequence[Ref]]
"""The atoms to be written, each with where its references now lead."""


def records(kind: type[_Record], rows: Iterable[tuple[object, ...]]) -> list[_Record]:
    """Make many named tuples, without a call into Python for each."""
    return [*map(partial(tuple.__new__, kind), rows)]


def signed(value: int, bits: int) -> int:
    """Read the low `bits` of a value as two's complement."""
    sign = 1 << (bits - 1)
    return ((value & (2 * sign - 1)) ^ sign) - sign


def unsigned(value: int, bits: int) -> int:
    """Write a value as `bits` of two's complement, or refuse if it does not fit."""
    if value >> (bits - 1) not in (0, -1):
        raise LinkError(f"an offset of {value} does not fit its {bits}-bit field")
    return value & ((1 << bits) - 1)


def relative(name: str, size: int, *, branch: bool = False) -> RelocationEncoding:
    """Return the encoding of a plain signed distance from the base."""
    return RelocationEncoding(
        name,
        size,
        lambda _, base, target: unsigned(target - base, 8 * size),
        lambda word, base: base + signed(word, 8 * size),
        branch=branch,
        plain=size == DISTANCE.size,
    )


REL32 = relative("offset", 4)
REL64 = relative("wide offset", 8)
BACK32 = RelocationEncoding(
    "back offset", 4, lambda _, base, target: base - target, lambda w, base: base - w
)
# The loader fills a pointer from its relocation, so the word in the file stays zero.
POINTER = RelocationEncoding("pointer", 8, lambda *_: 0, lambda *_: 0, mask=0)
# A function keeps its unwind entry alive without holding its address.
KEEPS = RelocationEncoding("dependency", 0, lambda *_: 0, lambda *_: 0, mask=0)
# A function that calls or jumps through a pointer has one of these, to itself.
INDIRECT = RelocationEncoding(
    "indirect transfer", 0, lambda *_: 0, lambda *_: 0, mask=0, branch=True
)
COMMON_ENCODINGS = (REL32, REL64, BACK32, POINTER, KEEPS, INDIRECT)
