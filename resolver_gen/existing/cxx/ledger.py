"""What TFLite's resolver classes do when they are made and called."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace

from tree_sitter import Node

from resolver_gen.existing.cxx.methods import (
    ANOTHER_RESOLVER,
    ONE_OP,
    micro_methods,
    op_of,
    registers,
)
from resolver_gen.existing.cxx.syntax import shown, text
from resolver_gen.existing.cxx.unit import Unit
from resolver_gen.existing.cxx.values import Failure, Instance, Type, Value, merged, resolvers_of
from resolver_gen.existing.entries import (
    Condition,
    Conditions,
    Entry,
    Gap,
    Place,
    Reach,
    Resolver,
    exclusive,
)
from resolver_gen.model.records import Opcode

_FIRST_MICRO_CAPACITY = 128  # TFLITE_REGISTRATIONS_MAX, before the class was a template.
_FROM_UPSTREAM = {"GetString_ETHOSU()": "ethos-u"}
_ALL_OPS = (
    "AllOpsResolver holds whichever ops your copy of TFLite Micro has, and upstream has removed "
    "it. Replace it with get_resolver(), from `resolver-gen MODEL -o resolver.h`"
)


_Exit = tuple[Condition, set[Resolver] | None]
"""A condition, and the resolvers that it holds for if not all."""


def _blank(kind: Type) -> Resolver | None:
    first = next(iter(kind.arguments), None)
    capacity = int(first) if isinstance(first, int) else None
    if kind.name == "MicroMutableOpResolver" and not kind.is_template:
        return Resolver("micro", capacity=_FIRST_MICRO_CAPACITY)
    if kind.name == "MicroMutableOpResolver":
        return Resolver("micro", capacity=capacity, versioned=False)
    if kind.name == "MicroOpResolver" and kind.is_template:
        return Resolver("micro", capacity=capacity)
    if kind.name == "MutableOpResolver":
        return Resolver("cpp")
    if re.fullmatch(r"Builtin(Ref)?OpResolver(With\w+)?", kind.name) and not kind.known:
        return Resolver("cpp", complete=True)
    if kind.name == "AllOpsResolver" and not kind.known:
        return Resolver("micro", complete=True, versioned=False)
    return None


def is_resolver(kind: Type) -> bool:
    return _blank(kind) is not None


class Ledger:
    """The resolvers so far, and the conditions under which the present code runs."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.resolvers: list[Resolver] = []
        self.gaps: list[Gap] = [*unit.gaps]
        self.branches: Conditions = ()
        self.given: Conditions = ()
        self.progress: set[tuple[Place, str, range | None]] = set()
        self.reached: set[int] = set()
        self.borrowed: dict[Resolver, str] = {}
        self.spare: set[Resolver] = set()
        self._exits: list[_Exit] = []
        self._late: list[_Exit] = []
        self._added: dict[tuple[Resolver, str], list[tuple[Node, Entry]]] = {}

    def start_afresh(self, given: Conditions) -> None:
        """Begin a function that is called from elsewhere, and so perhaps instead of the last."""
        self._exits, self._late, self._added = [], [], {}
        self.given = self.branches = given

    @contextmanager
    def only_under(self, conditions: Conditions) -> Iterator[None]:
        before, self.branches = self.branches, conditions
        try:
            yield
        finally:
            self.branches = before

    def under(self, *conditions: Condition) -> AbstractContextManager[None]:
        return self.only_under((*self.branches, *conditions))

    def require(self, condition: Condition, *, from_the_start: bool = False) -> None:
        """Make what follows conditional, since the code may have left by now.

        A return before a resolver's first op is how a program guards its set-up, and is no doubt.
        """
        started = {resolver for resolver in self.resolvers if resolver.entries}
        self._exits.append((condition, None if from_the_start else started))

    def too_late(self, condition: Condition, resolvers: Iterable[Resolver]) -> None:
        self._late.append((condition, {*resolvers}))

    @contextmanager
    def enclosure(self, *, keeps_returns: bool = False) -> Iterator[Callable[[], bool]]:
        """Limit the effect of a `return` or a `break`.

        A return matters to the rest of its function, and a break to the rest of its loop.

        It gives a function that says whether a break or a continue may have been taken.
        """
        count = len(self._exits)
        try:
            yield lambda: any(of is None for _, of in self._exits[count:])
        finally:
            self._exits[count:] = [e for e in self._exits[count:] if keeps_returns and e[1]]

    def may_stop(self, failure: Failure, node: Node) -> None:
        reason = f"whether this stops the program, after {failure.reason}"
        failure.resolver.gaps.append(Gap(self.unit.place(node), reason, "no op"))

    def unread(self, node: Node, reason: str | None = None) -> None:
        """Record code that could not be read, and that may add to any resolver.

        With a `reason`, that is only a guess.
        """
        place = self.unit.place(node)
        said = "a macro here has two definitions. Give -D or -U"
        if place in self.unit.absent:
            said = f"{self.unit.absent[place]} was not found, or is too large. Give -I"
        self.gaps.append(Gap(place, reason or said, remote=bool(reason)))

    def create(self, instance: Instance, kind: Type, node: Node, *, borrowed: bool = False) -> None:
        """Make it a resolver, if that is its type. One that is `borrowed` is a parameter."""
        if resolver := _blank(kind):
            self._open(instance, resolver, node)
            if borrowed:
                self.borrowed[resolver] = f"{kind.name}{resolver.capacity}"
            if resolver.form == "micro" and resolver.complete:
                resolver.gaps.append(Gap(resolver.place, _ALL_OPS, "no op"))

    def _open(self, instance: Instance, resolver: Resolver, node: Node) -> Resolver:
        resolver.name, resolver.place = instance.name, self.unit.place(node)
        resolver.receiver, resolver.conditions = f"{instance.name}.", self.branches
        instance.resolvers.append(resolver)
        self.resolvers.append(resolver)
        return resolver

    def copy(self, original: Instance, copy: Instance) -> None:
        """Record a copy of a resolver. A copy counts for nothing until it is returned or used."""
        for old in original.resolvers:
            new = replace(old, entries=[*old.entries], gaps=[*old.gaps], faults=[], name=copy.name)
            copy.resolvers.append(new)
            self.resolvers.append(new)
            self.spare.add(new)

    def doubt(self, of: Iterable[Resolver], node: Node, reason: str, *, remote: bool) -> None:
        for resolver in of:
            resolver.gaps.append(Gap(self.unit.place(node), reason, remote=remote))

    def use(self, resolvers: Iterable[Resolver], node: Node) -> None:
        """Record that an interpreter reads some resolvers.

        One that came from elsewhere may have been filled there.
        """
        reason = "the resolver comes from another file, which may have filled it"
        self.doubt((each for each in resolvers if each in self.borrowed), node, reason, remote=True)

    def is_add(self, instance: Instance, method: str) -> bool:
        may_be = method.startswith("Add") or method in ANOTHER_RESOLVER
        return registers(method) or (may_be and bool(instance.resolvers))

    def add(
        self, instance: Instance, receiver: str, method: Node, arguments: list[tuple[Node, Value]]
    ) -> Value:
        """Call a method that registers, and return its status."""
        self.reached.add(method.start_byte)
        name, place = text(method), self.unit.place(method)
        is_micro = name in micro_methods() or any("micro::" in text(n) for n, _ in arguments)
        if not instance.resolvers:
            # An object from another file exists whether or not this call runs.
            outside = self._open(instance, Resolver("cpp"), method)
            outside.conditions, self.borrowed[outside] = self.given, "unknown"
        statuses: list[Value] = []
        for resolver in instance.resolvers:
            if exclusive(resolver.conditions, self.branches):
                continue
            if is_micro and resolver.form == "cpp" and self.borrowed.get(resolver) == "unknown":
                resolver.form, resolver.versioned = "micro", False
            resolver.receiver = receiver
            for found in _registered(resolver, name, place, arguments):
                if isinstance(found, Gap):
                    is_sure = found.takes_a_slot and {*self.branches} <= {*resolver.conditions}
                    resolver.gaps.append(replace(found, takes_a_slot=is_sure))
                else:
                    statuses.append(self._enter(resolver, found, method))
        return merged(statuses or [0])

    def _enter(self, resolver: Resolver, entry: Entry, method: Node) -> int | None:
        exits = (c for c, of in (*self._exits, *self._late) if of is None or resolver in of)
        around = (*entry.conditions, *self.branches, *self.unit.conditions(method), *exits)
        own = tuple(c for c in dict.fromkeys(around) if c not in resolver.conditions)
        if (entry := replace(entry, conditions=own)) not in resolver.entries:
            resolver.entries.append(entry)
            self.progress.add((entry.place, entry.op, entry.versions))
        earlier = self._added.setdefault((resolver, entry.op), [])
        possible = [(site, e) for site, e in earlier if not exclusive(e.conditions, own)]
        earlier.append((method, entry))
        if resolver.versioned or not possible:
            return 0
        # A function that seems to run twice is likely to be guarded by something unseen.
        if not any(site != method and {*e.conditions} <= {*own} for site, e in possible):
            return None
        reason = f"{entry.place} adds {entry.op} again, which Micro answers with an error"
        return Failure(1, resolver, reason)


def _registered(
    resolver: Resolver, method: str, place: Place, arguments: list[tuple[Node, Value]]
) -> Iterator[Entry | Gap]:
    if method not in ONE_OP and (op := op_of(method)):
        kernel = " ".join(_kernel(*argument) for argument in arguments[:1])
        yield Entry(op, place, registration=kernel)
    elif method not in (*ONE_OP, *ANOTHER_RESOLVER):
        reach: Reach = (
            "any op" if re.search("Op(erator)?s|Kernels", method) else "an op that Micro lacks"
        )
        yield Gap(place, f"{method}() is not a method of upstream's resolvers", reach)
    elif method in ANOTHER_RESOLVER:
        others = [other for _, value in arguments for other in resolvers_of(value)]
        if not others:
            yield Gap(place, f"{method}() takes the ops of a resolver from another file")
        for other in others:
            resolver.complete |= other.complete
            yield from other.entries
            yield from other.gaps
    elif len(arguments) < 2:
        yield Gap(place, f"{method}() lacks an argument")
    elif op := (_builtin if method == "AddBuiltin" else _custom)(arguments[0][1]):
        numbers = [value for _, value in arguments[2:4] if resolver.versioned] or [1]
        low, high = numbers[0], numbers[-1]
        versions = range(low, high + 1) if isinstance(low, int) and isinstance(high, int) else None
        yield Entry(op, place, versions, registration=_kernel(*arguments[1]))
    else:
        reason = f"the op '{shown(arguments[0][0])}' is computed, or defined elsewhere"
        yield Gap(
            place,
            reason,
            "a builtin" if method == "AddBuiltin" else "a custom op",
            takes_a_slot=True,
        )


def _kernel(node: Node, value: Value) -> str:
    return value.name if isinstance(value, Instance) and "(" in value.name else shown(node)


def _builtin(value: Value) -> str | None:
    if isinstance(value, int):
        return Opcode(int(value), 1).name
    pattern = r".*BuiltinOperator(?:_|::)(?:BuiltinOperator_)?([A-Z\d_]+)"
    found = re.fullmatch(pattern, value.name) if isinstance(value, Instance) else None
    return found[1] if found else None


def _custom(value: Value) -> str | None:
    if isinstance(value, Instance):
        return _FROM_UPSTREAM.get(value.name.rpartition("::")[2])
    return value if isinstance(value, str) else None
