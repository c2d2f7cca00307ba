"""The headers and tables of an ELF file, which the writers and the static linker share."""
