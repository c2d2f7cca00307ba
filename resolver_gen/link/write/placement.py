"""Gives atoms their new addresses within a section.

Atoms keep their order, and only the dead ranges between them close up. Data that touches or
overlaps stays one run, so a pointer one past an object's end still points where it did. A run keeps
its address modulo its strictest alignment.

    a 100..108, b 104..120, c 200..216 aligned to 16, from address 0:
    the run of a and b goes to 0..20, and c to 24, since 200 and 24 are both 8 modulo 16
"""

from collections.abc import Container, Iterable
from typing import NamedTuple

from resolver_gen.link.atoms import Area, Atom
from resolver_gen.link.write.kept import Kept

_SEPARATE = (Area.CODE, Area.TABLE)


class Run(NamedTuple):
    """Atoms that move together."""

    start: int
    end: int
    atoms: list[Atom]


def runs_of(kept: Kept, area: Area, without: Container[Atom] = ()) -> list[Run]:
    runs: list[Run] = []
    for atom in (atom for atom in kept.atoms(area) if atom not in without):
        if runs and atom.start <= runs[-1].end and area not in _SEPARATE:
            start, end, atoms = runs.pop()
            atoms.append(atom)
            runs.append(Run(start, max(end, atom.end), atoms))
        else:
            runs.append(Run(atom.start, atom.end, [atom]))
    return runs


def split_off_zeros(kept: Kept, runs: Iterable[Run]) -> tuple[list[Run], list[Run]]:
    """Return the runs whose bytes the file must hold, and those that are all zero until
    relocated.
    """
    filled: list[Run] = []
    zeros: list[Run] = []
    for run in runs:
        (zeros if kept.is_blank(run.start, run.end) else filled).append(run)
    return filled, zeros


def place(kept: Kept, runs: Iterable[Run], start: int) -> tuple[dict[Atom, int], int]:
    """Lay runs out from `start`. Return each atom's address, and the end."""
    addresses, position = {}, start
    for run in runs:
        first, align = run.atoms[0], max(atom.align for atom in run.atoms)
        shift = position + (run.start - position) % align - run.start
        while first.area is Area.CODE and kept.program.arch.is_hazardous(kept.graph[first], shift):
            shift += align
        for atom in run.atoms:
            addresses[atom] = atom.start + shift
        position = run.end + shift
    return addresses, position
