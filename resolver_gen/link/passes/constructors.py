"""Tells which static constructors live code needs.

As roots they would keep every registry in the library, and all that is registered there. So one is
needed only if it can write a variable that is live. It can write whatever any chain of references
leads it to: through calls, GOT slots, pointers in data, and functions whose address is taken.

    static int limit = read_limit();     its constructor and `read_limit` stay if `limit` is live
    static Adder adder(&registry);       this stays if `registry` is, although `adder` is not
    static Table table = make_table();   this goes if nothing that `make_table` reaches is live

Those of one source file share a constructor, and so stay or go together. Thread-local data does not
count, since a constructor could set it for the loading thread only.
"""

from collections import defaultdict
from collections.abc import Iterable

from resolver_gen.link.atoms import UNWINDING, WRITABLE, Area, Atom
from resolver_gen.link.input.image import Image
from resolver_gen.link.input.program import Program

_STANDARD_STREAMS = {"_ZSt4cout", "_ZSt4cerr", "_ZSt4clog", "_ZSt3cin"}
_STREAM_SETUP = "_ZNSt8ios_base4InitC1Ev"


class Constructors:
    """Walks forwards from all constructors once, and then back from each set of live variables."""

    def __init__(self, program: Program) -> None:
        self._program, main = program, program.main
        self.all = main.constructors()
        self._referrers: dict[Atom, list[Atom]] = {atom: [] for atom in self.all}
        self._writers: dict[int, list[Atom]] = defaultdict(list)
        pending = [*self._referrers]
        while pending:
            atom = pending.pop()
            for ref in main.references(atom):
                other = ref.atom
                if other.area in UNWINDING:
                    continue
                if other.area in WRITABLE:
                    if not main.may_write_through(ref):
                        continue
                    self._writers[main.variable(ref.target)].append(atom)
                if other not in self._referrers:
                    self._referrers[other] = []
                    pending.append(other)
                self._referrers[other].append(atom)

    def needed_by(self, live: Iterable[Atom], named: Iterable[int]) -> list[Atom]:
        """Return the constructors that live code needs.

        `named` are the writable addresses that the live atoms refer to.
        """
        main, end = self._program.main, self._program.main_end
        variables = {main.variable(address) for address in named if address < end}
        found = {atom for variable in variables for atom in self._writers.get(variable, ())}
        pending = [*found]
        while pending:
            earlier = {*self._referrers[pending.pop()]} - found
            found |= earlier
            pending += earlier
        if _STANDARD_STREAMS & _imports_in(self._program, live):
            found.update(sorted(filter(self._sets_up_streams, self.all), key=lambda a: a.size)[:1])
        return [atom for atom in self.all if atom in found]

    def _sets_up_streams(self, constructor: Atom) -> bool:
        """Return whether a constructor sets up the standard streams.

        Before GCC 13, `std::cerr` and its kin work only once some library has set them up.
        """
        main = self._program.main
        near = [ref.atom for ref in main.references(constructor)]
        slots = [main.references(stub)[0].atom for stub in near if main.is_import_stub(stub)]
        return _STREAM_SETUP in _imports_in(main, near + slots)


def _imports_in(image: Image, atoms: Iterable[Atom]) -> set[str]:
    return {
        relocation.symbol.name
        for atom in atoms
        if atom.area in (Area.RELRO, Area.DATA)
        for _, relocation in image.relocations(atom.start, atom.end)
        if relocation.symbol
    }
