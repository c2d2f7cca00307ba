"""Follows the flow of control. Both branches of an unknown test run, each under its condition."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from tree_sitter import Node

from resolver_gen.existing.cxx.declarations import branches
from resolver_gen.existing.cxx.expressions import Expressions
from resolver_gen.existing.cxx.macros import UNREAD
from resolver_gen.existing.cxx.methods import has_add_call
from resolver_gen.existing.cxx.syntax import (
    constant,
    descendants,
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
    Thing,
    Value,
    Variable,
    derived,
    merged,
    truth,
)
from resolver_gen.existing.entries import Condition

Way = tuple[list[Node], Callable[[], Value]]
_MOST_IDLE_ROUNDS = 16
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


def _is_once(loop: Node) -> bool:
    return loop.type == "do_statement" and constant(part(loop, "condition")) == 0


def _leave(leaving: Leaving) -> None:
    raise leaving


def _is_first_time_test(test: Node | None, body: Node | None) -> bool:
    """As in `if (!ready) { ...; ready = true; }`, whose body has run by the end in any case."""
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
        self._questions = 0

    def matters(self, node: Node | None) -> bool:
        """Whether some code may have to do with a resolver."""
        if node and node not in self._mattering:
            words = re.findall(r"\w+", text(node))
            self._mattering[node] = not self.words_that_matter.isdisjoint(words)
        return bool(node and self._mattering[node])

    def skip(self, nodes: Sequence[Node], reason: str) -> None:
        if nodes:
            self.skipped.append((range(nodes[0].start_byte, nodes[-1].end_byte), reason))

    def question(self, asked: str) -> tuple[Condition, Condition]:
        self._questions += 1
        key = str(self._questions)
        return Condition(key, True, f"if {asked}"), Condition(key, False, f"unless {asked}")

    def choose(self, test: Node | None, value: Value, *ways: Way) -> Value:
        if (answer := truth(value)) is None:
            return self._fork(self.question(shown(test)), ways)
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

    def _fork(self, sides: Sequence[Condition], ways: Sequence[Way]) -> Value:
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

    def _perhaps(self, asked: str, body: Sequence[Node], scope: Scope, *ends: str) -> None:
        def run() -> None:
            self._round(body, scope, *ends)

        self._fork(self.question(asked), [([], run), ([], lambda: None)])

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

    def _block(self, nodes: Sequence[Node | None], scope: Scope) -> Way:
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
                self._fork(sides, [self._block(branch, scope) for branch in branches(node)])
            case "declaration":
                self._declaration(node, scope)
            case "if_statement":
                scope = Scope(scope)
                test, value = self._test(part(node, "condition"), scope)
                if not isinstance(value, int) and _is_first_time_test(
                    test, part(node, "consequence")
                ):
                    value = 1
                ways = (self._block([part(node, f)], scope) for f in ("consequence", "alternative"))
                self.choose(test, value, *ways)
            case "switch_statement":
                self._switch(node, Scope(scope))
            case "for_statement" | "while_statement" | "do_statement":
                self._loop(node, Scope(scope))
            case "for_range_loop":
                self._each(node, Scope(scope))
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

    def _test(self, clause: Node | None, scope: Scope) -> tuple[Node | None, Value]:
        if clause and clause.type == "condition_clause":
            self._block([part(clause, "initializer")], scope)[1]()
            clause = part(clause, "value")
        if clause and clause.type == "declaration":
            return clause, self._declaration(clause, scope)
        return clause, self.evaluate(clause, scope)

    def _switch(self, node: Node, scope: Scope) -> None:
        test, value = self._test(part(node, "condition"), scope)
        cases = parts(part(node, "body"))
        labels = [
            self.evaluate(part(case, "value"), scope) if part(case, "value") else "default"
            for case in cases
        ]
        bodies = [[n for n in parts(case) if n != part(case, "value")] for case in cases]
        is_plain = all(case.type == "case_statement" for case in cases)
        if (
            is_plain
            and isinstance(value, int)
            and all(isinstance(label, int | str) for label in labels)
        ):
            start = [*labels, "default"].index(value if value in labels else "default")
            self.skip(cases[:start], f"{shown(test)} is always {value:d}")
            self._round(
                [statement for body in bodies[start:] for statement in body], scope, "break"
            )
            return
        for case, body in zip(cases, bodies, strict=True):
            asked = f"{shown(test)} is {shown(part(case, 'value')) or 'anything else'}"
            self._perhaps(asked, body, scope, "break")

    def _round(self, body: Sequence[Node], scope: Scope, *ends: str) -> str | None:
        """Run some statements, and give which of `ends` left them."""
        with self.ledger.enclosure(keeps_returns=True) as may_have_left:
            try:
                self.run_all(body, scope)
                return None
            except Leaving as leaving:
                last, is_certain = leaving, not may_have_left()
        if last.kind in ends:
            return last.kind if is_certain else None
        if is_certain:
            raise last
        # An earlier break or continue may have gone past this exit.
        self._fork(
            self.question(f"{self.unit.place(last.node)} is reached"),
            [([], partial(_leave, last)), ([], lambda: None)],
        )
        return None

    def _loop(self, node: Node, scope: Scope) -> None:
        self._block([part(node, "initializer")], scope)[1]()
        body, test = self._block([part(node, "body")], scope)[0], part(node, "condition")
        idle, first = 0 if has_add_call(text(node)) else _MOST_IDLE_ROUNDS - 1, True
        may_break = any(n.type in ("break_statement", "goto_statement") for n in descendants(node))
        while True:
            unasked = not test or (first and node.type == "do_statement")
            answer = True if unasked else truth(self._test(test, scope)[1])
            if answer is False:
                self.skip(body if first else [], f"{shown(test)} is always false")
                return
            if answer is None or idle >= _MOST_IDLE_ROUNDS:
                break
            before, first = (len(self.ledger.progress), self._questions), False
            if self._round(body, scope, "break", "continue") == "break":
                return
            self.evaluate(part(node, "update"), scope)
            idle = 0 if len(self.ledger.progress) > before[0] else idle + 1
            if may_break and self._questions > before[1] and not _is_once(node):
                break  # That round may have been the last.
        self._any_number_of_times(
            node, body, scope, f"the loop on {self.unit.place(node)} gets there"
        )
        if not may_break and shown(test).strip("() ") in ("", "1", "true"):
            raise Leaving("abort", node)

    def _each(self, node: Node, scope: Scope) -> None:
        table, body = (
            self.evaluate(part(node, "right"), scope),
            self._block([part(node, "body")], scope)[0],
        )
        declarator = part(node, "declarator")
        names = (
            [text(n) for n in descendants(declarator) if n.type == "identifier"]
            if declarator
            else []
        )
        if not isinstance(table, list) or (
            re.search(r"\bbreak\b", text(node)) or not self.matters(node)
        ):
            scope.names |= {name: Variable() for name in names}
            self._any_number_of_times(
                node, body, scope, f"the loop on {self.unit.place(node)} gets there"
            )
            return
        for element in table:
            fields = element if isinstance(element, list) and len(names) > 1 else [element]
            if isinstance(element, Thing) and len(names) > 1:
                members = element.members.names.values()
                fields = [member.get() for member in members if isinstance(member, Variable)]
            for name, value in zip(names, [*fields, *[None] * len(names)], strict=False):
                scope.names[name] = Variable(value, self.ledger.branches)
            self._round(body, scope, "continue")

    def _any_number_of_times(self, node: Node, body: list[Node], scope: Scope, asked: str) -> None:
        for change in descendants(node):
            if change.type in ("assignment_expression", "update_expression"):
                target = part(change, "left") or part(change, "argument")
                found = self.find([text(target)], scope)
                if isinstance(found, Variable) and isinstance(found.value, int):
                    found.value = None
        if self.matters(node):
            self._perhaps(asked, body, scope, "break", "continue")
