"""Gives each atom of an area its new address.

Atoms keep their order, and only the dead ranges between them close up. Data that touches or
overlaps stays one run, so a pointer one past an object's end still points where it did.
"""

from collections.abc import Iterator

from resolver_gen.link.arch.interface import Architecture
from resolver_gen.link.atoms import Area, Atom
from resolver_gen.link.passes.fold import Graph

_SEPARATE = (Area.CODE, Area.TABLE)


def place(graph: Graph, area: Area, start: int, arch: Architecture) -> tuple[dict[Atom, int], int]:
    """Lay an area out from `start`. Give each atom's address, and the end."""
    addresses, position = {}, start
    for run in _runs(sorted(atom for atom in graph if atom.area is area)):
        align = max(atom.align for atom in run)
        shift = position + (run[0].start - position) % align - run[0].start
        while area is Area.CODE and arch.is_hazardous(graph[run[0]], shift):
            shift += align
        addresses.update({atom: atom.start + shift for atom in run})
        position = max(atom.end for atom in run) + shift
    return addresses, position


def _runs(atoms: list[Atom]) -> Iterator[list[Atom]]:
    run: list[Atom] = []
    end = 0
    for atom in atoms:
        if run and (atom.start > end or atom.area in _SEPARATE):
            yield run
            run = []
        run.append(atom)
        end = max(end, atom.end)
    if run:
        yield run
