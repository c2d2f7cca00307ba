"""Everything that depends on the CPU, behind one interface."""

from resolver_gen.link.arch.aarch64 import AArch64
from resolver_gen.link.arch.interface import Architecture
from resolver_gen.link.arch.x86_64 import X86_64
from resolver_gen.link.atoms import LinkError

_ARCHITECTURES = {"EM_X86_64": X86_64(), "EM_AARCH64": AArch64()}
MACHINES = tuple(architecture.name for architecture in _ARCHITECTURES.values())
"""The supported CPUs, as `uname -m` and wheel tags name them."""


def architecture_of(elf_machine: str) -> Architecture:
    if elf_machine not in _ARCHITECTURES:
        raise LinkError(f"it is built for {elf_machine}")
    return _ARCHITECTURES[elf_machine]
