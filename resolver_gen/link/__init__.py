"""A garbage collector for linked ELF shared libraries. It knows nothing about LiteRT."""

from resolver_gen.link.arch import MACHINES
from resolver_gen.link.atoms import Area, Atom, Graph, LinkError
from resolver_gen.link.elf import Import
from resolver_gen.link.input.binary import Binary
from resolver_gen.link.input.fingerprint import fingerprint
from resolver_gen.link.input.program import Program
from resolver_gen.link.input.shared_object import SharedObject
from resolver_gen.link.linker import Runner, link, survey
from resolver_gen.link.objects import ARCHIVE_MAGIC
from resolver_gen.link.options import Cut, LinkOptions, Relocator, Shim, Source, ThreadLocals
from resolver_gen.link.result import Linked
from resolver_gen.link.static.wrap import wrap
from resolver_gen.link.write.names import debug_file

__all__ = [
    "ARCHIVE_MAGIC",
    "MACHINES",
    "Area",
    "Atom",
    "Binary",
    "Cut",
    "Graph",
    "Import",
    "LinkError",
    "LinkOptions",
    "Linked",
    "Program",
    "Relocator",
    "Runner",
    "SharedObject",
    "Shim",
    "Source",
    "ThreadLocals",
    "debug_file",
    "fingerprint",
    "link",
    "survey",
    "wrap",
]
