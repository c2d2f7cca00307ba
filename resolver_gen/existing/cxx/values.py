"""What names and expressions stand for while a file is followed. None is an unknown value."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from tree_sitter import Node

from resolver_gen.existing.entries import Conditions, Resolver

Value: TypeAlias = "int | str | list[Value] | Instance | Function | None"


class Failure(int):
    """A number that follows from an Add call that failed."""

    resolver: Resolver
    reason: str

    def __new__(cls, value: int, resolver: Resolver, reason: str) -> "Failure":
        failure = super().__new__(cls, value)
        failure.resolver, failure.reason = resolver, reason
        return failure


def derived(value: int | None, *sources: Value) -> int | None:
    cause = next((source for source in sources if isinstance(source, Failure)), None)
    return value if value is None or cause is None else Failure(value, cause.resolver, cause.reason)


@dataclass(eq=False)
class Instance:
    """An object, or a name from another file. A pointer to one is the same thing.

    It has several `resolvers` where the build chooses between declarations. `users` are those that
    it was constructed with, as an interpreter is.
    """

    name: str
    members: "Scope"
    resolvers: list[Resolver] = field(default_factory=list)
    users: list[Resolver] = field(default_factory=list)
    may_be_null: bool = False


@dataclass(eq=False)
class Variable:
    """A variable of the C++ code. `pending` gives the first value, when that is first needed."""

    value: Value = None
    conditions: Conditions = ()
    pending: Callable[[], Value] | None = None

    def get(self) -> Value:
        if pending := self.pending:
            self.pending = None
            self.value = pending()
        return self.value


@dataclass(frozen=True, eq=False)
class Template:
    """A definition, the scope that it stands in, and its template parameters, if any."""

    node: Node
    scope: "Scope"
    parameters: tuple[Node, ...] = ()
    conditions: Conditions = ()


class Function(Template):
    pass


class Alias(Template):
    pass


@dataclass(eq=False)
class Class:
    """A class of the C++ code.

    It has no `definition` if that is in another file. `outside` has its out-of-line methods.
    """

    name: str
    scope: "Scope"
    definition: Template | None = None
    outside: list[Function] = field(default_factory=list)
    instance: Instance | None = None


@dataclass(frozen=True)
class Type:
    """A name, with aliases followed and template arguments worked out."""

    name: str
    arguments: "tuple[Value | Type, ...]" = ()
    known: Class | None = None
    is_template: bool = False


Meaning: TypeAlias = "Variable | list[Function] | Alias | Class | Type | Scope"


@dataclass(eq=False)
class Scope:
    """A namespace, a block, or the members of `this`."""

    parent: "Scope | None" = None
    this: Instance | None = None
    names: dict[str, Meaning] = field(default_factory=dict)

    def outwards(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def inwards(self) -> Iterator["Scope"]:
        yield self
        for meaning in self.names.values():
            if isinstance(meaning, Scope):
                yield from meaning.inwards()

    def self_object(self) -> Instance | None:
        return next((scope.this for scope in self.outwards() if scope.this), None)


def new_instance(name: str, parent: Scope | None = None) -> Instance:
    instance = Instance(name, Scope(parent))
    instance.members.this = instance
    return instance


def resolvers_of(value: Value) -> list[Resolver]:
    return value.resolvers if isinstance(value, Instance) else []


def holds_resolver(value: Value) -> bool:
    if not isinstance(value, Instance):
        return False
    members = (m.value for m in value.members.names.values() if isinstance(m, Variable))
    return bool(value.resolvers) or any(map(resolvers_of, members))


def merged(values: list[Value]) -> Value:
    """Return what is known of a value that is one of these."""
    if all(value == values[0] for value in values):
        return values[0] if values else None
    holders = [*dict.fromkeys(v for v in values if isinstance(v, Instance) and holds_resolver(v))]
    if len(holders) < 2:
        return next(iter(holders), None)
    either = new_instance(holders[0].name)
    either.resolvers = [*dict.fromkeys(r for holder in holders for r in holder.resolvers)]
    return either


def truth(value: Value) -> bool | None:
    if isinstance(value, int):
        return bool(value)
    if isinstance(value, Instance):
        return True if value.resolvers and not value.may_be_null else None
    return True if isinstance(value, str | Function) else None
