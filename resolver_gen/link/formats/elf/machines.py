"""What each CPU's ELF supplement defines: its machine number and its relocation types."""

from collections.abc import Mapping
from dataclasses import dataclass

from elftools.elf.enums import ENUM_E_MACHINE
from elftools.elf.enums import ENUM_RELOC_TYPE_AARCH64 as AARCH64
from elftools.elf.enums import ENUM_RELOC_TYPE_x64 as X86_64

from resolver_gen.link.arch import aarch64, aarch64_decode
from resolver_gen.link.atoms import LinkError, RelocationEncoding
from resolver_gen.link.library import RelocationKind

_R_AARCH64_TLSDESC = 1031
_R_AARCH64_ADR_PREL_PG_HI21 = 275
_R_AARCH64_LO12 = {0: 277, 1: 278, 2: 284, 4: 285, 8: 286, 16: 299}
"""By the width of the access. An ADD has none."""


@dataclass(frozen=True)
class ElfMachine:
    name: str
    elf_name: str
    plt_entry_size: int
    relocation_types: Mapping[RelocationKind, int]
    jump_slot: int
    """The type of a slot that may be bound lazily. We bind every slot at load."""
    distances: Mapping[int, int]
    """By size in bytes, the types that store a target less their own site."""
    has_mapping_symbols: bool = False
    """Whether `$d` marks the start of each piece of data, and `$x` that of code."""

    @property
    def number(self) -> int:
        return int(ENUM_E_MACHINE[self.elf_name])

    @property
    def relocation_kinds(self) -> dict[int, RelocationKind]:
        kinds = {number: kind for kind, number in self.relocation_types.items()}
        return kinds | {self.jump_slot: RelocationKind.SLOT}


ELF_MACHINES = {
    "x86_64": ElfMachine(
        "x86_64",
        "EM_X86_64",
        plt_entry_size=6,
        relocation_types={
            RelocationKind.RELATIVE: X86_64["R_X86_64_RELATIVE"],
            RelocationKind.ABSOLUTE: X86_64["R_X86_64_64"],
            RelocationKind.SLOT: X86_64["R_X86_64_GLOB_DAT"],
            RelocationKind.THREAD_MODULE: X86_64["R_X86_64_DTPMOD64"],
            RelocationKind.THREAD_OFFSET: X86_64["R_X86_64_DTPOFF64"],
        },
        jump_slot=X86_64["R_X86_64_JUMP_SLOT"],
        distances={4: X86_64["R_X86_64_PC32"], 8: X86_64["R_X86_64_PC64"]},
    ),
    "aarch64": ElfMachine(
        "aarch64",
        "EM_AARCH64",
        plt_entry_size=16,
        relocation_types={
            RelocationKind.RELATIVE: AARCH64["R_AARCH64_RELATIVE"],
            RelocationKind.ABSOLUTE: AARCH64["R_AARCH64_ABS64"],
            RelocationKind.SLOT: AARCH64["R_AARCH64_GLOB_DAT"],
            RelocationKind.THREAD_DESCRIPTOR: _R_AARCH64_TLSDESC,
        },
        jump_slot=AARCH64["R_AARCH64_JUMP_SLOT"],
        distances={4: AARCH64["R_AARCH64_PREL32"], 8: AARCH64["R_AARCH64_PREL64"]},
        has_mapping_symbols=True,
    ),
}


def machine_named(elf_name: str) -> ElfMachine:
    for machine in ELF_MACHINES.values():
        if machine.elf_name == elf_name:
            return machine
    raise LinkError(f"it is built for {elf_name}")


def instruction_relocations(encoding: RelocationEncoding, word: int) -> list[tuple[int, int]]:
    """Return the relocations that fill an instruction's address: offsets in it, with types."""
    if encoding is aarch64.LOW:
        return [(0, _R_AARCH64_LO12[aarch64_decode.access_width(word)])]
    if encoding is aarch64.PAGE:
        return [(0, _R_AARCH64_ADR_PREL_PG_HI21)]
    if encoding is aarch64.PAIR:
        return [(0, _R_AARCH64_ADR_PREL_PG_HI21), (4, _R_AARCH64_LO12[0])]
    raise LinkError(f"an archive cannot hold a {encoding.name} that leads to another section")
