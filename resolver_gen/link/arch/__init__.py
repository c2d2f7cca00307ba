"""Everything that depends on the CPU, behind one interface."""

from importlib import import_module
from typing import cast

from resolver_gen.link.arch.interface import Architecture
from resolver_gen.link.atoms import LinkError

_MODULES = {"EM_X86_64": "x86_64", "EM_AARCH64": "aarch64"}
MACHINES = tuple(_MODULES.values())
"""The supported CPUs, as `uname -m` and wheel tags name them."""


def architecture_of(elf_machine: str) -> Architecture:
    if elf_machine not in _MODULES:
        raise LinkError(f"it is built for {elf_machine}")
    return cast(Architecture, import_module(f"{__name__}.{_MODULES[elf_machine]}").ARCHITECTURE)
