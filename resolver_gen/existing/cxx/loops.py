"""Follows loops and switches. A loop is unrolled for as long as that is known to add ops."""

import re
from collections.abc import Sequence
from functools import partial

from tree_sitter import Node

from resolver_gen.existing.cxx.methods import has_add_call
from resolver_gen.existing.cxx.statements import Leaving, Statements
from resolver_gen.existing.cxx.syntax import (
    constant,
    descendants,
    part,
    parts,
    shown,
    text,
)
from resolver_gen.existing.cxx.values import (
    Instance,
    Scope,
    Variable,
    truth,
)

_MOST_IDLE_ROUNDS = 16


def _is_once(loop: Node) -> bool:
    return loop.type == "do_statement" and constant(part(loop, "condition")) == 0


def _leave(leaving: Leaving) -> None:
    raise leaving


class Loops(Statements):
    def run(self, node: Node, scope: Scope) -> None:
        match node.type:
            case "switch_statement":
                self._switch(node, Scope(scope))
            case "for_statement" | "while_statement" | "do_statement":
                self._loop(node, Scope(scope))
            case "for_range_loop":
                self._each(node, Scope(scope))
            case _:
                super().run(node, scope)

    def _perhaps(self, asked: str, body: Sequence[Node], scope: Scope, *ends: str) -> None:
        def run() -> None:
            self._round(body, scope, *ends)

        self.fork(self.question(asked), [([], run), ([], lambda: None)])

    def _switch(self, node: Node, scope: Scope) -> None:
        test, value = self.test(part(node, "condition"), scope)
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
        """Run some statements, and return which of `ends` left them."""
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
        self.fork(
            self.question(f"{self.unit.place(last.node)} is reached"),
            [([], partial(_leave, last)), ([], lambda: None)],
        )
        return None

    def _loop(self, node: Node, scope: Scope) -> None:
        self.block([part(node, "initializer")], scope)[1]()
        body, test = self.block([part(node, "body")], scope)[0], part(node, "condition")
        idle, first = 0 if has_add_call(text(node)) else _MOST_IDLE_ROUNDS - 1, True
        may_break = any(n.type in ("break_statement", "goto_statement") for n in descendants(node))
        while True:
            unasked = not test or (first and node.type == "do_statement")
            answer = True if unasked else truth(self.test(test, scope)[1])
            if answer is False:
                self.skip(body if first else [], f"{shown(test)} is always false")
                return
            if answer is None or idle >= _MOST_IDLE_ROUNDS:
                break
            before, first = (len(self.ledger.progress), self.questions), False
            if self._round(body, scope, "break", "continue") == "break":
                return
            self.evaluate(part(node, "update"), scope)
            idle = 0 if len(self.ledger.progress) > before[0] else idle + 1
            if may_break and self.questions > before[1] and not _is_once(node):
                break  # That round may have been the last.
        self._any_number_of_times(
            node, body, scope, f"the loop on {self.unit.place(node)} gets there"
        )
        if not may_break and shown(test).strip("() ") in ("", "1", "true"):
            raise Leaving("abort", node)

    def _each(self, node: Node, scope: Scope) -> None:
        table, body = (
            self.evaluate(part(node, "right"), scope),
            self.block([part(node, "body")], scope)[0],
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
            if isinstance(element, Instance) and len(names) > 1:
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
