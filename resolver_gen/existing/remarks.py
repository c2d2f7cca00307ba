"""Reports on a resolver besides missing ops: its size, unused lines and unread code."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from resolver_gen.existing.entries import (
    Conditions,
    Entry,
    Resolver,
    exclusive,
    one_always_holds,
)
from resolver_gen.model.micro_kernels import differences, fits
from resolver_gen.model.records import Model, Node


def when(conditions: Conditions) -> str:
    advice = ". Give -D or -U" * any("#" in condition.text for condition in conditions)
    return " and ".join(condition.text for condition in conditions[:3]) + advice


def typed(entry: Entry, node: Node) -> dict[str, str]:
    """Return the typed registrations that an entry names, by their types."""
    if not (entry.registration and node.opcode.known):
        return {}
    names, known = set(re.findall(r"\w+", entry.registration)), node.opcode.known.micro_typed
    return {key: name for key, name in known.items() if name.rpartition(":")[2] in names}


def _by_op(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    by_op = defaultdict(list)
    for entry in entries:
        by_op[entry.op].append(entry)
    return by_op


def _slots(resolver: Resolver, entries: Sequence[Entry]) -> int:
    if resolver.versioned:
        return sum(len(entry.versions or [1]) for entry in entries)
    return len({entry.op for entry in entries})


def slots_needed(resolver: Resolver, models: Sequence[Model]) -> int:
    """Count the slots for what is always added, and for those of the other ops that the models
    need.
    """
    used = {node.opcode.name for model in models for node in model.nodes()}
    entries = [
        entry
        for op, same in _by_op(resolver.entries).items()
        if op in used or one_always_holds(entry.conditions for entry in same)
        for entry in [e for e in same if not e.conditions] or same[:1]
    ]
    unread = {gap for gap in resolver.gaps if gap.takes_a_slot}
    return _slots(resolver, entries) + len(unread)


def unchecked(resolver: Resolver, needed: int) -> Iterator[str]:
    yield from (f"{gap.place}: {gap.reason}" for gap in resolver.gaps if not gap.remote)
    if resolver.form != "micro" or resolver.complete:
        return
    start = f"{resolver.place}: the capacity of '{resolver.name}'"
    if resolver.capacity is None:
        yield f"{start}, which must be {needed} or more. The files that were found do not settle it"
    elif needed <= resolver.capacity < (most := _most_slots(resolver)):
        yield f"{start} is {resolver.capacity}, and the conditional calls could add {most} ops"


def _most_slots(resolver: Resolver) -> int:
    """Return an upper bound, in which the two branches of an outermost choice do not add up."""
    sides: dict[str, dict[bool, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    sure = [entry for entry in resolver.entries if not entry.conditions]
    for entry in resolver.entries:
        if entry.conditions:
            sides[entry.conditions[0].question][entry.conditions[0].answer].append(entry)
    always = _slots(resolver, sure)
    extra = (
        max(_slots(resolver, sure + side) for side in s.values()) - always for s in sides.values()
    )
    return min(always + sum(extra), _slots(resolver, resolver.entries))


def warnings(resolver: Resolver, models: Sequence[Model], spare: Iterable[str]) -> Iterator[str]:
    used = {node.opcode.name for model in models for node in model.nodes()} | {*spare}
    if resolver.form == "cpp":
        used |= {code.name for model in models for code in model.opcodes if code.kind == "builtin"}
    by_op = _by_op(resolver.entries)
    for op, entries in by_op.items():
        first = entries[0].place
        if op not in used:
            yield f"{first}: " * bool(first.line) + f"no model uses {op}"
        for earlier, entry in pairwise(entries):
            old, new = earlier.versions, entry.versions
            overlap = old and new and new.start < old.stop and old.start < new.stop
            if overlap and not exclusive(earlier.conditions, entry.conditions):
                yield f"{entry.place}: {op} is repeated from {earlier.place}"
    # These are no problems, since each such registration is right on most boards.
    yield from (
        f"{entry.place}: {name} differs from the generic registration for {model}: {reason}"
        for model in models
        for node in model.nodes()
        for entry in by_op.get(node.opcode.name, ())
        for key, name in typed(entry, node).items()
        if fits(node, key)
        for reason in differences(node, name)
    )
