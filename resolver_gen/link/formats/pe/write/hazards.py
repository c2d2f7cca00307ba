"""Rewrites what Linux's code may do and Windows' may not. No instruction moves.

    the stack protector    mov rax, fs:[0x28]        mov rax, [cookie]
    a system call          syscall                   or al, -1, which says that it failed
    the red zone           push rbp; mov rbp, rsp    enter 320, 0
                           pop rbp                   leave
      or in a large frame  sub rsp, n; add rsp, n    the same with n + 128
    a large frame, alloca  sub rsp, n; mov rsp, r    a jump to a veneer, which touches each page

Windows writes below rsp when it dispatches an exception, and grows a stack only when the page just
below it is touched. A function that keeps locals below rsp finds them by rbp, so lowering rsp
further is all that it needs.
"""

import struct
from collections.abc import Iterator
from itertools import pairwise

from resolver_gen.link.arch.x86_64_stack import Action, Step, steps_of
from resolver_gen.link.atoms import DISTANCE, LinkError

VENEER_SIZE = 64
_RED_ZONE, _MOST_UNPROBED = 128, 3072
_ROOM = 320
"""Five saved registers, a frame whose size fits a byte, and the red zone."""
_PROLOGUE, _ENTER, _LEAVE = bytes.fromhex("55 4889e5"), struct.pack("<BHB", 0xC8, _ROOM, 0), b"\xc9"
_WIDE_ADJUSTMENT_SIZE, _JUMP, _JUMP_SIZE, _TRAP = 7, b"\xe9", 5, b"\xcc"
_COOKIE_LOAD_END, _RIP_RELATIVE, _TWO_BYTE_NOP = bytes.fromhex("25 28000000"), 5, b"\x66\x90"
_ASK_FOR_AMX, _FAIL = bytes.fromhex("b89e000000 31d2 0f05"), bytes.fromhex("0cff")
_PUSH_RSP_LESS = bytes.fromhex("54 48812c24")
# With the new rsp on the stack: keep the flags and rax, read a word of each page down to there.
_PROBE = bytes.fromhex("9c 50 4889e0 482d00100000 8500 483b442410 77f1 58 9d 488d642408")
_SETS_RSP = (Action.ALIGN, Action.FROM_FRAME, Action.FROM_REGISTER)


def veneer_count(code: bytes) -> int:
    return len([*_to_probe(steps_of(code))])


def remove_hazards(memory: bytearray, address: int, code: bytes, cookie: int, veneer: int) -> int:
    """Rewrite the copy of a function that lies at an address. Return the next free veneer."""
    steps = steps_of(code)

    def put(offset: int, content: bytes) -> None:
        memory[address + offset : address + offset + len(content)] = content

    for step in steps:
        if step.action is Action.THROUGH_FS:
            put(
                step.start, _cookie_load(code[step.start : step.end], cookie - address - step.start)
            )
        elif step.action is Action.SYSTEM_CALL:
            if not code.endswith(_ASK_FOR_AMX, 0, step.end):
                raise LinkError("it makes a system call of Linux's")
            put(step.start, _FAIL)
    if _uses_red_zone(steps):
        for offset, content in _with_more_room(code, steps):
            put(offset, content)
    for step in _to_probe(steps):
        _add_probe(memory, address, step, veneer)
        veneer += VENEER_SIZE
    return veneer


def _cookie_load(load: bytes, distance: int) -> bytes:
    _, rex, opcode, modrm, *_ = load
    if (opcode, load[4:]) != (0x8B, _COOKIE_LOAD_END):
        raise LinkError("it reads Linux's thread data")
    head = bytes([rex, opcode, modrm & 0x38 | _RIP_RELATIVE])
    return head + DISTANCE.pack(distance - len(head) - DISTANCE.size) + _TWO_BYTE_NOP


def _uses_red_zone(steps: tuple[Step, ...]) -> bool:
    """A compiler uses it in any function that has locals, calls none, and keeps rsp in place."""
    actions = {step.action for step in steps}
    if Action.SET_FRAME not in actions or not actions.isdisjoint((Action.CALL, *_SETS_RSP)):
        return False
    below = any(step.action is Action.AT_FRAME and step.value > 0 for step in steps)
    return below or Action.INDEXED_AT_FRAME in actions


def _with_more_room(code: bytes, steps: tuple[Step, ...]) -> Iterator[tuple[int, bytes]]:
    adjustments = [step for step in steps if step.action is Action.LOWER]
    if any(step.action is Action.AT_STACK for step in steps):
        raise LinkError("it finds its locals by both rbp and rsp")
    if any(abs(step.value) > _RED_ZONE for step in adjustments):
        for step in adjustments:
            if (
                step.end - step.start != _WIDE_ADJUSTMENT_SIZE
                or abs(step.value) != adjustments[0].value
            ):
                raise LinkError("its frame has more than one size")
            yield step.end - DISTANCE.size, DISTANCE.pack(abs(step.value) + _RED_ZONE)
        return
    for step in steps:
        if step.action is Action.SET_FRAME:
            if code[step.before : step.end] != _PROLOGUE:
                raise LinkError("its prologue is unusual")
            yield step.before, _ENTER
        elif step.action is Action.POP_FRAME:
            yield step.start, _LEAVE


def _to_probe(steps: tuple[Step, ...]) -> Iterator[Step]:
    """A new rsp that the next instruction pops from has been there before."""
    for step, following in pairwise([*steps, *steps[-1:]]):
        pops = following.start == step.end and following.action in (Action.POP, Action.POP_FRAME)
        if (step.action is Action.LOWER and step.value > _MOST_UNPROBED) or (
            step.action is Action.FROM_REGISTER and not pops
        ):
            yield step


def _add_probe(memory: bytearray, address: int, step: Step, veneer: int) -> None:
    """A `mov` is shorter than a jump, so the instruction before it goes into the veneer too."""
    own, end = address + step.start, address + step.end
    if step.action is Action.LOWER:
        start, push = own, _PUSH_RSP_LESS + memory[end - DISTANCE.size : end]
    else:
        start, push = (
            address + step.before,
            b"\x41" * (step.value >> 3) + bytes([0x50 | step.value & 7]),
        )
    code = bytes(memory[start:own]) + push + _PROBE + memory[own:end]
    if end - start < _JUMP_SIZE or len(code) + _JUMP_SIZE > VENEER_SIZE:
        raise LinkError("it moves rsp where no probe fits")
    code += _jump(veneer + len(code), end)
    memory[veneer : veneer + len(code)] = code
    memory[start:end] = _jump(start, veneer).ljust(end - start, _TRAP)


def _jump(site: int, target: int) -> bytes:
    return _JUMP + DISTANCE.pack(target - site - _JUMP_SIZE)
