"""Follows the flow of control. Both branches of an unknown test run, each under its condition."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from tree_sitter import Node

from resolver_gen.existing.cxx.declarations import branches
from resolver_gen.existing.cxx.expressions import Expressions
from resolver_gen.existing.cxx.macros import UNREAD
from resolver_gen.existing.cxx.syntax import (
    part,
    parts,
    shown,
    specifiers,
    text,
    unwrapped,
)
from resolver_gen.existing.cxx.unit import Unit
from resolver_gen.existing.cxx.values import (
    Failure,
    Scope,
    Value,
    Variable,
    derived,
    merged,
    truth,
)
from resolver_gen.existing.entries import Condition

Way = tuple[list[Node], Callable[[], Value]]
_UNSET = re.compile(r"!\s*([\w.>-]+)|([\w.>-]+)\s*==\s*(?:nullptr|NULL|false|0)")
_FAILING = re.compile(
    r"(?i)(?:return|goto)\s*\(?\s*(?:false|nullptr|NULL|-|[1-9]|.*(?:err|fail|clean))"
)


@dataclass
class Leaving(Exception):
    """A return, break, continue, goto or abort. `cause` is the failed Add call behind it."""

    kind: str
    node: Node
    value: Value = None
    cause: Failure | None = None

    @property
    def is_failure(self) -> bool:
        return self.kind == "abort" or bool(_FAILING.match(text(self.node)))


def _is_first_time_test(test: Node | None, body: Node | None) -> bool:
    """Return whether an `if` is like `if (!ready) { ...; ready = true; }`, whose body has run by
    the end in any case.
    """
    found = _UNSET.fullmatch(text(test))
    name = re.escape(found[1] or found[2]) if found else None
    return bool(name and re.search(rf"(?<![\w.>]){name}\s*=(?!=)", text(body)))


class Statements(Expressions):
    def __init__(self, unit: Unit) -> None:
        super().__init__(unit)
        self.skipped: list[tuple[range, str]] = []
        self.early_results: list[Value] = []
        self.words_that_matter: set[str] = set()
        self._statics: dict[int, Variable] = {}
        self._mattering: dict[Node, bool] = {}
        self.questions = 0

    def matters(self, node: Node | None) -> bool:
        """Return whether some code may have to do with a resolver."""
        if node and node not in self._mattering:
            words = re.findall(r"\w+", text(node))
            self._mattering[node] = not self.words_that_matter.isdisjoint(words)
        return bool(node and self._mattering[node])

    def skip(self, nodes: Sequence[Node], reason: str) -> None:
        if nodes:
            self.skipped.append((range(nodes[0].start_byte, nodes[-1].end_byte), reason))

    def question(self, asked: str) -> tuple[Condition, Condition]:
        self.questions += 1
        key = str(self.questions)
        return Condition(key, True, f"if {asked}"), Condition(key, False, f"unless {asked}")

    def choose(self, test: Node | None, value: Value, *ways: Way) -> Value:
        if (answer := truth(value)) is None:
            return self.fork(self.question(shown(test)), ways)
        cause = value if isinstance(value, Failure) else None
        known = f"{shown(test)} is always {str(answer).lower()}"
        self.skip(ways[answer][0], cause.reason if cause is not None else known)
        try:
            return ways[not answer][1]()
        except Leaving as leaving:
            if leaving.cause is None and cause is not None:
                leaving.cause = cause
                if isinstance(leaving.value, int):
                    leaving.value = derived(leaving.value, cause)
            raise

    def fork(self, sides: Sequence[Condition], ways: Sequence[Way]) -> Value:
        values, left = [], {}
        for side, (_, run) in zip(sides, ways, strict=True):
            with self.ledger.under(side):
                try:
                    values.append(run())
                except Leaving as leaving:
                    left[side] = leaving
                    if leaving.cause is not None:
                        self.ledger.may_stop(leaving.cause, leaving.node)
        ordinary = [leaving for leaving in left.values() if not leaving.is_failure]
        self.early_results += [leaving.value for leaving in ordinary if leaving.kind == "return"]
        if values and ordinary:
            (other,) = (side for side in sides if side not in left)
            self.ledger.require(other, from_the_start=ordinary[0].kind != "return")
        if values:
            return merged(values)
        # Both have left. Go on from the exit after which most still runs.
        order = ("continue", "break", "goto", "return", "abort")
        first, last = sorted(left, key=lambda s: (left[s].is_failure, order.index(left[s].kind)))
        if not left[last].is_failure and left[last].kind != left[first].kind:
            self.ledger.require(first, from_the_start=left[last].kind != "return")
        raise left[first]

    def run_all(self, nodes: Sequence[Node], scope: Scope) -> None:
        index = 0
        while index < len(nodes):
            try:
                self.run(nodes[index], scope)
                index += 1
            except Leaving as leaving:
                label = text(part(leaving.node, "label")) if leaving.kind == "goto" else None
                rest = nodes[index + 1 :]
                ahead = next(
                    (
                        i
                        for i, n in enumerate(rest)
                        if n.type == "labeled_statement" and text(part(n, "label")) == label
                    ),
                    None,
                )
                plain = f"{self.unit.place(leaving.node)} leaves before it"
                self.skip(rest[:ahead], plain if leaving.cause is None else leaving.cause.reason)
                if ahead is None:
                    raise
                index += 1 + ahead

    def block(self, nodes: Sequence[Node | None], scope: Scope) -> Way:
        present = [node for node in nodes if node]
        return present, partial(self.run_all, present, scope)

    def run(self, node: Node, scope: Scope) -> None:
        self.step()
        match node.type:
            case "compound_statement":
                self.run_all(parts(node), Scope(scope))
            case (
                "else_clause"
                | "labeled_statement"
                | "init_statement"
                | "attributed_statement"
                | "ERROR"
            ):
                self.run_all(parts(node), scope)
            case "preproc_if" if sides := self.unit.sides(node):
                self.fork(sides, [self.block(branch, scope) for branch in branches(node)])
            case "declaration":
                self._declaration(node, scope)
            case "if_statement":
                scope = Scope(scope)
                test, value = self.test(part(node, "condition"), scope)
                if not isinstance(value, int) and _is_first_time_test(
                    test, part(node, "consequence")
                ):
                    value = 1
                ways = (self.block([part(node, f)], scope) for f in ("consequence", "alternative"))
                self.choose(test, value, *ways)
            case "try_statement":
                self.run_all(parts(node)[:1], scope)
            case "return_statement":
                raise Leaving("return", node, self.evaluate(next(iter(parts(node)), None), scope))
            case "break_statement" | "continue_statement" | "goto_statement":
                raise Leaving(node.type.partition("_")[0], node)
            case "throw_statement":
                raise Leaving("abort", node)
            case (
                "alias_declaration"
                | "type_definition"
                | "enum_specifier"
                | "class_specifier"
                | "struct_specifier"
            ):
                self.declare_type(node, scope, self.ledger.branches)
            case "expression_statement" if text(node).startswith(UNREAD):
                self.ledger.unread(node)
            case _:
                self.evaluate(node, scope)

    def _declaration(self, node: Node, scope: Scope) -> Value:
        value = None
        for declarator in node.children_by_field_name("declarator"):
            name, around = unwrapped(declarator)
            if self.is_prototype(around, scope):
                continue
            if not (variable := self._statics.get(declarator.start_byte)):
                value = self.initial(node, declarator, scope)
                variable = Variable(
                    None if "volatile" in specifiers(node) else value, self.ledger.branches
                )
                if "static" in specifiers(node):
                    self._statics[declarator.start_byte] = variable
            self.enter(scope, text(name), variable)
        return value

    def test(self, clause: Node | None, scope: Scope) -> tuple[Node | None, Value]:
        if clause and clause.type == "condition_clause":
            self.block([part(clause, "initializer")], scope)[1]()
            clause = part(clause, "value")
        if clause and clause.type == "declaration":
            return clause, self._declaration(clause, scope)
        return clause, self.evaluate(clause, scope)
