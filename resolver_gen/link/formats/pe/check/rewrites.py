"""Proves that each instruction that was rewritten for Windows does what the original did.

It then puts the original back, so that the shared check compares all else. It never asks whether a
rewrite was needed: `hazards.py` looks at the code that ships for what is left.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from resolver_gen.link.arch.x86_64_stack import Action, Step, steps_of
from resolver_gen.link.atoms import DISTANCE, Atom
from resolver_gen.link.check.mismatch import Mismatch
from resolver_gen.link.formats.pe.reader import Dll

_RED_ZONE = 128
_JUMP, _ENTER, _LEAVE, _TRAP = 0xE9, 0xC8, 0xC9, b"\xcc"
_OLD_COOKIE_LOAD = re.compile(rb"\x64([\x48\x4c]\x8b)(.)\x25\x28\0\0\0", re.DOTALL)
_ARCH_PRCTL = bytes.fromhex("b89e000000 31d2 0f05")
_PROBE = bytes.fromhex(
    "9c"  # pushfq
    "50"  # push rax
    "4889e0"  # mov rax, rsp
    "482d00100000"  # 1: sub rax, 4096
    "8500"  # test [rax], eax
    "483b442410"  # cmp rax, [the new rsp]
    "77f1"  # ja 1
    "58"  # pop rax
    "9d"  # popfq
    "488d642408"  # lea rsp, [rsp + 8]
)
# Arithmetic on registers, or a load by rsp. None of those depends on where it lies.
_MOVABLE = re.compile(rb"[\x48-\x4d](?:[\x01\x21\x29\x81\x83\x89][\xc0-\xff].{0,4})", re.DOTALL)


class Shipped(NamedTuple):
    """A function as it runs, with each veneer's instructions back in their place.

    The instructions at the offsets in `probed` first touch each page that they move rsp past. With
    `has_room`, its frame takes in the red zone of the original.
    """

    code: bytes
    probed: set[int]
    has_room: bool


class Rewrites:
    def __init__(self, dll: Dll, addresses: Mapping[Atom, int], cookie: int) -> None:
        self.memory, self._cookie, text = bytearray(dll.image), cookie, dll.sections[".text"]
        last = max(at + atom.size for atom, at in addresses.items() if text.start <= at < text.end)
        self._veneers = range(last, text.end)

    def undo(self, original: bytes, address: int) -> Shipped:
        steps, code = steps_of(original), self.memory[address : address + len(original)]
        labels = {step.value for step in steps if step.action in (Action.BRANCH, Action.JUMP)}
        probed = set()
        for step in steps:
            moves_rsp = step.action in (Action.LOWER, Action.FROM_REGISTER)
            if moves_rsp and self._undo_probe(original, code, address, step, labels):
                probed.add(step.start)
        shipped = bytes(code)
        has_room = _undo_enter(original, code, steps, labels) or _undo_widening(code, steps)
        for step in steps:
            if step.action in (Action.THROUGH_FS, Action.SYSTEM_CALL):
                place = slice(step.start, step.end)
                if bytes(code[place]) == self._replacement(original, step, address):
                    code[place] = original[place]
        self.memory[address : address + len(code)] = code
        return Shipped(shipped, probed, has_room)

    def _replacement(self, original: bytes, step: Step, address: int) -> bytes | None:
        if original.endswith(_ARCH_PRCTL, 0, step.end):
            return b"\x0c\xff"  # Any value but zero is a refusal.
        if load := _OLD_COOKIE_LOAD.fullmatch(original, step.start, step.end):
            distance = DISTANCE.pack(self._cookie - (address + step.start + 7))
            return load[1] + bytes([load[2][0] + 1]) + distance + b"\x66\x90"
        return None

    def _undo_probe(
        self, original: bytes, code: bytearray, address: int, step: Step, labels: set[int]
    ) -> bool:
        start = step.start if step.action is Action.LOWER else step.before
        if code[start] != _JUMP or original[start] == _JUMP:
            return False
        veneer = address + start + 5 + DISTANCE.unpack_from(code, start + 1)[0]
        lead, size = original[start : step.start], step.end - step.start
        push_size = 9 if step.action is Action.LOWER else 1 + (step.value > 7)
        own = veneer + len(lead) + push_size + len(_PROBE)
        moved, end = bytes(self.memory[own : own + size]), own + size + 5
        if step.action is Action.LOWER:  # push rsp; sub qword [rsp], n
            push = b"\x54\x48\x81\x2c\x24" + moved[3:] if moved[:3] == b"\x48\x81\xec" else b""
        else:
            push = bytes([0x41, 0x48 + step.value] if step.value > 7 else [0x50 + step.value])
        back = bytes([_JUMP]) + DISTANCE.pack(address + step.end - end)
        if (
            not (veneer in self._veneers and end - 1 in self._veneers)
            or self.memory[veneer:end] != lead + push + _PROBE + moved + back
            or code[start + 5 : step.end] != _TRAP * (step.end - start - 5)
            or (lead and (step.start in labels or not _MOVABLE.fullmatch(lead)))
        ):
            raise Mismatch("stack probe")
        code[start : step.end] = lead + moved
        return True


def _undo_enter(
    original: bytes, code: bytearray, steps: tuple[Step, ...], labels: set[int]
) -> bool:
    """More room between rbp and the saved registers is unseen, if rsp only pushes and pops."""
    prologues = [step for step in steps if step.action is Action.SET_FRAME]
    if not any(code[step.before] == _ENTER for step in prologues):
        return False
    epilogues = [step for step in steps if step.action is Action.POP_FRAME]
    pushes = sum(step.action is Action.PUSH for step in steps) - len(prologues)
    most = 8 * pushes + sum(max(s.value, 0) for s in steps if s.action is Action.LOWER) + _RED_ZONE
    for step in prologues:
        room = int.from_bytes(code[step.before + 1 : step.end], "little")
        if (
            original[step.before : step.end] != b"\x55\x48\x89\xe5"
            or (code[step.before], room % 16) != (_ENTER, 0)
            or not most <= room <= 0xFFFF
            or step.start in labels
        ):
            raise Mismatch("prologue")
        code[step.before : step.end] = original[step.before : step.end]
    if any(code[step.start] != _LEAVE for step in epilogues) or not _only_pushes_and_pops(steps):
        raise Mismatch("epilogue")
    for step in epilogues:
        code[step.start] = original[step.start]
    return True


def _undo_widening(code: bytearray, steps: tuple[Step, ...]) -> bool:
    wide = [step for step in steps if step.action is Action.LOWER and step.end - step.start == 7]
    added = {DISTANCE.unpack_from(code, step.end - 4)[0] - abs(step.value) for step in wide}
    if _RED_ZONE not in added:
        return False
    sizes = [abs(step.value) for step in steps if step.action is Action.LOWER]
    if (
        len(added) > 1
        or len({*sizes}) > 1
        or len(sizes) > len(wide)
        or not _only_pushes_and_pops(steps)
    ):
        raise Mismatch("size of the frame")
    for step in wide:
        DISTANCE.pack_into(code, step.end - 4, abs(step.value))
    return True


def _only_pushes_and_pops(steps: tuple[Step, ...]) -> bool:
    others = Action.AT_STACK, Action.ALIGN, Action.FROM_FRAME, Action.FROM_REGISTER, Action.LEAVE
    return not any(step.action in others for step in steps)
