"""Reads `.eh_frame`, which holds one FDE per function.

An FDE points back to a shared CIE, forward to its function, and perhaps to an LSDA. A CIE may point
to the personality routine.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from resolver_gen.link.atoms import BACK32, REL32, Area, Atom, LinkError, Use
from resolver_gen.link.dwarf import DW_EH_PE_OMIT, RECORD_LENGTH
from resolver_gen.link.input.unwind.pointers import encoding_of, read_pointer
from resolver_gen.link.input.unwind.tables import UnwindTables
from resolver_gen.link.leb128 import Cursor
from resolver_gen.link.library import Library, Role

# Where the fields of an FDE lie. A CIE has zero in place of the distance back to its CIE.
_FDE_CIE, _FDE_FUNCTION, _FDE_LSDA = 4, 8, 17
_FDE_DISTANCES = struct.Struct("<Ii")
_CIE_AUGMENTATION = 9


def frame_rules(image: bytes, fde: Atom) -> tuple[bytes, bytes]:
    """Return how to unwind a function.

    That is its CIE's factors, return register and rules, and then its own rules.
    """
    cie = fde.start + _FDE_CIE - _FDE_DISTANCES.unpack_from(image, fde.start + _FDE_CIE)[0]
    start = image.index(0, cie + _CIE_AUGMENTATION) + 1
    common, own = Cursor(image, start), Cursor(image, fde.start + _FDE_LSDA - 1)
    for _ in ("code factor", "data factor", "return register"):
        common.leb128()
    fields = image[start : common.position]
    common_rules, own_rules = (cursor.leb128() + cursor.position for cursor in (common, own))
    cie_end = cie + RECORD_LENGTH.size + RECORD_LENGTH.unpack_from(image, cie)[0]
    return fields + image[common_rules:cie_end], image[own_rules : fde.end]


class _Cie(NamedTuple):
    personality: Use | None
    lsda_encoding: int


class DwarfTables(UnwindTables):
    def _index(self, library: Library) -> None:
        self._cies: dict[int, _Cie] = {}
        if not (frames := library.section_with(Role.UNWIND)):
            raise LinkError("it has no unwind tables")
        position = frames.start
        while position < frames.end and (record := self.record(position)).size > RECORD_LENGTH.size:
            self._index_record(position)
            position = record.end

    def _index_record(self, position: int) -> None:
        back, distance = _FDE_DISTANCES.unpack_from(self._image, position + _FDE_CIE)
        if not back:
            self._cies[position] = self._read_cie(position)
            return
        self.record_of[position + _FDE_FUNCTION + distance] = position
        pointer_format = self._cies[position + _FDE_CIE - back].lsda_encoding
        if pointer_format == DW_EH_PE_OMIT:
            return
        if lsda := read_pointer(Cursor(self._image, position + _FDE_LSDA), pointer_format):
            self._lsda_of[position] = lsda

    def _read_cie(self, position: int) -> _Cie:
        cursor = Cursor(self._image, position + _CIE_AUGMENTATION)
        if (augmentation := cursor.name()) not in ("zR", "zPR", "zLR", "zPLR"):
            raise LinkError(f"its unwind tables use the unknown augmentation {augmentation!r}")
        for _ in ("code factor", "data factor", "return register", "augmentation length"):
            cursor.leb128()
        personality = read_pointer(cursor, cursor.byte()) if "P" in augmentation else None
        lsda_encoding = cursor.byte() if "L" in augmentation else DW_EH_PE_OMIT
        if encoding_of(cursor.byte()) is not REL32:
            raise LinkError("its unwind tables hold 64-bit function addresses")
        return _Cie(personality, lsda_encoding)

    def record(self, position: int) -> Atom:
        """Return the CIE or FDE at a position. Records must follow each other with no padding."""
        (length,) = RECORD_LENGTH.unpack_from(self._image, position)
        return Atom(position, position + RECORD_LENGTH.size + length, Area.UNWIND, 1)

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
