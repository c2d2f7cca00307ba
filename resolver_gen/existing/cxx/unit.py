"""Turns preprocessed tokens into one syntax tree, which still knows each line's origin."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from resolver_gen.existing.cxx.macros import UNREAD, nesting
from resolver_gen.existing.cxx.methods import ADD, has_add_call
from resolver_gen.existing.cxx.preprocess import Absent, Choice, Item, code_of
from resolver_gen.existing.cxx.syntax import integer, parse, part
from resolver_gen.existing.entries import Condition, Conditions, Gap, Place

_ONLY_READS = ("init_declarator", "condition_clause", "unary_expression", "binary_expression")
_BOUNDARIES = ("", ";", "{", "}", ":")


class Unit:
    """A choice between whole statements stays in the tree, as `#if N`.

    One within a statement cannot, so its first branch stands there, on lines marked as conditional.
    """

    def __init__(self, items: list[Item]) -> None:
        self.gaps: list[Gap] = []
        self.absent: dict[Place, str] = {}
        self._rows: list[tuple[Place, Conditions, str]] = [(Place(1), (), "")]
        self._choices: list[Choice] = []
        self._last = ""
        self._write(items, ())
        source = "\n".join(code for _, _, code in self._rows) + "\n"
        self._source, self.root = source.encode(), parse(source)

    def _row(self, node: Node) -> tuple[Place, Conditions, str]:
        return self._rows[min(node.start_point[0], len(self._rows) - 1)]

    def place(self, node: Node) -> Place:
        return self._row(node)[0]

    def conditions(self, node: Node) -> Conditions:
        return self._row(node)[1]

    def sides(self, choice: Node) -> tuple[Condition, Condition] | None:
        """Return the conditions of the two branches of an `#if` in the tree."""
        number = part(choice, "condition")
        index = integer(number) if number else None
        known = index is not None and 0 <= index < len(self._choices)
        return self._choices[index or 0].conditions if known else None

    def names(self, pattern: str) -> Iterator[Node]:
        """Yield each name that matches, wherever it stands."""
        for found in re.finditer(rf"\b{pattern}\b".encode(), self._source):
            node = self.root.descendant_for_byte_range(*found.span())
            if node and node.type.endswith("identifier"):
                yield node

    def may_change(self, name: str) -> bool:
        """Return whether a variable is assigned, or handed to something, anywhere."""
        users = (node.parent for node in self.names(re.escape(name)))
        return any(user is None or user.type not in _ONLY_READS for user in users)

    def add_calls(self) -> Iterator[Node]:
        return self.names(ADD.pattern)

    def _put(self, code: str, place: Place, conditions: Conditions) -> None:
        self._rows.append((place, conditions, code))
        self._last = code.rstrip()[-1:] or self._last

    def _write(self, items: list[Item], conditions: Conditions) -> None:
        for item in items:
            if isinstance(item, Choice):
                self._choice(item, conditions)
            elif isinstance(item, Absent):
                self.absent[item.place] = item.name
                self._put(UNREAD + ("," if self._last == "," else ";"), item.place, conditions)
            else:
                self._put(item.text, item.place, conditions)

    def _choice(self, choice: Choice, conditions: Conditions) -> None:
        branches = ["\n".join(code_of(side)).rstrip() for side in (choice.taken, choice.otherwise)]
        endings = {code[-1] for code in branches if code}
        balanced = not any(nesting(code, pair) for code in branches for pair in ("()", "{}"))
        balanced = balanced and not any(
            code.lstrip().startswith(("}", "else")) for code in branches
        )
        if balanced and self._last in _BOUNDARIES and endings <= {*_BOUNDARIES}:
            last = self._last
            self._put(f"#if {len(self._choices)}", choice.place, conditions)
            self._choices.append(choice)
            self._last = last
            self._write(choice.taken, conditions)
            self._put("#else", choice.place, conditions)
            self._last = last
            self._write(choice.otherwise, conditions)
            self._put("#endif", choice.place, conditions)
            self._last = last
            return
        # Either branch's numbers may be the wrong ones, so a list or a value becomes unknown.
        is_data = balanced and not has_add_call(branches[0])
        if is_data and endings == {","}:
            self._put(f"{UNREAD},", choice.place, conditions)
        elif is_data and self._last in ("=", "<"):
            self._put(UNREAD + ";" * (";" in endings), choice.place, conditions)
        else:
            self._write(choice.taken, (*conditions, choice.conditions[0]))
        if has_add_call(branches[1]):
            reason = "this #if splits a statement, so only its first branch was read. Give -D or -U"
            self.gaps.append(Gap(choice.place, reason))
