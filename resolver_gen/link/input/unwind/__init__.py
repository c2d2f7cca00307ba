"""Reads the tables that C++ exceptions unwind by, and finds the addresses in them.

A function has a record that says how to unwind it: an FDE, or a compact one. If the function
catches or cleans up, the record points to an LSDA.

    function --keeps--> record --> function
                               --> CIE  --> slot --> __gxx_personality_v0, for an FDE
                               --> LSDA --> slot --> the type info of `catch (Error&)`
"""

from resolver_gen.link.input.unwind.compact import CompactTables
from resolver_gen.link.input.unwind.eh_frame import DwarfTables
from resolver_gen.link.input.unwind.tables import UnwindTables
from resolver_gen.link.library import Library, Role


def read_unwind_tables(library: Library) -> UnwindTables:
    is_compact = library.section_with(Role.COMPACT_UNWIND)
    return (CompactTables if is_compact else DwarfTables)(library)
