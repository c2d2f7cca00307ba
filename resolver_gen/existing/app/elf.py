"""Says whether Android's loader would take a library, and reads its imports and exports."""

import json
import struct
from dataclasses import dataclass
from typing import IO, Any

from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_E_MACHINE

from resolver_gen.link.formats.elf.structures.build_id import ID_BYTES, build_id
from resolver_gen.platforms.android import BY_ABI
from resolver_gen.shim.record import FIRST_WITH_LASTING_ID, MARK

ELF_ERRORS = (
    ELFError, ConstructError, struct.error, ValueError, AttributeError, TypeError, OverflowError,
    LookupError, AssertionError, OSError,
)  # fmt: skip
"""What reading a damaged library can raise."""
_MACHINES = {
    "arm64-v8a": "EM_AARCH64", "x86_64": "EM_X86_64", "armeabi-v7a": "EM_ARM", "armeabi": "EM_ARM",
    "x86": "EM_386", "riscv64": "EM_RISCV",
}  # fmt: skip
_API = (b"TfLite", b"LiteRt", b"kLiteRt", b"_ZN6tflite", b"_ZNK6tflite")
# By class, a symbol's name, its binding and type, and its section.
_SYMBOLS = {64: struct.Struct("<IBxH16x"), 32: struct.Struct("<I8xBxH")}
_WEAK = 2
_MOST_TABLE_BYTES = 50_000_000
_LFS_POINTER = b"version https://git-lfs"
_ID_SECTION = ".note.gnu.build-id"


@dataclass(frozen=True)
class Linkage:
    """A library's imports, exports and needed libraries.

    `imports` and `exports` have only the names of TFLite's and LiteRT's APIs.

    Every linker but ours gives a library a table for lazy calls, so one with none `is_as_we_write`.
    """

    needed: frozenset[str]
    imports: frozenset[str]
    exports: frozenset[str]
    is_as_we_write: bool


def read_linkage(stream: IO[bytes]) -> Linkage | None:
    try:
        elf: Any = ELFFile(stream)
        (table,), (dynamic,) = elf.iter_sections("SHT_DYNSYM"), elf.iter_sections("SHT_DYNAMIC")
        if max(table["sh_size"], table.stringtable["sh_size"]) > _MOST_TABLE_BYTES:
            return None
        names, imports, exports = table.stringtable.data(), set[str](), set[str]()
        for at, info, section in _SYMBOLS[elf.elfclass].iter_unpack(table.data()):
            if names.startswith(_API, at) and (section or info >> 4 != _WEAK):
                (exports if section else imports).add(
                    names[at : names.index(0, at)].decode("latin-1")
                )
        needed = frozenset(tag.needed for tag in dynamic.iter_tags("DT_NEEDED"))
        return Linkage(
            needed, frozenset(imports), frozenset(exports), not any(dynamic.iter_tags("DT_JMPREL"))
        )
    except ELF_ERRORS:
        return None


def loading_fault(stream: IO[bytes], size: int, abi: str) -> str | None:
    """Say why Android would not load a library, if it would not.

    A header that makes no sense at all is left to the caller.
    """
    stream.seek(0)
    if not (head := stream.read(64)).startswith(b"\x7fELF"):
        return "it is a Git LFS pointer" if head.startswith(_LFS_POINTER) else "it is no ELF file"
    if len(head) < 64:
        return "it is cut short"
    if head[4:6] not in (b"\1\1", b"\2\1"):
        return None
    layout = "<18xH12x2Q6x4H" if head[4] == 2 else "<18xH8x2I6x4H"
    machine, segments, sections, *sizes = struct.unpack_from(layout, head)
    if max(segments + sizes[0] * sizes[1], sections + sizes[2] * sizes[3]) > size:
        return "it is cut short"
    if abi in _MACHINES and machine != ENUM_E_MACHINE[_MACHINES[abi]]:
        return f"it is for another CPU than {abi}"
    try:
        loads: Any = ELFFile(stream).iter_segments("PT_LOAD")
        return (
            "it is cut short" if any(s["p_offset"] + s["p_filesz"] > size for s in loads) else None
        )
    except ELF_ERRORS:
        return "it is damaged"


def slim_fault(stream: IO[bytes], linkage: Linkage | None, record: bytes, abi: str) -> str | None:
    """Say why a library with our code would not load, if it would not.

    An app's own library may have linked our archive.
    """
    try:
        stated = json.loads(record.removeprefix(MARK))
        platform = stated.get("platform", "Linux")
        if abi not in BY_ABI or platform != BY_ABI[abi].name:
            return f"it is for {platform}, not for Android's {abi}"
        if not linkage:
            return "it is damaged"
        if not linkage.is_as_we_write:
            return None
        stream.seek(0)
        for objection in BY_ABI[abi].objections(stream.read(_MOST_TABLE_BYTES)):
            return objection
        if stated["format"] >= FIRST_WITH_LASTING_ID and not _matches_its_id(ELFFile(stream)):
            return "its code or data have changed since it was built"
    except (*ELF_ERRORS, RecursionError):
        return "it is damaged"
    return None


def _matches_its_id(elf: Any) -> bool:
    loaded = {
        section.name: (section["sh_addr"], section.data())
        for section in elf.iter_sections()
        if section["sh_flags"] & SH_FLAGS.SHF_ALLOC
        and section["sh_type"] != "SHT_NOBITS"
        and section["sh_size"]
    }
    _, note = loaded.pop(_ID_SECTION)
    return bool(note[-ID_BYTES:] == build_id(loaded.values()))
