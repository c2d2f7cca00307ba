"""Reads a resolver file of any form."""

from pathlib import Path

from resolver_gen.errors import InputError
from resolver_gen.existing.c_library import CLibrary, libraries_in
from resolver_gen.existing.entries import Flags, ResolverFile
from resolver_gen.existing.python_resolver import read_python_resolver
from resolver_gen.existing.source import parse_python, read_source
from resolver_gen.existing.wheel import is_wheel, resolver_among, wheel_files
from resolver_gen.model.sources import is_app
from resolver_gen.text import printable, source_text


def read_resolvers(path: Path, flags: Flags = Flags()) -> list[ResolverFile]:
    """Read every resolver that a path stands for. A build for Android has one for each ABI."""
    return [each.as_resolver() for each in slim_libraries(path)] or [read_resolver(path, flags)]


def slim_libraries(path: Path) -> list[CLibrary]:
    """Return the slim libraries that a path stands for.

    An app that is given as a build must hold one.
    """
    if not (found := libraries_in(path)) and is_app(path):
        raise InputError(f"{printable(path)}: it holds no slim library. Give one that does.")
    return found


def read_resolver(path: Path, flags: Flags = Flags()) -> ResolverFile:
    files = wheel_files(path) if is_wheel(path) else None
    source = source_text(files[resolver_among(files)] if files else read_source(path))
    if path.suffix.lower() == ".py" or is_wheel(path):
        return read_python_resolver(parse_python(source, path), path)
    from resolver_gen.existing.cxx.read import read_cxx_resolver  # Only C++ needs its parser.

    return read_cxx_resolver(source, path, flags)
