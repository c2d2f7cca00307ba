"""Tells which static constructors live code needs.

As roots they would keep every registry in the library, and all that is registered there. So one is
needed only if it names a writable variable that live code names too.

    static int limit = read_limit();     its constructor and `read_limit` stay if live code
    static Table table = make_table();   names `limit`; those of `table` go if none names that

Both in one source file would share a constructor, and so stay or go together.
"""

from collections.abc import Iterable

from resolver_gen.link.atoms import Area, Atom
from resolver_gen.link.input.program import Program

_UNWINDING = (Area.LSDA, Area.UNWIND)
WRITABLE = (Area.DATA, Area.BSS)
_SPLIT_OFF_HELPERS = ("__cxx_global", "_Z41__static")
_STANDARD_STREAMS = {"_ZSt4cout", "_ZSt4cerr", "_ZSt4clog", "_ZSt3cin"}
_STREAM_SETUP = "_ZNSt8ios_base4InitC1Ev"


def named_by(program: Program, atom: Atom) -> set[int]:
    """The variables that an atom refers to."""
    if atom.area in _UNWINDING:
        return set()
    return {
        program.variable(ref.target)
        for ref in program.references(atom)
        if ref.atom.area in WRITABLE
        and not program.is_import_stub(atom)
        and program.name(ref.atom) != "__dso_handle"
    }


def initialised_by(program: Program, constructor: Atom) -> set[int]:
    """The variables that a constructor names, itself or in the helpers split off from it."""
    variables = named_by(program, constructor)
    for ref in program.references(constructor):
        is_call = ref.form.branch and ref.atom != constructor
        if is_call and program.name(ref.atom).startswith(_SPLIT_OFF_HELPERS):
            variables |= initialised_by(program, ref.atom)
    return variables


def stream_initialiser(
    program: Program, constructors: list[Atom], live: Iterable[Atom]
) -> list[Atom]:
    """Before GCC 13, `std::cerr` and its kin work only once some library has set them up."""

    def sets_up_streams(constructor: Atom) -> bool:
        callees = (ref.atom for ref in program.references(constructor) if ref.form.branch)
        return _STREAM_SETUP in map(program.imported_name, filter(program.is_import_stub, callees))

    imports = {
        relocation.symbol.name
        for atom in live
        if atom.area is Area.RELRO
        for _, relocation in program.relocations(atom.start, atom.end)
        if relocation.symbol
    }
    if imports.isdisjoint(_STANDARD_STREAMS):
        return []
    return sorted(filter(sets_up_streams, constructors), key=lambda atom: atom.size)[:1]
