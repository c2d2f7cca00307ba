"""What decoding has found out about one library, as flat arrays that can be stored and added to.

Atoms are numbered by their row. A reference is made from its row only when its atom is asked for,
so loading costs little however much is known.
"""

from array import array
from collections.abc import Iterator, Mapping, Sequence

from resolver_gen.link.atoms import Area, Atom, Ref, RelocationEncoding, records

_AREAS = tuple(Area)
_COLUMNS = {
    "atoms": 4,  # Start, end, area, alignment.
    "references": 5,  # Site, encoding, base, target, atom.
    "decoded": 3,  # An atom, and the range of numbers that its references take.
    "found": 3,  # An address, a width, and the atom that they need.
}


class Analysis:
    """The stored results of decoding one library.

    `tables` are those that `tables()` gave for the same library, or none.
    """

    def __init__(
        self, encodings: Sequence[RelocationEncoding], tables: Mapping[str, bytes]
    ) -> None:
        self._encodings = encodings
        self._tables = {name: array("i", tables.get(name, b"")) for name in _COLUMNS}
        self._atoms = atoms = records(
            Atom, ((s, e, _AREAS[a], n) for s, e, a, n in self._rows("atoms"))
        )
        self._decoded = {atoms[row]: slice(*span) for row, *span in self._rows("decoded")}
        self.found = {(address, width): atoms[row] for address, width, row in self._rows("found")}

    def _rows(self, name: str) -> Iterator[tuple[int, ...]]:
        return zip(*[iter(self._tables[name])] * _COLUMNS[name], strict=True)

    def references(self, atom: Atom) -> Sequence[Ref] | None:
        if (span := self._decoded.get(atom)) is None:
            return None
        numbers = iter(self._tables["references"][span])
        encodings, atoms = (
            map(self._encodings.__getitem__, numbers),
            map(self._atoms.__getitem__, numbers),
        )
        return records(Ref, zip(numbers, encodings, numbers, numbers, atoms, strict=True))

    def add(
        self, references: Mapping[Atom, Sequence[Ref]], found: Mapping[tuple[int, int], Atom]
    ) -> bool:
        """Add what is new, and say whether anything was."""
        decoded = [atom for atom in references if atom not in self._decoded]
        addresses = [key for key in found if key not in self.found]
        if not decoded and not addresses:
            return False
        tables, rows = self._tables, {atom: row for row, atom in enumerate(self._atoms)}
        encoding_numbers = {encoding: number for number, encoding in enumerate(self._encodings)}

        def row_of(atom: Atom) -> int:
            if atom not in rows:
                rows[atom] = len(self._atoms)
                self._atoms.append(atom)
                tables["atoms"].extend(atom)
            return rows[atom]

        for atom in decoded:
            first = len(tables["references"])
            for site, encoding, base, target, other in references[atom]:
                tables["references"].extend(
                    (site, encoding_numbers[encoding], base, target, row_of(other))
                )
            self._decoded[atom] = slice(first, len(tables["references"]))
            tables["decoded"].extend((row_of(atom), first, len(tables["references"])))
        for key in addresses:
            self.found[key] = found[key]
            tables["found"].extend((*key, row_of(found[key])))
        return True

    def tables(self) -> dict[str, bytes]:
        return {name: table.tobytes() for name, table in self._tables.items()}
