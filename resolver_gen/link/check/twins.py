"""Proves that each folded atom does what its twin does, by bisimulation over the original.

Assume that the claimed pairs are alike. Two atoms are then alike if their bytes are equal outside
their addresses, and each two addresses lead to the same stub, or to the same offset in atoms that
are the same or alike in turn. Each such pair joins the list, so a function brings in its callees,
its jump tables, its unwind record and its LSDA. If no pair fails, no run can tell the two apart.

    claim (f, g):  f calls a and g calls b     adds (a, b)
                   f and g have FDEs           adds those, which add their CIEs and LSDAs
                   f reads x and g reads y     fails, even if x and y hold the same bytes
"""

from collections.abc import Iterator, Mapping

from resolver_gen.link.atoms import Area, Atom, Ref
from resolver_gen.link.check.destinations import Destinations
from resolver_gen.link.check.mismatch import Mismatch
from resolver_gen.link.input.program import Program

# Code reads these only to find its way, and never compares their addresses.
_ANONYMOUS = (Area.UNWIND, Area.LSDA, Area.TABLE)


def check_twins(program: Program, destinations: Destinations, twins: Mapping[Atom, Atom]) -> None:
    assumed = set(twins.items())
    for claim in twins.items():
        pending = [claim]
        while pending:
            for pair in _obligations(program, destinations, *pending.pop()):
                if pair is None:
                    folded, twin = map(program.name, claim)
                    raise Mismatch(f"{folded} is folded into {twin}, which is not its twin")
                if pair not in assumed:
                    assumed.add(pair)
                    pending.append(pair)


def _obligations(
    program: Program, destinations: Destinations, left: Atom, right: Atom
) -> Iterator[tuple[Atom, Atom] | None]:
    """Yield the pairs that must be alike for two atoms to be, and None for any outright
    difference.
    """
    if _shape(program, left) != _shape(program, right):
        yield None
        return
    for one, other in zip(*map(destinations.references, (left, right)), strict=True):
        cuts = destinations.cut(left, one), destinations.cut(right, other)
        if any(cuts):
            if cuts[0] is not cuts[1]:
                yield None
        elif one.target - one.atom.start != other.target - other.atom.start:
            yield None
        elif one.atom != other.atom:
            yield (one.atom, other.atom) if _hides_address(left, one) else None


def _hides_address(source: Atom, ref: Ref) -> bool:
    back_to_function = source.area in _ANONYMOUS and ref.atom.area is Area.CODE
    return ref.encoding.branch or back_to_function or ref.atom.area in _ANONYMOUS


def _shape(program: Program, atom: Atom) -> object:
    """Return all that there is to an atom, apart from where it lies and where its
    references lead.
    """
    rest, fields = bytearray(program.image[atom.start : atom.end]), []
    for site, encoding, base, _, _ in program.references(atom):
        word = int.from_bytes(program.image[site : site + encoding.size], "little")
        fields.append((site - atom.start, base - atom.start, encoding, encoding.encode(word, 0, 0)))
        rest[site - atom.start : site - atom.start + encoding.size] = bytes(encoding.size)
    return atom.area, rest, fields
