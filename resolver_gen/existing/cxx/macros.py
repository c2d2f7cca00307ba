"""The macros of a file, over pcpp. A name that nothing defines or undefines stays undecided."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from pcpp import Preprocessor

from resolver_gen.existing.cxx.syntax import constant, parse
from resolver_gen.existing.entries import Conditions, exclusive

Token = Any
"""pcpp's, with a `value` and a `lineno`."""
Line = tuple[int, str]

MOST_TOKENS = 500_000
UNREAD = "__unread"
"""Stands for code that could not be put in its place."""
_WORD = re.compile(r"\w+")
_LITERAL = re.compile(r"""'(?:\\.|[^'\\])'|"(?:\\.|[^"\\])*+"?""")
_DEFINED = re.compile(r"\bdefined\b\s*(?:\(\s*(\w+)\s*\)|(\w+))")


class TooManyTokensError(Exception):
    pass


def nesting(code: str, pair: str) -> int:
    """Return how many more of some brackets a text opens than it closes."""
    code = _LITERAL.sub("", code)
    return code.count(pair[0]) - code.count(pair[1])


def spelled(tokens: list[Token]) -> str:
    return "".join(token.value for token in tokens).strip()


class Macros(Preprocessor):  # type: ignore[misc]
    def __init__(self) -> None:
        self._tokens = 0
        self._undefined: set[str] = set()
        self._depends: dict[str, Conditions] = {}
        super().__init__()

    def on_error(self, file: str, line: int, message: str) -> None:
        """Ignore pcpp's errors. A macro that is misused stays as it is, and reads as a call."""

    def expand_macros(self, tokens: list[Token], within: list[str] | None = None) -> list[Token]:
        self._tokens += len(tokens) + 1
        if self._tokens > MOST_TOKENS:
            raise TooManyTokensError
        return list(super().expand_macros(tokens, within or []))

    def expanded(self, lines: list[Line]) -> Iterator[Line]:
        """Expand the macros in some lines.

        Only lines that use a macro go through pcpp, which is slow.
        """
        index = 0
        while index < len(lines):
            number, code = lines[index]
            start, index = index, index + 1
            if self.macros.keys().isdisjoint(_WORD.findall(code)):
                yield number, code
                continue
            depth = nesting(code, "()")
            while index < len(lines) and (depth > 0 or lines[index][1].lstrip().startswith("(")):
                depth += nesting(lines[index][1], "()")
                index += 1
            tokens = []
            for number, code in lines[start:index]:
                for token in self.tokenize(f"{code} "):
                    token.lineno = number
                    tokens.append(token)
            for number, same in groupby(self.expand_macros(tokens), lambda token: token.lineno):
                yield number, spelled([*same])

    def is_defined(self, name: str, conditions: Conditions) -> bool | None:
        if not {*self._depends.get(name, ())} <= {*conditions}:
            return None
        return True if name in self.macros else False if name in self._undefined else None

    def is_open(self, name: str) -> bool:
        """Return whether only the build could have defined it so far."""
        return not (name in self.macros or name in self._undefined or name in self._depends)

    def add(self, name: str, definition: str, conditions: Conditions) -> None:
        earlier, depended = self.macros.get(name), self._depends.get(name)
        self.define(definition)
        self._depends[name] = conditions
        if not (conditions and earlier and name in self.macros):
            return
        bodies = [spelled(macro.value) for macro in (earlier, self.macros[name])]
        if bodies[0] == bodies[1]:
            if not depended or exclusive(depended[-1:], conditions[-1:]):
                self._depends[name] = depended[:-1] if depended else ()
            return
        # It has two meanings. What either would add is unknown, and so is its value.
        self._depends[name] = (*(depended or ()), *conditions)
        if re.search(rf"\bAdd|{UNREAD}", " ".join(bodies)):
            self.define(f"{name}{'' if earlier.arglist is None else '(...)'} {UNREAD};")
        else:
            self.define(f"{name} {name}")

    def remove(self, name: str, conditions: Conditions) -> None:
        if not conditions:
            self.macros.pop(name, None)
            self._undefined.add(name)
        self._depends[name] = conditions

    def decide(self, expression: str, conditions: Conditions) -> bool | None:
        """Return the truth of an `#if`, where that does not depend on the build."""

        def defined(found: re.Match[str]) -> str:
            answer = self.is_defined(found[1] or found[2], conditions)
            return UNREAD if answer is None else str(int(answer))

        def settled(tokens: list[Token]) -> str:
            for token in tokens:
                answer = self.is_defined(token.value, conditions)
                if answer is False or (answer is None and token.value in self.macros):
                    token.value = "0" if answer is False else UNREAD
            return spelled(tokens)

        tokens = self.tokenize(settled(self.tokenize(_DEFINED.sub(defined, expression))))
        tree = parse(f"({settled(self.expand_macros(tokens))});")
        value = None if tree.has_error else constant(tree)
        return None if value is None else bool(value)
