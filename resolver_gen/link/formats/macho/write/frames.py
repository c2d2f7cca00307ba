"""Gives each function its entry in the unwind table.

LiteRT's core was compiled without exceptions, so it has no entries. An exception that reached it
from a callback, or from libc++, would end the program. Such a function therefore gets a handler, as
if its whole body were in a `try`, and the shim ends the guarded call there.

    f:    ...                 its LSDA sends every exception from f..pad to pad
    pad:  b catch_all

Nothing unwinds past such a function, so its entry need not say which registers it has saved.
"""

from collections.abc import Iterator, Mapping

from resolver_gen.link.atoms import Area, Atom, LinkError
from resolver_gen.link.dwarf import (
    COMPACT_RECORD,
    DW_EH_PE_INDIRECT,
    DW_EH_PE_OMIT,
    DW_EH_PE_PCREL,
    DW_EH_PE_SDATA4,
    DW_EH_PE_ULEB128,
)
from resolver_gen.link.formats.macho.constants import (
    FIRST_PERSONALITY,
    UNWIND_HAS_LSDA,
    UNWIND_MODE_FRAME,
    UNWIND_PERSONALITY,
    UnwindEntry,
)
from resolver_gen.link.formats.macho.structures.commands import padded
from resolver_gen.link.leb128 import leb128
from resolver_gen.link.write.kept import Kept

_HANDLER_ENCODING = UNWIND_MODE_FRAME | UNWIND_HAS_LSDA | FIRST_PERSONALITY
_TYPE_FORMAT = DW_EH_PE_INDIRECT | DW_EH_PE_PCREL | DW_EH_PE_SDATA4
_FIRST_ACTION, _CATCH_THE_FIRST_TYPE, _ANY_TYPE = b"\1", b"\1\0", bytes(4)
_BEFORE_THE_CALL_SITES = 3


def needing_a_handler(kept: Kept) -> set[Atom]:
    """An import stub only jumps, so it is never on the stack."""
    code = kept.atoms(Area.CODE) if kept.catch_all else []
    functions = {atom for atom in code if not kept.program.is_import_stub(atom)}
    return functions.difference(dict(kept.frames), kept.frameless)


def handler_lsda(size: int) -> bytes:
    """Return the LSDA that sends any exception in a function to the instruction after it."""
    call_site = leb128(0) + leb128(size) + leb128(size) + _FIRST_ACTION
    tables = bytes([DW_EH_PE_ULEB128, len(call_site)]) + call_site + _CATCH_THE_FIRST_TYPE
    rest = padded(bytes(_BEFORE_THE_CALL_SITES) + tables, 4)[_BEFORE_THE_CALL_SITES:] + _ANY_TYPE
    return bytes([DW_EH_PE_OMIT, _TYPE_FORMAT, len(rest)]) + rest


def unwind_entries(
    kept: Kept, addresses: Mapping[Atom, int], handler_lsdas: Mapping[Atom, int]
) -> Iterator[tuple[Atom, UnwindEntry]]:
    """Yield each function with its entry, in the order of their addresses."""
    records = dict(kept.frames)
    for function in kept.atoms(Area.CODE):
        encoding = lsda = 0
        if function in handler_lsdas:
            encoding, lsda = _HANDLER_ENCODING, handler_lsdas[function]
        elif record := records.get(function):
            _, encoding, _ = COMPACT_RECORD.unpack_from(kept.program.image, record.start)
            targets = (ref.atom for ref in kept.graph[record])
            lsda = next((addresses[atom] for atom in targets if atom.area is Area.LSDA), 0)
        if encoding & UNWIND_PERSONALITY > FIRST_PERSONALITY:
            raise LinkError(f"{kept.program.name(function)} has an unknown personality routine")
        yield function, UnwindEntry(addresses[function], encoding, lsda)
