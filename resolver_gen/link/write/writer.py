"""Writes the live atoms as a new shared library.

There are four segments: read-only, code, read-only after relocation, and writable. They follow
each other in the file with no padding, and only their addresses are a page apart. All symbols are
bound at load. The library has no soname, so that any number of them can share a process.
"""

import struct
from dataclasses import dataclass

from elftools.elf.enums import ENUM_D_TAG_COMMON as TAGS
from elftools.elf.enums import ENUM_P_TYPE_BASE as SEGMENT_TYPES
from elftools.elf.enums import ENUM_SH_TYPE_BASE as SECTION_TYPES

from resolver_gen.link.atoms import KEEPS, POINTER, Area, Atom
from resolver_gen.link.elf import RELOCATION, SYMBOL, Relocation
from resolver_gen.link.input.program import Program
from resolver_gen.link.passes.fold import Graph
from resolver_gen.link.write.placement import place
from resolver_gen.link.write.symbols import DynamicSymbols, Strings

_HEADER = struct.Struct("<4s5B7x2HI3QI6H")
_SEGMENT = struct.Struct("<2I6Q")
_SECTION = struct.Struct("<2I4Q2I2Q")
_MOST_SEGMENTS = 9
_WRITE, _ALLOC, _EXECUTE, _THREAD = 1, 2, 4, 0x400
_R, _RX, _RW = 4, 5, 6
_BIND_NOW, _NOW_AND_NODELETE = 8, 1 | 8
_DYNAMIC_TAGS = 17
_LINKS = {
    ".dynsym": ".dynstr",
    ".dynamic": ".dynstr",
    ".gnu.version_r": ".dynstr",
    ".gnu.version": ".dynsym",
    ".gnu.hash": ".dynsym",
    ".rela.dyn": ".dynsym",
}
_ENTRY_SIZES = {".dynsym": SYMBOL.size, ".rela.dyn": RELOCATION.size, ".dynamic": 16}


@dataclass
class _Section:
    name: str
    kind: str
    flags: int
    offset: int
    address: int
    size: int
    align: int


class Writer:
    """Lays a graph out on construction. `write` then gives the file."""

    def __init__(
        self,
        program: Program,
        graph: Graph,
        exports: dict[str, Atom],
        constructors: list[Atom],
        needed: list[str],
    ) -> None:
        self._program, self._arch, self._graph = program, program.arch, graph
        self._exports, self._constructors, self._needed = exports, constructors, needed
        self._relocations = {
            site: (atom, relocation)
            for atom in graph
            if atom.area in (Area.RELRO, Area.DATA)
            for site, relocation in program.relocations(atom.start, atom.end)
        }
        self.imports = {r.symbol for _, r in self._relocations.values() if r.symbol}
        self._symbols = DynamicSymbols(self.imports, exports, needed)
        self._frames = [
            (atom, ref.atom) for atom, refs in graph.items() for ref in refs if ref.form is KEEPS
        ]
        self.addresses: dict[Atom, int] = {}
        self._sections: dict[str, _Section] = {}
        self._segments: list[tuple[int, ...]] = []
        self._position, self._gap = _HEADER.size + _MOST_SEGMENTS * _SEGMENT.size, 0
        self._lay_out_read_only()
        self._lay_out_code()
        self._lay_out_writable()

    def _reserve(self, name: str, kind: str, size: int, flags: int = 0, align: int = 8) -> None:
        self._position += -self._position % align
        offset = self._position - self._gap
        self._sections[name] = _Section(
            name, f"SHT_{kind}", flags | _ALLOC, offset, self._position, size, align
        )
        self._position += size

    def _place(self, name: str, area: Area, flags: int = 0, trailer: int = 0) -> None:
        self._position += -self._position % 16
        addresses, end = place(self._graph, area, self._position, self._arch)
        self.addresses |= addresses
        kind = "NOBITS" if area is Area.BSS else "PROGBITS"
        self._reserve(name, kind, end - self._position + trailer, flags, 16)

    def _add_segment(self, kind: str, flags: int, first: str, last: str, extra: int = 0) -> None:
        start, end = self._sections[first], self._sections[last]
        filled = end.address + end.size - start.address
        align = self._arch.page_size if kind == "LOAD" else start.align
        fields = (start.offset, start.address, start.address, filled, filled + extra, align)
        self._segments.append((SEGMENT_TYPES[f"PT_{kind}"], flags, *fields))

    def _next_segment(self) -> None:
        self._position += self._arch.page_size
        self._gap += self._arch.page_size

    def _lay_out_read_only(self) -> None:
        symbols = self._symbols
        self._reserve(".dynsym", "DYNSYM", symbols.size)
        self._reserve(".gnu.version", "GNU_versym", len(symbols.version_indices()))
        self._reserve(".gnu.version_r", "GNU_verneed", len(symbols.version_needs()))
        self._reserve(".gnu.hash", "GNU_HASH", len(symbols.hash_table()))
        self._reserve(".dynstr", "STRTAB", len(symbols.strings.content))
        count = len(self._relocations) + len(self._constructors)
        self._reserve(".rela.dyn", "RELA", count * RELOCATION.size)
        self._place(".gcc_except_table", Area.LSDA)
        self._place(".rodata", Area.CONST)
        self._place(".rodata.tables", Area.TABLE)
        self._reserve(".eh_frame_hdr", "PROGBITS", 12 + 8 * len(self._frames))
        self._place(".eh_frame", Area.UNWIND, trailer=4)
        size = self._position
        self._segments.append(
            (SEGMENT_TYPES["PT_LOAD"], _R, 0, 0, 0, size, size, self._arch.page_size)
        )

    def _lay_out_code(self) -> None:
        self._next_segment()
        self._place(".text", Area.CODE, _EXECUTE)
        self._add_segment("LOAD", _RX, ".text", ".text")

    def _lay_out_writable(self) -> None:
        self._next_segment()
        tags = _DYNAMIC_TAGS + len(self._needed)
        self._reserve(".dynamic", "DYNAMIC", 16 * tags, _WRITE)
        self._reserve(".init_array", "INIT_ARRAY", 8 * len(self._constructors), _WRITE)
        if threads := self._program.library.thread_data:
            self._reserve(".tdata", "PROGBITS", threads.size, _WRITE | _THREAD, threads.align)
        self._place(".data.rel.ro", Area.RELRO, _WRITE)
        # The loader protects whole pages only, so the range runs on to the end of its last one.
        rest_of_page = -self._position % self._arch.page_size
        self._add_segment("LOAD", _RW, ".dynamic", ".data.rel.ro", rest_of_page)

        self._next_segment()
        self._place(".data", Area.DATA, _WRITE)
        filled = self._position
        self._file_size = filled - self._gap
        self._place(".bss", Area.BSS, _WRITE)
        self._add_segment("LOAD", _RW, ".data", ".data", self._position - filled)

        self._add_segment("GNU_RELRO", _R, ".dynamic", ".data.rel.ro", rest_of_page)
        self._add_segment("DYNAMIC", _RW, ".dynamic", ".dynamic")
        self._add_segment("GNU_EH_FRAME", _R, ".eh_frame_hdr", ".eh_frame_hdr")
        self._segments.append((SEGMENT_TYPES["PT_GNU_STACK"], _RW, 0, 0, 0, 0, 0, 0))
        if threads:
            self._add_segment("TLS", _R, ".tdata", ".tdata")

    def write(self) -> bytes:
        memory = bytearray(self._position)
        text = self._sections[".text"]
        memory[text.address : text.address + text.size] = bytes([self._arch.padding]) * text.size
        pointers = self._copy_atoms(memory)
        for name, content in self._tables(pointers).items():
            address = self._sections[name].address
            memory[address : address + len(content)] = content
        file = bytearray(self._file_size)
        for section in self._sections.values():
            if section.kind != "SHT_NOBITS":
                mapped = memory[section.address : section.address + section.size]
                file[section.offset : section.offset + section.size] = mapped
        return self._with_headers(file)

    def _copy_atoms(self, memory: bytearray) -> dict[int, int]:
        """Copy every atom and patch its references. Give each pointer's value, by its old site."""
        image, pointers = self._program.image, {}
        for atom, address in self.addresses.items():
            memory[address : address + atom.size] = image[atom.start : atom.end]
        for atom, address in self.addresses.items():
            shift = address - atom.start
            for site, form, base, target, owner in self._graph[atom]:
                moved = target + self.addresses[owner] - owner.start
                if form is POINTER:
                    pointers[site] = moved
                field = slice(site + shift, site + shift + form.size)
                word = form.encode(int.from_bytes(memory[field], "little"), base + shift, moved)
                memory[field] = word.to_bytes(form.size, "little")
        return pointers

    def _tables(self, pointers: dict[int, int]) -> dict[str, bytes]:
        symbols = self._symbols
        exports = {name: self.addresses[atom] for name, atom in self._exports.items()}
        tables: dict[str, bytes] = {
            ".dynsym": symbols.table(exports, self._section_number(".text")),
            ".gnu.version": symbols.version_indices(),
            ".gnu.version_r": symbols.version_needs(),
            ".gnu.hash": symbols.hash_table(),
            ".dynstr": bytes(symbols.strings.content),
            ".rela.dyn": self._relocation_table(pointers),
            ".eh_frame_hdr": self._search_table(),
            ".dynamic": self._dynamic_table(len(pointers) + len(self._constructors)),
        }
        if threads := self._program.library.thread_data:
            tables[".tdata"] = bytes(self._program.image[threads.start :][: threads.filled])
        return tables

    def _relocation_table(self, pointers: dict[int, int]) -> bytes:
        types, rows = self._arch.relocations, []
        for site, (atom, relocation) in self._relocations.items():
            if site in pointers:
                relocation = Relocation(types.relative, None, pointers[site])
            kind = types.global_data if relocation.type == types.jump_slot else relocation.type
            row = self._symbols.row[relocation.symbol] if relocation.symbol else 0
            rows.append((site + self.addresses[atom] - atom.start, kind, row, relocation.addend))
        array = self._sections[".init_array"].address
        for index, constructor in enumerate(self._constructors):
            rows.append((array + 8 * index, types.relative, 0, self.addresses[constructor]))
        rows.sort(key=lambda row: (row[1] != types.relative, row[2], row[0]))
        return b"".join(RELOCATION.pack(*row) for row in rows)

    def _search_table(self) -> bytes:
        base = self._sections[".eh_frame_hdr"].address
        frames = self._sections[".eh_frame"].address - (base + 4)
        rows = sorted((self.addresses[f] - base, self.addresses[e] - base) for f, e in self._frames)
        header = struct.pack("<4BiI", 1, 0x1B, 0x03, 0x3B, frames, len(rows))
        return header + b"".join(struct.pack("<2i", *row) for row in rows)

    def _dynamic_table(self, relative_count: int) -> bytes:
        sections = self._sections
        tags = [("NEEDED", self._symbols.strings[name]) for name in self._needed] + [
            ("SYMTAB", sections[".dynsym"].address),
            ("SYMENT", SYMBOL.size),
            ("STRTAB", sections[".dynstr"].address),
            ("STRSZ", sections[".dynstr"].size),
            ("GNU_HASH", sections[".gnu.hash"].address),
            ("VERSYM", sections[".gnu.version"].address),
            ("VERNEED", sections[".gnu.version_r"].address),
            ("VERNEEDNUM", self._symbols.library_count),
            ("RELA", sections[".rela.dyn"].address),
            ("RELASZ", sections[".rela.dyn"].size),
            ("RELAENT", RELOCATION.size),
            ("RELACOUNT", relative_count),
            ("INIT_ARRAY", sections[".init_array"].address),
            ("INIT_ARRAYSZ", sections[".init_array"].size),
            ("FLAGS", _BIND_NOW),
            ("FLAGS_1", _NOW_AND_NODELETE),
            ("NULL", 0),
        ]
        return b"".join(struct.pack("<2Q", TAGS[f"DT_{tag}"], value) for tag, value in tags)

    def _section_number(self, name: str) -> int:
        return [*self._sections].index(name) + 1

    def _with_headers(self, file: bytearray) -> bytes:
        """The loader needs no section headers, but debuggers, `strip` and auditwheel do."""
        names = Strings([*self._sections, ".shstrtab"])
        last = _Section(".shstrtab", "SHT_STRTAB", 0, len(file), 0, len(names.content), 1)
        file += names.content + bytes(-(len(file) + len(names.content)) % 8)
        table = len(file)
        file += bytes(_SECTION.size)
        info = {".dynsym": 1, ".gnu.version_r": self._symbols.library_count}
        for section in (*self._sections.values(), last):
            name = section.name
            file += _SECTION.pack(
                names[name],
                SECTION_TYPES[section.kind],
                section.flags,
                section.address,
                section.offset,
                section.size,
                self._section_number(_LINKS[name]) if name in _LINKS else 0,
                info.get(name, 0),
                section.align,
                2 if name == ".gnu.version" else _ENTRY_SIZES.get(name, 0),
            )
        count = len(self._sections) + 2
        headers = _HEADER.pack(
            b"\x7fELF", 2, 1, 1, 0, 0, 3, self._arch.elf_machine, 1, 0, _HEADER.size, table, 0,
            _HEADER.size, _SEGMENT.size, len(self._segments), _SECTION.size, count, count - 1,
        )  # fmt: skip
        headers += b"".join(_SEGMENT.pack(*segment) for segment in self._segments)
        file[: len(headers)] = headers
        return bytes(file)
