"""The headers and tables of a Mach-O file, which the writers and the static linker share."""
