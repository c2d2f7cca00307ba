"""Reads a DLL of ours, as Windows' loader would."""

import struct
from collections import Counter
from collections.abc import Iterator
from itertools import count

from resolver_gen.link.atoms import LinkError
from resolver_gen.link.formats.pe.constants import (
    AMD64,
    DIRECTORY_COUNT,
    EXPORT_DIRECTORY,
    FILE_ALIGN,
    FILE_HEADER,
    FUNCTION_ROW,
    IMPORT_DESCRIPTOR,
    IMPORT_PREFIX,
    OPTIONAL_HEADER,
    PAGE,
    PE32_PLUS,
    PE_MAGIC,
    PE_OFFSET_FIELD,
    RANGE,
    RELOCATE_WORD,
    SECTION_HEADER,
    Directory,
)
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
    pointer_to,
)

_MOST_ADDRESS = 1 << 28
_ACCESS_BITS = {29: Access.EXECUTE, 30: Access.READ, 31: Access.WRITE}
_ROLES = {".text": Role.CODE, ".rdata": Role.CONST, ".CRT": Role.CONSTRUCTORS, ".data": Role.DATA}
_PARTS = {
    ".text": "code",
    ".thunks": "code",
    ".rdata": "constants",
    ".data": "data",
    ".pdata": "unwind tables",
    ".reloc": "relocations",
}


class Dll(Library):
    """Each word that the loader fills is zero in `image`, and has a relocation."""

    machine = "x86_64"

    def __init__(self, content: bytes) -> None:
        try:
            self._read_headers(content)
            self.exports = dict(self._exports())
            imported = dict(self._imported_words())
            self.relocations = imported | dict(self._pointers())
            rows = FUNCTION_ROW.iter_unpack(self._table(Directory.UNWINDING))
            self.function_rows: list[tuple[int, ...]] = [*rows]
        except (struct.error, ValueError, LookupError, OverflowError) as error:
            raise LinkError(f"it is not a well-formed DLL ({error})") from error
        self.imports = {r.symbol.name: r.symbol for r in imported.values() if r.symbol}
        self.needed = [*dict.fromkeys(symbol.library for symbol in self.imports.values())]
        memory = bytearray(self.image)
        for site in self.relocations:
            memory[site : site + WORD] = bytes(WORD)
        self.image = bytes(memory)

    def _read_headers(self, content: bytes) -> None:
        (at,) = struct.unpack_from("<I", content, PE_OFFSET_FIELD)
        magic, cpu, sections, *_, size, self.file_flags = FILE_HEADER.unpack_from(content, at)
        fields = OPTIONAL_HEADER.unpack_from(content, at := at + FILE_HEADER.size)
        if (magic, cpu, fields[0], fields[-1]) != (PE_MAGIC, AMD64, PE32_PLUS, DIRECTORY_COUNT):
            raise ValueError("it is not for 64-bit x86")
        self.entry_point, self._base, end, self.flags = (fields[n] for n in (6, 8, 18, 22))
        if fields[9:11] != (PAGE, FILE_ALIGN) or end > _MOST_ADDRESS:
            raise ValueError("its sizes are unusual")
        self.directories = [*RANGE.iter_unpack(content[at + OPTIONAL_HEADER.size : at + size])]
        self.section_table = at + size
        self._read_sections(content, sections, end)

    def _read_sections(self, content: bytes, number: int, end: int) -> None:
        memory, following = bytearray(end), PAGE
        sections, segments, self._stored = {}, [], Counter[str]()
        for at in range(self.section_table, len(content), SECTION_HEADER.size)[:number]:
            field, size, start, stored, offset, *_, flags = SECTION_HEADER.unpack_from(content, at)
            name, filled = field.rstrip(b"\0").decode("latin-1"), min(size, stored)
            if (
                start != following
                or (offset | stored) % FILE_ALIGN
                or offset + stored > len(content)
            ):
                raise ValueError("a section is out of place")
            following = start + size + -size % PAGE
            memory[start : start + filled] = content[offset : offset + filled]
            access = Access(sum(each for bit, each in _ACCESS_BITS.items() if flags >> bit & 1))
            segments.append(Segment(start, start + size, start, access))
            role = _ROLES.get(name, Role.METADATA)
            size -= WORD * (role is Role.CONSTRUCTORS)  # A null ends that list.
            sections[name] = Section(name, start, start + size, PAGE, role)
            self._stored[name] = filled
        if following != end:
            raise ValueError("its sections do not fill it")
        self.image, self.sections, self.segments = bytes(memory), sections, segments

    def _table(self, directory: Directory) -> bytes:
        start, size = self.directories[directory]
        return self.image[start : start + size]

    def _text(self, address: int) -> str:
        return Cursor(self.image, address).name()

    def _number(self, address: int, size: int) -> int:
        return int.from_bytes(self.image[address : address + size], "little")

    def _exports(self) -> Iterator[tuple[str, int]]:
        name, _, _, number, addresses, names, ordinals = EXPORT_DIRECTORY.unpack_from(
            self._table(Directory.EXPORTS)
        )
        self.name = self._text(name)
        listed = [*map(self._text, struct.unpack_from(f"<{number}I", self.image, names))]
        if listed != sorted(listed):
            raise ValueError("its exports are out of order, so the loader's search would fail")
        for text, ordinal in zip(
            listed, struct.unpack_from(f"<{number}H", self.image, ordinals), strict=True
        ):
            yield text, self._number(addresses + 4 * ordinal, 4)

    def _imported_words(self) -> Iterator[tuple[int, Relocation]]:
        *descriptors, last = IMPORT_DESCRIPTOR.iter_unpack(self._table(Directory.IMPORTS))
        start, size = self.directories[Directory.IMPORT_ADDRESSES]
        if any(last):
            raise ValueError("its imports have no end")
        for names, library, words in descriptors:
            for offset in count(0, WORD):
                if not start <= words + offset < start + size:
                    raise ValueError("an import lies where the loader cannot write")
                if (entry := self._number(names + offset, WORD)) != self._number(
                    words + offset, WORD
                ):
                    raise ValueError("its two tables of imports differ")
                if not entry:
                    break
                symbol = Import(IMPORT_PREFIX + self._text(entry + 2), library=self._text(library))
                yield words + offset, Relocation(RelocationKind.ABSOLUTE, symbol, 0)

    def _pointers(self) -> Iterator[tuple[int, Relocation]]:
        table, at = self._table(Directory.RELOCATIONS), 0
        while at < len(table):
            page, size = RANGE.unpack_from(table, at)
            if size < RANGE.size or size % 4:
                raise ValueError("a block of relocations has a wrong size")
            for (entry,) in struct.iter_unpack("<H", table[at + RANGE.size : at + size]):
                kind, offset = divmod(entry, PAGE)
                if kind == RELOCATE_WORD:
                    yield page + offset, pointer_to(self._number(page + offset, WORD) - self._base)
                elif kind:
                    raise ValueError("a relocation has an unknown type")
            at += size

    @property
    def data_exports(self) -> set[str]:
        code = [range(s.start, s.end) for s in self.segments if Access.EXECUTE in s.access]
        return {name for name, at in self.exports.items() if not any(at in each for each in code)}

    def symbols(self) -> list[Symbol]:
        return []

    def bytes_by_part(self) -> Counter[str]:
        counts = Counter[str]()
        for name, part in _PARTS.items():
            counts[part] += self._stored[name]
        return counts
