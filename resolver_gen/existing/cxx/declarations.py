"""Enters declarations into scopes, looks names up, and makes objects."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial

from tree_sitter import Node

from resolver_gen.existing.cxx.ledger import Ledger, is_resolver
from resolver_gen.existing.cxx.syntax import name_parts, part, parts, specifiers, text, unwrapped
from resolver_gen.existing.cxx.unit import Unit
from resolver_gen.existing.cxx.values import (
    Alias,
    Class,
    Function,
    Instance,
    Meaning,
    Scope,
    Template,
    Type,
    Value,
    Variable,
    merged,
    new_instance,
)
from resolver_gen.existing.entries import Conditions, exclusive

POINTERS = ("unique_ptr", "shared_ptr", "optional")
_STATUSES = {"kTfLiteOk": 0, "kTfLiteError": 1, "ESP_OK": 0, "ESP_FAIL": -1}
_CONTAINERS = ("translation_unit", "declaration_list", "field_declaration_list", "ERROR")
_CLASSES = ("class_specifier", "struct_specifier")


class Declarations(ABC):
    def __init__(self, unit: Unit) -> None:
        self.unit, self.ledger = unit, Ledger(unit)
        self.top = Scope(names={name: Variable(value) for name, value in _STATUSES.items()})
        self.functions: list[tuple[Function, Class | None]] = []
        self.globals: list[tuple[Node, Variable]] = []

    @abstractmethod
    def evaluate(self, node: Node | None, scope: Scope) -> Value: ...

    @abstractmethod
    def construct(
        self, name: str, kind: Type, arguments: list[Node], scope: Scope, node: Node
    ) -> Value: ...

    def find(self, names: Sequence[str], scope: Scope) -> Meaning | None:
        """Look a name up. A name that only one namespace has is taken to be in use there."""
        for start in scope.outwards():
            if (found := self._follow(start, names)) is not None:
                return found
        for skipped in range(len(names)):
            each = [self._follow(space, names[skipped:]) for space in self.top.inwards()]
            if len(matches := [found for found in each if found is not None]) == 1:
                return matches[0]
        return None

    def _follow(self, scope: Scope, names: Sequence[str]) -> Meaning | None:
        found = scope.names.get(names[0])
        if len(names) == 1:
            return found
        if isinstance(found, Class):
            found = self.instance(found).members
        return self._follow(found, names[1:]) if isinstance(found, Scope) else None

    def type_of(self, node: Node | None, scope: Scope, depth: int = 0) -> Type:
        names, given = name_parts(node)
        if not names or depth > 20:
            return Type("")
        arguments = tuple(self._argument(argument, scope, depth + 1) for argument in given)
        found, plain = self.find(names, scope), Type(names[-1], arguments, is_template=bool(given))
        if isinstance(found, Type):
            return found
        if isinstance(found, Alias):
            return self.type_of(found.node, self.bound(found, arguments), depth + 1)
        if isinstance(found, Class):
            return Type(found.name, arguments, found, bool(given))
        return plain

    def _argument(self, node: Node, scope: Scope, depth: int) -> Value | Type:
        if node.type != "type_descriptor":
            return self.evaluate(node, scope)
        found = self.find(name_parts(node)[0], scope)  # The parser takes a bare name for a type.
        return found.get() if isinstance(found, Variable) else self.type_of(node, scope, depth)

    def bound(
        self, template: Template, arguments: Sequence[Value | Type], parent: Scope | None = None
    ) -> Scope:
        scope = Scope(parent or template.scope)
        for index, parameter in enumerate(template.parameters):
            name = text(part(parameter, "declarator") or next(iter(parts(parameter)), None))
            if index < len(arguments):
                value = arguments[index]
            else:  # With no arguments at all, they may be deduced from a call.
                value = (
                    self.evaluate(part(parameter, "default_value"), scope) if arguments else None
                )
            scope.names[name] = value if isinstance(value, Type) else Variable(value)
        return scope

    def declare(
        self, node: Node, scope: Scope, conditions: Conditions, template: tuple[Node, ...] = ()
    ) -> None:
        """Enter what stands outside any function. A variable gets its value when first used."""
        match node.type:
            case kind if kind in _CONTAINERS:
                for child in parts(node):
                    self.declare(child, scope, conditions)
            case "preproc_if" if sides := self.unit.sides(node):
                for side, branch in zip(sides, branches(node), strict=True):
                    for child in branch:
                        self.declare(child, scope, (*conditions, side))
            case "namespace_definition" | "linkage_specification" if body := part(node, "body"):
                for name in filter(None, text(part(node, "name")).replace(" ", "").split("::")):
                    inner = scope.names.setdefault(name, Scope(scope))
                    scope = inner if isinstance(inner, Scope) else scope
                self.declare(body, scope, conditions)
            case "template_declaration":
                self.declare(
                    parts(node)[-1], scope, conditions, (*parts(part(node, "parameters")),)
                )
            case "function_definition" if part(node, "body"):
                self._function(Function(node, scope, template, conditions))
            case "declaration" | "field_declaration":
                if kind_node := part(node, "type"):
                    self.declare(kind_node, scope, conditions)
                self._variables(node, scope, conditions)
            case _:
                self.declare_type(node, scope, conditions, template)

    def declare_type(
        self, node: Node, scope: Scope, conditions: Conditions, template: tuple[Node, ...] = ()
    ) -> None:
        name, target = text(part(node, "name")), part(node, "type")
        if node.type == "type_definition":
            name = text(unwrapped(part(node, "declarator"))[0])
        if node.type in ("alias_declaration", "type_definition") and target:
            earlier = scope.names.get(name)
            if isinstance(earlier, Alias) and exclusive(earlier.conditions, conditions):
                target = target if text(target) == text(earlier.node) else node  # So, unknown.
            scope.names[name] = Alias(target, scope, template, conditions)
        elif (
            node.type in _CLASSES
            and part(node, "body")
            and not isinstance(scope.names.get(name), Class)
        ):
            scope.names[name] = known = Class(
                name, scope, Template(node, scope, template, conditions)
            )
            pending = parts(part(node, "body"))
            for member in pending:
                if member.type == "function_definition" and part(member, "body"):
                    self.functions.append((Function(member, scope, (), conditions), known))
                elif member.type.startswith(("template_declaration", "preproc")):
                    pending += parts(member)
        elif node.type == "enum_specifier":
            self._enumerators(node, scope)

    def _enumerators(self, node: Node, scope: Scope) -> None:
        following: Value = 0
        for member in parts(part(node, "body")):
            value = (
                self.evaluate(part(member, "value"), scope) if part(member, "value") else following
            )
            if member.type != "enumerator" or text(member).startswith("__unread"):
                value = None
            scope.names[text(part(member, "name"))] = Variable(value)
            following = value + 1 if isinstance(value, int) else None

    def _function(self, function: Function) -> None:
        scope, (*owners, name) = function.scope, name_of(function)
        owner = self.find(owners, scope) if owners else scope
        if not isinstance(owner, Scope | Class):
            owner = scope.names[owners[-1]] = Class(owners[-1], scope)
        if isinstance(owner, Class):
            owner.outside.append(function)
            if owner.instance:
                _overload(owner.instance.members, name, function)
            self.functions.append((function, owner))
        else:
            function = _overload(owner, name, function)
            if not scope.self_object():
                self.functions.append((function, None))

    def _variables(self, node: Node, scope: Scope, conditions: Conditions) -> None:
        for declarator in node.children_by_field_name("declarator"):
            name, around = unwrapped(declarator)
            if not name or self.is_prototype(around, scope):
                continue
            value = partial(self._stored, node, declarator, scope, conditions)
            *owners, last = name_parts(name)[0]
            owner = self.find(owners, scope) if owners else None
            home = self.instance(owner).members if isinstance(owner, Class) else scope
            variable = self.enter(home, last, Variable(None, conditions, value))
            if not scope.self_object():
                self.globals.append((node, variable))

    def _stored(self, node: Node, declarator: Node, scope: Scope, conditions: Conditions) -> Value:
        with self.ledger.only_under(conditions):
            value = self.initial(node, declarator, scope)
        words, name = specifiers(node), text(unwrapped(declarator)[0])
        is_private = words == {"static"} and not scope.self_object()
        is_fixed = words & {"const", "constexpr"} or (is_private and not self.unit.may_change(name))
        return value if is_fixed or not isinstance(value, int) else None

    def enter(self, scope: Scope, name: str, variable: Variable) -> Variable:
        """Add a variable to this scope.

        Declarations in two branches of an `#if` are one variable.
        """
        earlier, pending, value = scope.names.get(name), variable.pending, variable.value
        if isinstance(earlier, Variable) and exclusive(earlier.conditions, variable.conditions):
            variable.pending = lambda: merged([earlier.get(), pending() if pending else value])
        scope.names[name] = variable
        return variable

    def is_prototype(self, around: dict[str, Node], scope: Scope) -> bool:
        """Return whether a declaration is a function's prototype.

        The parser cannot tell `Net net(model, ops);` from one.
        """
        if "function" not in around or "parenthesized" in around:
            return False
        given = parts(part(around["function"], "parameters"))
        bare = [part(p, "type") for p in given if len(parts(p)) == 1]
        return not any(n and isinstance(self.find(name_parts(n)[0], scope), Variable) for n in bare)

    def initial(self, node: Node, declarator: Node, scope: Scope) -> Value:
        """Return the value with which a declaration leaves a variable."""
        name, around = unwrapped(declarator)
        kind = self.type_of(part(node, "type"), scope)
        start = part(declarator, "value") or part(node, "default_value") or part(node, "value")
        arguments = parts(start)
        if "function" in around:
            arguments = [
                part(p, "type") or p for p in parts(part(around["function"], "parameters"))
            ]
        is_handle = bool({"pointer", "reference"} & {*around}) or kind.name in POINTERS
        if "array" in around or kind.name in ("array", "vector", "initializer_list"):
            rows = self.evaluate(start, scope) if start and not start.has_error else None
            return [self._row(row, kind) for row in rows] if isinstance(rows, list) else rows
        if start and start.type not in ("argument_list", "initializer_list"):
            value = self.evaluate(start, scope)
        elif is_handle or "extern" in specifiers(node) or kind.name in ("auto", "string"):
            value = self.evaluate(arguments[0], scope) if arguments else None
        else:
            return self.construct(text(name), kind, arguments, scope, name or node)
        return self.typed(value, text(name), kind, name or node)

    def _row(self, values: Value, kind: Type) -> Value:
        """Evaluate an element of a table of structs."""
        if not (kind.known and isinstance(values, list)):
            return values
        row = self.new_object(kind.name, kind)
        fields = [name for name, field in row.members.names.items() if isinstance(field, Variable)]
        if len(fields) != len(values):
            return None
        row.members.names |= zip(fields, map(Variable, values), strict=True)
        return row

    def typed(self, value: Value, name: str, kind: Type, node: Node) -> Value:
        """Give a value from elsewhere what its declared type says of it."""
        if kind.name in POINTERS and kind.arguments and isinstance(kind.arguments[0], Type):
            kind = kind.arguments[0]
        if isinstance(value, Instance) and value.resolvers:
            for resolver in value.resolvers:
                resolver.name = resolver.name or name
        elif is_resolver(kind):
            value = value if isinstance(value, Instance) else new_instance(name)
            self.ledger.create(value, kind, node, borrowed=True)
            value.may_be_null = True
        elif kind.known and not (isinstance(value, Instance) and value.members.names):
            return self.instance(kind.known)
        return value

    def instance(self, known: Class) -> Instance:
        """Return the object that stands for a class, where no particular one is meant."""
        if not known.instance:
            with self.ledger.only_under(self.ledger.given):
                return self.new_object(known.name, Type(known.name, (), known))
        return known.instance

    def new_object(self, name: str, kind: Type) -> Instance:
        instance = new_instance(name, kind.known.scope if kind.known else None)
        if kind.known:
            kind.known.instance = kind.known.instance or instance
            self._members(instance, kind, depth=0)
        return instance

    def _members(self, instance: Instance, kind: Type, depth: int) -> None:
        if not (known := kind.known) or depth > 10:
            return
        if definition := known.definition:
            instance.members.names |= self.bound(definition, kind.arguments).names
            clauses = (c for c in parts(definition.node) if c.type == "base_class_clause")
            for base in (b for c in clauses for b in parts(c) if b.type != "access_specifier"):
                base_kind = self.type_of(base, instance.members)
                self.ledger.create(instance, base_kind, base)
                if not is_resolver(base_kind):
                    self._members(instance, base_kind, depth + 1)
            if body := part(definition.node, "body"):
                self.declare(
                    body, instance.members, (*self.ledger.branches, *definition.conditions)
                )
        for function in known.outside:
            _overload(instance.members, name_of(function)[-1], function)


def _overload(scope: Scope, name: str, function: Function) -> Function:
    earlier = scope.names.get(name)
    function = Function(function.node, scope, function.parameters, function.conditions)
    scope.names[name] = [*(earlier if isinstance(earlier, list) else ()), function]
    return function


def name_of(function: Function) -> list[str]:
    return name_parts(unwrapped(part(function.node, "declarator"))[0])[0] or [""]


def branches(choice: Node) -> tuple[list[Node], list[Node]]:
    """Return what stands in the two branches of an `#if`."""
    otherwise = part(choice, "alternative")
    return [child for child in parts(choice)[1:] if child != otherwise], parts(otherwise)
