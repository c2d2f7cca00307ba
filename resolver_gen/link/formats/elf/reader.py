"""Reads a 64-bit ELF shared library: its memory image, symbols, imports and relocations.

pyelftools parses the headers. The symbol and relocation tables are too big for it, and are
unpacked in bulk.
"""

import io
import struct
from collections.abc import Iterator
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from resolver_gen.link.atoms import LinkError, records
from resolver_gen.link.formats.elf.constants import (
    RELOCATION,
    STT_FUNC,
    SYMBOL,
    SYMBOL_KINDS,
    SYMBOL_TYPE_MASK,
    import_from,
)
from resolver_gen.link.formats.elf.machines import (
    machine_named,
)
from resolver_gen.link.library import (
    Access,
    Import,
    Library,
    Relocation,
    RelocationKind,
    Role,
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
_ROLES = {
    ".plt": Role.IMPORT_STUBS,
    ".got": Role.ADDRESS_SLOTS,
    ".got.plt": Role.ADDRESS_SLOTS,
    ".data.rel.ro": Role.RELRO,
    ".eh_frame": Role.UNWIND,
    ".gcc_except_table": Role.LSDA,
    ".init_array": Role.CONSTRUCTORS,
    ".fini_array": Role.DESTRUCTORS,
}
_METADATA = (
    ".dyn", ".gnu", ".hash", ".rela", ".note", ".relro_padding", ".eh_frame",
    ".gcc_except_table", ".init_array", ".fini_array", ".got",
)  # fmt: skip


def _role(name: str, flags: int, kind: str) -> Role:
    if name in _ROLES:
        return _ROLES[name]
    if flags & SH_FLAGS.SHF_EXECINSTR:
        return Role.CODE
    if name.startswith(_METADATA):
        return Role.METADATA
    if not flags & SH_FLAGS.SHF_WRITE:
        return Role.CONST
    return Role.ZEROED if kind == "SHT_NOBITS" else Role.DATA


def _load(segments: list[Any], data: bytes, base: int) -> bytes:
    parts: list[bytes | memoryview] = [bytes(base)]
    end = 0
    for segment in segments:
        content = memoryview(data)[segment.p_offset : segment.p_offset + segment.p_filesz]
        parts += [bytes(segment.p_vaddr - end), content, bytes(segment.p_memsz - segment.p_filesz)]
        end = segment.p_vaddr + segment.p_memsz
    return b"".join(parts)


class SharedObject(Library):
    """An ELF shared library, as the loader would place it at `base`."""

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
        self._machine = machine_named(elf["e_machine"])
        self.machine, self.import_stub_size = self._machine.name, self._machine.plt_entry_size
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
        self.needed = [tag.needed for tag in tags if tag["d_tag"] == "DT_NEEDED"]
        self.soname: str | None = next((t.soname for t in tags if t["d_tag"] == "DT_SONAME"), None)
        self.imports: dict[str, Import] = {}
        self.exports: dict[str, int] = {}
        self.relocations = dict(self._relocations())

    def _mapped_sections(self) -> Iterator[tuple[str, Section]]:
        for name, section in self._raw.items():
            flags, kind = section["sh_flags"], section["sh_type"]
            start = self._base + section["sh_addr"]
            if not flags & SH_FLAGS.SHF_ALLOC or flags & SH_FLAGS.SHF_TLS:
                continue
            if kind not in _KNOWN_SECTIONS:
                raise LinkError(f"its section {name} has the unknown type {kind}")
            end, align = start + section["sh_size"], max(1, section["sh_addralign"])
            # Code may walk a section that is named like a variable, from `__start_NAME` on.
            yield (
                name,
                Section(name, start, end, align, _role(name, flags, kind), name.isidentifier()),
            )

    def symbols(self) -> list[Symbol]:
        if ".symtab" not in self._raw:
            raise LinkError("it is stripped of its symbol table")
        names, base = self._raw[".strtab"].data().decode("latin-1"), self._base
        rows, end_of = SYMBOL.iter_unpack(self._raw[".symtab"].data()), names.index
        defined = [
            (
                names[name : end_of("\0", name)],
                base + value,
                size,
                SYMBOL_KINDS[info & SYMBOL_TYPE_MASK],
            )
            for name, info, _, section, value, size in rows
            if section and info & SYMBOL_TYPE_MASK <= STT_FUNC
        ]
        return records(Symbol, defined)

    def data_boundaries(self, symbols: list[Symbol]) -> set[int]:
        if not self._machine.has_mapping_symbols:
            return super().data_boundaries(symbols)
        # `$d` marks the start of each input section. Object symbols would not do: the compiler
        # merges neighbouring variables here, and reaches them all from one address.
        return {symbol.start for symbol in symbols if symbol.name.startswith("$d")}

    def inline_data(self, symbols: list[Symbol]) -> list[int]:
        if not self._machine.has_mapping_symbols:
            return []
        edges: list[int] = []
        marks = ((s.start, s.name[1] == "x") for s in symbols if s.name.startswith(("$d", "$x")))
        for address, is_code in sorted(marks):
            if is_code == len(edges) % 2:
                edges.append(address)
        return edges

    def export_versions(self) -> dict[str, str | None]:
        """Return the default version of each export, if it has one."""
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
        """Return the library and the version that each versioned import asks for, by its row."""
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
        versions, kinds = self._versions(), self._machine.relocation_kinds
        symbols: list[tuple[Import | None, int]] = []
        names, rows = self._raw[".dynstr"].data().decode("latin-1"), self._raw[".dynsym"].data()
        for row, (start, info, _, section, value, _) in enumerate(SYMBOL.iter_unpack(rows)):
            name, value = names[start : names.index("\0", start)], self._base + value
            imported = import_from(name, info, *versions.get(row, ()))
            if section:
                self.exports[name] = value
            elif row:
                self.imports[name] = imported
            symbols.append((None, value) if section or not row else (imported, 0))
        for section in self._raw.values():
            if section["sh_type"] == "SHT_RELA":
                for site, number, row, addend in RELOCATION.iter_unpack(section.data()):
                    (symbol, value), kind = symbols[row], kinds.get(number, RelocationKind.UNKNOWN)
                    yield self._base + site, Relocation(kind, symbol, value + addend)
