"""What the linker needs to know about a CPU."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from resolver_gen.link.atoms import Atom, Form, LinkError, Ref, Use
from resolver_gen.link.dwarf import CallSite
from resolver_gen.link.elf import Relocation, Symbol


class Surroundings(Protocol):
    """What a scan of one function may ask about the rest of its library."""

    image: bytes
    inline_data: list[int]
    returns: dict[Atom, bool]
    """Where a scan may remember whether a function can return."""

    def atom(self, address: int) -> Atom: ...

    def is_import_stub(self, atom: Atom) -> bool: ...

    def imported_name(self, stub: Atom) -> str: ...

    def object_end(self, address: int) -> int: ...

    def call_sites(self, function: Atom) -> list[CallSite]: ...


@dataclass(frozen=True)
class RelocationTypes:
    """The numbers of the relocations. Those in `paired` fill or own two words."""

    relative: int
    absolute: int
    global_data: int
    jump_slot: int
    distances: Mapping[int, int]
    """By size in bytes, those of an object file that store a target less their own site."""
    thread_local: frozenset[int]
    paired: frozenset[int]
    descriptor: int | None = None
    """The one that fills a function and its argument, by which code finds a thread's variable."""

    @property
    def known(self) -> frozenset[int]:
        return self.thread_local | {self.relative, self.absolute, self.global_data, self.jump_slot}

    def is_internal_pointer(self, relocation: Relocation) -> bool:
        return relocation.symbol is None and relocation.type not in self.thread_local


class Architecture(ABC):
    name: str
    elf_machine: int
    function_alignment: int
    code_alignment: int = 1
    """Code must keep its address modulo this, whatever its functions ask for."""
    plt_entry_size: int
    """How much of a PLT entry is needed when symbols are bound at load."""
    relocations: RelocationTypes
    forms: tuple[Form, ...]
    """Every form that a reference can have."""
    padding: int
    """A byte that traps if it is run."""
    return_zero: bytes
    """A function that does nothing and returns zero."""
    return_one: bytes
    tail_call: bytes
    """A function that passes a constant address to an imported function."""

    @abstractmethod
    def scan(self, function: Atom, program: Surroundings) -> list[Use]:
        """Find every address in a function that must be patched when things move.

        If it calls or jumps through a pointer, the last use is `INDIRECT`.
        """

    @abstractmethod
    def tail_call_references(self, stub: Atom, argument: Atom, slot: Atom) -> list[Ref]:
        """The references of a copy of `tail_call`. `slot` holds the function's address."""

    @abstractmethod
    def data_boundaries(self, symbols: list[Symbol]) -> set[int]:
        """Addresses that no data object spans."""

    def static_relocations(self, form: Form, word: int) -> list[tuple[int, int]]:
        """How an object file leaves an instruction's address open: offsets in it, with types."""
        raise LinkError(f"an archive cannot hold a {form.name} that leads to another section")

    def inline_data(self, symbols: list[Symbol]) -> list[int]:
        """The sorted starts and ends of the data that lies inside functions."""
        return []

    def only_reads(self, image: bytes, ref: Ref) -> bool:
        """Whether it is certain that a reference gives no more than a value too small to point."""
        return False

    def is_hazardous(self, references: Sequence[Ref], shift: int) -> bool:
        """Whether moving a function by `shift` would set off a CPU erratum."""
        return False
