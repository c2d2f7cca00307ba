"""Reads the records that a format's reader has laid out from a packed unwind table."""

from collections.abc import Iterator

from resolver_gen.link.atoms import REL32, Area, Atom, Use
from resolver_gen.link.dwarf import COMPACT_LSDA, COMPACT_RECORD
from resolver_gen.link.input.unwind.tables import UnwindTables
from resolver_gen.link.library import Library, Role


class CompactTables(UnwindTables):
    def _index(self, library: Library) -> None:
        section = library.section_with(Role.COMPACT_UNWIND)
        assert section
        positions = range(section.start, section.end, COMPACT_RECORD.size)
        rows = COMPACT_RECORD.iter_unpack(self._image[section.start : section.end])
        for position, (to_function, _, to_lsda) in zip(positions, rows, strict=True):
            self.record_of[position + to_function] = position
            if to_lsda:
                site = position + COMPACT_LSDA
                self._lsda_of[position] = Use(site, REL32, site, site + to_lsda)

    def record(self, position: int) -> Atom:
        return Atom(position, position + COMPACT_RECORD.size, Area.UNWIND, 1)

    def record_uses(self, position: int) -> Iterator[Use]:
        to_function, _, _ = COMPACT_RECORD.unpack_from(self._image, position)
        yield Use(position, REL32, position, position + to_function)
        if position in self._lsda_of:
            yield self._lsda_of[position]
