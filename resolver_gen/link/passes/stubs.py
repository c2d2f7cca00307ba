"""Makes the two functions that cut references lead to.

They become atoms past the end of the input, so the later passes treat them like any other.

    skip:   return 0
    trap:   jump to *slot with the address of message
    slot:   filled by the loader with the request's trap function
"""

from resolver_gen.link.atoms import Area, Atom
from resolver_gen.link.elf import GLOBAL_FUNCTION, WORD, Import, Relocation
from resolver_gen.link.input.program import Addition, Program
from resolver_gen.link.request import Cut, Request

# The gap keeps the new atoms from touching, which would tie them together.
_SPACING = 16


def add_stubs(program: Program, request: Request) -> tuple[Program, dict[Cut, Atom]]:
    arch, end = program.arch, len(program.image)

    def next_atom(area: Area, size: int) -> Atom:
        nonlocal end
        start = end + _SPACING - end % _SPACING
        end = start + size
        return Atom(start, end, area, WORD)

    text = request.trap_message.encode() + b"\0"
    function = Import(request.trap_function, GLOBAL_FUNCTION)
    message, slot = next_atom(Area.CONST, len(text)), next_atom(Area.RELRO, WORD)
    trap = next_atom(Area.CODE, len(arch.tail_call))
    skip = next_atom(Area.CODE, len(arch.return_zero))
    additions = [
        Addition(message, text),
        Addition(
            slot, bytes(WORD), relocation=Relocation(arch.relocations.global_data, function, 0)
        ),
        Addition(
            trap, arch.tail_call, "(cut: trap)", arch.tail_call_references(trap, message, slot)
        ),
        Addition(skip, arch.return_zero, "(cut: skip)"),
    ]
    return program.extended(additions), {Cut.TRAP: trap, Cut.SKIP: skip}
