"""Places the live atoms in sections, for a dylib and for an object file alike.

ld64 turns some loads of constants into literal loads, which reach only 1 MiB and for which an
object has no relocation. So each function that has one is followed by a copy of what it loads.

    f:    ldr q0, copy       was   ldr q0, constant
          ret
    copy: 16 bytes
"""

from collections.abc import Iterator

from resolver_gen.link.arch.aarch64 import BRANCH
from resolver_gen.link.arch.aarch64_decode import B
from resolver_gen.link.atoms import Area, Atom, LinkError, Ref
from resolver_gen.link.formats.macho.constants import (
    BSS,
    CONST,
    DATA,
    LSDA,
    POINTER_TAG,
    RELRO,
    TEXT,
    SectionKind,
)
from resolver_gen.link.formats.macho.write.frames import handler_lsda, needing_a_handler
from resolver_gen.link.formats.macho.write.lowering import lower, to_lower, veneer_size
from resolver_gen.link.library import THREAD_LOCAL, Import, RelocationKind
from resolver_gen.link.options import LinkOptions
from resolver_gen.link.write.kept import Kept
from resolver_gen.link.write.memory import words_to_fill
from resolver_gen.link.write.patch import patch
from resolver_gen.link.write.placement import place, runs_of

_LSDA_ALIGN = 4
AREAS = {
    TEXT: (Area.CODE,),
    CONST: (Area.CONST, Area.TABLE),
    LSDA: (Area.LSDA,),
    RELRO: (Area.RELRO,),
    DATA: (Area.DATA,),
    BSS: (Area.BSS,),
}


def is_served_by_copy(ref: Ref) -> bool:
    return bool(ref.encoding.loads) and ref.atom.area is Area.CONST


class Placed:
    """The atoms' new addresses. An unwind record has none, since the tables are made afresh."""

    def __init__(self, kept: Kept, options: LinkOptions) -> None:
        if kept.chain_head or kept.destructors:
            raise LinkError("Mach-O has no use for a relocator or a destructor")
        self._kept, self.addresses = kept, dict[Atom, int]()
        self.handler_lsdas: dict[Atom, int] = {}
        self._options, self._lowered = options, list[tuple[int, int, int]]()
        self._handled, self._copies = needing_a_handler(kept), list[tuple[Atom, Ref, int]]()

    def place(self, kind: SectionKind, start: int) -> int:
        """Lay a section's atoms out from an address, and return its size."""
        kept, end = self._kept, start
        for run in (run for area in AREAS[kind] for run in runs_of(kept, area)):
            addresses, end = place(kept, [run], end)
            self.addresses |= addresses
            if kind == TEXT:
                end = self._place_trailer(run.atoms[0], end)
        if kind == LSDA:
            by_size = {}
            for size in sorted({function.size for function in self._handled}):
                by_size[size] = end = end + -end % _LSDA_ALIGN
                end += len(handler_lsda(size))
            self.handler_lsdas = {function: by_size[function.size] for function in self._handled}
        return end - start

    def _place_trailer(self, function: Atom, end: int) -> int:
        end += BRANCH.size * (function in self._handled)
        for offset, word in to_lower(self._kept.program, self._options, function):
            self._lowered.append((self.addresses[function] + offset, word, end))
            end += veneer_size(word)
        for ref in filter(is_served_by_copy, self._kept.graph[function]):
            self._copies.append((function, ref, end))
            end += ref.encoding.loads
        return end

    def landing_pads(self) -> Iterator[tuple[int, int]]:
        """Yield the address of each handler's branch, and that of its target."""
        if catch_all := self._kept.catch_all:
            yield from (
                (self.addresses[f] + f.size, self.addresses[catch_all]) for f in self._handled
            )

    def memory(self, size: int) -> bytearray:
        """Return the atoms in their places, with each reference encoded again."""
        kept, addresses, memory = self._kept, self.addresses, bytearray(size)
        kept.copy(addresses, memory)
        for atom, address in addresses.items():
            refs = (ref for ref in kept.graph[atom] if not is_served_by_copy(ref))
            patch(memory, address - atom.start, refs, addresses)
        for function, ref, copy in self._copies:
            constant = kept.program.image[ref.target : ref.target + ref.encoding.loads]
            memory[copy : copy + len(constant)] = constant
            moved = {ref.atom: copy - (ref.target - ref.atom.start)}
            patch(memory, addresses[function] - function.start, [ref], moved)
        for site, word, veneer in self._lowered:
            lower(memory, site, word, veneer)
        for function, address in self.handler_lsdas.items():
            lsda = handler_lsda(function.size)
            memory[address : address + len(lsda)] = lsda
        for site, target in self.landing_pads():
            branch = BRANCH.encode(B.bits, site, target)
            memory[site : site + BRANCH.size] = branch.to_bytes(BRANCH.size, "little")
        return memory

    def words(self) -> tuple[dict[int, int], dict[int, tuple[Import, int]]]:
        """Return, by site, each pointer's value, and each import with its addend."""
        pointers, others = words_to_fill(self._kept, self.addresses)
        for site in self._tagged_sites():
            pointers[site] |= POINTER_TAG
        imports = {}
        for site, (kind, symbol, addend) in others.items():
            if not symbol or kind in THREAD_LOCAL:
                raise LinkError("a Mach-O output cannot hold thread-local data")
            imports[site] = (
                Import(symbol.name, symbol.is_weak, library=symbol.library, version=symbol.version),
                addend,
            )
        return pointers, imports

    def _tagged_sites(self) -> Iterator[int]:
        for site, (atom, relocation) in self._kept.relocations.items():
            if relocation.kind is RelocationKind.TAGGED:
                yield site + self.addresses[atom] - atom.start
