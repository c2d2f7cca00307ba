"""The Mach-O format, as far as the readers and the writers share it."""

import re
import struct
from enum import IntEnum
from typing import NamedTuple

MAGIC = b"\xcf\xfa\xed\xfe"
CPU_TYPE_ARM64 = 0x0100000C
MH_OBJECT, MH_DYLIB, MH_BUNDLE, MH_DSYM = 1, 6, 8, 10
MH_NOUNDEFS, MH_DYLDLINK, MH_TWOLEVEL, MH_SUBSECTIONS_VIA_SYMBOLS = 0x1, 0x4, 0x80, 0x2000
MH_BINDS_TO_WEAK, MH_NO_REEXPORTED_DYLIBS, MH_APP_EXTENSION_SAFE = 0x10000, 0x100000, 0x2000000
PLATFORM_MACOS = 1
OLDEST_VERSION = "11.0"
"""The first macOS for arm64."""
LIBSYSTEM = "/usr/lib/libSystem.B.dylib"

FILE_HEADER = struct.Struct("<4s7I")
"""Magic, CPU, its subtype, file type, number and size of the load commands, flags, reserved."""
FAT_MAGIC, FAT_HEADER = b"\xca\xfe\xba\xbe", struct.Struct(">4sI")
FAT_ENTRY = struct.Struct(">5I")
"""In a file for several CPUs: CPU, its subtype, offset, size, log of alignment."""
COMMAND_HEADER = struct.Struct("<2I")
SEGMENT = struct.Struct("<16s4Q4I")
"""Name, address, size, offset, bytes in the file, most access, first access, sections, flags."""
SECTION = struct.Struct("<16s16s2Q8I")
"""Name, segment, address, size, offset, log of alignment, relocations' offset and number, flags."""
SYMBOL = struct.Struct("<IBBHQ")
"""Name, type, section, description, value."""
RELOCATION = struct.Struct("<2I")
DYLIB = struct.Struct("<4I")
"""Offset of the name in its command, time, current version, compatibility version."""
BUILD_VERSION = struct.Struct("<4I")
"""Platform, oldest system version, SDK version, number of tools."""
COMPACT_UNWIND = struct.Struct("<Q2I2Q")
"""In an object file: function, its size, encoding, personality, LSDA."""


class Command(IntEnum):
    SYMTAB = 0x2
    DYSYMTAB = 0xB
    LOAD_DYLIB = 0xC
    ID_DYLIB = 0xD
    SEGMENT_64 = 0x19
    UUID = 0x1B
    CODE_SIGNATURE = 0x1D
    FUNCTION_STARTS = 0x26
    DATA_IN_CODE = 0x29
    ENCRYPTION_INFO_64 = 0x2C
    LINKER_OPTION = 0x2D
    BUILD_VERSION = 0x32
    LOAD_WEAK_DYLIB = 0x80000018
    RPATH = 0x8000001C
    DYLD_INFO_ONLY = 0x80000022


LC_REQ_DYLD = 0x80000000
"""In a command that must be understood."""
VM_READ, VM_WRITE, VM_EXECUTE = 1, 2, 4
SG_READ_ONLY = 0x10

SECTION_TYPE = 0xFF
S_REGULAR, S_ZEROFILL, S_CSTRING_LITERALS = 0, 1, 2
S_NON_LAZY_SYMBOL_POINTERS, S_LAZY_SYMBOL_POINTERS, S_SYMBOL_STUBS = 6, 7, 8
S_MOD_INIT_FUNC_POINTERS, S_MOD_TERM_FUNC_POINTERS = 9, 10
S_THREAD_LOCAL_REGULAR, S_THREAD_LOCAL_ZEROFILL, S_THREAD_LOCAL_VARIABLES = 0x11, 0x12, 0x13
S_ATTR_INSTRUCTIONS, S_ATTR_DEBUG = 0x80000400, 0x02000000

N_EXT, N_SECT, N_TYPE, N_STAB = 0x1, 0xE, 0xE, 0xE0
N_WEAK_REF, ORDINAL_SHIFT, DYNAMIC_LOOKUP_ORDINAL = 0x40, 8, 0xFE


class SectionKind(NamedTuple):
    segment: str
    name: str
    flags: int = S_REGULAR


TEXT = SectionKind("__TEXT", "__text", S_ATTR_INSTRUCTIONS)
CONST = SectionKind("__TEXT", "__const")
LSDA = SectionKind("__TEXT", "__gcc_except_tab")
UNWIND_INFO = SectionKind("__TEXT", "__unwind_info")
GOT = SectionKind("__DATA_CONST", "__got", S_NON_LAZY_SYMBOL_POINTERS)
CONSTRUCTORS = SectionKind("__DATA_CONST", "__mod_init_func", S_MOD_INIT_FUNC_POINTERS)
RELRO = SectionKind("__DATA_CONST", "__const")
DATA = SectionKind("__DATA", "__data")
BSS = SectionKind("__DATA", "__bss", S_ZEROFILL)
UNWIND_ENTRIES = SectionKind("__LD", "__compact_unwind", S_ATTR_DEBUG)


def in_object(kind: SectionKind) -> SectionKind:
    """In an object file, data that will become read-only is still in `__DATA`."""
    return kind._replace(segment=kind.segment.removesuffix("_CONST"))


class Rebase(IntEnum):
    """The opcodes by which the loader finds the library's own pointers."""

    DONE = 0x00
    SET_TYPE = 0x10
    SET_SEGMENT_AND_OFFSET = 0x20
    ADD_ADDRESS = 0x30
    ADD_WORDS = 0x40
    DO_FEW = 0x50
    DO_MANY = 0x60
    DO_AND_ADD_ADDRESS = 0x70
    DO_MANY_SKIPPING = 0x80


class Bind(IntEnum):
    """The opcodes by which the loader finds the imports."""

    DONE = 0x00
    SET_LIBRARY = 0x10
    SET_LATER_LIBRARY = 0x20
    SET_SPECIAL_LIBRARY = 0x30
    SET_SYMBOL = 0x40
    SET_TYPE = 0x50
    SET_ADDEND = 0x60
    SET_SEGMENT_AND_OFFSET = 0x70
    ADD_ADDRESS = 0x80
    DO = 0x90
    DO_AND_ADD_ADDRESS = 0xA0
    DO_AND_ADD_WORDS = 0xB0
    DO_MANY_SKIPPING = 0xC0


IMMEDIATE = 0x0F
TYPE_POINTER, WEAK_IMPORT, FLAT_LOOKUP = 1, 1, 0xE
POINTER_TAG = 1 << 63
REPLACEABLE = re.compile("_Z(nw|na|dl|da)")
"""`new` and `delete`. If a program replaces them, libc++ uses its versions, and so must we."""


class Arm64(IntEnum):
    """The relocation types of an object file."""

    UNSIGNED = 0
    BRANCH26 = 2
    PAGE21 = 3
    PAGEOFF12 = 4
    ADDEND = 10


class UnwindEntry(NamedTuple):
    """How to unwind the code from `start` up to the next entry. A zero encoding says nothing."""

    start: int
    encoding: int
    lsda: int = 0


UNWIND_MODE, UNWIND_MODE_DWARF, UNWIND_MODE_FRAME = 0x0F000000, 0x03000000, 0x04000000
UNWIND_HAS_LSDA = 0x40000000
UNWIND_PERSONALITY, FIRST_PERSONALITY = 0x30000000, 0x10000000
CXX_PERSONALITY = "__gxx_personality_v0"
"""The only personality that an output has, and so its first."""
UNWIND_HEADER = struct.Struct("<7I")
"""Version, and the offset and the number of: common encodings, personalities, rows of the index."""
UNWIND_INDEX_ROW = struct.Struct("<3I")
"""A page's first function, the page's offset, and the offset of its first LSDA row."""
UNWIND_LSDA_ROW = struct.Struct("<2I")
UNWIND_PAGE = struct.Struct("<I4H")
"""Kind, and the offset and the number of: entries, the page's own encodings."""
REGULAR_PAGE, COMPRESSED_PAGE, ENCODING_SHIFT = 2, 3, 24

SIGNATURE_MAGIC, DIRECTORY_MAGIC, SIGNED_PAGE_BITS = 0xFADE0CC0, 0xFADE0C02, 12
SIGNATURE_HEADER = struct.Struct(">5I4x")
"""Magic, size, number of parts, and the type and the offset of the only part."""
CODE_DIRECTORY = struct.Struct(">9I4B4I4Q")
"""Magic, size, version, flags, offsets of the hashes and the name, numbers of special and of code
hashes, bytes signed; size and type of a hash, platform, log of a page; four unused; unused, and the
offset, size and flags of the code's segment."""

INDEX_NAME = b"__.SYMDEF SORTED"


def packed_version(version: str) -> int:
    major, minor = version.split(".")
    return int(major) << 16 | int(minor) << 8
