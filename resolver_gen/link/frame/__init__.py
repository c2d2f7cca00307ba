"""What an ELF file has besides its atoms: headers, segments, and the loader's tables."""
