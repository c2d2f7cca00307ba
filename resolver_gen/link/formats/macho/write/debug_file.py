"""Names the functions of a dylib, in the file that a dSYM bundle holds."""

from resolver_gen.link.atoms import Area
from resolver_gen.link.formats.macho.constants import MH_DSYM, MH_DYLIB, N_SECT, Command
from resolver_gen.link.formats.macho.read.commands import MachOFile
from resolver_gen.link.formats.macho.structures.commands import (
    OutputSection,
    OutputSegment,
    OutputSymbol,
    command,
    header,
    numbers_command,
    segment_command,
    symbol_table,
)
from resolver_gen.link.result import Linked

_TABLES_OFFSET = 0x1000
_TEXT_SECTION = 1


def debug_file(linked: Linked) -> bytes:
    """Return the library's UUID and layout, with a symbol for each function and no contents."""
    library, program = MachOFile(linked.content, MH_DYLIB), linked.program
    functions = sorted(
        (at, atom) for atom, at in linked.addresses.items() if atom.area is Area.CODE
    )
    symbols, names = symbol_table(
        OutputSymbol(f"_{program.name(atom)}", N_SECT, _TEXT_SECTION, 0, address)
        for address, atom in functions
    )
    *loaded, tables = library.segments
    segments = [
        OutputSegment(
            name,
            address,
            size,
            0,
            0,
            access,
            flags,
            [
                OutputSection(each.kind, each.address, each.size, each.align)
                for each in library.sections
                if each.kind.segment == name
            ],
        )
        for name, address, size, _, _, access, flags in loaded
    ]
    size = len(symbols) + len(names)
    segments.append(
        OutputSegment(tables.name, tables.address, size, _TABLES_OFFSET, size, tables.access)
    )
    commands = [
        *(command(kind, *library.commands(kind)) for kind in (Command.UUID, Command.BUILD_VERSION)),
        numbers_command(
            Command.SYMTAB,
            _TABLES_OFFSET,
            len(functions),
            _TABLES_OFFSET + len(symbols),
            len(names),
        ),
        *map(segment_command, segments),
    ]
    return header(MH_DSYM, 0, commands).ljust(_TABLES_OFFSET, b"\0") + symbols + names
