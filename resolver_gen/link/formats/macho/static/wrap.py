"""Links an archive, and nothing else, into a dylib. That can be checked, and run.

Like any linker, it splits each section at its symbols. With a `gap` between the pieces, none keeps
its distance from another, so a relocation that is missing shows.
"""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import pairwise

from resolver_gen.link.atoms import LinkError
from resolver_gen.link.formats.macho.constants import (
    BSS,
    COMPACT_UNWIND,
    CONST,
    CONSTRUCTORS,
    CXX_PERSONALITY,
    DATA,
    FIRST_PERSONALITY,
    LSDA,
    N_WEAK_REF,
    RELRO,
    TEXT,
    UNWIND_ENTRIES,
    Arm64,
    SectionKind,
    UnwindEntry,
)
from resolver_gen.link.formats.macho.read.commands import RawSymbol, well_formed
from resolver_gen.link.formats.macho.static.archive import Archive, InputRelocation
from resolver_gen.link.formats.macho.static.relocate import relocate
from resolver_gen.link.formats.macho.structures.dylib import (
    DylibParts,
    end_text_segment,
    make_dylib,
    personality_import,
)
from resolver_gen.link.formats.macho.structures.layout import Layout
from resolver_gen.link.library import WORD, Import
from resolver_gen.link.options import Source


class StaticLink:
    """`content` is the dylib. An import comes from its entry in `sources`, or from anywhere."""

    def __init__(
        self,
        archive: bytes,
        page_size: int,
        sources: Mapping[str, Source],
        name: str | None = None,
        gap: int = 0,
    ) -> None:
        self._layout, self._sources, self._gap = Layout(page_size), sources, gap
        self._pieces: dict[int, tuple[int, bytes]] = {}
        """By its address in the object, each piece's new address and its bytes."""
        self._starts: list[int] = []
        with well_formed("archive"):
            self.archive = Archive(archive)
            self.content = make_dylib(self._link(name))

    def moved(self, address: int) -> int:
        """Return where an address of the object file has gone."""
        start = self._starts[bisect_right(self._starts, address) - 1]
        return self._pieces[start][0] + address - start

    def _link(self, name: str | None) -> DylibParts:
        self._add(TEXT)
        functions = [address for address, _ in self._pieces.values()]
        self._add(CONST, LSDA)
        by_function = {entry.start: entry for entry in self._unwind_entries()}
        entries = [by_function.pop(start, UnwindEntry(start, 0)) for start in functions]
        if by_function:
            raise LinkError("an unwind entry belongs to no function")
        personality = personality_import(entries, self._sources)
        end_text_segment(self._layout, entries, personality)
        self._add(CONSTRUCTORS, RELRO, DATA, BSS)

        memory = bytearray(self._layout.end)
        for address, content in self._pieces.values():
            memory[address : address + len(content)] = content
        pointers, imports = self._relocate(memory)
        exports = {each.name[1:]: self.moved(each.value) for each in self.archive.exports}
        return DylibParts(
            self._layout,
            memory,
            pointers,
            imports,
            exports,
            entries,
            personality,
            functions,
            name,
            (),
        )

    def _add(self, *kinds: SectionKind) -> None:
        for kind in (kind for kind in kinds if kind in self.archive.sections):
            section = self.archive.sections[kind]
            content, start = (
                self.archive.content(section),
                self._layout.next_start(kind, section.align),
            )
            values = (each.value for each in self.archive.symbols if each.section)
            edges = {
                section.address,
                section.end,
                *(at for at in values if section.address < at < section.end),
            }
            end = start
            for first, last in pairwise(sorted(edges)):
                self._pieces[first] = end, content[first - section.address : last - section.address]
                end += last - first + self._gap
            self._layout.add(kind, end - self._gap - start, section.align)
        self._starts = sorted(self._pieces)

    def _unwind_entries(self) -> Iterator[UnwindEntry]:
        if not (section := self.archive.sections.get(UNWIND_ENTRIES)):
            return
        symbols = {each.site: each.symbol for each in self.archive.relocations(section)}
        rows = COMPACT_UNWIND.iter_unpack(self.archive.content(section))
        for site, row in zip(
            range(section.address, section.end, COMPACT_UNWIND.size), rows, strict=True
        ):
            (offset, size, encoding, *addends), function = row, symbols[site]
            personality, lsda = (symbols.get(site + WORD * field) for field in (2, 3))
            if offset or any(addends) or not 0 < size <= len(self._pieces[function.value][1]):
                raise LinkError("an unwind entry does not match its function")
            if personality and personality.name[1:] != CXX_PERSONALITY:
                raise LinkError("it has an unknown personality routine")
            encoding |= FIRST_PERSONALITY * bool(personality)
            yield UnwindEntry(
                self.moved(function.value), encoding, self.moved(lsda.value) if lsda else 0
            )

    def _relocations(self) -> Iterator[InputRelocation]:
        for kind, section in self.archive.sections.items():
            if kind != UNWIND_ENTRIES:
                yield from self.archive.relocations(section)

    def _relocate(self, memory: bytearray) -> tuple[dict[int, int], dict[int, tuple[Import, int]]]:
        """Fill each field, and return the pointers and the imports, which only the loader can."""
        pointers, imports = {}, {}
        for old_site, kind, symbol, addend in self._relocations():
            site = self.moved(old_site)
            if kind is Arm64.UNSIGNED:
                stored = int.from_bytes(memory[site : site + WORD], "little", signed=True)
                memory[site : site + WORD] = bytes(WORD)
                if symbol.section:
                    pointers[site] = (self.moved(symbol.value) + stored) % 2**64
                else:
                    imports[site] = self._import(symbol), stored
            elif not symbol.section:
                raise LinkError(f"it has a relocation of an unknown form, at {old_site:#x}")
            else:
                relocate(kind, memory, site, self.moved(symbol.value) + addend)
        return pointers, imports

    def _import(self, symbol: RawSymbol) -> Import:
        name, is_weak = symbol.name[1:], bool(symbol.description & N_WEAK_REF)
        library, version, _ = self._sources.get(name, Source())
        return Import(name, is_weak, library=library, version=version)
