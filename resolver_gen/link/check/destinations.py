"""Works out where each reference of the original must lead in the output.

Cuts come from the policy, not from the mark pass. A reference that was cut without being declared
therefore shows as a missing function or a wrong address, and so does a declared skip that was not.
"""

from collections.abc import Sequence

from resolver_gen.link.atoms import Area, Atom, Ref
from resolver_gen.link.check.bindings import Bindings
from resolver_gen.link.check.mismatch import Mismatch
from resolver_gen.link.input.joined import Joined
from resolver_gen.link.input.program import Program
from resolver_gen.link.request import Cut, Request
from resolver_gen.link.result import Linked


class Destinations:
    def __init__(self, program: Program, request: Request, linked: Linked) -> None:
        self._program, self._policy = program, request.policy
        self._twins, self._addresses, self._stubs = linked.twins, linked.addresses, linked.stubs
        size = len(program.image)
        self.copies = {atom: at for atom, at in linked.addresses.items() if atom.start < size}
        """Where each atom of the original is said to be."""
        self.bindings: Bindings | None = None
        if request.shim and isinstance(program, Joined):
            self.bindings = Bindings(program, request.shim, linked, self.address_of)

    def references(self, atom: Atom) -> Sequence[Ref]:
        return (self.bindings or self._program).references(atom)

    def cut(self, source: Atom, ref: Ref) -> Cut | None:
        """The stub that a reference must lead to, if any."""
        names = self._program.names
        if ref.target not in self._program.functions or ref.atom == source:
            return None
        if source.area is Area.UNWIND or source.area is Area.TABLE:
            return None
        if max(source.start, ref.target) >= self._program.core_end:
            return None
        declared = self._policy(names.get(source.start, []), names[ref.target])
        if declared is Cut.TRAP and (ref.atom in self.copies or ref.atom in self._twins):
            return None
        return declared

    def address(self, source: Atom, ref: Ref) -> int:
        if cut := self.cut(source, ref):
            if self._stubs[cut] not in self._addresses:
                raise Mismatch(f"a declared cut in {self._program.name(source)} was not made")
            return self._addresses[self._stubs[cut]]
        atom = ref.atom
        if atom in self._twins and (ref.form.branch or atom.area is Area.LSDA):
            atom = self._twins[atom]
        return self.address_of(atom) + ref.target - ref.atom.start

    def address_of(self, atom: Atom) -> int:
        """Where an atom itself is. No twin will do, as the program may compare the address."""
        if atom in self._twins:
            raise Mismatch(f"{self._program.name(atom)} is folded, but its address is taken")
        if atom not in self.copies:
            raise Mismatch(f"{self._program.name(atom)} is missing, and no cut is declared")
        return self.copies[atom]
