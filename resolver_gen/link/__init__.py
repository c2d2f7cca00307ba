"""A garbage collector for linked ELF shared libraries. It knows nothing about LiteRT."""

from resolver_gen.link.atoms import Area, Atom, LinkError
from resolver_gen.link.elf import Import
from resolver_gen.link.fold import Graph
from resolver_gen.link.linker import Linked, Request, link
from resolver_gen.link.mark import Cut
from resolver_gen.link.program import Program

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
