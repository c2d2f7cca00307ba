"""Checks what equal bytes cannot show: that each atom has room, its alignment and its access."""

from collections.abc import Mapping

from resolver_gen.link.atoms import Area, Atom
from resolver_gen.link.check.mismatch import Mismatch
from resolver_gen.link.input.program import Program
from resolver_gen.link.library import (
    Access,
    Library,
)

ACCESS = {
    **dict.fromkeys((Area.LSDA, Area.CONST, Area.TABLE, Area.UNWIND), Access.READ),
    **dict.fromkeys((Area.RELRO, Area.DATA, Area.BSS), Access.READ | Access.WRITE),
    Area.CODE: Access.READ | Access.EXECUTE,
}


def check_placement(
    program: Program, output: Library, addresses: Mapping[Atom, int], access: Mapping[Area, Access]
) -> None:
    segments = iter(output.segments)
    segment, taken_to, last_shift = next(segments), 0, 0
    for atom in sorted(addresses, key=addresses.__getitem__):
        address = addresses[atom]
        shift, end = address - atom.start, address + atom.size
        while end > segment.end and (following := next(segments, None)):
            segment = following
        if address < segment.start or end > segment.end or segment.access != access[atom.area]:
            raise Mismatch(f"segment of {program.name(atom)}")
        if shift % atom.align:
            raise Mismatch(f"alignment of {program.name(atom)}")
        # Only atoms that shared their bytes before may share them now.
        if address < taken_to and shift != last_shift:
            raise Mismatch(f"{program.name(atom)} overlaps another atom")
        taken_to, last_shift = max(taken_to, end), shift


def check_pages(output: Library, page: int) -> None:
    """Check that the loader can map each segment.

    The loader maps whole pages, so each segment needs its own, at its offset in the file's.
    """
    last_page = -1
    for start, end, offset, _ in output.segments:
        if (start - offset) % page or start // page <= last_page:
            raise Mismatch(f"the segment at {start:#x} cannot be mapped in pages of {page} bytes")
        last_page = (end - 1) // page
