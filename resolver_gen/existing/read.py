"""Reads a resolver file of any form."""

from pathlib import Path

from resolver_gen.errors import InputError
from resolver_gen.existing.c_library import CLibrary, libraries_in
from resolver_gen.existing.entries import Flags, ResolverFile
from resolver_gen.existing.python_resolver import read_python_resolver
from resolver_gen.existing.source import parse_python, read_source
from resolver_gen.existing.wheel import RESOLVER, is_wheel, wheel_files
from resolver_gen.model.sources import is_app
from resolver_gen.text import printable, source_text


def read_resolvers(path: Path, flags: Flags = Flags()) -> list[ResolverFile]:
    """A build for Android has one for each ABI."""
    return [each.as_resolver() for each in slim_libraries(path)] or [read_resolver(path, flags)]


def slim_libraries(path: Path) -> list[CLibrary]:
    """An app that is given as a build must hold one."""
    if not (found := libraries_in(path)) and is_app(path):
        raise InputError(f"{printable(path)}: it holds no slim library. Give one that does.")
    return found


def read_resolver(path: Path, flags: Flags = Flags()) -> ResolverFile:
    source = source_text(wheel_files(path)[RESOLVER] if is_wheel(path) else read_source(path))
    if path.suffix.lower() == ".py" or is_wheel(path):
        return read_python_resolver(parse_python(source, path), path)
    from resolver_gen.existing.cxx.read import read_cxx_resolver  # Only C++ needs its parser.

    return read_cxx_resolver(source, path, flags)
