"""Follows calls: to a resolver, to the file's own functions, and to code that is not there."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tree_sitter import Node

from resolver_gen.existing.cxx.declarations import name_of
from resolver_gen.existing.cxx.ledger import is_resolver
from resolver_gen.existing.cxx.loops import Loops
from resolver_gen.existing.cxx.methods import has_add_call, micro_methods
from resolver_gen.existing.cxx.statements import Leaving
from resolver_gen.existing.cxx.syntax import name_parts, part, parts, shown, text, unwrapped
from resolver_gen.existing.cxx.unit import Unit
from resolver_gen.existing.cxx.values import (
    Alias,
    Class,
    Failure,
    Function,
    Instance,
    Scope,
    Type,
    Value,
    Variable,
    holds_resolver,
    merged,
    new_instance,
    resolvers_of,
)
from resolver_gen.existing.entries import exclusive

Argument = tuple[Node, Value]
_SHORT_FUNCTION = 300
_DEEPEST_CALL = 12
_ENDS_THE_PROGRAM = ("abort", "exit", "_Exit", "terminate", "esp_restart", "NVIC_SystemReset")
_COMPUTED_CALLEES = ("lambda_expression", "parenthesized_expression", "call_expression")
_GIVES_ITS_ARGUMENT = re.compile(r"move|forward|ref|int|string|\w+_cast|\w+_ptr")
# The hook of our own BuildOpResolver is among these, since --custom-op names what it adds.
_ONLY_READS = re.compile(r"(?i)interpreter|builder|runner|invoke|infer|print|\blog|^add_own_ops$")
_SOUNDS_LIKE_REGISTERING = re.compile(
    r"(?:^|_)(?i:ops?|operat(?:or|ion)s|resolver)(?:_|$)|[a-z](?:Ops?|Operat(?:or|ion)s|Resolver)(?![a-z])|(?i:regist\w*kernel)"
)


class Calls(Loops):
    def __init__(self, unit: Unit) -> None:
        super().__init__(unit)
        self.visited: set[int] = set()
        self._active: list[Node] = []

    def call(self, node: Node, scope: Scope) -> Value:
        callee, given = part(node, "function"), parts(part(node, "arguments"))
        is_method = bool(callee and callee.type == "field_expression")
        named = part(callee, "field") if is_method else callee
        names, template = name_parts(named)
        name, owner = "".join(names[-1:]), scope.self_object()
        if is_method:
            value = self.evaluate(part(callee, "argument"), scope)
            if isinstance(value, list) and name == "size":
                return len(value)
            if isinstance(value, str):
                return value if name in ("c_str", "data") else None
            owner = value if isinstance(value, Instance) else None
            if not owner:
                outside = self.outside(f"({shown(part(callee, 'argument'))})", self.top).get()
                owner = outside if isinstance(outside, Instance) else None
            found = owner.members.names.get(name) if owner else None
        elif callee and callee.type in _COMPUTED_CALLEES:
            found = Variable(self.evaluate(callee, scope))
        else:
            found = self.find(names, scope) if names else None
            kind = self.type_of(named, scope)
            if name.startswith("make_") and kind.arguments and isinstance(kind.arguments[0], Type):
                return self.construct("", kind.arguments[0], given, scope, node)
            if isinstance(found, Alias | Class | Type) or (is_resolver(kind) and not found):
                return self.construct("", kind, given, scope, node)
            if len(names) > 1 and owner and self.ledger.is_add(owner, name):
                found = None  # As in Base::AddAbs().
        arguments = [(argument, self.evaluate(argument, scope)) for argument in given]
        if isinstance(found, Variable) and isinstance(held := found.get(), Function):
            found = [held]
        if isinstance(found, list) and (fitting := self._fitting(found, arguments)):
            types = self.type_of(named, scope).arguments if template else ()
            return self._call_defined(fitting, arguments, types, scope, node)
        if named and (owner or name.startswith("Add")):
            target = owner or self.outside("the resolver", self.top).get()
            if isinstance(target, Instance) and self.ledger.is_add(target, name):
                receiver = text(callee)[: -len(text(named))] if is_method else ""
                method = next(n for n in (part(named, "name"), named) if n)
                return self.ledger.add(target, "".join(receiver.split()), method, arguments)
        if is_method and owner and self._on_a_handle(owner, name, arguments, node):
            return owner
        return self._call_elsewhere(name, arguments, node)

    def _on_a_handle(
        self, owner: Instance, name: str, arguments: list[Argument], node: Node
    ) -> bool:
        if name == "reset" and arguments and resolvers_of(arguments[0][1]):
            owner.resolvers = resolvers_of(arguments[0][1])
        elif name == "AllocateTensors":
            late = f"in time, for {self.unit.place(node)} has allocated the tensors by then"
            self.ledger.too_late(self.question(late)[0], owner.users)
        return name in ("get", "release", "value", "emplace", "reset")

    def _fitting(self, overloads: list[Function], arguments: list[Argument]) -> list[Function]:
        """Return the overload that is meant, or one for each branch of an `#if`."""

        def misfit(function: Function) -> int:
            wanted = _parameters(function)
            needed = sum(p.type == "parameter_declaration" for p in wanted)
            if not needed <= len(arguments) <= len(wanted):
                return 1000
            kinds = (self.type_of(part(p, "type"), self.bound(function, ())) for p in wanted)
            return sum(
                any(r.capacity not in kind.arguments for r in resolvers_of(value))
                if is_resolver(kind) and kind.arguments and kind.arguments[0]
                else 0
                for kind, (_, value) in zip(kinds, arguments, strict=False)
            )

        possible = [f for f in overloads if not exclusive(f.conditions, self.ledger.branches)]
        scores = [misfit(function) for function in possible]
        best = [f for f, score in zip(possible, scores, strict=True) if score == min(scores) < 1000]
        return [f for f in best if f is best[-1] or exclusive(f.conditions, best[-1].conditions)]

    def _call_defined(
        self,
        functions: list[Function],
        arguments: list[Argument],
        types: Sequence[Value | Type],
        scope: Scope,
        node: Node,
    ) -> Value:
        results: list[Value] = []
        for function in functions:
            body = part(function.node, "body")
            given = any(
                holds_resolver(v) or isinstance(v, Failure | Function) for _, v in arguments
            )
            if not (given or self.matters(body) or len(text(body)) < _SHORT_FUNCTION):
                results.append(None)
            elif function.node in self._active or len(self._active) > _DEEPEST_CALL:
                results.append(None)
                if has_add_call(text(body)) or any(resolvers_of(v) for _, v in arguments):
                    reason = "this call is recursive or too deep, and was not followed"
                    self.ledger.doubt(self.ledger.resolvers, node, reason, remote=True)
            else:
                with self.ledger.under(*(function.conditions if len(functions) > 1 else ())):
                    results.append(self.enter_function(function, arguments, types, scope)[0])
        return merged(results)

    def enter_function(
        self,
        function: Function,
        arguments: Sequence[Argument] = (),
        types: Sequence[Value | Type] = (),
        caller: Scope | None = None,
    ) -> tuple[Value, Leaving | None]:
        """Return its result, and how it ended. With no `caller`, its arguments are unknown."""
        scope, outer_results = self.bound(function, types), self.early_results
        for index, parameter in enumerate(_parameters(function)):
            self._bind(
                parameter, arguments[index] if index < len(arguments) else None, scope, caller
            )
        self.visited.add(function.node.start_byte)
        self._active.append(function.node)
        self.early_results, ending = [], None
        try:
            with self.ledger.enclosure():
                self._initializers(function, scope)
                self.run_all(parts(part(function.node, "body")), scope)
        except Leaving as leaving:
            if (ending := leaving).kind == "abort" and caller and not self.early_results:
                raise
        finally:
            self._active.pop()
            results, self.early_results = self.early_results, outer_results
        result = merged([*results, ending.value if ending else None])
        self.ledger.spare -= {*resolvers_of(result)}
        return result, ending

    def _bind(
        self, parameter: Node, argument: Argument | None, scope: Scope, caller: Scope | None
    ) -> None:
        declared, around = unwrapped(part(parameter, "declarator"))
        name, kind = text(declared), self.type_of(part(parameter, "type"), scope)
        default = self.evaluate(part(parameter, "default_value"), scope) if caller else None
        value = argument[1] if argument else default
        if argument and caller and "reference" in around and isinstance(value, int):
            variable = self.variable(argument[0], caller)
            scope.names[name] = variable if variable.value is value else Variable(value)
            return
        if isinstance(value, Instance) and value.resolvers and is_resolver(kind) and not around:
            self.ledger.copy(value, value := new_instance(name))
        value = self.typed(value, name, kind, declared or parameter)
        if isinstance(value, Instance) and not argument:
            value.may_be_null = False
        scope.names[name] = Variable(
            new_instance(name) if value is None else value, self.ledger.branches
        )

    def _initializers(self, function: Function, scope: Scope) -> None:
        lists = (n for n in parts(function.node) if n.type == "field_initializer_list")
        for initializer in (n for each in lists for n in parts(each) if len(parts(n)) > 1):
            member, given = (
                self.find(name_parts(parts(initializer)[0])[0], scope),
                parts(parts(initializer)[-1]),
            )
            if isinstance(member, Class):
                self._run_constructor(scope.self_object(), member.name, given, scope, initializer)
            elif len(given) == 1 and not isinstance(member, Alias | Type | Scope | list):
                value, name = self.evaluate(given[0], scope), text(parts(initializer)[0])
                if isinstance(value, int) or resolvers_of(value):
                    self.assign(member or self.outside(name, scope), value)

    def construct(
        self, name: str, kind: Type, arguments: list[Node], scope: Scope, node: Node
    ) -> Value:
        if kind.known and not is_resolver(kind):
            instance = self.new_object(name or kind.name, kind)
            self._run_constructor(instance, kind.name, arguments, scope, node)
            return instance
        values = [self.evaluate(argument, scope) for argument in arguments]
        instance, used = new_instance(name), [r for value in values for r in resolvers_of(value)]
        self.ledger.spare -= {*used}
        if is_resolver(kind) and not used:
            self.ledger.create(instance, kind, node)
        elif len(values) == 1 and (
            is_resolver(kind) or not isinstance(values[0], Instance) or "_ptr" in kind.name
        ):
            return values[0]
        self.ledger.use(used, node)
        instance.users = used
        return instance

    def _run_constructor(
        self, instance: Instance | None, name: str, given: list[Node], scope: Scope, node: Node
    ) -> None:
        arguments = [(argument, self.evaluate(argument, scope)) for argument in given]
        found = instance.members.names.get(name) if instance else None
        if isinstance(found, list):
            self._call_defined(self._fitting(found, arguments), arguments, (), scope, node)

    def _call_elsewhere(self, name: str, arguments: list[Argument], node: Node) -> Value:
        values, call = [value for _, value in arguments], f"{shown(part(node, 'function'))}()"
        if name in _ENDS_THE_PROGRAM:
            raise Leaving("abort", node)
        if len(values) == 1 and _GIVES_ITS_ARGUMENT.fullmatch(name):
            return values[0]
        if name == "size" and values and isinstance(values[0], list):
            return len(values[0])
        passed = [resolver for value in values for resolver in resolvers_of(value)]
        self.ledger.spare -= {*passed}
        reason = f"{call} is defined in a file that was not found, and may add ops"
        with_a_model = any(re.search("(?i)model|arena", text(given)) for given, _ in arguments)
        if passed and not (with_a_model or _ONLY_READS.search(name) or "model" in call.lower()):
            self.ledger.doubt(
                passed, node, reason, remote=not _SOUNDS_LIKE_REGISTERING.search(name)
            )
        elif passed:
            self.ledger.use(passed, node)
        elif not passed and _may_register(name, arguments, node):
            self.ledger.unread(node, reason)
        for value in values:
            if isinstance(value, Failure):
                self.ledger.may_stop(value, node)
        result = self.outside(call, self.top).get() if not arguments else new_instance(call)
        if isinstance(result, Instance):
            result.users = passed
        return result


def _parameters(function: Function) -> list[Node]:
    signature = unwrapped(part(function.node, "declarator"))[1].get("function")
    return [p for p in parts(part(signature, "parameters")) if text(p) != "void"]


def _may_register(name: str, arguments: list[Argument], node: Node) -> bool:
    """Return whether a call that is given no resolver could still be there to fill one."""
    if not (
        node.parent
        and node.parent.type
        in ("expression_statement", "parenthesized_expression", "binary_expression")
    ):
        return False
    ops = {spelling for pair in micro_methods().items() for spelling in (*pair, pair[0][3:])}
    names_an_op = name.isupper() and any(text(given) in ops for given, _ in arguments)
    return names_an_op or bool(
        _SOUNDS_LIKE_REGISTERING.search(name) and not _ONLY_READS.search(name)
    )


def is_constructor(function: Function, owner: Class | None) -> bool:
    return bool(owner and name_of(function)[-1] == owner.name)
