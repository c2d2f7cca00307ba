"""Tells from an output's name which kind of C library it is."""

from pathlib import Path

from resolver_gen.backends.c import LIBRARY_SUFFIXES


def is_library_name(output: Path) -> bool:
    is_shared = any(suffix.lower() in LIBRARY_SUFFIXES for suffix in output.suffixes)
    return (is_shared or is_archive_name(output)) and not output.is_dir()


def is_archive_name(library: Path) -> bool:
    return library.suffix.lower() in (".a", ".lib")


def beside(library: Path, ending: str) -> Path:
    shared = [suffix for suffix in library.suffixes if suffix in LIBRARY_SUFFIXES]
    stem = (
        library.name.rpartition(shared[-1])[0]
        if shared and not is_archive_name(library)
        else library.stem
    )
    return library.with_name(stem + ending)
