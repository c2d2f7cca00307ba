"""Follows a file's directives. Where the build decides an `#if`, every branch is kept."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from resolver_gen.errors import InputError
from resolver_gen.existing.cxx.macros import UNREAD, Line, Macros, TooManyTokensError
from resolver_gen.existing.cxx.methods import has_add_call
from resolver_gen.existing.entries import Condition, Conditions, Flags, Place
from resolver_gen.text import printable, source_text, without_c_comments

MOST_CODE_BYTES = 1_000_000
MOST_HEADER_BYTES = 64_000_000
_DEEPEST = 64
_DATA = re.compile(
    r"(?:(?<![\w.])(?:-?\d[\w.]*+|'(?:\\\w{1,3}|.)')\s*+,\s*+){300,}+"
    r'|(?:"(?:\\.|[^"\\\n])*+"\s*+){20,}+'
)
_ODD_SPACE = re.compile(r"[^\S\n]|[\x00-\x08\x0e-\x1f\u200b\ufeff]")
# What these declare is built in, and reading them would take seconds.
_RUNTIME_HEADER = re.compile(
    r"(?:^|/)(?:flatbuffers/|(?:tensorflow/lite|tflite)/(?:experimental/)?"
    r"(?:(?:c|core|kernels|schema|delegates|micro/kernels|micro/testing)/|(?:micro/)?\w+\.h$))"
)
_LOGICAL_LINE = re.compile(r"^(?:[^\n\\]++|\\\n?)*+", re.MULTILINE)
_DIRECTIVE = re.compile(r" *+# *+(\w*+)(.*)")
_HEADER_NAME = re.compile(r'"([^"\0]+)"|<([^>\0]+)>')
_ASKS_IF_DEFINED = re.compile(r"(!?)\s*defined\s*\(?\s*(\w+)\s*\)?")


@dataclass
class Choice:
    """An `#if` that the build decides. An `#elif` is another choice within `otherwise`."""

    place: Place
    conditions: tuple[Condition, Condition]
    taken: list["Item"] = field(default_factory=list)
    otherwise: list["Item"] = field(default_factory=list)


@dataclass(frozen=True)
class Absent:
    """An `#include` that was not found."""

    place: Place
    name: str


@dataclass(frozen=True)
class Code:
    """A line, with its macros expanded."""

    place: Place
    text: str


Item = Code | Choice | Absent


@dataclass
class _Branching:
    """An open `#if`: where its next branch would go, which is nowhere once one is sure to run."""

    place: Place
    outer: tuple[list[Item] | None, Conditions]
    rest: tuple[list[Item] | None, Conditions]


class _Preprocessor:
    def __init__(self, path: Path, flags: Flags) -> None:
        self._path, self._flags, self._macros = path, flags, Macros()
        self._once: set[str] = set()
        self._open: list[str] = []
        self._listing_macros: dict[str, Place] = {}
        self._allowance = MOST_CODE_BYTES
        self._items: list[Item] | None = []
        self._conditions: Conditions = ()

    def run(self, source: str) -> list[Item]:
        prelude = Path(__file__).with_name("prelude.h")
        self._file(prelude.read_text(encoding="utf-8"), prelude)
        for given in self._flags.defines:
            name, equals, value = given.partition("=")
            self._macros.add(name.partition("(")[0], f"{name} {value if equals else 1}", ())
        for name in self._flags.undefines:
            self._macros.remove(name, ())
        if (is_release := self._macros.is_defined("NDEBUG", ())) is not None:
            self._macros.define(f"assert(a) {'0' if is_release else 'TFLITE_CHECK(a)'}")
        items: list[Item] = []
        self._items = items
        if not self._file(source, self._path):
            raise InputError(
                f"{printable(self._path)}: it is over the limit of {MOST_CODE_BYTES:,} bytes of "
                "code for a C++ resolver. Give the file that registers the ops."
            )
        if not any(map(has_add_call, code_of(items))):  # Edge Impulse ships its list as a macro.
            for name, place in self._listing_macros.items():
                self._emit([(place.line, f"void {name}_used() {{ {name}; }}")], place.file)
        return items

    def _error(self, place: Place, cause: str) -> InputError:
        return InputError(
            f"{printable(self._path)}: {printable(place)}: {cause}. Correct the file, which may "
            "be cut short."
        )

    def _file(self, source: str, path: Path) -> bool:
        """Return False if there is no room left for it."""
        code = without_c_comments(_ODD_SPACE.sub(" ", source), line_break=" \\\n")
        code = _DATA.sub(lambda data: _in_place_of(data[0]), re.sub(r"\\ ++\n", r"\\\n", code))
        if (size := len(code) - code.count(" ") - code.count("\n")) > self._allowance:
            return False
        self._allowance -= size
        self._open.append(os.path.realpath(path))
        label = "" if path is self._path else path.name
        stack: list[_Branching] = []
        pending: list[Line] = []
        number, position = 1, 0
        for match in _LOGICAL_LINE.finditer(code):
            number += code.count("\n", position, match.start())
            line, position = match[0], match.start()
            if directive := _DIRECTIVE.match(line.replace("\\\n", "")):
                self._emit(pending, label)
                word, rest, place = directive[1], directive[2].strip(), Place(number, label)
                if re.fullmatch("(el)?if(n?def)?|else|endif", word):
                    self._conditional(word, rest, place, stack, code)
                elif self._items is not None:
                    self._directive(word, rest, place, path)
            elif self._items is not None:
                rows = enumerate(line.split(" \\\n"), number)
                pending += [(at, row.replace("\\\n", "")) for at, row in rows if row.strip()]
        self._emit(pending, label)
        if stack:
            raise self._error(stack[-1].place, "this #if has no #endif")
        self._open.pop()
        return True

    def _emit(self, pending: list[Line], label: str) -> None:
        if self._items is not None:
            lines = self._macros.expanded(pending)
            self._items += [Code(Place(number, label), text) for number, text in lines if text]
        pending.clear()

    def _directive(self, word: str, rest: str, place: Place, path: Path) -> None:
        name = re.match(r"[A-Za-z_]\w*", rest)
        if word == "define" and name:
            self._macros.add(name[0], rest, self._conditions)
            if not place.file and rest[name.end() :].startswith(" ") and has_add_call(rest):
                self._listing_macros[name[0]] = place
        elif word == "undef" and name:
            self._macros.remove(name[0], self._conditions)
        elif word == "pragma" and rest == "once":
            self._once.add(self._open[-1])
        elif word == "include":
            if name:
                rest = "".join(text for _, text in self._macros.expanded([(0, rest)]))
            if not self._include(rest, path) and self._items is not None:
                self._items.append(Absent(place, rest))

    def _include(self, written: str, includer: Path) -> bool:
        if not (found := _HEADER_NAME.match(written)):
            return False
        name = (found[1] or found[2]).replace("\\", "/")
        if _RUNTIME_HEADER.search(name):
            return True
        folders = chain([includer.parent] if found[1] else [], self._flags.include_paths)
        path = next((f / name for f in folders if os.path.isfile(f / name)), None)
        if not path or path.stat().st_size > MOST_HEADER_BYTES or len(self._open) >= _DEEPEST:
            return False
        if (real := os.path.realpath(path)) in self._once or self._open.count(real) > 1:
            return True
        try:
            return self._file(source_text(path.read_bytes()), path)
        except OSError:
            return False

    def _conditional(
        self, word: str, rest: str, place: Place, stack: list[_Branching], code: str
    ) -> None:
        if word.startswith("if"):
            here = (self._items, self._conditions)
            stack.append(_Branching(place, here, here))
            if len(stack) > _DEEPEST:
                raise self._error(place, f"#if is nested over {_DEEPEST} deep")
        elif not stack:
            raise self._error(place, f"#{word} has no #if")
        if word == "endif":
            self._items, self._conditions = stack.pop().outer
            return
        branching = stack[-1]
        items, conditions = self._items, self._conditions = branching.rest
        if items is None:
            return
        test = "1" if word == "else" else rest
        if word.endswith("def"):
            test = f"{'!' * word.endswith('ndef')}defined({rest})"
        asked = _ASKS_IF_DEFINED.fullmatch(test)
        answer = self._macros.decide(test, conditions)
        if answer is None and asked and asked[1] and self._is_default(asked[2], code):
            answer = True
        if answer is None:
            question, yes = (f"defined({asked[2]})", not asked[1]) if asked else (test, True)
            said = " ".join(f"#{word} {rest}".split())[:100]
            sides = (
                Condition(question, yes, f"under {said}"),
                Condition(question, not yes, f"under the #else of {said}"),
            )
            items.append(choice := Choice(place, sides))
            self._items, self._conditions = choice.taken, (*conditions, sides[0])
            branching.rest = (choice.otherwise, (*conditions, sides[1]))
        elif answer:
            branching.rest = (None, conditions)
        else:
            self._items = None

    def _is_default(self, name: str, code: str) -> bool:
        """Return whether the file defines it where the build has not, as an include guard does."""
        definition = rf"#\s*define\s+{name}\b"
        return self._macros.is_open(name) and bool(re.search(definition, code))


def _in_place_of(data: str) -> str:
    """Return a short stand-in for a large array.

    A model's bytes would take seconds to read, and say nothing of a resolver.
    """
    body = data.rstrip()
    filler = UNREAD + "," * body.endswith(",")
    return filler + " \\\n" * body.count("\n") + data[len(body) :]


def code_of(items: list[Item]) -> Iterator[str]:
    for item in items:
        if isinstance(item, Choice):
            yield from code_of([*item.taken, *item.otherwise])
        elif isinstance(item, Code):
            yield item.text


def preprocess(source: str, path: Path, flags: Flags) -> list[Item]:
    try:
        return _Preprocessor(path, flags).run(source)
    except (TooManyTokensError, RecursionError):
        cause = "its macros expand without end"
    except IndexError:  # pcpp's answer to a definition that stops halfway.
        cause = "one of its macros is malformed"
    raise InputError(f"{printable(path)}: {cause}. Correct the file.")
