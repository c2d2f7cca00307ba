"""Everything that depends on the CPU, behind one interface."""

from resolver_gen.link.arch.aarch64 import AArch64
from resolver_gen.link.arch.interface import Architecture
from resolver_gen.link.arch.x86_64 import X86_64
from resolver_gen.link.atoms import LinkError

_ARCHITECTURES = {each.name: each for each in (X86_64(), AArch64())}
MACHINES = tuple(_ARCHITECTURES)
"""The supported CPUs, as `uname -m` and wheel tags name them."""


def architecture_of(machine: str) -> Architecture:
    if machine not in _ARCHITECTURES:
        raise LinkError(f"it is built for {machine}")
    return _ARCHITECTURES[machine]
