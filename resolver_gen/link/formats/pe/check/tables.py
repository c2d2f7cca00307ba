"""Checks what only a DLL has: its headers, the stubs of its exports, and its unwind table."""

import struct
from collections.abc import Mapping

from resolver_gen.link.check.mismatch import Mismatch
from resolver_gen.link.formats.pe.constants import (
    EXECUTABLE_DLL,
    FRAME_POINTER_RULES,
    RANDOM_ADDRESS_AND_NO_EXECUTE,
    SECTIONS,
    VERSION_1,
    WITH_HANDLER,
    Helper,
)
from resolver_gen.link.formats.pe.reader import Dll
from resolver_gen.link.library import Access

_STUB = struct.Struct("<3sici")
_WHERE_THE_SHIM_FINDS_SECTIONS = 0x188


def behind_stub(dll: Dll, address: int, enter: int) -> int:
    """Return the function that a stub enters. The shim takes only `.text` for Linux's code."""
    stubs = dll.sections[".thunks"]
    if stubs.start <= address <= stubs.end - _STUB.size:
        load, distance, jump, onwards = _STUB.unpack_from(dll.image, address)
        if (load, jump, address + _STUB.size + onwards) == (b"\x48\x8d\x05", b"\xe9", enter):
            return int(address + 7 + distance)
    raise Mismatch(f"stub at {address:#x}")


def check_headers(dll: Dll, name: str | None, helpers: Mapping[Helper, range]) -> None:
    if (dll.file_flags, dll.flags) != (EXECUTABLE_DLL, RANDOM_ADDRESS_AND_NO_EXECUTE):
        raise Mismatch("flags of the DLL")
    if [*dll.sections] != [*SECTIONS] or dll.section_table != _WHERE_THE_SHIM_FINDS_SECTIONS:
        raise Mismatch("list of sections")
    if any(Access.WRITE | Access.EXECUTE in segment.access for segment in dll.segments):
        raise Mismatch("writable code")
    if name not in (None, dll.name):
        raise Mismatch("name of the DLL")
    entry = behind_stub(dll, dll.entry_point, helpers[Helper.ENTER].start)
    if entry != helpers[Helper.START].start:
        raise Mismatch("entry point")


def check_unwinding(dll: Dll, helpers: Mapping[Helper, range]) -> None:
    """The rows must cover the code, in order. Only the two crossings have records of their own."""
    code, handler = dll.sections[".text"], helpers[Helper.HANDLER].start
    covered, own = code.start, {helpers[Helper.ENTER], helpers[Helper.CALL_OUT]}
    for start, end, record in dll.function_rows:
        if range(start, end) == helpers[Helper.ENTER]:
            is_right = record == helpers[Helper.ENTER_UNWIND].start
        elif range(start, end) == helpers[Helper.CALL_OUT]:
            rules = bytes([WITH_HANDLER]) + FRAME_POINTER_RULES + handler.to_bytes(4, "little")
            is_right = dll.image.startswith(rules, record)
        else:
            is_right = dll.image.startswith(bytes([VERSION_1]) + FRAME_POINTER_RULES, record)
        if not is_right or record % 4 or not covered == start < end:
            raise Mismatch(f"unwind record of the code at {start:#x}")
        covered = end
        own.discard(range(start, end))
    if covered != code.end or own:
        raise Mismatch("unwind table")
