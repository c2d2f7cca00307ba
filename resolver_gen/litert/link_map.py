"""Names the functions of a slim library, so that a crash address can be traced."""

import ctypes
from collections.abc import Callable
from ctypes.util import find_library
from functools import cache

from resolver_gen.link import Area, Atom, Linked

LINK_MAP_HEADING = ": offset from the load address, size, offset in stock, name"


@cache
def _demangler() -> Callable[[bytes], bytes | None]:
    """Return the C++ runtime's demangler. Windows has none, so names stay mangled there."""
    if not (library := find_library("stdc++") or find_library("c++abi")):
        return lambda _: None
    function = ctypes.CDLL(library)["__cxa_demangle"]
    function.restype = ctypes.c_char_p
    return lambda name: function(name, None, None, None)


def readable_name(linked: Linked, atom: Atom) -> str:
    name = linked.program.name(atom)
    demangled = _demangler()(name.encode()) if name.startswith("_Z") else None
    return demangled.decode() if demangled else name


def make_link_map(linked: Linked, library_name: str) -> bytes:
    lines = [f"# {library_name}{LINK_MAP_HEADING}"]
    for atom, address in sorted(linked.addresses.items(), key=lambda item: item[1]):
        if atom.area is Area.CODE:
            lines.append(
                f"{address:#010x} {atom.size:7} {atom.start:#010x} {readable_name(linked, atom)}"
            )
    return "\n".join([*lines, ""]).encode()
