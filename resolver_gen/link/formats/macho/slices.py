"""Makes a static framework's binaries from an archive. Only marks in its object change."""

import struct
from collections.abc import Collection

from resolver_gen.link.formats.macho.constants import (
    BUILD_VERSION,
    FAT_ENTRY,
    FAT_HEADER,
    FAT_MAGIC,
    FILE_HEADER,
    N_EXT,
    SYMBOL,
    Command,
    packed_version,
)
from resolver_gen.link.formats.macho.static.archive import Archive
from resolver_gen.link.formats.macho.structures.commands import command, padded

_PLATFORM_IOS, _PLATFORM_SIMULATOR = 2, 7
_FIRST_ARM_SIMULATOR = packed_version("14.0")
_REFERENCED_DYNAMICALLY, _N_NO_DEAD_STRIP = 0x10, 0x20
_SLICE_ALIGN_BITS = 14


def ios_object(archive: bytes, unstrippable: Collection[str], *, simulator: bool) -> bytes:
    """Neither a linker nor `strip` removes the exports that are `unstrippable`."""
    file = Archive(archive).file
    _, version = file.oldest_system()
    system = _PLATFORM_SIMULATOR if simulator else _PLATFORM_IOS
    version = max(version, _FIRST_ARM_SIMULATOR * simulator)
    old = command(Command.BUILD_VERSION, *file.commands(Command.BUILD_VERSION))
    new = command(Command.BUILD_VERSION, BUILD_VERSION.pack(system, version, version, 0))
    content = bytearray(file.data.replace(old, new, 1))
    (table,) = struct.unpack_from("<I", file.commands(Command.SYMTAB)[0])
    for row, symbol in enumerate(file.symbols()):
        if symbol.type & N_EXT and symbol.name[1:] in unstrippable:
            name, kind, section, _, value = SYMBOL.unpack_from(content, table + SYMBOL.size * row)
            marked = name, kind, section, _REFERENCED_DYNAMICALLY | _N_NO_DEAD_STRIP, value
            SYMBOL.pack_into(content, table + SYMBOL.size * row, *marked)
    return bytes(content)


def universal(*slices: bytes) -> bytes:
    """Join files for several CPUs into one."""
    head, body, align = FAT_HEADER.pack(FAT_MAGIC, len(slices)), b"", 1 << _SLICE_ALIGN_BITS
    for content in slices:
        body, (_, cpu, subtype, *_) = padded(body, align), FILE_HEADER.unpack_from(content)
        head += FAT_ENTRY.pack(cpu, subtype, align + len(body), len(content), _SLICE_ALIGN_BITS)
        body += content
    return padded(head, align) + body
