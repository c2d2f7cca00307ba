"""Turns a DLL's memory into its file."""

from collections.abc import Mapping

from resolver_gen.link.formats.pe.constants import (
    AMD64,
    DIRECTORY_COUNT,
    DOS_MAGIC,
    EXECUTABLE_DLL,
    FILE_ALIGN,
    FILE_HEADER,
    IMAGE_BASE,
    OPTIONAL_HEADER,
    PAGE,
    PE32_PLUS,
    PE_MAGIC,
    PE_OFFSET,
    RANDOM_ADDRESS_AND_NO_EXECUTE,
    RANGE,
    SECTION_HEADER,
    SECTIONS,
    WRITABLE,
    Directory,
)

# The header of a DOS program, and one that exits with 1.
_DOS_HEADER = DOS_MAGIC + bytes.fromhex("9000 0100 0000 0400 0000 ffff 0000 b800 0000 0000 0000 40")
_DOS_PROGRAM = bytes.fromhex("b8014c cd21")
_HEADERS_SIZE, _LINKER_VERSION, _CONSOLE = 0x400, (14, 0), 3
# From 6.3 on, the loader asks for a table that only Microsoft's compiler has a use for.
_SYSTEM_VERSION = 6, 0
_STACK_AND_HEAP = 0x100000, PAGE, 0x100000, PAGE


def dll_file(
    memory: bytearray,
    sections: Mapping[str, range],
    directories: Mapping[Directory, range],
    entry_point: int,
) -> bytes:
    table, body, sizes = bytearray(), bytearray(), {}
    for name, flags in SECTIONS.items():
        place = sections[name]
        content = memory[place.start : place.stop]
        if flags == WRITABLE:  # The loader clears what the file leaves out.
            content = content.rstrip(b"\0")
        sizes[name] = size = len(content) + -len(content) % FILE_ALIGN
        offset = _HEADERS_SIZE + len(body) if size else 0
        table += SECTION_HEADER.pack(
            name.encode(), len(place), place.start, size, offset, 0, 0, 0, 0, flags
        )
        body += content.ljust(size, b"\0")
    code_size = sizes[".text"] + sizes[".thunks"]
    optional = OPTIONAL_HEADER.pack(
        *(PE32_PLUS, *_LINKER_VERSION, code_size, len(body) - code_size, 0),
        *(entry_point, sections[".text"].start, IMAGE_BASE, PAGE, FILE_ALIGN),
        *(*_SYSTEM_VERSION, 0, 0, *_SYSTEM_VERSION, 0),
        *(len(memory) + -len(memory) % PAGE, _HEADERS_SIZE, 0),
        *(_CONSOLE, RANDOM_ADDRESS_AND_NO_EXECUTE, *_STACK_AND_HEAP, 0, DIRECTORY_COUNT),
    )
    places: dict[int, range] = {int(number): place for number, place in directories.items()}
    for number in range(DIRECTORY_COUNT):
        place = places.get(number, range(0))
        optional += RANGE.pack(place.start, len(place))
    dos = _DOS_HEADER.ljust(0x3C, b"\0") + PE_OFFSET.to_bytes(4, "little") + _DOS_PROGRAM
    header = FILE_HEADER.pack(
        PE_MAGIC, AMD64, len(SECTIONS), 0, 0, 0, len(optional), EXECUTABLE_DLL
    )
    headers = dos.ljust(PE_OFFSET, b"\0") + header + optional + table
    return headers.ljust(_HEADERS_SIZE, b"\0") + body
