"""Builds the tables that the loader and the unwinder read, and makes a shared library with them."""

import struct
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from elftools.elf.enums import ENUM_D_TAG_COMMON, ENUM_DT_FLAGS, ENUM_DT_FLAGS_1

from resolver_gen.link.dwarf import SEARCH_FORMAT, SEARCH_HEADER, SEARCH_ROW
from resolver_gen.link.formats.elf.constants import DYNAMIC_ENTRY, RELOCATION, SYMBOL
from resolver_gen.link.formats.elf.machines import (
    ElfMachine,
)
from resolver_gen.link.formats.elf.structures.build_id import ID_BYTES, build_id
from resolver_gen.link.formats.elf.structures.headers import ElfFile
from resolver_gen.link.formats.elf.structures.segments import BUILD_ID, Layout
from resolver_gen.link.formats.elf.structures.symbols import DynamicSymbols
from resolver_gen.link.library import (
    Import,
    Relocation,
    RelocationKind,
)

_FIRST_GLOBAL_SYMBOL = 1
_NT_GNU_BUILD_ID = 3
_NOTE_HEADER = struct.pack("<3I4s", len(b"GNU\0"), ID_BYTES, _NT_GNU_BUILD_ID, b"GNU")


@dataclass(frozen=True)
class Interface:
    """How a library meets the others in its process."""

    imports: set[Import]
    exports: Collection[str]
    needed: Sequence[str]
    soname: str | None = None
    export_version: str | None = None


class Tables:
    """The sizes are known before the layout, which needs them, and the contents after it."""

    def __init__(
        self, machine: ElfMachine, interface: Interface, relocation_count: int, frame_count: int
    ) -> None:
        self._machine, self._interface = machine, interface
        soname, version = interface.soname, interface.export_version
        libraries = [*interface.needed, *filter(None, [soname])]
        defined = [soname, version] if soname and version else []
        symbols = DynamicSymbols(interface.imports, interface.exports, libraries, defined)
        self._symbols = symbols
        counts = {".gnu.version_d": len(defined), ".gnu.version_r": symbols.library_count}
        self._version_counts = {name: count for name, count in counts.items() if count}
        fixed = {
            BUILD_ID: _NOTE_HEADER + bytes(ID_BYTES),
            ".gnu.hash": symbols.hash_table(),
            ".dynstr": bytes(symbols.strings.content),
            ".gnu.version": symbols.version_indices() if self._version_counts else b"",
            ".gnu.version_d": symbols.version_definitions(),
            ".gnu.version_r": symbols.version_needs(),
        }
        # The loader cannot read an empty table.
        self._fixed = {name: content for name, content in fixed.items() if content}
        self.sizes = {name: len(content) for name, content in self._fixed.items()} | {
            ".dynsym": symbols.size,
            ".rela.dyn": RELOCATION.size * relocation_count,
            ".eh_frame_hdr": SEARCH_HEADER.size + SEARCH_ROW.size * frame_count,
        }
        self.sizes[".dynamic"] = DYNAMIC_ENTRY.size * len(self._dynamic_entries(0, 0))

    def library(
        self,
        layout: Layout,
        memory: bytearray,
        exports: dict[str, tuple[int, int]],
        relocations: Mapping[int, Relocation],
        frames: Iterable[tuple[int, int]],
    ) -> bytes:
        """Return the finished shared library.

        `memory` holds all but the tables. An export has its address and its size, and a frame the
        addresses of its function and of its FDE.
        """
        relative_count = sum(each.kind is RelocationKind.RELATIVE for each in relocations.values())
        contents = self._fixed | {
            ".dynsym": self._symbols.table(exports, layout),
            ".rela.dyn": self._relocation_table(relocations),
            ".eh_frame_hdr": _search_table(layout, frames),
            ".dynamic": self._dynamic_table(layout, relative_count),
        }
        file = ElfFile(self._machine.number, layout.segments)
        info = {".dynsym": _FIRST_GLOBAL_SYMBOL, **self._version_counts}
        filled = {
            name: bytes(contents.get(name) or memory[section.address : section.end])
            for name, section in layout.sections.items()
        }
        filled[BUILD_ID] = _NOTE_HEADER + build_id(
            (section.address, filled[name])
            for name, section in layout.sections.items()
            if name != BUILD_ID and section.kind != "NOBITS" and section.size
        )
        for name, section in layout.sections.items():
            file.put(name, section._replace(info=info.get(name, 0)), filled[name])
        return file.finished()

    def _relocation_table(self, relocations: Mapping[int, Relocation]) -> bytes:
        types, rows = self._machine.relocation_types, []
        for site, (kind, symbol, addend) in relocations.items():
            rows.append((site, types[kind], self._symbols.row[symbol] if symbol else 0, addend))
        # DT_RELACOUNT promises the relative ones first. Rows of one symbol share its look-up.
        rows.sort(key=lambda row: (row[1] != types[RelocationKind.RELATIVE], row[2], row[0]))
        return b"".join(RELOCATION.pack(*row) for row in rows)

    def _dynamic_entries(self, relative: int, array_size: int) -> list[tuple[str, int | str]]:
        """Return each tag with its value, or with the section whose address that is."""
        interface, strings = self._interface, self._symbols.strings
        versions: list[tuple[str, int | str]] = []
        for section, tag in ((".gnu.version_d", "VERDEF"), (".gnu.version_r", "VERNEED")):
            if section in self._version_counts:
                versions += [(tag, section), (f"{tag}NUM", self._version_counts[section])]
        return [
            *(("NEEDED", strings[name]) for name in interface.needed),
            *([("SONAME", strings[interface.soname])] if interface.soname else []),
            ("SYMTAB", ".dynsym"),
            ("SYMENT", SYMBOL.size),
            ("STRTAB", ".dynstr"),
            ("STRSZ", self.sizes[".dynstr"]),
            ("GNU_HASH", ".gnu.hash"),
            *([("VERSYM", ".gnu.version"), *versions] if versions else []),
            ("RELA", ".rela.dyn"),
            ("RELASZ", self.sizes[".rela.dyn"]),
            ("RELAENT", RELOCATION.size),
            ("RELACOUNT", relative),
            ("INIT_ARRAY", ".init_array"),
            ("INIT_ARRAYSZ", array_size),
            ("FLAGS", ENUM_DT_FLAGS["DF_BIND_NOW"]),
            ("FLAGS_1", ENUM_DT_FLAGS_1["DF_1_NOW"] | ENUM_DT_FLAGS_1["DF_1_NODELETE"]),
            ("NULL", 0),
        ]

    def _dynamic_table(self, layout: Layout, relative: int) -> bytes:
        return b"".join(
            DYNAMIC_ENTRY.pack(
                ENUM_D_TAG_COMMON[f"DT_{tag}"],
                layout.sections[value].address if isinstance(value, str) else value,
            )
            for tag, value in self._dynamic_entries(relative, layout.sections[".init_array"].size)
        )


def _search_table(layout: Layout, frames: Iterable[tuple[int, int]]) -> bytes:
    base = layout.sections[".eh_frame_hdr"].address
    distance = layout.sections[".eh_frame"].address - (base + len(SEARCH_FORMAT))
    rows = sorted((function - base, fde - base) for function, fde in frames)
    header = SEARCH_HEADER.pack(*SEARCH_FORMAT, distance, len(rows))
    return header + b"".join(SEARCH_ROW.pack(*row) for row in rows)
