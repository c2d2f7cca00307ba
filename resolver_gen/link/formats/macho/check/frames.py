"""Checks the unwind table.

The entries of functions that have a record are laid out as records again, so the shared check
compares them as it does any atom. Every other function must have no entry, or a handler
that leads to the shim's catch-all.
"""

from collections.abc import Collection, Mapping

import resolver_gen.link.arch.aarch64_decode as decode
from resolver_gen.link.arch.aarch64 import BRANCH
from resolver_gen.link.atoms import KEEPS, Area, Atom
from resolver_gen.link.check.mismatch import Mismatch
from resolver_gen.link.dwarf import (
    COMPACT_RECORD,
    DW_EH_PE_INDIRECT,
    DW_EH_PE_OMIT,
    DW_EH_PE_PCREL,
    DW_EH_PE_SDATA4,
    DW_EH_PE_ULEB128,
)
from resolver_gen.link.formats.macho.constants import (
    CXX_PERSONALITY,
    FIRST_PERSONALITY,
    UNWIND_HAS_LSDA,
    UNWIND_MODE_FRAME,
)
from resolver_gen.link.formats.macho.read.dylib import Dylib
from resolver_gen.link.formats.macho.read.unwind_info import as_records
from resolver_gen.link.input.program import Program
from resolver_gen.link.leb128 import Cursor
from resolver_gen.link.library import Access, Segment
from resolver_gen.link.options import LinkOptions

_ANY_PAGE = 0x10000
_FORMATS = DW_EH_PE_OMIT, DW_EH_PE_INDIRECT | DW_EH_PE_PCREL | DW_EH_PE_SDATA4, DW_EH_PE_ULEB128
"""Of an LSDA's base of landing pads, its types and its call sites."""


def with_records(
    program: Program, dylib: Dylib, placed: Mapping[Atom, int], frameless: Collection[Atom]
) -> tuple[Dylib, dict[Atom, int]]:
    """Return the library with its records after it, and the addresses with theirs.

    The personality's slot is no atom's, so it is checked here and then left out.
    """
    functions = {
        ref.atom: address
        for atom, address in placed.items()
        if atom.area is Area.CODE and atom.start < len(program.image) and atom not in frameless
        for ref in program.references(atom)
        if ref.encoding is KEEPS
    }
    start = len(dylib.image) + -len(dylib.image) % _ANY_PAGE
    records = as_records(map(dylib.unwind_entry, functions.values()), start)
    relocations = dict(dylib.relocations)
    for slot in dylib.unwind_info.personalities:
        found = relocations.pop(slot, None)
        if (
            not found
            or not found.symbol
            or (found.symbol.name, found.addend) != (CXX_PERSONALITY, 0)
        ):
            raise Mismatch("personality routine")
    library = dylib.with_memory(dylib.image.ljust(start, b"\0") + records, relocations)
    library.segments = [
        *dylib.segments,
        Segment(start, start + len(records) + 1, start, Access.READ),
    ]
    return library, {
        **placed,
        **{atom: start + COMPACT_RECORD.size * n for n, atom in enumerate(functions)},
    }


def check_unwind_entries(
    program: Program,
    options: LinkOptions,
    dylib: Dylib,
    placed: Mapping[Atom, int],
    frames: Collection[int],
    frameless: Collection[Atom],
) -> None:
    """`frames` are the addresses of the functions whose own records have been compared."""
    catch_all = options.shim and options.shim.catch_all
    functions = {address: atom for atom, address in placed.items() if atom.area is Area.CODE}
    for address, atom in functions.items():
        first, last = (dylib.unwind_info.entry_at(at) for at in (address, address + atom.size - 1))
        if address in frames:
            is_right = True
        elif catch_all and atom not in frameless and not program.is_import_stub(atom):
            is_right = _handler_of(dylib, address, atom.size) == placed[program.symbol(catch_all)]
        else:
            is_right = not first.encoding
        if first != last or not is_right:
            raise Mismatch(f"unwind entry of {program.name(atom)}")
    if not functions.keys() <= {*dylib.function_starts()}:
        raise Mismatch("list of functions")


def _handler_of(dylib: Dylib, function: int, size: int) -> int | None:
    """Return where the personality routine sends every exception in a function, if it does."""
    start, encoding, lsda = dylib.unwind_entry(function)
    cursor = Cursor(dylib.image, lsda)
    formats = cursor.byte(), cursor.byte()
    types_end = cursor.leb128() + cursor.position
    site_format, actions = cursor.byte(), cursor.leb128() + cursor.position
    first, length, pad, action = (cursor.leb128() for _ in range(4))
    (branch,) = decode.words(dylib.image, function + pad, function + pad + 4)
    catches_all = (
        (start, encoding) == (function, UNWIND_MODE_FRAME | UNWIND_HAS_LSDA | FIRST_PERSONALITY)
        and (*formats, site_format) == _FORMATS
        and (first, length, pad, action, cursor.position) == (0, size, size, 1, actions)
        and (cursor.leb128(), cursor.leb128()) == (1, 0)
        and cursor.position <= types_end - 4
        and not any(dylib.image[types_end - 4 : types_end])
    )
    return (
        BRANCH.decode(branch, function + pad) if catches_all and decode.B.matches(branch) else None
    )
