"""Reads a 64-bit ELF shared library: its memory image, symbols, imports and relocations.

pyelftools parses the headers. The symbol and relocation tables are too big for it, and are
unpacked in bulk.
"""

import copy
import io
import struct
from collections.abc import Iterator, Mapping
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from resolver_gen.link.atoms import LinkError, records
from resolver_gen.link.elf import (
    RELOCATION,
    STT_FUNC,
    SYMBOL,
    SYMBOL_TYPE_MASK,
    Access,
    Import,
    Relocation,
    Section,
    Segment,
    Symbol,
    ThreadData,
)

_KNOWN_SECTIONS = {
    "SHT_PROGBITS", "SHT_NOBITS", "SHT_INIT_ARRAY", "SHT_FINI_ARRAY", "SHT_NOTE", "SHT_DYNAMIC",
    "SHT_DYNSYM", "SHT_STRTAB", "SHT_RELA", "SHT_HASH", "SHT_GNU_HASH", "SHT_GNU_versym",
    "SHT_GNU_verdef", "SHT_GNU_verneed", "SHT_AMD64_UNWIND",
}  # fmt: skip


def _load(segments: list[Any], data: bytes, base: int) -> bytes:
    parts: list[bytes | memoryview] = [bytes(base)]
    end = 0
    for segment in segments:
        content = memoryview(data)[segment.p_offset : segment.p_offset + segment.p_filesz]
        parts += [bytes(segment.p_vaddr - end), content, bytes(segment.p_memsz - segment.p_filesz)]
        end = segment.p_vaddr + segment.p_memsz
    return b"".join(parts)


class SharedObject:
    """A shared library as the loader sees it at `base`. `image` is indexed by virtual address."""

    def __init__(self, data: bytes, base: int = 0) -> None:
        self._base = base
        try:
            self._read(data)
        except (ELFError, struct.error, ValueError, LookupError) as error:
            raise LinkError(f"it is not a well-formed ELF library ({error})") from error

    def _read(self, data: bytes) -> None:
        elf: Any = ELFFile(io.BytesIO(data))
        if elf.elfclass != 64 or not elf.little_endian or elf["e_type"] != "ET_DYN":
            raise LinkError("it is not a 64-bit little-endian shared library")
        self.machine: str = elf["e_machine"]
        self._raw = {section.name: section for section in elf.iter_sections()}
        self.sections = dict(self._mapped_sections())
        headers = [elf.get_segment(index).header for index in range(elf.num_segments())]
        loads = [header for header in headers if header.p_type == "PT_LOAD"]
        base = self._base
        self.image = _load(loads, data, base)
        self.segments = [
            Segment(base + h.p_vaddr, base + h.p_vaddr + h.p_memsz, h.p_offset, Access(h.p_flags))
            for h in loads
        ]
        self.thread_data = next(
            (
                ThreadData(base + h.p_vaddr, h.p_filesz, h.p_memsz, h.p_align)
                for h in headers
                if h.p_type == "PT_TLS"
            ),
            None,
        )
        self.protected = [
            (base + h.p_vaddr, base + h.p_vaddr + h.p_memsz)
            for h in headers
            if h.p_type == "PT_GNU_RELRO"
        ]
        tags = [*self._raw[".dynamic"].iter_tags()]
        self.needed: list[str] = [tag.needed for tag in tags if tag["d_tag"] == "DT_NEEDED"]
        self.soname: str | None = next((t.soname for t in tags if t["d_tag"] == "DT_SONAME"), None)
        self.imports: dict[str, Import] = {}
        self.exports: dict[str, int] = {}
        self.relocations: Mapping[int, Relocation] = dict(self._relocations())

    def with_memory(self, image: bytes, relocations: Mapping[int, Relocation]) -> "SharedObject":
        other = copy.copy(self)
        other.image, other.relocations = image, relocations
        return other

    def _mapped_sections(self) -> Iterator[tuple[str, Section]]:
        for name, section in self._raw.items():
            flags, kind = section["sh_flags"], section["sh_type"]
            start = self._base + section["sh_addr"]
            if not flags & SH_FLAGS.SHF_ALLOC or flags & SH_FLAGS.SHF_TLS:
                continue
            if kind not in _KNOWN_SECTIONS:
                raise LinkError(f"its section {name} has the unknown type {kind}")
            yield (
                name,
                Section(
                    name,
                    start,
                    start + section["sh_size"],
                    max(1, section["sh_addralign"]),
                    writable=bool(flags & SH_FLAGS.SHF_WRITE),
                    executable=bool(flags & SH_FLAGS.SHF_EXECINSTR),
                    zeroed=kind == "SHT_NOBITS",
                ),
            )

    def symbols(self) -> list[Symbol]:
        """Every function, object and label that the library defines."""
        if ".symtab" not in self._raw:
            raise LinkError("it is stripped of its symbol table")
        names, base = self._raw[".strtab"].data().decode("latin-1"), self._base
        rows, end_of = SYMBOL.iter_unpack(self._raw[".symtab"].data()), names.index
        defined = [
            (names[name : end_of("\0", name)], base + value, size, info & SYMBOL_TYPE_MASK)
            for name, info, _, section, value, size in rows
            if section and info & SYMBOL_TYPE_MASK <= STT_FUNC
        ]
        return records(Symbol, defined)

    def export_versions(self) -> dict[str, str | None]:
        """The default version of each export, if it has one."""
        if ".gnu.version_d" not in self._raw:
            return dict.fromkeys(self.exports)
        defined = {
            definition["vd_ndx"]: next(names).name
            for definition, names in self._raw[".gnu.version_d"].iter_versions()
            if not definition["vd_flags"]
        }
        numbers = memoryview(self._raw[".gnu.version"].data()).cast("H")
        rows = zip(self._raw[".dynsym"].iter_symbols(), numbers, strict=True)
        return {s.name: defined.get(number) for s, number in rows if s.name in self.exports}

    def _versions(self) -> dict[int, tuple[str, str]]:
        """The library and the version that each versioned import asks for, by its row."""
        if ".gnu.version_r" not in self._raw:
            return {}
        needs = {
            entry["vna_other"]: (need.name, entry.name)
            for need, entries in self._raw[".gnu.version_r"].iter_versions()
            for entry in entries
        }
        numbers = memoryview(self._raw[".gnu.version"].data()).cast("H")
        return {row: needs[number] for row, number in enumerate(numbers) if number in needs}

    def _relocations(self) -> Iterator[tuple[int, Relocation]]:
        versions = self._versions()
        symbols: list[tuple[Import | None, int]] = []
        names, rows = self._raw[".dynstr"].data().decode("latin-1"), self._raw[".dynsym"].data()
        for row, (start, info, _, section, value, _) in enumerate(SYMBOL.iter_unpack(rows)):
            name, value = names[start : names.index("\0", start)], self._base + value
            imported = Import(name, info, *versions.get(row, ()))
            if section:
                self.exports[name] = value
            elif row:
                self.imports[name] = imported
            symbols.append((None, value) if section or not row else (imported, 0))
        for section in self._raw.values():
            if section["sh_type"] == "SHT_RELA":
                for site, kind, row, addend in RELOCATION.iter_unpack(section.data()):
                    symbol, value = symbols[row]
                    yield self._base + site, Relocation(kind, symbol, value + addend)
