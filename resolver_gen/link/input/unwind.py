"""Reads the tables that C++ exceptions unwind by, and finds the addresses in them.

`.eh_frame` holds one FDE per function. It points back to a shared CIE, forward to its function,
and, if the function catches or cleans up, to an LSDA in `.gcc_except_table`. A CIE may point to
the personality routine. An LSDA lists landing pads, which are relative to the function and so
need no patch, and ends in a table of pointers to the types that the function catches.

    function --keeps--> FDE --> function
                            --> CIE  --> slot --> __gxx_personality_v0
                            --> LSDA --> slot --> the type info of `catch (Error&)`
"""

import struct
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from resolver_gen.link.atoms import (
    BACK32,
    REL32,
    REL64,
    Area,
    Atom,
    LinkError,
    RelocationEncoding,
    Use,
    signed,
)
from resolver_gen.link.dwarf import (
    DW_EH_PE_INDIRECT,
    DW_EH_PE_OMIT,
    DW_EH_PE_PCREL,
    DW_EH_PE_SDATA4,
    DW_EH_PE_SDATA8,
    DW_EH_PE_ULEB128,
    RECORD_LENGTH,
    CallSite,
)
from resolver_gen.link.library import (
    WORD,
    Library,
    Role,
)

_ENCODINGS = {
    DW_EH_PE_PCREL | DW_EH_PE_SDATA4: REL32,
    DW_EH_PE_PCREL | DW_EH_PE_SDATA8: REL64,
}
# Where the fields of an FDE lie. A CIE has zero in place of the distance back to its CIE.
_FDE_CIE, _FDE_FUNCTION, _FDE_LSDA = 4, 8, 17
_FDE_DISTANCES = struct.Struct("<Ii")
_CIE_AUGMENTATION = 9
_LEB128_MORE, _LEB128_BITS = 0x80, 7


class _Cursor:
    def __init__(self, image: bytes, position: int) -> None:
        self.image, self.position = image, position

    def byte(self) -> int:
        self.position += 1
        return self.image[self.position - 1]

    def leb128(self, *, sign: bool = False) -> int:
        value = shift = 0
        while True:
            byte = self.byte()
            value |= (byte & ~_LEB128_MORE) << shift
            shift += _LEB128_BITS
            if byte < _LEB128_MORE:
                return signed(value, shift) if sign else value

    def pointer(self, pointer_format: int) -> Use | None:
        """Read an encoded pointer. A null one is stored as zero, whatever its base."""
        encoding, site = _encoding_of(pointer_format), self.position
        self.position += encoding.size
        word = int.from_bytes(self.image[site : self.position], "little")
        width = WORD if pointer_format & DW_EH_PE_INDIRECT else 0
        return Use(site, encoding, site, encoding.decode(word, site), width) if word else None


def _encoding_of(pointer_format: int) -> RelocationEncoding:
    if pointer_format & ~DW_EH_PE_INDIRECT not in _ENCODINGS:
        raise LinkError(f"its unwind tables use the unknown pointer encoding {pointer_format:#x}")
    return _ENCODINGS[pointer_format & ~DW_EH_PE_INDIRECT]


def frame_rules(image: bytes, fde: Atom) -> tuple[bytes, bytes]:
    """Return how to unwind a function: its CIE's factors, return register and rules, and its own
    rules.
    """
    cie = fde.start + _FDE_CIE - _FDE_DISTANCES.unpack_from(image, fde.start + _FDE_CIE)[0]
    start = image.index(0, cie + _CIE_AUGMENTATION) + 1
    common, own = _Cursor(image, start), _Cursor(image, fde.start + _FDE_LSDA - 1)
    for _ in ("code factor", "data factor", "return register"):
        common.leb128()
    fields = image[start : common.position]
    common_rules, own_rules = (cursor.leb128() + cursor.position for cursor in (common, own))
    cie_end = cie + RECORD_LENGTH.size + RECORD_LENGTH.unpack_from(image, cie)[0]
    return fields + image[common_rules:cie_end], image[own_rules : fde.end]


class _Cie(NamedTuple):
    personality: Use | None
    lsda_encoding: int


class UnwindTables:
    """The unwind records of one library, by the function that they describe."""

    def __init__(self, library: Library) -> None:
        self._image = library.image
        self._cies: dict[int, _Cie] = {}
        self._lsda_of: dict[int, Use] = {}
        self.fde_of: dict[int, int] = {}
        if not (frames := library.section_with(Role.UNWIND)):
            raise LinkError("it has no unwind tables")
        position = frames.start
        while position < frames.end and (record := self.record(position)).size > RECORD_LENGTH.size:
            self._index(position)
            position = record.end
        self._lsda_starts = sorted({use.target for use in self._lsda_of.values()})
        if self._lsda_starts:
            if not (tables := library.section_with(Role.LSDA)):
                raise LinkError("its unwind records point to exception tables that it lacks")
            self._lsda_starts.append(tables.end)

    def _index(self, position: int) -> None:
        back, distance = _FDE_DISTANCES.unpack_from(self._image, position + _FDE_CIE)
        if not back:
            self._cies[position] = self._read_cie(position)
            return
        self.fde_of[position + _FDE_FUNCTION + distance] = position
        pointer_format = self._cies[position + _FDE_CIE - back].lsda_encoding
        if pointer_format == DW_EH_PE_OMIT:
            return
        if lsda := _Cursor(self._image, position + _FDE_LSDA).pointer(pointer_format):
            self._lsda_of[position] = lsda

    def _read_cie(self, position: int) -> _Cie:
        end = self._image.index(0, position + _CIE_AUGMENTATION)
        augmentation = self._image[position + _CIE_AUGMENTATION : end].decode("latin-1")
        if augmentation not in ("zR", "zPR", "zLR", "zPLR"):
            raise LinkError(f"its unwind tables use the unknown augmentation {augmentation!r}")
        cursor = _Cursor(self._image, end + 1)
        for _ in ("code factor", "data factor", "return register", "augmentation length"):
            cursor.leb128()
        personality = cursor.pointer(cursor.byte()) if "P" in augmentation else None
        lsda_encoding = cursor.byte() if "L" in augmentation else DW_EH_PE_OMIT
        if _encoding_of(cursor.byte()) is not REL32:
            raise LinkError("its unwind tables hold 64-bit function addresses")
        return _Cie(personality, lsda_encoding)

    def record(self, position: int) -> Atom:
        """Return the CIE or FDE at a position. Records must follow each other with no padding."""
        (length,) = RECORD_LENGTH.unpack_from(self._image, position)
        return Atom(position, position + RECORD_LENGTH.size + length, Area.UNWIND, 1)

    def lsda(self, position: int) -> Atom:
        end = self._lsda_starts[bisect_right(self._lsda_starts, position)]
        return Atom(position, end, Area.LSDA, 4)

    def record_uses(self, position: int) -> Iterator[Use]:
        if position in self._cies:
            yield from filter(None, [self._cies[position].personality])
            return
        back, distance = _FDE_DISTANCES.unpack_from(self._image, position + _FDE_CIE)
        cie_field, function_field = position + _FDE_CIE, position + _FDE_FUNCTION
        yield Use(cie_field, BACK32, cie_field, cie_field - back)
        yield Use(function_field, REL32, function_field, function_field + distance)
        if position in self._lsda_of:
            yield self._lsda_of[position]

    def _read_lsda(self, position: int) -> tuple[int, int, list[CallSite], int]:
        """Return the type table's encoding and end, the call sites, and the action
        table's start.
        """
        cursor = _Cursor(self._image, position)
        if cursor.byte() != DW_EH_PE_OMIT:
            raise LinkError("a function has its landing pads outside itself")
        pointer_format, types_end = cursor.byte(), 0
        if pointer_format != DW_EH_PE_OMIT:
            types_end = cursor.leb128() + cursor.position
        if cursor.byte() != DW_EH_PE_ULEB128:
            raise LinkError("its exception tables use an unknown call-site encoding")
        actions = cursor.leb128() + cursor.position
        sites = []
        while cursor.position < actions:
            start, length, landing_pad, action = (cursor.leb128() for _ in range(4))
            sites.append(CallSite(start, start + length, landing_pad, action))
        return pointer_format, types_end, sites, actions

    def call_sites(self, function: int) -> list[CallSite]:
        lsda = self._lsda_of.get(self.fde_of.get(function, -1))
        return self._read_lsda(lsda.target)[2] if lsda else []

    def lsda_uses(self, position: int) -> Iterator[Use]:
        """Yield the pointers in an LSDA's type table.

        That has no length, so they are found through the actions.
        """
        pointer_format, types_end, sites, actions = self._read_lsda(position)
        entries = set()
        for action in {site.action for site in sites} - {0}:
            cursor, step = _Cursor(self._image, actions + action - 1), 1
            while step:
                selector = cursor.leb128(sign=True)
                if selector > 0:
                    entries.add(selector)
                elif selector < 0:
                    entries.update(iter(_Cursor(self._image, types_end - selector - 1).leb128, 0))
                link = cursor.position
                step = cursor.leb128(sign=True)
                cursor.position = link + step
        for entry in sorted(entries):
            cursor = _Cursor(self._image, types_end - entry * _encoding_of(pointer_format).size)
            yield from filter(None, [cursor.pointer(pointer_format)])
