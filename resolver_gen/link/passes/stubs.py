"""Makes the functions that cut references lead to.

They become atoms past the end of the input, so the later passes treat them like any other.

    skip:   return 0
    accept: return 1
    trap:   jump to *slot with the address of message
    slot:   filled by the loader with the trap function, the shim's or an import
"""

from resolver_gen.link.atoms import POINTER, Area, Atom, Ref
from resolver_gen.link.input.overlay import Addition, FreeSpace, Overlay
from resolver_gen.link.input.program import Program
from resolver_gen.link.library import (
    WORD,
    Import,
    Relocation,
    RelocationKind,
    SymbolKind,
    pointer_to,
)
from resolver_gen.link.options import Cut, LinkOptions


def add_stubs(program: Program, options: LinkOptions) -> tuple[Program, dict[Cut, Atom]]:
    arch, space = program.arch, FreeSpace(len(program.image))
    text = options.trap_message.encode() + b"\0"
    message, slot = space.take(Area.CONST, len(text)), space.take(Area.RELRO, WORD)
    trap = space.take(Area.CODE, len(arch.tail_call))
    skip = space.take(Area.CODE, len(arch.return_zero))
    accept = space.take(Area.CODE, len(arch.return_one))
    if own := program.shim_function(options.trap_function):
        pointers = [Ref(slot.start, POINTER, slot.start, own.start, own)]
        relocation = pointer_to(own.start)
    else:
        pointers, function = [], Import(options.trap_function, kind=SymbolKind.FUNCTION)
        relocation = Relocation(RelocationKind.SLOT, function, 0)
    additions = (
        Addition(message, text),
        Addition(slot, bytes(WORD), references=pointers, relocations=[relocation]),
        Addition(
            trap, arch.tail_call, "(cut: trap)", arch.tail_call_references(trap, message, slot)
        ),
        Addition(skip, arch.return_zero, "(cut: skip)"),
        Addition(accept, arch.return_one, "(cut: accept)"),
    )
    stubs = {Cut.TRAP: trap, Cut.SKIP: skip, Cut.ACCEPT: accept}
    return program.overlaid(Overlay(additions)), stubs
