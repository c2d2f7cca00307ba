"""The numbers and records of the tables that exceptions unwind by."""

import struct
from typing import NamedTuple

# A pointer's encoding is a format, plus what it is relative to.
DW_EH_PE_ULEB128, DW_EH_PE_UDATA4, DW_EH_PE_SDATA4, DW_EH_PE_SDATA8 = 0x01, 0x03, 0x0B, 0x0C
DW_EH_PE_PCREL, DW_EH_PE_DATAREL = 0x10, 0x30
DW_EH_PE_INDIRECT, DW_EH_PE_OMIT = 0x80, 0xFF

RECORD_LENGTH = struct.Struct("<I")
"""Opens each record of `.eh_frame`. A length of zero ends the section."""
SEARCH_HEADER = struct.Struct("<4BiI")
"""Opens `.eh_frame_hdr`: `SEARCH_FORMAT`, the distance to `.eh_frame`, and the number of rows."""
SEARCH_FORMAT = (
    1,  # The version, and then the encodings of the distance, the number and the rows.
    DW_EH_PE_PCREL | DW_EH_PE_SDATA4,
    DW_EH_PE_UDATA4,
    DW_EH_PE_DATAREL | DW_EH_PE_SDATA4,
)
SEARCH_ROW = struct.Struct("<2i")
"""A function and its FDE, both relative to the header."""


class CallSite(NamedTuple):
    """Calls between `start` and `end` unwind to `landing_pad`. All are offsets in the function."""

    start: int
    end: int
    landing_pad: int
    action: int


COMPACT_RECORD = struct.Struct("<iIi")
"""How a reader lays out an entry of a packed unwind table, so that it can be an atom.

It has the distance to its function, the format's own rules, and the distance to its LSDA or zero.
Each distance counts from its own field.
"""
COMPACT_LSDA = 8
