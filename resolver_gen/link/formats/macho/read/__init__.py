"""Reads Mach-O files. Nothing here shares code with the writers."""
