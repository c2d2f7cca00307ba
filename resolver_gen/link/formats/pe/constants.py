"""The numbers and records of the PE format, and the names that a DLL needs of its shim."""

import struct
from enum import IntEnum, StrEnum

DOS_MAGIC, PE_MAGIC = b"MZ", b"PE\0\0"
PE_OFFSET_FIELD, PE_OFFSET = 0x3C, 0x80
AMD64, PE32_PLUS = 0x8664, 0x20B
IMAGE_BASE, PAGE, FILE_ALIGN = 0x1_8000_0000, 0x1000, 0x200
IMPORT_PREFIX = "__imp_"
"""An import's symbol has this before its name."""

FILE_HEADER = struct.Struct("<4s2H3I2H")
"""The magic, the CPU, the number of sections, three unused words, the next header's size, flags."""
EXECUTABLE_DLL = 0x2022
OPTIONAL_HEADER = struct.Struct("<H2B5IQ2I6H4I2H4Q2I")
RANDOM_ADDRESS_AND_NO_EXECUTE = 0x160
"""ASLR with high entropy, and DEP. The code was not compiled for CFG or CET."""
RANGE = struct.Struct("<2I")
DIRECTORY_COUNT = 16
SECTION_HEADER = struct.Struct("<8s6I2HI")
"""The name, the size and the address in memory, both in the file, its relocations, and flags."""

CODE, READ_ONLY, WRITABLE, DISCARDED = 0x6000_0020, 0x4000_0040, 0xC000_0040, 0x4200_0040
SECTIONS = {
    ".text": CODE,
    ".thunks": CODE,
    ".rdata": READ_ONLY,
    ".CRT": READ_ONLY,
    ".data": WRITABLE,
    ".pdata": READ_ONLY,
    ".reloc": DISCARDED,
}
"""In their order, by which the shim finds its own code and the constructors."""


class Directory(IntEnum):
    EXPORTS = 0
    IMPORTS = 1
    UNWINDING = 3
    RELOCATIONS = 5
    IMPORT_ADDRESSES = 12


EXPORT_DIRECTORY = struct.Struct("<12x7I")
"""The DLL's name, the first ordinal, two counts, and the tables of addresses, names, ordinals."""
IMPORT_DESCRIPTOR = struct.Struct("<I8x2I")
"""The table of names, the DLL's name, and the table of addresses."""
FUNCTION_ROW = struct.Struct("<3I")
"""A range of code, and its unwind record."""
RELOCATE_WORD = 10

FRAME_POINTER_RULES = bytes.fromhex("00 02 05 0003 0050")
"""An unwind record after its first byte: no prologue, and rbp points at the caller's rbp."""
VERSION_1, WITH_HANDLER = 0x01, 0x09


class Helper(StrEnum):
    """A symbol of the shim's that the DLL's own tables and stubs refer to."""

    START = "pe_start"
    COOKIE = "pe_cookie"
    ENTER = "pe_enter"
    ENTER_UNWIND = "pe_enter_unwind"
    CALL_OUT = "pe_call_out"
    HANDLER = "pe_handler"
