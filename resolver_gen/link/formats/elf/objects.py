"""The format of a static archive, as far as its writer and its reader share it."""

INDEX_NAME = b"/"

SECTIONS = (
    ".gcc_except_table", ".rodata", ".rodata.tables", ".eh_frame", ".text", ".data.rel.ro", ".data",
    ".bss",
)  # fmt: skip
"""By `Area`."""
CONSTRUCTORS = ".init_array.00100"
"""These run before any of the program's own, which may already call the library."""
DESTRUCTORS = ".fini_array.00100"
"""These run after all of the program's own. The earliest archives lack this section."""
