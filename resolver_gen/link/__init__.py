"""A garbage collector for linked ELF shared libraries. It knows nothing about LiteRT."""

from resolver_gen.link.atoms import Area, Atom, LinkError
from resolver_gen.link.elf import Import
from resolver_gen.link.input.program import Program
from resolver_gen.link.linker import Linked, Request, link
from resolver_gen.link.passes.fold import Graph
from resolver_gen.link.passes.mark import Cut

__all__ = [
    "Area",
    "Atom",
    "Cut",
    "Graph",
    "Import",
    "LinkError",
    "Linked",
    "Program",
    "Request",
    "link",
]
