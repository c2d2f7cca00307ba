"""Reads the stubs from the output, and checks them against the options."""

from resolver_gen.link.atoms import Area, Atom
from resolver_gen.link.check.contents import address_in
from resolver_gen.link.check.destinations import Destinations
from resolver_gen.link.check.mismatch import Mismatch
from resolver_gen.link.input.program import Program
from resolver_gen.link.library import (
    Import,
    Library,
    Relocation,
    RelocationKind,
    SymbolKind,
    pointer_to,
)
from resolver_gen.link.options import Cut, LinkOptions
from resolver_gen.link.result import Linked

# Stand-ins that tell which of the trap's fields address what.
_MESSAGE, _SLOT = Atom(0, 0, Area.CONST, 1), Atom(0, 0, Area.RELRO, 1)


def check_stubs(
    program: Program,
    options: LinkOptions,
    output: Library,
    linked: Linked,
    destinations: Destinations,
) -> dict[int, Relocation]:
    """Return the relocation that the trap needs, if there is a trap."""
    arch = program.arch
    for cut, code in ((Cut.SKIP, arch.return_zero), (Cut.ACCEPT, arch.return_one)):
        address = linked.addresses.get(linked.stubs[cut])
        if address is not None and not output.image.startswith(code, address):
            raise Mismatch(f"code of the {cut.value} stub")
    trap = linked.addresses.get(linked.stubs[Cut.TRAP])
    if trap is None:
        return {}
    expected, targets = bytearray(arch.tail_call), {_MESSAGE: 0, _SLOT: 0}
    stub = Atom(trap, trap + len(expected), Area.CODE, 1)
    for site, encoding, base, _, role in arch.tail_call_references(stub, _MESSAGE, _SLOT):
        found, field = (
            output.image[site : site + encoding.size],
            slice(site - trap, site - trap + encoding.size),
        )
        if (bits := address_in(encoding, found, expected[field], base)) is not None:
            targets[role] |= bits
            expected[field] = found
    if not output.image.startswith(expected, trap):
        raise Mismatch("code of the trap stub")
    if not output.image.startswith(options.trap_message.encode() + b"\0", targets[_MESSAGE]):
        raise Mismatch("message of the trap stub")
    if own := program.shim_function(options.trap_function):
        address = destinations.address_of(own)
        return {targets[_SLOT]: pointer_to(address)}
    function = Import(options.trap_function, kind=SymbolKind.FUNCTION)
    return {targets[_SLOT]: Relocation(RelocationKind.SLOT, function, 0)}
