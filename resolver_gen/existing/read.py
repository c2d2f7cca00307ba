"""Reads a resolver file of any form."""

from pathlib import Path

from resolver_gen.existing.c_library import libraries_in, read_c_library
from resolver_gen.existing.entries import Flags, ResolverFile
from resolver_gen.existing.python_resolver import read_python_resolver
from resolver_gen.existing.source import parse_python, read_source
from resolver_gen.existing.wheel import RESOLVER, is_wheel, wheel_files
from resolver_gen.text import source_text


def read_resolvers(path: Path, flags: Flags = Flags()) -> list[ResolverFile]:
    """A build for Android has one for each ABI."""
    return [*map(read_c_library, libraries_in(path))] or [read_resolver(path, flags)]


def read_resolver(path: Path, flags: Flags = Flags()) -> ResolverFile:
    source = source_text(wheel_files(path)[RESOLVER] if is_wheel(path) else read_source(path))
    if path.suffix.lower() == ".py" or is_wheel(path):
        return read_python_resolver(parse_python(source, path), path)
    from resolver_gen.existing.cxx.read import read_cxx_resolver  # Only C++ needs its parser.

    return read_cxx_resolver(source, path, flags)
