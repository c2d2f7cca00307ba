"""Builds the tables that the loader and the unwinder read, other than those of symbols."""

from elftools.elf.enums import ENUM_D_TAG_COMMON, ENUM_DT_FLAGS, ENUM_DT_FLAGS_1

from resolver_gen.link.atoms import POINTER
from resolver_gen.link.dwarf import SEARCH_FORMAT, SEARCH_HEADER, SEARCH_ROW
from resolver_gen.link.elf import DYNAMIC_ENTRY, RELOCATION, SYMBOL, WORD, Relocation
from resolver_gen.link.write.kept import Kept
from resolver_gen.link.write.layout import Layout
from resolver_gen.link.write.symbols import DynamicSymbols


class Tables:
    """The sizes are known before the layout, which needs them, and the contents after it."""

    def __init__(self, kept: Kept) -> None:
        self._kept, self._types = kept, kept.program.arch.relocations
        libraries = [*kept.needed, *filter(None, [kept.soname])]
        defined = [kept.soname, kept.export_version] if kept.soname and kept.export_version else []
        self._symbols = symbols = DynamicSymbols(kept.imports, kept.exports, libraries, defined)
        counts = {".gnu.version_d": len(defined), ".gnu.version_r": symbols.library_count}
        self.version_counts = {name: count for name, count in counts.items() if count}
        fixed = {
            ".gnu.hash": symbols.hash_table(),
            ".dynstr": bytes(symbols.strings.content),
            ".gnu.version": symbols.version_indices() if self.version_counts else b"",
            ".gnu.version_d": symbols.version_definitions(),
            ".gnu.version_r": symbols.version_needs(),
        }
        # The loader cannot read an empty table.
        self._fixed = {name: content for name, content in fixed.items() if content}
        self._pointers = {
            ref.site: ref for refs in kept.graph.values() for ref in refs if ref.form is POINTER
        }
        self.sizes = {name: len(content) for name, content in self._fixed.items()} | {
            ".dynsym": symbols.size,
            ".rela.dyn": RELOCATION.size * (len(kept.relocations) + len(kept.constructors)),
            ".eh_frame_hdr": SEARCH_HEADER.size + SEARCH_ROW.size * len(kept.frames),
        }
        self._entries = self._dynamic_entries()
        self.sizes[".dynamic"] = DYNAMIC_ENTRY.size * len(self._entries)

    def contents(self, layout: Layout) -> dict[str, bytes]:
        exports = {
            name: (layout.addresses[atom], atom.size) for name, atom in self._kept.exports.items()
        }
        return self._fixed | {
            ".dynsym": self._symbols.table(exports, layout.section_number(".text")),
            ".rela.dyn": self._relocation_table(layout),
            ".eh_frame_hdr": self._search_table(layout),
            ".dynamic": self._dynamic_table(layout),
        }

    def _relocation_table(self, layout: Layout) -> bytes:
        types, addresses, rows = self._types, layout.addresses, []
        for site, (atom, relocation) in self._kept.relocations.items():
            if ref := self._pointers.get(site):
                target = ref.target + addresses[ref.atom] - ref.atom.start
                relocation = Relocation(types.relative, None, target)
            kind = types.global_data if relocation.type == types.jump_slot else relocation.type
            symbol = self._symbols.row[relocation.symbol] if relocation.symbol else 0
            rows.append((site + addresses[atom] - atom.start, kind, symbol, relocation.addend))
        array = layout.sections[".init_array"].address
        for index, constructor in enumerate(self._kept.constructors):
            rows.append((array + WORD * index, types.relative, 0, addresses[constructor]))
        # DT_RELACOUNT promises the relative ones first. Rows of one symbol share its look-up.
        rows.sort(key=lambda row: (row[1] != types.relative, row[2], row[0]))
        return b"".join(RELOCATION.pack(*row) for row in rows)

    def _search_table(self, layout: Layout) -> bytes:
        base, addresses = layout.sections[".eh_frame_hdr"].address, layout.addresses
        frames = layout.sections[".eh_frame"].address - (base + len(SEARCH_FORMAT))
        rows = sorted((addresses[f] - base, addresses[fde] - base) for f, fde in self._kept.frames)
        header = SEARCH_HEADER.pack(*SEARCH_FORMAT, frames, len(rows))
        return header + b"".join(SEARCH_ROW.pack(*row) for row in rows)

    def _dynamic_entries(self) -> list[tuple[str, int | str]]:
        """Each tag with its value, or with the section whose address that is."""
        kept = self._kept
        versions: list[tuple[str, int | str]] = []
        for section, tag in ((".gnu.version_d", "VERDEF"), (".gnu.version_r", "VERNEED")):
            if section in self.version_counts:
                versions += [(tag, section), (f"{tag}NUM", self.version_counts[section])]
        return [
            *(("NEEDED", self._symbols.strings[name]) for name in kept.needed),
            *([("SONAME", self._symbols.strings[kept.soname])] if kept.soname else []),
            ("SYMTAB", ".dynsym"),
            ("SYMENT", SYMBOL.size),
            ("STRTAB", ".dynstr"),
            ("STRSZ", self.sizes[".dynstr"]),
            ("GNU_HASH", ".gnu.hash"),
            *([("VERSYM", ".gnu.version"), *versions] if versions else []),
            ("RELA", ".rela.dyn"),
            ("RELASZ", self.sizes[".rela.dyn"]),
            ("RELAENT", RELOCATION.size),
            ("RELACOUNT", len(self._pointers) + len(kept.constructors)),
            ("INIT_ARRAY", ".init_array"),
            ("INIT_ARRAYSZ", WORD * len(kept.constructors)),
            ("FLAGS", ENUM_DT_FLAGS["DF_BIND_NOW"]),
            ("FLAGS_1", ENUM_DT_FLAGS_1["DF_1_NOW"] | ENUM_DT_FLAGS_1["DF_1_NODELETE"]),
            ("NULL", 0),
        ]

    def _dynamic_table(self, layout: Layout) -> bytes:
        return b"".join(
            DYNAMIC_ENTRY.pack(
                ENUM_D_TAG_COMMON[f"DT_{tag}"],
                layout.sections[value].address if isinstance(value, str) else value,
            )
            for tag, value in self._entries
        )
