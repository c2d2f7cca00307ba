"""Turns preprocessed tokens into one syntax tree, which still knows each line's origin."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from resolver_gen.existing.cxx.macros import UNREAD
from resolver_gen.existing.cxx.preprocess import Absent, Choice, Item, tokens_of
from resolver_gen.existing.cxx.syntax import integer, parse, part
from resolver_gen.existing.entries import Condition, Conditions, Gap, Place

_ADD = re.compile(r"\bAdd[A-Z]\w*")
_BOUNDARIES = ("", ";", "{", "}", ":")
_NESTING = {"(": 1, "{": 1, ")": -1, "}": -1}


class Unit:
    """A choice between whole statements stays in the tree, as `#if N`.

    One within a statement cannot, so its first branch stands there, on lines marked as conditional.
    """

    def __init__(self, items: list[Item]) -> None:
        self.gaps: list[Gap] = []
        self.absent: dict[Place, str] = {}
        self._rows: list[tuple[Place, Conditions, list[str]]] = [(Place(1), (), [])]
        self._choices: list[Choice] = []
        self._last = ""
        self._write(items, ())
        source = "\n".join("".join(words) for _, _, words in self._rows) + "\n"
        self._source, self.root = source.encode(), parse(source)

    def _row(self, node: Node) -> tuple[Place, Conditions, list[str]]:
        return self._rows[min(node.start_point[0], len(self._rows) - 1)]

    def place(self, node: Node) -> Place:
        return self._row(node)[0]

    def conditions(self, node: Node) -> Conditions:
        return self._row(node)[1]

    def sides(self, choice: Node) -> tuple[Condition, Condition] | None:
        """The conditions of the two branches of an `#if` in the tree."""
        number = part(choice, "condition")
        index = integer(number) if number else None
        known = index is not None and 0 <= index < len(self._choices)
        return self._choices[index or 0].conditions if known else None

    def names(self, pattern: str) -> Iterator[Node]:
        """Each name that matches, wherever it stands."""
        for found in re.finditer(rf"\b{pattern}\b".encode(), self._source):
            node = self.root.descendant_for_byte_range(*found.span())
            if node and node.type.endswith("identifier"):
                yield node

    def add_calls(self) -> Iterator[Node]:
        return self.names(_ADD.pattern)

    def _put(self, word: str, place: Place, conditions: Conditions, *, alone: bool = False) -> None:
        if alone or self._rows[-1][:2] != (place, conditions):
            self._rows.append((place, conditions, []))
        self._rows[-1][2].append(word)
        if alone:
            self._rows.append((place, conditions, []))
        elif word.strip():
            self._last = word[-1]

    def _write(self, items: list[Item], conditions: Conditions) -> None:
        for item in items:
            if isinstance(item, Choice):
                self._choice(item, conditions)
            elif isinstance(item, Absent):
                self.absent[item.place] = item.name
                self._put(UNREAD + ("," if self._last == "," else ";"), item.place, conditions)
            elif not item.value.strip() or item.value == "#":
                self._rows[-1][2].append(" ")
            else:
                self._put(str(item.value), Place(item.lineno, item.source), conditions)

    def _choice(self, choice: Choice, conditions: Conditions) -> None:
        branches = [_words(choice.taken), _words(choice.otherwise)]
        endings = {words[-1] for words in branches if words}
        balanced = all(map(_is_balanced, branches))
        if balanced and self._last in _BOUNDARIES and endings <= {*_BOUNDARIES}:
            last = self._last
            self._put(f"#if {len(self._choices)}", choice.place, conditions, alone=True)
            self._choices.append(choice)
            self._write(choice.taken, conditions)
            self._put("#else", choice.place, conditions, alone=True)
            self._last = last
            self._write(choice.otherwise, conditions)
            self._put("#endif", choice.place, conditions, alone=True)
            self._last = last
            return
        # Either branch's numbers may be the wrong ones, so a list or a value becomes unknown.
        is_data = balanced and not _ADD.search(" ".join(branches[0]))
        if is_data and endings == {","}:
            self._put(f"{UNREAD},", choice.place, conditions)
        elif is_data and self._last in ("=", "<"):
            self._put(UNREAD + ";" * (";" in endings), choice.place, conditions)
        else:
            self._write(choice.taken, (*conditions, choice.conditions[0]))
        if _ADD.search(" ".join(branches[1])):
            reason = "this #if splits a statement, so only its first branch was read. Give -D or -U"
            self.gaps.append(Gap(choice.place, reason))


def _words(items: list[Item]) -> list[str]:
    return [token.value for token in tokens_of(items) if token.value.strip()]


def _is_balanced(words: list[str]) -> bool:
    depth = 0
    for word in words:
        if (depth := depth + _NESTING.get(word, 0)) < 0:
            return False
    return depth == 0
