"""Reads a C++ or TFLite Micro resolver, as people write them, without a preprocessor.

What the build defines is unknown, so each call keeps the `#if` branches that it stands in. Only
`#if 0` and the like are known to be dead.
"""

import re
from bisect import bisect_right
from pathlib import Path

from resolver_gen.errors import InputError
from resolver_gen.existing.entries import Entry, ResolverFile, unreadable
from resolver_gen.manifest import manifest
from resolver_gen.model.records import Opcode
from resolver_gen.text import printable, unescape_c, without_c_comments

_STRING = r'"(?:\\.|[^"\\\n])*+"'
_CALL = re.compile(rf"{_STRING}?|(?:(\.|->)\s*+)?\b(Add[A-Z]\w*+)\s*+\(")
_TOKEN = re.compile(rf"{_STRING}|[(),;]")
_DIRECTIVE = re.compile(r"[ \t]*+#[ \t]*+(if|ifdef|ifndef|elif|else|endif|define)\b(.*)")
_CONSTANT = re.compile(
    r"#[ \t]*+define[ \t]++(\w++)[ \t]++\(?(\d{1,9})[uU]?\)?[ \t]*+$"
    r"|\b(\w++)\s*+[={]\s*+(\d{1,9})[uU]?\s*+[;,}]",
    re.MULTILINE,
)
_CAPACITY = re.compile(r"\bMicroMutableOpResolver\s*+<([^<>;]{1,200})>")
_LONGEST_CALL = 2000
_DEEPEST_NESTING = 64

Conditions = tuple[tuple[int, str], ...]


class _Reader:
    def __init__(self, source: str, path: Path) -> None:
        self._path = path
        self._source = without_c_comments(source).replace("\\\n", " \n")
        lines = self._source.split("\n")
        self._conditions = _conditions(lines, path)
        # Dead lines are blanked, so that nothing below can find anything in them.
        lines = [
            line if live is not None else ""
            for line, live in zip(lines, self._conditions, strict=True)
        ]
        self._source = "\n".join(lines)
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", self._source))]
        self._constants: dict[str, set[int]] = {}
        for match in _CONSTANT.finditer(self._source):
            self._constants.setdefault(match[1] or match[3], set()).add(int(match[2] or match[4]))
        self._methods = {op.micro: op.name for op in manifest().ops if op.micro}

    def read(self) -> ResolverFile:
        calls = [match for match in _CALL.finditer(self._source) if match[2]]
        capacities = [(match[1], self._line(match)) for match in _CAPACITY.finditer(self._source)]
        micro = bool(capacities) or any(c[1] and c[2] in self._methods for c in calls)
        entries = [entry for call in calls if (entry := self._entry(call, micro=micro))]
        if not entries and not micro and "RegisterSelectedOps" not in self._source:
            raise InputError(
                f"{printable(self._path)}: it has no AddBuiltin, AddCustom or Micro Add call. "
                "Give the file that registers the ops."
            )
        # A template's own parameter, as in a helper for resolvers of any size, is no capacity.
        parameters = set(re.findall(r"template\s*+<[\w\s:]{0,40}?(\w++)\s*+>", self._source))
        sizes = [
            self._number(text, line) for text, line in capacities if text.strip() not in parameters
        ]
        return ResolverFile(
            self._path, "micro" if micro else "cpp", entries, max(sizes, default=None)
        )

    def _line(self, match: re.Match[str]) -> int:
        return bisect_right(self._line_starts, match.end() - 1)

    def _entry(self, call: re.Match[str], *, micro: bool) -> Entry | None:
        method, line = call[2], self._line(call)
        conditions = self._conditions[line - 1] or ()
        if method not in ("AddBuiltin", "AddCustom"):
            if micro and method in self._methods:
                registration = "".join(self._arguments(call))
                return Entry(self._methods[method], line, 1, 1, conditions, registration)
            return None
        op, *rest = self._arguments(call)
        if not rest or len(rest) > 3:
            raise unreadable(
                self._path, line, f"{method} has the wrong number of arguments", "Correct the call"
            )
        versions = [self._number(text, line) for text in rest[1:] if not micro] or [1]
        name = self._custom(op, line) if method == "AddCustom" else self._builtin(op, line)
        return Entry(name, line, versions[0], versions[-1], conditions, rest[0])

    def _arguments(self, call: re.Match[str]) -> list[str]:
        arguments, start, depth = [], call.end(), 0
        for token in _TOKEN.finditer(self._source, start, start + _LONGEST_CALL):
            if token[0] == ";":
                break
            if depth == 0 and token[0] in (",", ")"):
                arguments.append(self._source[start : token.start()].strip())
                start = token.end()
            depth += {"(": 1, ")": -1}.get(token[0], 0)
            if depth < 0:
                return arguments
        raise unreadable(
            self._path, self._line(call), f"the call of {call[2]} is not closed", "Correct it"
        )

    def _builtin(self, text: str, line: int) -> str:
        if name := re.search(r"BuiltinOperator(?:_|::)(?:BuiltinOperator_)?(\w+)", text):
            return name[1]
        if code := re.search(r"\b(\d{1,9})\s*\)?$", text):
            return Opcode(int(code[1]), 1).name
        raise unreadable(
            self._path, line, f"the op '{text}' is computed", "Name it as BuiltinOperator_NAME"
        )

    def _custom(self, text: str, line: int) -> str:
        if re.fullmatch(r"[\w:]+", text):
            name = re.escape(text.rpartition(":")[2])
            constant = re.search(rf"\b{name}\s*+(?:\[\s*+\])?\s*+=?\s*+({_STRING})", self._source)
            text = constant[1] if constant else text
        if not re.fullmatch(rf"(?:{_STRING}\s*+)++", text):
            raise unreadable(
                self._path, line, f"the name '{text}' is not defined here", "Write it as a string"
            )
        literal = "".join(part[1:-1] for part in re.findall(_STRING, text))
        return unescape_c(literal).decode(errors="replace")

    def _number(self, text: str, line: int) -> int:
        total = 0
        for term in (term.strip("() \t\n").rpartition("::")[2] for term in text.split("+")):
            literal = re.fullmatch(r"([0-9]{1,9})[uU]?", term)
            values = {int(literal[1])} if literal else self._constants.get(term, set())
            if len(values) != 1:
                raise unreadable(
                    self._path,
                    line,
                    f"'{text.strip()}' has no single value in this file",
                    "Write it as a number",
                )
            total += min(values)
        return total


def _conditions(lines: list[str], path: Path) -> list[Conditions | None]:
    """For each line, the undecided branches that it stands in, or None if it is dead."""
    stack: list[tuple[int, str, bool | None, bool]] = []
    result: list[Conditions | None] = []
    current: Conditions | None = ()
    for number, line in enumerate(lines, 1):
        if directive := _DIRECTIVE.match(line):
            word, rest = directive[1], directive[2].strip()
            value = {"0": False, "false": False, "1": True, "true": True}.get(rest)
            text = f"#{word} {rest}".strip()
            if word.startswith("if"):
                stack.append((number, text, value, value is True))
            elif word == "define":
                if stack and stack[-1][1] == f"#ifndef {rest}":  # An include guard.
                    stack[-1] = (*stack[-1][:2], True, True)
            elif not stack:
                raise unreadable(path, number, f"#{word} has no #if", "Correct the file")
            elif word == "endif":
                stack.pop()
            else:
                start, earlier, was, taken = stack.pop()
                value = False if taken else (was is False or None) if word == "else" else value
                stack.append((start, f"{text} of {earlier}"[:200], value, taken or value is True))
            if len(stack) > _DEEPEST_NESTING:
                raise unreadable(
                    path, number, f"#if is nested over {_DEEPEST_NESTING} deep", "Correct the file"
                )
            dead = any(value is False for _, _, value, _ in stack)
            current = (
                None if dead else tuple((at, text) for at, text, value, _ in stack if value is None)
            )
        result.append(current)
    if stack:
        raise unreadable(path, stack[-1][0], "this #if has no #endif", "The file may be cut short")
    return result


def read_cxx_resolver(source: str, path: Path) -> ResolverFile:
    return _Reader(source, path).read()
