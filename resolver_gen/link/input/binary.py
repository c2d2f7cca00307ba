"""One input as a graph of atoms. Each atom is decoded when it is first reached, and only then.

What is decoded is remembered, and nothing else about a `Binary` ever changes. So any number of
links can share one, in any order.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from resolver_gen.link.arch import architecture_of
from resolver_gen.link.atoms import KEEPS, REL32, Area, Atom, LinkError, Ref, Use, records
from resolver_gen.link.dwarf import CallSite
from resolver_gen.link.input.analysis import Analysis
from resolver_gen.link.input.data import REACH, DataSection
from resolver_gen.link.input.image import Image
from resolver_gen.link.input.jump_tables import ENTRY_SIZE, entries, likely_tables
from resolver_gen.link.input.unwind import read_unwind_tables
from resolver_gen.link.input.unwind.tables import UnwindTables
from resolver_gen.link.library import (
    PAIRED,
    WORD,
    Library,
    RelocationKind,
    Role,
    Section,
    Symbol,
    SymbolKind,
)

_DATA_AREAS = {
    Role.CONST: Area.CONST,
    Role.STRINGS: Area.CONST,
    Role.RELRO: Area.RELRO,
    Role.DATA: Area.DATA,
    Role.ZEROED: Area.BSS,
}
_LEAST_ALIGN, _CACHE_LINE = 4, 64
_WORTH_A_SEARCH = 256
# The C runtime's own destructor only matters to dlclose, which the output forbids.
_HARMLESS_DESTRUCTOR = "__do_global_dtors_aux"
# Its address only tells `__cxa_atexit` which library is calling.
_LIBRARY_TOKEN = "__dso_handle"


class Binary(Image):
    """The atoms of a library and the references between them."""

    _indivisible_areas: tuple[Area, ...] = ()

    def __init__(self, library: Library, base: int = 0) -> None:
        self.library = library
        super().__init__(library.relocations)
        self.image = library.image
        self.arch = architecture_of(library.machine)
        symbols = library.symbols()
        self._analysis = Analysis(self.arch.encodings, {})
        self._sections = sorted(
            (s for s in library.sections.values() if s.end > s.start), key=lambda s: s.start
        )
        self._section_starts = [section.start for section in self._sections]
        stubs = library.section_with(Role.IMPORT_STUBS)
        self._import_stubs = range(stubs.start, stubs.end) if stubs else range(0)
        self._references: dict[Atom, Sequence[Ref]] = {}
        self._extensions: dict[Atom, set[str]] = {}
        self._scans: dict[Atom, tuple[list[Use], dict[int, Atom | None]]] = {}
        # `__dso_handle` may be the library's base. Any address of its own serves as well.
        self._atoms = {(base, 0): Atom(base, base + 1, Area.CONST, 1)}
        self.returns: dict[Atom, bool] = {}
        """Whether a function can return, for those that the architecture has had to work out."""
        names: dict[int, list[str]] = {}
        addresses, sizes = {}, dict[int, int]()
        for name, start, size, kind in symbols:
            if kind:
                names.setdefault(start, []).append(name)
                addresses[name] = start
                if kind is SymbolKind.FUNCTION and size >= sizes.get(start, 0):
                    sizes[start] = size
        self.names, self.addresses = names, addresses
        self.functions = self._find_functions(sizes)
        self._function_starts = list(self.functions)
        self.inline_data = library.inline_data(symbols)
        self.is_relaxed_by_ld64 = library.is_relaxed_by_ld64
        self._data = dict(self._split_data(symbols))
        self._refuse_the_unknown()

    def load_analysis(self, tables: Mapping[str, bytes]) -> None:
        """Take what `dump_analysis` gave for the same library.

        That saves time, and changes no result.
        """
        self._analysis = Analysis(self.arch.encodings, tables)
        self._atoms |= self._analysis.found

    def dump_analysis(self) -> dict[str, bytes] | None:
        """Return all that has been decoded, if that is more than at the start or at the
        last call.
        """
        is_news = self._analysis.add(self._references, self._atoms)
        return self._analysis.tables() if is_news else None

    @cached_property
    def unwind(self) -> UnwindTables:
        return read_unwind_tables(self.library)

    def _find_functions(self, sizes: Mapping[int, int]) -> dict[int, Atom]:
        starts, rows, code, most = sorted(sizes), [], Area.CODE, self.arch.function_alignment
        for start, following in zip(starts, [*starts[1:], len(self.image)], strict=True):
            end = start + sizes[start] if sizes[start] else min(following, self.section(start).end)
            if end > following:
                raise LinkError(f"its function {self.names[start][0]} overlaps the next one")
            # Alignment speeds up loops, and within one cache line there is little to gain.
            align = most if end - start > _CACHE_LINE else _LEAST_ALIGN
            rows.append((start, end, code, start & -start if start % align else align))
        return dict(zip(starts, records(Atom, rows), strict=True))

    def _split_data(self, symbols: list[Symbol]) -> Iterator[tuple[str, DataSection]]:
        objects = [symbol for symbol in symbols if symbol.kind is SymbolKind.OBJECT and symbol.size]
        boundaries = self.library.data_boundaries(symbols)
        has_pools = not self.library.section_with(Role.STRINGS)
        for section in self._sections:
            if section.role in _DATA_AREAS:
                inside = [s for s in objects if section.start <= s.start < section.end]
                area = _DATA_AREAS[section.role]
                whole = area in self._indivisible_areas and section.role is not Role.STRINGS
                data = DataSection(
                    section,
                    area,
                    self.image,
                    inside,
                    boundaries,
                    indivisible=whole,
                    has_pools=has_pools,
                )
                yield section.name, data

    def _refuse_the_unknown(self) -> None:
        for site, relocation in self.library.relocations.items():
            if relocation.kind is RelocationKind.UNKNOWN:
                raise LinkError(f"it has a relocation of an unknown type, at {site:#x}")
        threads = self.library.thread_data
        if threads and any(self.relocations(threads.start, threads.start + threads.filled)):
            raise LinkError("its thread-local data holds pointers")
        for destructor in self._listed_in(Role.DESTRUCTORS):
            if self.name(destructor) != _HARMLESS_DESTRUCTOR:
                raise LinkError(f"it has the destructor {self.name(destructor)}")

    def section(self, address: int) -> Section:
        section = self._sections[bisect_right(self._section_starts, address) - 1]
        if not section.start <= address <= section.end:
            raise LinkError(f"it refers to {address:#x}, which is in no section")
        return section

    def zeroed_sections(self) -> list[Section]:
        return [section for section in self._sections if section.role is Role.ZEROED]

    def constructors(self) -> list[Atom]:
        return self._listed_in(Role.CONSTRUCTORS)

    def _listed_in(self, role: Role) -> list[Atom]:
        section = self.library.section_with(role)
        pointers = self.relocations(section.start, section.end) if section else ()
        return [self.atom(relocation.addend) for _, relocation in pointers]

    def variable(self, address: int) -> int:
        """Identify the writable object at an address, however it is accessed."""
        return self._data[self.section(address).name].piece(address)[0]

    def may_write_through(self, ref: Ref) -> bool:
        """Return whether code could write with it, or with a pointer that it loads by it."""
        is_token = ref.target == self.addresses.get(_LIBRARY_TOKEN)
        return not is_token and not self.arch.only_reads(self.image, ref)

    def resolve_got(self, ref: Ref) -> Ref:
        """Follow a reference through a GOT slot, from which aarch64 code takes many addresses."""
        if ref.atom.area is Area.RELRO and self.section(ref.target).role is Role.ADDRESS_SLOTS:
            return next((r for r in self.references(ref.atom) if r.site == ref.target), ref)
        return ref

    def object_end(self, address: int) -> int:
        """Return an address that the data object at `address` does not reach beyond."""
        if function := self._function_at(address):
            return function.end
        return self._data[self.section(address).name].piece(address)[1]

    def atom(self, address: int, width: int = 0) -> Atom:
        atom = self.functions.get(address) or self._atoms.get((address, width))
        if atom is None:
            atom = self._atoms[address, width] = self._find_atom(address, width)
        return atom

    def _find_atom(self, address: int, width: int) -> Atom:
        section = self.section(address)
        if section.role is Role.IMPORT_STUBS:
            return Atom(address, address + self.library.import_stub_size, Area.CODE, _LEAST_ALIGN)
        if section.role is Role.CODE:
            return self._code_atom(address, section)
        if section.role is Role.ADDRESS_SLOTS:
            relocation = self.library.relocations.get(address)
            paired = relocation and relocation.kind in PAIRED
            return Atom(
                address, address + max(width, 2 * WORD if paired else WORD), Area.RELRO, WORD
            )
        if section.role in (Role.UNWIND, Role.COMPACT_UNWIND):
            return self.unwind.record(address)
        if section.role is Role.LSDA:
            return self.unwind.lsda(address)
        if section.name not in self._data:
            raise LinkError(f"it refers into {section.name}")
        data = self._data[section.name]
        atom = data.atom(address, width)
        if self.is_relaxed_by_ld64 and width:
            # ld64 counts on the alignment that data happens to have, and on its sharing a page.
            return atom._replace(align=max(atom.align, width))
        if data.may_hold_tables and not width and atom.size > _WORTH_A_SEARCH:
            return self._between_tables(atom, address)
        return atom

    def _between_tables(self, atom: Atom, address: int) -> Atom:
        """Narrow an atom to the range between two jump tables.

        Jump tables have no symbols, so a piece may hold many. No object spans one.
        """
        start, end = atom.start, atom.end
        for site, function in likely_tables(self.image, start, end, self._function_at):
            with suppress(LinkError):  # The function may be dead, and need not be understood.
                if table := self._scan(function)[1].get(site):
                    if table.end <= address:
                        start = table.end
                    elif table.start > address and table.end >= address + REACH:
                        return atom._replace(start=start, end=table.start)
        return atom._replace(start=start)

    def _function_at(self, address: int) -> Atom | None:
        index = bisect_right(self._function_starts, address)
        before = self.functions[self._function_starts[index - 1]]
        return before if before.start <= address < before.end else None

    def _code_atom(self, address: int, section: Section) -> Atom:
        if function := self._function_at(address):
            return function
        # Assembly kernels keep constants between functions, outside every symbol.
        index = bisect_right(self._function_starts, address)
        before = self.functions[self._function_starts[index - 1]]
        start = max(before.end, section.start) if index else section.start
        end = min([*self._function_starts[index : index + 1], section.end])
        constants = Atom(start, end, Area.CODE, max(section.align, _CACHE_LINE))
        self._references[constants] = ()
        return constants

    def references(self, atom: Atom) -> Sequence[Ref]:
        references = self._references.get(atom)
        if references is None:
            references = self._references[atom] = self._decode(atom)
        return references

    def _decode(self, atom: Atom) -> Sequence[Ref]:
        if (known := self._analysis.references(atom)) is not None:
            return known
        try:
            return [*self._find_references(atom)]
        except LinkError as error:
            raise LinkError(f"{error} (in {self.name(atom)})") from None

    def _find_references(self, atom: Atom) -> Iterator[Ref]:
        if atom.area is Area.CODE:
            yield from self._code_references(atom)
        elif atom.area is Area.UNWIND:
            yield from self._resolve(self.unwind.record_uses(atom.start))
        elif atom.area is Area.LSDA:
            yield from self._resolve(self.unwind.lsda_uses(atom.start))
        else:
            yield from self._pointers(atom)

    def _resolve(self, uses: Iterable[Use]) -> Iterator[Ref]:
        for site, encoding, base, target, width, _ in uses:
            yield Ref(site, encoding, base, target, self.atom(target, width))

    def _scan(self, function: Atom) -> tuple[list[Use], dict[int, Atom | None]]:
        """Return a function's uses, and the table of offsets that lies at each indexed one."""
        if function not in self._scans:
            uses = self.arch.scan(function, self)
            starts = sorted({use.target for use in uses if use.indexed})
            limits = zip(starts, [*starts[1:], len(self.image)], strict=False)
            tables = {start: self._offset_table(start, end, function) for start, end in limits}
            self._scans[function] = uses, tables
        return self._scans[function]

    def _code_references(self, function: Atom) -> Iterator[Ref]:
        uses, tables = self._scan(function)
        for site, encoding, base, target, width, indexed in uses:
            atom = (tables[target] if indexed else None) or self.atom(target, width)
            if (
                encoding.branch
                and atom.start not in self.functions
                and not self.is_import_stub(atom)
            ):
                raise LinkError(f"a branch leads to {target:#x}, which is in no function")
            yield Ref(site, encoding, base, target, atom)
        if function.start in self.unwind.record_of:
            record = self.unwind.record(self.unwind.record_of[function.start])
            yield Ref(function.start, KEEPS, function.start, record.start, record)

    def is_import_stub(self, atom: Atom) -> bool:
        return atom.start in self._import_stubs

    def imported_name(self, stub: Atom) -> str:
        """Return the name of the function that an import stub leads to, if that is another
        library's.
        """
        symbol = self.library.relocations[self.references(stub)[0].target].symbol
        return symbol.name if symbol else ""

    def extensions(self, function: Atom) -> set[str]:
        if function not in self._extensions:
            self._extensions[function] = self.arch.extensions(function, self)
        return self._extensions[function]

    def call_sites(self, function: Atom) -> list[CallSite]:
        return self.unwind.call_sites(function.start)

    def _offset_table(self, start: int, limit: int, function: Atom) -> Atom | None:
        section = self.section(start)
        if start % ENTRY_SIZE or section.role is not Role.CONST or start in self.names:
            return None
        limit, in_pool = min(limit, section.end), self._data[section.name].in_string_pool
        cases = entries(self.image, start, limit, lambda to: function.start <= to <= function.end)
        refs = tuple(Ref(site, REL32, start, to, function) for site, to in cases)
        if not refs and not in_pool(start):
            strings = entries(self.image, start, limit, in_pool)
            refs = tuple(Ref(site, REL32, start, to, self.atom(to)) for site, to in strings)
        if len(refs) < 2:
            return None
        table = Atom(start, start + ENTRY_SIZE * len(refs), Area.TABLE, ENTRY_SIZE)
        self._references[table] = refs
        return table
