"""Works out expressions, as far as the file decides them."""

from abc import abstractmethod
from collections.abc import Callable

from tree_sitter import Node

from resolver_gen.existing.cxx import syntax
from resolver_gen.existing.cxx.declarations import Declarations
from resolver_gen.existing.cxx.macros import UNREAD
from resolver_gen.existing.cxx.syntax import name_parts, operator_of, part, parts, shown, text
from resolver_gen.existing.cxx.unit import Unit
from resolver_gen.existing.cxx.values import (
    Function,
    Instance,
    Scope,
    Value,
    Variable,
    derived,
    merged,
    new_instance,
    resolvers_of,
    truth,
)

MOST_STEPS = 150_000
_NAMES = ("identifier", "qualified_identifier", "type_identifier", "template_function")


class OutOfStepsError(Exception):
    pass


class Expressions(Declarations):
    def __init__(self, unit: Unit) -> None:
        super().__init__(unit)
        self.steps = 0
        self.assigned: list[Variable] = []

    @abstractmethod
    def call(self, node: Node, scope: Scope) -> Value: ...

    @abstractmethod
    def choose(
        self, test: Node | None, value: Value, *ways: tuple[list[Node], Callable[[], Value]]
    ) -> Value:
        """Take the first way if the value is true and the second if not, or both if unknown."""

    def step(self) -> None:
        self.steps += 1
        if self.steps > MOST_STEPS:
            raise OutOfStepsError

    def evaluate(self, node: Node | None, scope: Scope) -> Value:
        if not node:
            return None
        self.step()
        match node.type:
            case "number_literal" | "true" | "false":
                return syntax.constant(node)
            case "null" | "nullptr":
                return 0
            case "string_literal" | "concatenated_string":
                return None if UNREAD in text(node) else syntax.string(node)
            case "this":
                return scope.self_object()
            case kind if kind in _NAMES or kind == "field_expression":
                return self._named(node, scope)
            case "call_expression":
                return self.call(node, scope)
            case "new_expression" | "compound_literal_expression":
                made = self.type_of(part(node, "type"), scope)
                given = parts(part(node, "arguments") or part(node, "value"))
                return self.construct("", made, given, scope, node)
            case "lambda_expression":
                return Function(node, scope)
            case "cast_expression" | "initializer_pair":
                return self.evaluate(part(node, "value"), scope)
            case "pointer_expression":
                return self._pointer(node, scope)
            case "unary_expression":
                value = self.evaluate(part(node, "argument"), scope)
                number = value if isinstance(value, int) else truth(value)
                result = None if number is None else syntax.unary(operator_of(node), number)
                return derived(result, value)
            case "binary_expression":
                return self._binary(node, scope)
            case "conditional_expression":
                test = part(node, "condition")
                ways = (self._way(part(node, f), scope) for f in ("consequence", "alternative"))
                return self.choose(test, self.evaluate(test, scope), *ways)
            case "assignment_expression" | "update_expression":
                return self._assignment(node, scope)
            case "subscript_expression":
                table = self.evaluate(part(node, "argument"), scope)
                index = self.evaluate(part(node, "indices"), scope)
                if isinstance(table, list) and isinstance(index, int) and 0 <= index < len(table):
                    return table[index]
                return (
                    self.outside(shown(node), self.top).get()
                    if table and not isinstance(table, list)
                    else None
                )
            case "initializer_list":
                values = [self.evaluate(child, scope) for child in parts(node)]
                return None if UNREAD in text(node) else values
            case "sizeof_expression":
                return None
        values = [self.evaluate(child, scope) for child in parts(node)]
        is_wrapper = node.type.startswith(("parenthesized", "comma", "subscript_argument"))
        return values[-1] if is_wrapper and values else None

    def _way(self, node: Node | None, scope: Scope) -> tuple[list[Node], Callable[[], Value]]:
        return [node] if node else [], lambda: self.evaluate(node, scope)

    def outside(self, name: str, scope: Scope) -> Variable:
        """Return a variable that another file defines.

        Within a method, it is taken for a member.
        """
        owner = scope.self_object()
        home = owner.members if owner and name.isidentifier() else self.top
        found = home.names.setdefault(name, Variable(new_instance(name)))
        return found if isinstance(found, Variable) else Variable()

    def _named(self, node: Node, scope: Scope) -> Value:
        found = self.find(name_parts(node)[0], scope) if node.type in _NAMES else None
        if isinstance(found, list):
            return found[0] if len(found) == 1 else None
        variable = found if isinstance(found, Variable) else self.variable(node, scope)
        return variable.get()

    def variable(self, node: Node | None, scope: Scope) -> Variable:
        """Return the variable that an expression names, or a new one that nothing else does."""
        if node and node.type in _NAMES:
            names = name_parts(node)[0]
            found = self.find(names, scope)
            return found if isinstance(found, Variable) else self.outside("::".join(names), scope)
        if node and node.type == "field_expression":
            owner, name = self.evaluate(part(node, "argument"), scope), text(part(node, "field"))
            if isinstance(owner, Instance):
                member = owner.members.names.setdefault(name, Variable(new_instance(shown(node))))
                if isinstance(member, Variable):
                    return member
            elif isinstance(owner, list) and name in ("first", "second") and len(owner) == 2:
                return Variable(owner[name == "second"])
            return Variable()
        if node and node.type == "subscript_expression":  # One element changes a whole table.
            table = self.variable(part(node, "argument"), scope)
            table.value = None if isinstance(table.get(), list) else table.value
        elif node and node.type == "pointer_expression":
            return self.variable(part(node, "argument"), scope)
        return Variable()

    def _pointer(self, node: Node, scope: Scope) -> Value:
        value = self.evaluate(part(node, "argument"), scope)
        if isinstance(value, int):  # Whoever has its address may change it.
            self.assign(self.variable(part(node, "argument"), scope), None)
        return value if isinstance(value, Instance | Function) else None

    def _binary(self, node: Node, scope: Scope) -> Value:
        symbol, first, second = operator_of(node), part(node, "left"), part(node, "right")
        if symbol == "/" and first and second and first.type == second.type == "sizeof_expression":
            table = self.evaluate(part(first, "value"), scope)
            return len(table) if isinstance(table, list) else None
        left = self.evaluate(first, scope)
        if symbol in ("&&", "||"):

            def rest() -> Value:
                right = self.evaluate(second, scope)
                return None if (answer := truth(right)) is None else derived(int(answer), right)

            ways = [
                ([second] if second else [], rest),
                ([], lambda: derived(int(symbol == "||"), left)),
            ]
            return self.choose(first, left, *(ways if symbol == "&&" else reversed(ways)))
        right = self.evaluate(second, scope)
        left, right = (
            1 if isinstance(side, Instance) and truth(side) and 0 in (left, right) else side
            for side in (left, right)
        )
        if isinstance(left, int) and isinstance(right, int):
            return derived(syntax.binary(symbol, left, right), left, right)
        return None

    def _assignment(self, node: Node, scope: Scope) -> Value:
        symbol, is_update = operator_of(node), node.type == "update_expression"
        new = 1 if is_update else self.evaluate(part(node, "right"), scope)
        target = part(node, "argument" if is_update else "left")
        variable, old = self.variable(target, scope), None
        if symbol != "=":
            old = variable.get()
            if isinstance(old, int) and isinstance(new, int):
                new = derived(syntax.binary(symbol[:-1], old, new), old, new)
            else:
                new = None
        if isinstance(new, Instance) and not new.resolvers and "(" in new.name:
            new = variable.get() if resolvers_of(variable.get()) else new  # Its type says more.
        for resolver in resolvers_of(new):
            resolver.name = resolver.name or shown(target)
        self.assign(variable, new)
        return old if is_update and text(node).endswith(symbol) else new

    def assign(self, variable: Variable, value: Value) -> None:
        variable.pending = None
        if not {*self.ledger.branches} <= {*variable.conditions, *self.ledger.given}:
            old = variable.value
            value = merged([None if isinstance(old, Instance) and old.may_be_null else old, value])
        variable.value = value
        self.assigned.append(variable)
