"""Works out where each reference of the original must lead in the output.

Cuts come from the policy, not from the mark pass. A reference that was cut without being declared
therefore shows as a missing function or a wrong address, and so does a declared skip that was not.
"""

from collections.abc import Iterator, Sequence

from resolver_gen.link.atoms import Area, Atom, Ref
from resolver_gen.link.check.bindings import Bindings
from resolver_gen.link.check.mismatch import Mismatch
from resolver_gen.link.input.program import Program
from resolver_gen.link.options import Cut, LinkOptions
from resolver_gen.link.result import Linked

_PARTS = (Area.UNWIND, Area.TABLE)  # Of a function.


class Destinations:
    def __init__(self, program: Program, options: LinkOptions, linked: Linked) -> None:
        self._program, self._policy = program, options.policy
        self._twins, self._addresses, self._stubs = linked.twins, linked.addresses, linked.stubs
        size = len(program.image)
        self.copies = {atom: at for atom, at in linked.addresses.items() if atom.start < size}
        """Where each atom of the original is said to be."""
        self._shifts = {a: at - a.start for a, at in self.copies.items() if a not in self._twins}
        self.bindings: Bindings | None = None
        if options.shim:
            self.bindings = Bindings(program, options.shim, linked, self.address_of)

    def references(self, atom: Atom) -> Sequence[Ref]:
        return (self.bindings or self._program).references(atom)

    def targets(self) -> Iterator[tuple[int, Atom]]:
        """Yield each address in the original that the output refers to, with its atom."""
        for atom in self.copies:
            yield from ((ref.target, ref.atom) for ref in self.references(atom))
        if self.bindings:
            yield from ((at, self._program.atom(at)) for at in self.bindings.targets(self.copies))

    def cut(self, source: Atom, ref: Ref) -> Cut | None:
        """Return the stub that a reference must lead to, if any."""
        program, target = self._program, ref.target
        if target not in program.functions or source.area in _PARTS or ref.atom == source:
            return None
        if source.start >= program.main_end or target >= program.main_end:
            return None
        declared = self._policy(program.names.get(source.start, []), program.names[target])
        if declared is Cut.TRAP and (ref.atom in self.copies or ref.atom in self._twins):
            return None
        return declared

    def address(self, source: Atom, ref: Ref) -> int:
        _, encoding, _, target, atom = ref
        if atom.area is Area.CODE and (cut := self.cut(source, ref)):
            if self._stubs[cut] not in self._addresses:
                raise Mismatch(f"a declared cut in {self._program.name(source)} was not made")
            return self._addresses[self._stubs[cut]]
        if (shift := self._shifts.get(atom)) is not None:
            return target + shift
        if atom in self._twins and (encoding.branch or atom.area is Area.LSDA):
            return self.address_of(self._twins[atom]) + target - atom.start
        return self.address_of(atom) + target - atom.start

    def address_of(self, atom: Atom) -> int:
        """Return where an atom itself is.

        No twin will do, as the program may compare the address.
        """
        if atom in self._twins:
            raise Mismatch(f"{self._program.name(atom)} is folded, but its address is taken")
        if atom not in self.copies:
            raise Mismatch(f"{self._program.name(atom)} is missing, and no cut is declared")
        return self.copies[atom]
