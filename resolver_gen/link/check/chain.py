"""Follows the chain of pointers as the relocator will, so that the rest can be checked as usual."""

from resolver_gen.link.atoms import POINTER, Area, Atom
from resolver_gen.link.chain import CHAIN_HEAD, CHAIN_LINK
from resolver_gen.link.check.destinations import Destinations
from resolver_gen.link.check.mismatch import Mismatch
from resolver_gen.link.input.program import Program
from resolver_gen.link.library import WORD, Library, pointer_to
from resolver_gen.link.options import Relocator


def unchained(
    program: Program,
    relocator: Relocator,
    output: Library,
    destinations: Destinations,
) -> Library:
    """Return the output as if the loader filled every pointer."""
    head = program.symbol(relocator.head)
    image, at = bytearray(output.image), destinations.address_of(head)
    own, site, start, end = CHAIN_HEAD.unpack_from(image, at)
    image[at : at + CHAIN_HEAD.size] = program.image[head.start : head.start + CHAIN_HEAD.size]
    if own != at or output.protected != [(start, end)]:
        raise Mismatch("head of the chain")
    _check_self_reliance(program, relocator, destinations)
    relocations, step = dict(output.relocations), site
    while step:
        if site in relocations or site < start or site + WORD > len(image):
            raise Mismatch(f"link of the chain at {site:#x}")
        target, step = CHAIN_LINK.unpack_from(image, site)
        relocations[site] = pointer_to(target)
        image[site : site + WORD] = bytes(WORD)
        site += step
    return output.with_memory(bytes(image), relocations)


def _check_self_reliance(
    program: Program, relocator: Relocator, destinations: Destinations
) -> None:
    seen, pending = set[Atom](), [program.symbol(relocator.function)]
    while pending:
        for ref in destinations.references(pending.pop()):
            if ref.encoding is POINTER or ref.atom.start < program.main_end:
                raise Mismatch("the relocator needs a pointer that it has yet to fill")
            if ref.atom not in seen and ref.atom.area >= Area.CODE:
                seen.add(ref.atom)
                pending.append(ref.atom)
