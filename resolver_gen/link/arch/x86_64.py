"""x86-64: addresses are 32-bit distances from the end of their instruction."""

from __future__ import annotations

from typing import TYPE_CHECKING

from resolver_gen.link.arch.interface import Architecture, RelocationTypes
from resolver_gen.link.arch.x86_64_decode import LEA, Instruction, decode
from resolver_gen.link.atoms import REL32, Atom, LinkError, Ref, Use, relative
from resolver_gen.link.elf import STT_OBJECT, Symbol

if TYPE_CHECKING:
    from resolver_gen.link.program import Program

BRANCH = relative("branch", 4, branch=True)
_ADDS, _MOVSXD, _INDIRECT = (0x01, 0x03), 0x63, 0xFF
# The scheduler may put other work between loading a table's entry and adding the table to it.
_TABLE_WINDOW = 64


class X86_64(Architecture):
    elf_machine = 62
    page_size = 0x1000
    function_alignment = 16
    plt_entry_size = 6
    relocations = RelocationTypes(
        relative=8,
        absolute=1,
        global_data=6,
        jump_slot=7,
        thread_local=frozenset({16, 17}),
        paired=frozenset({16}),
    )
    padding = 0xCC
    return_zero = bytes.fromhex("31c0 c3")  # xor eax, eax; ret
    tail_call = bytes.fromhex("488d3d00000000 ff2500000000")  # lea rdi, [rip]; jmp [rip]

    def tail_call_references(self, stub: Atom, argument: Atom, slot: Atom) -> list[Ref]:
        return [
            Ref(stub.start + 3, REL32, stub.start + 7, argument.start, argument),
            Ref(stub.start + 9, REL32, stub.start + 13, slot.start, slot),
        ]

    def data_boundaries(self, symbols: list[Symbol]) -> set[int]:
        objects = [symbol for symbol in symbols if symbol.type == STT_OBJECT and symbol.size]
        return {edge for symbol in objects for edge in (symbol.start, symbol.start + symbol.size)}

    def scan(self, function: Atom, program: Program) -> list[Use]:
        code = program.image
        instructions = list(decode(code, function.start, function.end, (_MOVSXD, _INDIRECT)))
        has_table = any(
            _may_use_table(code, instruction, function)
            for instruction in instructions
            if instruction.target is None
        )
        uses = []
        for end, opcode, _, _, target, site, size, width, is_branch in instructions:
            if target is None:
                continue
            if size != 4:
                raise LinkError(f"the short branch before {end:#x} leaves its function")
            form = BRANCH if is_branch else REL32
            uses.append(Use(site, form, end, target, width, has_table and opcode == LEA))
        return uses


def _may_use_table(code: bytearray, instruction: Instruction, function: Atom) -> bool:
    """Recognise a jump to a register, or `movsxd entry, [table + 4 * index]` and then their sum."""
    modrm = code[instruction.operand]
    if instruction.opcode == _INDIRECT:
        return modrm & 0xF8 == 0xE0
    if modrm >= 0xC0 or modrm & 7 != 4 or code[instruction.operand + 1] >> 6 != 2:
        return False
    if any(code[instruction.operand + 2 : instruction.end]):  # It has a displacement.
        return False
    entry, table, _ = _registers(code, instruction)
    for later in decode(code, instruction.end, function.end, (*_ADDS, LEA)):
        if later.end > instruction.end + _TABLE_WINDOW:
            break
        if later.target is None and later.rex & 8:
            register, base, index = _registers(code, later)
            if later.opcode == LEA and {base, index} == {entry, table}:
                return True
            if later.opcode != LEA and {register, base} == {entry, table}:
                return True
    return False


def _registers(code: bytearray, instruction: Instruction) -> tuple[int, int, int | None]:
    """The register operand, the other one or its base, and the index if it has one."""
    modrm, sib = code[instruction.operand : instruction.operand + 2]
    rex = instruction.rex
    register = modrm >> 3 & 7 | rex << 1 & 8
    if modrm >= 0xC0 or modrm & 7 != 4:
        return register, modrm & 7 | rex << 3 & 8, None
    return register, sib & 7 | rex << 3 & 8, sib >> 3 & 7 | rex << 2 & 8


ARCHITECTURE = X86_64()
