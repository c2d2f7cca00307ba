"""Proves of a function that ships that it does nothing which Windows punishes.

- It makes no system call of Linux's, and reads no thread data of Linux's.
- It has no operand below rsp, where Windows writes when it dispatches an exception.
- It never moves rsp more than a page beyond what it has touched.
- If it calls another, it keeps a frame pointer, which the one unwind record counts on.
"""

from bisect import bisect_left
from collections import deque
from itertools import islice

from resolver_gen.link.arch.x86_64_stack import Action, Step, steps_of
from resolver_gen.link.check.mismatch import Mismatch
from resolver_gen.link.formats.pe.check.rewrites import Shipped
from resolver_gen.link.formats.pe.constants import PAGE
from resolver_gen.link.library import WORD

_REFUSED = {
    Action.THROUGH_FS: "access through fs",
    Action.SYSTEM_CALL: "system call",
    Action.UNKNOWN: "unknown change of rsp",
}
_PUSHED = {Action.PUSH: WORD, Action.POP: -WORD}
_TRANSFERS = Action.BRANCH, Action.JUMP, Action.RETURN
_POPS = Action.POP, Action.POP_FRAME
_PROLOGUES = Action.SET_FRAME, Action.ENTER
_RED_ZONE = "use of the red zone"


def check_hazards(shipped: Shipped, *, has_own_record: bool = False) -> None:
    steps = steps_of(shipped.code)
    actions = {step.action for step in steps}
    for action in actions & _REFUSED.keys():
        raise Mismatch(_REFUSED[action])
    if any(step.action is Action.AT_STACK and step.value > 0 for step in steps):
        raise Mismatch(_RED_ZONE)
    labels = {step.value for step in steps if step.action in _TRANSFERS[:2]}
    if not actions.isdisjoint(_PROLOGUES):
        if not shipped.has_room and _may_hide_locals(steps, actions):
            raise Mismatch(_RED_ZONE)
        if any(step.action is Action.AT_FRAME and step.value > 0 for step in steps):
            _check_frame_operands(steps, len(shipped.code))
    elif Action.CALL in actions and not has_own_record:
        raise Mismatch("call with no frame pointer")
    _check_probes(steps, labels, shipped.probed)


def _may_hide_locals(steps: tuple[Step, ...], actions: set[Action]) -> bool:
    """A pointer into the red zone need not show in an operand. Only such a leaf can have one."""
    if actions & {Action.CALL, Action.ALIGN, Action.FROM_FRAME, Action.FROM_REGISTER}:
        return False
    return any(
        step.action is Action.INDEXED_AT_FRAME
        or (step.action is Action.AT_FRAME and step.value > 0)
        for step in steps
    )


def _check_frame_operands(steps: tuple[Step, ...], size: int) -> None:
    """Follow every path, with how far rsp is below rbp at least, or with None outside the frame.

    A compiler has one depth at each instruction. A call may never return, so what follows one is
    taken last. A block that no branch names is a case of a `switch`, or else a landing pad, which
    never runs here.
    """
    starts, depths = [step.start for step in steps], dict[int, int | None]()
    pending: deque[tuple[int, int | None]] = deque([(0, None)])
    in_a_switch, unvisited = None, iter(range(len(steps)))
    while pending:
        number, depth = pending.pop()
        if number < len(steps) and number not in depths:
            action, value, *_ = steps[number]
            if action is Action.AT_FRAME and value > (depth or 0):
                raise Mismatch(_RED_ZONE)
            depths[number], depth = depth, _depth_after(action, value, depth)
            if action in (Action.BRANCH, Action.JUMP) and 0 <= value < size:
                pending.append((bisect_left(starts, value), depth))
            elif action is Action.JUMP and value == -1 and depth is not None:
                in_a_switch = depth if in_a_switch is None else min(depth, in_a_switch)
            if action is Action.CALL:
                pending.appendleft((number + 1, depth))
            elif action not in (Action.JUMP, Action.RETURN):
                pending.append((number + 1, depth))
        if not pending and in_a_switch is not None:
            cases = (number for number in unvisited if number not in depths)
            pending += [(number, in_a_switch) for number in islice(cases, 1)]


def _depth_after(action: Action, value: int, depth: int | None) -> int | None:
    if action in _PROLOGUES:
        return value
    if depth is None or action in (Action.POP_FRAME, Action.LEAVE):
        return None
    if action is Action.FROM_FRAME:
        return value
    return depth + (value if action is Action.LOWER else _PUSHED.get(action, 0))


def _check_probes(steps: tuple[Step, ...], labels: set[int], probed: set[int]) -> None:
    """Bound how far rsp can be below the last word that was touched, on any path.

    A push or a call touches the stack. Of the runs of steps that end in one, only the longest
    counts. All other runs may follow each other.
    """
    longest = others = run = last_end = 0
    for number, (action, value, start, end, _) in enumerate(steps):
        if action in _TRANSFERS or not labels.isdisjoint(range(last_end, start + 1)):
            others, run = others + run, 0
        last_end = end
        if start in probed or action in (Action.PUSH, Action.CALL):
            longest, run = max(longest, run), 0
        elif action in (Action.LOWER, Action.ALIGN, Action.ENTER):
            run += max(value, 0)
        elif action is Action.FROM_REGISTER and not any(
            s.start == end and s.action in _POPS for s in steps[number + 1 : number + 2]
        ):
            raise Mismatch("alloca with no probe")
    if longest + others + run + WORD > PAGE:
        raise Mismatch("large frame with no probe")
