"""What the linker needs to know about a CPU."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Protocol

from resolver_gen.link.atoms import Atom, LinkError, Ref, RelocationEncoding, Use
from resolver_gen.link.dwarf import CallSite


class Surroundings(Protocol):
    """What a scan of one function may ask about the rest of its library."""

    image: bytes
    inline_data: list[int]
    is_relaxed_by_ld64: bool
    returns: dict[Atom, bool]
    """Where a scan may remember whether a function can return."""

    def atom(self, address: int) -> Atom: ...

    def is_import_stub(self, atom: Atom) -> bool: ...

    def imported_name(self, stub: Atom) -> str: ...

    def object_end(self, address: int) -> int: ...

    def call_sites(self, function: Atom) -> list[CallSite]: ...


class Architecture(ABC):
    name: str
    function_alignment: int
    code_alignment: int = 1
    """Code must keep its address modulo this, whatever its functions ask for."""
    encodings: tuple[RelocationEncoding, ...]
    """Every encoding that a reference can have."""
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
        """Return the references of a copy of `tail_call`. `slot` holds the function's address."""

    def extensions(self, function: Atom, program: Surroundings) -> set[str]:
        """Name the extensions of the instruction set that a function needs, once it is lowered."""
        raise LinkError(f"the extensions of {self.name} are not known")

    def only_reads(self, image: bytes, ref: Ref) -> bool:
        """Return whether it is certain that a reference gives no more than a value too small to
        point.
        """
        return False

    def is_hazardous(self, references: Sequence[Ref], shift: int) -> bool:
        """Return whether moving a function by `shift` would set off a CPU erratum."""
        return False
