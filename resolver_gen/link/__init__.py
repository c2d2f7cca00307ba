"""A garbage collector for linked shared libraries. It knows nothing about LiteRT."""

from resolver_gen.link.arch import MACHINES
from resolver_gen.link.atoms import Area, Atom, Graph, LinkError
from resolver_gen.link.file_format import FileFormat
from resolver_gen.link.formats import file_formats, format_of, read_library
from resolver_gen.link.input.binary import Binary
from resolver_gen.link.input.fingerprint import fingerprint
from resolver_gen.link.input.program import Program
from resolver_gen.link.library import Import
from resolver_gen.link.linker import UncheckedLink, link, read_binary, survey
from resolver_gen.link.options import Cut, LinkOptions, Relocator, Shim, Source, ThreadLocals
from resolver_gen.link.result import Linked

__all__ = [
    "MACHINES", "Area", "Atom", "Binary", "Cut", "FileFormat", "Graph", "Import", "LinkError",
    "LinkOptions", "Linked", "Program", "Relocator", "Shim", "Source", "ThreadLocals",
    "UncheckedLink", "file_formats", "fingerprint", "format_of", "link", "read_binary",
    "read_library", "survey",
]  # fmt: skip
