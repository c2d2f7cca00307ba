"""Reads the encoded pointers of unwind records and exception tables."""

from resolver_gen.link.atoms import REL32, REL64, LinkError, RelocationEncoding, Use
from resolver_gen.link.dwarf import (
    DW_EH_PE_INDIRECT,
    DW_EH_PE_PCREL,
    DW_EH_PE_SDATA4,
    DW_EH_PE_SDATA8,
)
from resolver_gen.link.leb128 import Cursor
from resolver_gen.link.library import WORD

_ENCODINGS = {
    DW_EH_PE_PCREL | DW_EH_PE_SDATA4: REL32,
    DW_EH_PE_PCREL | DW_EH_PE_SDATA8: REL64,
}


def encoding_of(pointer_format: int) -> RelocationEncoding:
    if pointer_format & ~DW_EH_PE_INDIRECT not in _ENCODINGS:
        raise LinkError(f"its unwind tables use the unknown pointer encoding {pointer_format:#x}")
    return _ENCODINGS[pointer_format & ~DW_EH_PE_INDIRECT]


def read_pointer(cursor: Cursor, pointer_format: int) -> Use | None:
    """Read an encoded pointer. A null one is stored as zero, whatever its base."""
    encoding, site = encoding_of(pointer_format), cursor.position
    cursor.position += encoding.size
    word = int.from_bytes(cursor.image[site : cursor.position], "little")
    width = WORD if pointer_format & DW_EH_PE_INDIRECT else 0
    return Use(site, encoding, site, encoding.decode(word, site), width) if word else None
