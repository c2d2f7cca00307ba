"""Reads a Mach-O dylib for arm64: its memory image, symbols, imports and relocations.

Names lose the underscore that Mach-O puts before them, so they are spelt as in ELF.
"""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, pairwise

from resolver_gen.link.atoms import LinkError
from resolver_gen.link.formats.macho.constants import (
    CONST,
    CXX_PERSONALITY,
    DATA,
    FIRST_PERSONALITY,
    LSDA,
    MH_BUNDLE,
    MH_DYLIB,
    N_SECT,
    N_TYPE,
    POINTER_TAG,
    RELRO,
    S_CSTRING_LITERALS,
    S_LAZY_SYMBOL_POINTERS,
    S_MOD_INIT_FUNC_POINTERS,
    S_MOD_TERM_FUNC_POINTERS,
    S_NON_LAZY_SYMBOL_POINTERS,
    S_REGULAR,
    S_SYMBOL_STUBS,
    S_THREAD_LOCAL_REGULAR,
    S_THREAD_LOCAL_VARIABLES,
    S_THREAD_LOCAL_ZEROFILL,
    S_ZEROFILL,
    SECTION_TYPE,
    SG_READ_ONLY,
    TEXT,
    UNWIND_INFO,
    UNWIND_MODE,
    UNWIND_MODE_DWARF,
    UNWIND_PERSONALITY,
    VM_EXECUTE,
    VM_READ,
    VM_WRITE,
    Command,
    SectionKind,
    UnwindEntry,
    in_object,
)
from resolver_gen.link.formats.macho.read.commands import MachOFile, well_formed
from resolver_gen.link.formats.macho.read.fixups import bindings, exported, rebased_sites
from resolver_gen.link.formats.macho.read.unwind_info import UnwindInfo, as_records
from resolver_gen.link.leb128 import Cursor
from resolver_gen.link.library import (
    WORD,
    Access,
    Import,
    Library,
    Relocation,
    RelocationKind,
    Role,
    Section,
    Segment,
    Symbol,
    SymbolKind,
    ThreadData,
)

_ROLES_BY_NAME = {
    TEXT[:2]: Role.CODE,
    CONST[:2]: Role.CONST,
    ("__TEXT", "__literal4"): Role.CONST,
    ("__TEXT", "__literal8"): Role.CONST,
    ("__TEXT", "__literal16"): Role.CONST,
    LSDA[:2]: Role.LSDA,
    RELRO[:2]: Role.RELRO,
    in_object(RELRO)[:2]: Role.RELRO,
    DATA[:2]: Role.DATA,
}
_ROLES_BY_TYPE = {
    S_REGULAR: Role.METADATA,  # Such as Objective-C's, which live code must not refer to.
    S_ZEROFILL: Role.ZEROED,
    S_CSTRING_LITERALS: Role.STRINGS,
    5: Role.METADATA,  # Pointers to Objective-C's selectors.
    S_NON_LAZY_SYMBOL_POINTERS: Role.ADDRESS_SLOTS,
    S_LAZY_SYMBOL_POINTERS: Role.ADDRESS_SLOTS,
    S_THREAD_LOCAL_VARIABLES: Role.ADDRESS_SLOTS,
    S_SYMBOL_STUBS: Role.IMPORT_STUBS,
    S_MOD_INIT_FUNC_POINTERS: Role.CONSTRUCTORS,
    S_MOD_TERM_FUNC_POINTERS: Role.DESTRUCTORS,
}
_THREAD_DATA = (S_THREAD_LOCAL_REGULAR, S_THREAD_LOCAL_ZEROFILL)
_ACCESS = {VM_READ: Access.READ, VM_WRITE: Access.WRITE, VM_EXECUTE: Access.EXECUTE}
_THREAD_RESOLVER = "_tlv_bootstrap"
_TYPE_NAME, _SELF_CONTAINED = "_ZTS", ("_ZTV", "_ZTC", "_ZTI")


def _role(kind: SectionKind) -> Role:
    if role := _ROLES_BY_NAME.get(kind[:2], _ROLES_BY_TYPE.get(kind.flags & SECTION_TYPE)):
        return role
    raise LinkError(f"its section {kind.name} has the unknown type {kind.flags & SECTION_TYPE}")


class Dylib(Library):
    """A dylib, as the loader would place it at `base`. Its unwind records follow its segments."""

    machine, is_relaxed_by_ld64 = "aarch64", True
    imports: dict[str, Import]

    def __init__(self, data: bytes, base: int = 0) -> None:
        self._base = base
        with well_formed("library"):
            self.file = MachOFile(data, MH_DYLIB, MH_BUNDLE)
            self._read_memory()
            self._read_fixups()
            self._add_unwind_records()

    def _read_memory(self) -> None:
        file, base = self.file, self._base
        if any(file.ranges(Command.DATA_IN_CODE)):
            raise LinkError("it has data among its instructions")
        loaded = [segment for segment in file.segments if segment.name != "__LINKEDIT"]
        image = bytearray(base + max(segment.address + segment.size for segment in loaded))
        self.segments, self.protected = [], []
        for _, address, size, offset, filled, rights, flags in loaded:
            start = base + address
            image[start : start + filled] = memoryview(file.data)[offset : offset + filled]
            access = Access(sum(each for bit, each in _ACCESS.items() if rights & bit))
            self.segments.append(Segment(start, start + size, offset, access))
            self.protected += [(start, start + size)] * bool(flags & SG_READ_ONLY)
        self.image = bytes(image)
        self.sections, threads = {}, []
        for each in file.sections:
            if each.kind.flags & SECTION_TYPE in _THREAD_DATA:
                threads.append(each)
                continue
            name, role = f"{each.kind.segment},{each.kind.name}", _role(each.kind)
            self.sections[name] = Section(
                name, base + each.address, base + each.end, each.align, role
            )
            if role is Role.IMPORT_STUBS:
                self.import_stub_size = each.stub_size
        if threads:
            size = threads[-1].end - threads[0].address
            align = max(each.align for each in threads)
            self.thread_data = ThreadData(base + threads[0].address, size, size, align)

    def _read_fixups(self) -> None:
        file, base = self.file, self._base
        self.needed = file.library_names(Command.LOAD_DYLIB, Command.LOAD_WEAK_DYLIB)
        rebase, bind, coalesce, lazy, trie = file.ranges(Command.DYLD_INFO_ONLY)
        self.exports = {name: base + address for name, address in exported(trie)}
        self.relocations, self.imports = {}, {}
        image = bytearray(self.image)
        for site in rebased_sites(rebase, file.segments):
            is_tagged, target = divmod(self._word(base + site), POINTER_TAG)
            kind = RelocationKind.TAGGED if is_tagged else RelocationKind.RELATIVE
            self.relocations[base + site] = Relocation(kind, None, base + target)
            image[base + site : base + site + WORD] = bytes(WORD)  # As it would be in ELF.
        self.image, libraries = bytes(image), dict(enumerate(self.needed, 1))
        for table in (bind, lazy):
            for site, name, ordinal, is_weak, addend in bindings(table, file.segments):
                symbol = Import(name, is_weak, library=libraries.get(ordinal, ""))
                self.relocations[base + site] = self._bound(base + site, symbol, addend)
        self.coalesced = {base + each.site: each.name for each in bindings(coalesce, file.segments)}
        """The words that another image's definition may take over. One of our own stays ours."""

    def _bound(self, site: int, symbol: Import, addend: int) -> Relocation:
        if symbol.name == _THREAD_RESOLVER:  # Its third word is the variable's offset.
            return Relocation(RelocationKind.THREAD_DESCRIPTOR, None, self._word(site + 2 * WORD))
        self.imports[symbol.name] = symbol
        return Relocation(RelocationKind.ABSOLUTE, symbol, addend)

    def _word(self, address: int) -> int:
        return int.from_bytes(self.image[address : address + WORD], "little")

    def _add_unwind_records(self) -> None:
        """Give a record to each function that has compact rules.

        The few with DWARF rules count as having none. Apple's tools walk frame pointers, and an
        exception is caught in any function that has no record.
        """
        table = self.sections.get(f"{UNWIND_INFO.segment},{UNWIND_INFO.name}")
        self.unwind_info = UnwindInfo(
            self.image[table.start : table.end] if table else b"", self._base
        )
        start, functions = (
            len(self.image),
            (s.start for s in self._symbols if s.kind is SymbolKind.FUNCTION),
        )
        entries = (self.unwind_entry(function) for function in dict.fromkeys(functions))
        records = as_records(
            (each for each in entries if each.encoding & UNWIND_MODE not in (0, UNWIND_MODE_DWARF)),
            start,
        )
        self.image += records
        section = Section("unwind records", start, len(self.image), 1, Role.COMPACT_UNWIND)
        self.sections = {**self.sections, section.name: section}

    def unwind_entry(self, function: int) -> UnwindEntry:
        """Return a function's entry. C++'s personality counts as the first, and no other does.

        An entry with an LSDA keeps its own start, from which that LSDA's offsets count.
        """
        start, encoding, lsda = self.unwind_info.entry_at(function)
        if number := (encoding & UNWIND_PERSONALITY) // FIRST_PERSONALITY:
            slot = self.relocations.get(self.unwind_info.personalities[number - 1])
            is_cxx = slot and slot.symbol and slot.symbol.name == CXX_PERSONALITY
            encoding = encoding & ~UNWIND_PERSONALITY | (
                FIRST_PERSONALITY if is_cxx else UNWIND_PERSONALITY
            )
        return UnwindEntry(start if lsda else function, encoding, lsda)

    def function_starts(self) -> list[int]:
        cursor = Cursor(b"".join(self.file.ranges(Command.FUNCTION_STARTS)) + b"\0")
        return [*accumulate(iter(cursor.leb128, 0), initial=self._base)][1:]

    def symbols(self) -> list[Symbol]:
        return self._symbols

    @cached_property
    def _symbols(self) -> list[Symbol]:
        return [*self._defined_symbols()]

    def _defined_symbols(self) -> Iterator[Symbol]:
        """Mach-O has no sizes. One is given only where the linker needs a bound, and has one."""
        sections, base = self.file.sections, self._base
        defined = sorted(
            (each.value, each.name, sections[each.section - 1])
            for each in self.file.symbols()
            if each.type & N_TYPE == N_SECT
        )
        following = dict(pairwise(sorted({value for value, _, _ in defined})))
        for value, stored_name, section in defined:
            name, start = stored_name.removeprefix("_"), base + value
            if section.kind.flags & SECTION_TYPE in _THREAD_DATA or value < section.address:
                continue
            if section.kind[:2] == TEXT[:2]:
                if name != stored_name:  # Any other is an assembler's label inside a function.
                    yield Symbol(name, start, 0, SymbolKind.FUNCTION)
                continue
            size = 0
            if name.startswith(_TYPE_NAME):
                size = self.image.index(0, start) + 1 - start
            elif name.startswith(_SELF_CONTAINED):
                size = min(following.get(value, section.end), section.end) - value
            yield Symbol(name, start, size, SymbolKind.OBJECT)

    def inline_data(self, symbols: list[Symbol]) -> list[int]:
        """A jump table may follow its function. It has no symbol, but an empty unwind entry."""
        starts = [*dict.fromkeys(s.start for s in symbols if s.kind is SymbolKind.FUNCTION)]
        text = self.sections[f"{TEXT.segment},{TEXT.name}"]
        ends, edges = [*starts[1:], text.end], list[int]()
        for address, encoding, _ in self.unwind_info.entries:
            index = bisect_right(starts, address) - 1
            if index >= 0 and starts[index] < address < ends[index] and not encoding:
                edges += [address, ends[index]] * (ends[index] not in edges[-1:])
        return edges

    def data_boundaries(self, symbols: list[Symbol]) -> set[int]:
        objects = (each for each in symbols if each.kind is SymbolKind.OBJECT)
        return {edge for each in objects for edge in (each.start, each.start + each.size)}
