"""The rules of Android's loader, from API 23 to today's, applied to a library's own bytes.

This reads the file with pyelftools alone, and so shares nothing with the linker.
"""

import io
from collections.abc import Iterator, Mapping
from typing import Any

from elftools.elf.constants import P_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_DT_FLAGS, ENUM_DT_FLAGS_1

from resolver_gen.platforms.android.pages import page_objections
from resolver_gen.platforms.platform import Platform

_MACHINES = {"aarch64": "EM_AARCH64", "x86_64": "EM_X86_64"}
# ABSOLUTE, GLOB_DAT, JUMP_SLOT and RELATIVE.
_RELOCATIONS = {"aarch64": {257, 1025, 1026, 1027}, "x86_64": {1, 6, 7, 8}}
_TAGS = {
    "NULL", "NEEDED", "SONAME", "SYMTAB", "SYMENT", "STRTAB", "STRSZ", "GNU_HASH", "RELA", "RELASZ",
    "RELAENT", "RELACOUNT", "INIT_ARRAY", "INIT_ARRAYSZ", "FLAGS", "FLAGS_1", "VERSYM", "VERDEF",
    "VERDEFNUM",
}  # fmt: skip
_FLAGS = {
    "DT_FLAGS": ENUM_DT_FLAGS["DF_BIND_NOW"],
    "DT_FLAGS_1": ENUM_DT_FLAGS_1["DF_1_NOW"] | ENUM_DT_FLAGS_1["DF_1_NODELETE"],
}


def objections(
    library: bytes, platform: Platform, api_levels: Mapping[str, int], oldest_api: int
) -> Iterator[str]:
    elf: Any = ELFFile(io.BytesIO(library))
    if elf["e_machine"] != _MACHINES[platform.machine]:
        yield f"it is for {elf['e_machine']}"
        return
    yield from page_objections(library, platform.page_size)
    yield from _segment_objections(elf)
    symbols = elf.get_section_by_name(".dynsym").iter_symbols()
    imports = [each.name for each in symbols if each.name and each["st_shndx"] == "SHN_UNDEF"]
    yield from _import_objections(elf, imports, platform)
    for name in imports:
        if api_levels.get(name, 0) > oldest_api:
            yield f"it imports {name}, which came with API {api_levels[name]}"
    yield from _dynamic_objections(elf)
    for section in elf.iter_sections("SHT_RELA"):
        kinds = {*memoryview(section.data()).cast("I")[2::6]}
        for kind in sorted(kinds - _RELOCATIONS[platform.machine]):
            yield f"it has relocations of the type {kind}"


def _segment_objections(elf: Any) -> Iterator[str]:
    for segment in elf.iter_segments():
        if segment["p_type"] == "PT_TLS":
            yield "it has thread-local storage"
        if segment["p_type"] == "PT_GNU_PROPERTY":
            yield "it has a property note, which may turn branch protection on"
        if segment["p_flags"] & P_FLAGS.PF_W and segment["p_flags"] & P_FLAGS.PF_X:
            yield "a segment is both writable and executable"


def _import_objections(elf: Any, imports: list[str], platform: Platform) -> Iterator[str]:
    origins, tags = platform.libc.origins, elf.get_section_by_name(".dynamic")
    needed = {tag.needed for tag in tags.iter_tags("DT_NEEDED")}
    for name in imports:
        if name not in origins:
            yield f"it imports {name}, which has not been reviewed for Android"
        elif origins[name].library not in needed:
            yield f"it imports {name}, but does not need {origins[name].library}"
    for name in sorted(needed - {origin.library for origin in origins.values()}):
        yield f"it needs {name}"


def _dynamic_objections(elf: Any) -> Iterator[str]:
    section, (segment,) = elf.get_section_by_name(".dynamic"), elf.iter_segments("PT_DYNAMIC")
    if (section["sh_offset"], section["sh_size"]) != (segment["p_offset"], segment["p_filesz"]):
        yield "its section headers do not agree with its segments"
    tags = {tag["d_tag"]: tag["d_val"] for tag in section.iter_tags()}
    for name in sorted({"DT_SONAME", "DT_GNU_HASH"} - tags.keys()):
        yield f"it has no {name}"
    for name, value in tags.items():
        if str(name).removeprefix("DT_") not in _TAGS or value & ~_FLAGS.get(name, -1):
            yield f"it has the dynamic entry {name} = {value:#x}"
