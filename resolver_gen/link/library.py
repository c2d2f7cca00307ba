"""A linked library, described in terms that every file format shares.

Each format's reader gives a `Library`. The passes and the structural check see nothing else of a
file, so they test a section's role and never its name.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from enum import Enum, IntEnum, IntFlag, auto
from typing import NamedTuple, Self

WORD = 8


class Role(Enum):
    """What a section holds."""

    CODE = auto()
    IMPORT_STUBS = auto()
    """Code that jumps to an import, as in ELF's PLT."""
    ADDRESS_SLOTS = auto()
    """Words that the loader fills with addresses, as in ELF's GOT."""
    CONST = auto()
    STRINGS = auto()
    """Nothing but strings that end in a null byte."""
    RELRO = auto()
    """Data that is read-only once the loader has relocated it."""
    DATA = auto()
    ZEROED = auto()
    UNWIND = auto()
    COMPACT_UNWIND = auto()
    """A `COMPACT_RECORD` for each function that has unwind rules."""
    LSDA = auto()
    CONSTRUCTORS = auto()
    DESTRUCTORS = auto()
    METADATA = auto()
    """Tables that only the loader reads."""


class Section(NamedTuple):
    """An `indivisible` section is kept whole, since code may walk it from one end to the other."""

    name: str
    start: int
    end: int
    align: int
    role: Role
    indivisible: bool = False


class Access(IntFlag):
    """A segment's permissions."""

    EXECUTE = 1
    WRITE = 2
    READ = 4


class Segment(NamedTuple):
    """Memory that the loader maps from `offset` in the file."""

    start: int
    end: int
    offset: int
    access: Access


class SymbolKind(IntEnum):
    UNTYPED = 0
    OBJECT = 1
    FUNCTION = 2
    THREAD_LOCAL = 3


class Symbol(NamedTuple):
    name: str
    start: int
    size: int
    kind: SymbolKind


class Import(NamedTuple):
    """An undefined symbol. A weak one may be missing at load, and is then null."""

    name: str
    is_weak: bool = False
    kind: SymbolKind = SymbolKind.UNTYPED
    library: str = ""
    version: str = ""


class RelocationKind(IntEnum):
    """What the loader puts into a word."""

    RELATIVE = auto()
    """An address in the library itself."""
    TAGGED = auto()
    """The same with its top bit set, which marks a type's name as not unique on Apple's arm64."""
    ABSOLUTE = auto()
    """A symbol's address, in a pointer that the program declares."""
    SLOT = auto()
    """A symbol's address, in a slot that the linker made."""
    THREAD_MODULE = auto()
    THREAD_OFFSET = auto()
    THREAD_DESCRIPTOR = auto()
    """A function and its argument, by which code finds a thread's variable."""
    UNKNOWN = auto()


PAIRED = frozenset({RelocationKind.THREAD_MODULE, RelocationKind.THREAD_DESCRIPTOR})
"""The kinds that fill or own two words."""
THREAD_LOCAL = PAIRED | {RelocationKind.THREAD_OFFSET}


class Relocation(NamedTuple):
    """A word that the loader fills. A symbol that the library defines is folded into `addend`."""

    kind: RelocationKind
    symbol: Import | None
    addend: int


def pointer_to(address: int) -> Relocation:
    return Relocation(RelocationKind.RELATIVE, None, address)


def moved_pointer(original: Relocation | None, address: int) -> Relocation:
    """Return a pointer to an address, with the tag of the one that it is a copy of."""
    if original and original.kind is RelocationKind.TAGGED:
        return original._replace(addend=address)
    return pointer_to(address)


class ThreadData(NamedTuple):
    """The initial contents of every thread's variables."""

    start: int
    filled: int
    size: int
    align: int


class Library(ABC):
    """A shared library as the loader sees it."""

    machine: str
    """The CPU, as `uname -m` names it."""
    image: bytes
    """Its memory, indexed by address."""
    sections: Mapping[str, Section]
    segments: Sequence[Segment]
    relocations: Mapping[int, Relocation]
    imports: Mapping[str, Import]
    exports: Mapping[str, int]
    needed: Sequence[str] = ()
    """The other libraries that the loader must bring in."""
    protected: Sequence[tuple[int, int]] = ()
    """The ranges that become read-only once they are relocated."""
    thread_data: ThreadData | None = None
    import_stub_size: int = 0
    """How much of an import stub is needed when symbols are bound at load."""
    is_relaxed_by_ld64: bool = False
    """Whether its linker shortened instruction pairs as ld64 does, and not as LLD does for ELF."""

    @abstractmethod
    def symbols(self) -> list[Symbol]:
        """Return every function, object and label that the library defines."""

    def data_boundaries(self, symbols: list[Symbol]) -> set[int]:
        """Return the addresses that no data object spans."""
        objects = (s for s in symbols if s.kind is SymbolKind.OBJECT and s.size)
        return {edge for symbol in objects for edge in (symbol.start, symbol.start + symbol.size)}

    def inline_data(self, symbols: list[Symbol]) -> list[int]:
        """Return the sorted starts and ends of the data that lies inside functions."""
        return []

    def section_with(self, role: Role) -> Section | None:
        return next((each for each in self.sections.values() if each.role is role), None)

    def with_memory(self, image: bytes, relocations: Mapping[int, Relocation]) -> Self:
        other = copy.copy(self)
        other.image, other.relocations = image, relocations
        return other
