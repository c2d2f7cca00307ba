"""x86-64: addresses are 32-bit distances from the end of their instruction."""

from resolver_gen.link.arch.interface import Architecture, Surroundings
from resolver_gen.link.arch.x86_64_decode import (
    ADD_TO_OPERAND,
    ADD_TO_REGISTER,
    HAS_SIB,
    LEA,
    MODE_REGISTER,
    MOVSXD,
    OPERAND_MASK,
    REX_B,
    REX_R,
    REX_W,
    REX_X,
    THROUGH_OPERAND,
    Instruction,
    decode,
)
from resolver_gen.link.atoms import (
    COMMON_ENCODINGS,
    INDIRECT,
    REL32,
    Atom,
    LinkError,
    Ref,
    Use,
    relative,
)

BRANCH = relative("branch", 4, branch=True)
_JUMP_TO_REGISTER = 0xE0  # The ModRM byte after `THROUGH_OPERAND`, without its operand.
_CALLS_AND_JUMPS = range(2, 6)  # In the register field of that byte.
_SIB_SCALE_SHIFT = 6
_INT3 = 0xCC
# The scheduler may put other work between loading a table's entry and adding the table to it.
_TABLE_WINDOW = 64


class X86_64(Architecture):
    name = "x86_64"
    function_alignment = 16
    encodings = (*COMMON_ENCODINGS, BRANCH)
    padding = _INT3
    return_zero = bytes.fromhex("31c0 c3")  # xor eax, eax; ret
    return_one = bytes.fromhex("b801000000 c3")  # mov eax, 1; ret
    tail_call = bytes.fromhex("488d3d00000000 ff2500000000")  # lea rdi, [rip]; jmp [rip]

    def tail_call_references(self, stub: Atom, argument: Atom, slot: Atom) -> list[Ref]:
        return [
            Ref(stub.start + 3, REL32, stub.start + 7, argument.start, argument),
            Ref(stub.start + 9, REL32, stub.start + 13, slot.start, slot),
        ]

    def scan(self, function: Atom, program: Surroundings) -> list[Use]:
        code = program.image
        instructions = list(decode(code, function.start, function.end, (MOVSXD, THROUGH_OPERAND)))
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
            encoding = BRANCH if is_branch else REL32
            uses.append(Use(site, encoding, end, target, width, has_table and opcode == LEA))
        if any(
            opcode == THROUGH_OPERAND and code[operand] >> 3 & OPERAND_MASK in _CALLS_AND_JUMPS
            for _, opcode, _, operand, *_ in instructions
        ):
            uses.append(Use(function.start, INDIRECT, function.start, function.start))
        return uses


def _may_use_table(code: bytes, instruction: Instruction, function: Atom) -> bool:
    """Recognise a jump to a register, or `movsxd entry, [table + 4 * index]` and then their sum."""
    modrm = code[instruction.operand]
    if instruction.opcode == THROUGH_OPERAND:
        return modrm & ~OPERAND_MASK == _JUMP_TO_REGISTER
    if not _has_sib(modrm) or 1 << (code[instruction.operand + 1] >> _SIB_SCALE_SHIFT) != 4:
        return False
    if any(code[instruction.operand + 2 : instruction.end]):  # It has a displacement.
        return False
    entry, table, _ = _registers(code, instruction)
    for later in decode(
        code, instruction.end, function.end, (ADD_TO_OPERAND, ADD_TO_REGISTER, LEA)
    ):
        if later.end > instruction.end + _TABLE_WINDOW:
            break
        if later.target is None and later.rex & REX_W:
            register, base, index = _registers(code, later)
            if later.opcode == LEA and {base, index} == {entry, table}:
                return True
            if later.opcode != LEA and {register, base} == {entry, table}:
                return True
    return False


def _has_sib(modrm: int) -> bool:
    return modrm < MODE_REGISTER and modrm & OPERAND_MASK == HAS_SIB


def _registers(code: bytes, instruction: Instruction) -> tuple[int, int, int | None]:
    """Return the register operand, the other one or its base, and the index if it has one."""
    modrm, sib = code[instruction.operand : instruction.operand + 2]

    def register(field: int, extension: int) -> int:
        return field & OPERAND_MASK | (8 if instruction.rex & extension else 0)

    if not _has_sib(modrm):
        return register(modrm >> 3, REX_R), register(modrm, REX_B), None
    return register(modrm >> 3, REX_R), register(sib, REX_B), register(sib >> 3, REX_X)
