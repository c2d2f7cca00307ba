"""Finds where a file's code starts, follows it from there, and accounts for every Add call."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tree_sitter import Node

from resolver_gen.errors import InputError
from resolver_gen.existing.cxx.calls import Calls, is_constructor
from resolver_gen.existing.cxx.declarations import name_of
from resolver_gen.existing.cxx.expressions import OutOfStepsError
from resolver_gen.existing.cxx.macros import UNREAD
from resolver_gen.existing.cxx.methods import micro_methods, registers
from resolver_gen.existing.cxx.preprocess import preprocess
from resolver_gen.existing.cxx.statements import Leaving
from resolver_gen.existing.cxx.syntax import part, parts, specifiers, text
from resolver_gen.existing.cxx.unit import Unit
from resolver_gen.existing.cxx.values import Class, Failure, Function, resolvers_of
from resolver_gen.existing.entries import (
    Condition,
    Entry,
    Flags,
    Gap,
    Place,
    Resolver,
    ResolverFile,
)
from resolver_gen.text import listed, printable

_ENTRY_POINTS = ("main", "app_main", "setup", "loop")


class _Program(Calls):
    def __init__(self, unit: Unit, path: Path) -> None:
        super().__init__(unit)
        self._is_header = path.suffix.lower() not in (".c", ".cc", ".cpp", ".cxx", ".ino")
        self.declare(unit.root, self.top, ())
        self._words = {f: set(re.findall(r"\w+", text(f.node))) for f, _ in self.functions}
        types = {word for words in self._words.values() for word in words if "esolver" in word}
        self.words_that_matter = {*map(text, unit.add_calls()), *types, UNREAD}
        while (
            more := {name_of(f)[-1] for f in self._words if self._matters(f)}
            - self.words_that_matter
        ):
            self.words_that_matter |= more

    def _matters(self, function: Function) -> bool:
        return not self._words[function].isdisjoint(self.words_that_matter)

    def is_given(self, node: Node) -> bool:
        return not self.unit.place(node).file

    def follow(self) -> None:
        for node, variable in self.globals:
            if self.is_given(node):
                with suppress(Leaving):
                    declared = resolvers_of(variable.get())
                    if "extern" in specifiers(node) and not any(self.unit.add_calls()):
                        self.ledger.use(declared, node)
        loose = [
            n for n in parts(self.unit.root) if _is_statement(n) and not text(n).startswith(UNREAD)
        ]
        with suppress(Leaving):  # An excerpt has statements outside any function.
            self.run_all(loose, self.top)
        functions = [pair for pair in self.functions if self._matters(pair[0])]
        self._start_from([pair for pair in functions if self.is_given(pair[0].node)])
        if not any(r.entries or r.complete for r in self.ledger.resolvers) and not self.skipped:
            self._start_from(functions)

    def _start_from(self, functions: list[tuple[Function, Class | None]]) -> None:
        """Run first what nothing calls, then what is only handed to something, as a task is."""
        uses = {name: [*self._uses(name)] for name in {name_of(f)[-1] for f, _ in functions}}
        is_whole = any(not owner and name_of(f)[-1] in _ENTRY_POINTS for f, owner in self.functions)

        def is_orphan(function: Function, owner: Class | None) -> bool:
            name = name_of(function)[-1]
            closed = is_whole or "static" in specifiers(function.node)
            return closed and not (owner or uses[name] or name in _ENTRY_POINTS)

        def rank(pair: tuple[Function, Class | None]) -> tuple[bool, bool, bool]:
            return is_orphan(*pair), not is_constructor(*pair), bool(uses[name_of(pair[0])[-1]])

        for function, owner in sorted(functions, key=rank):
            name = name_of(function)[-1]
            if function.node.start_byte in self.visited:
                continue
            reasons = [self.why_skipped(use) for use in uses[name]]
            if reasons and all(reasons):
                self.skip([function.node], str(reasons[0]))
                continue
            is_private = "static" in specifiers(function.node) and not self._is_header
            if is_orphan(function, owner) and is_private and self.ledger.progress:
                self.skip([function.node], f"nothing calls {name}()")
                continue
            self.ledger.start_afresh(function.conditions)
            if is_orphan(function, owner):
                self.ledger.require(self.question(f"another file calls {name}()")[0])
            self._start(function, owner)

    def _start(self, function: Function, owner: Class | None) -> None:
        for variable in self.assigned:  # What the last one did may not have happened.
            variable.value = None if isinstance(variable.value, int) else variable.value
        self.assigned.clear()
        if owner:
            function = replace(function, scope=self.instance(owner).members)
        result, ending = self.enter_function(function)
        cause = result if isinstance(result, Failure) else ending and ending.cause
        if ending and isinstance(cause, Failure):
            cause.resolver.faults.append(f"{cause.reason}, and so {name_of(function)[-1]}() fails")

    def _uses(self, name: str) -> Iterator[Node]:
        return (node for node in self.unit.names(re.escape(name)) if not _is_declared(node))

    def why_skipped(self, node: Node) -> str | None:
        return next((reason for span, reason in self.skipped if node.start_byte in span), None)

    def unreached(self) -> Iterator[Node]:
        for node in self.unit.add_calls():
            known = registers(text(node))
            if known and node.start_byte not in self.ledger.reached and not _is_declared(node):
                yield node

    def is_in_use(self, node: Node) -> bool:
        """Return whether a resolver counts.

        A header's function that nothing calls is no part of the resolver.
        """
        around = (
            f.node for f in self._words if f.node.start_byte <= node.start_byte < f.node.end_byte
        )
        return self.is_given(node) or all(f.start_byte in self.visited for f in around)


def _is_statement(node: Node) -> bool:
    if node.type == "preproc_if" or node.type == "preproc_else":
        return any(map(_is_statement, parts(node))) and "function_definition" not in {
            n.type for n in parts(node)
        }
    return (
        node.type.endswith("_statement") and text(node) != ";" and not text(node).startswith(UNREAD)
    )


def _is_declared(name: Node) -> bool:
    while name.parent and name.parent.type == "qualified_identifier":
        name = name.parent
    return bool(
        name.parent
        and name.parent.type == "function_declarator"
        and part(name.parent, "declarator") == name
    )


def _distinct(program: _Program) -> list[Resolver]:
    """Drop the resolvers that repeat another.

    A function that runs twice makes its resolver twice.
    """
    ledger = program.ledger
    found = {
        (r.place, r.capacity, *((e.op, e.place) for e in r.entries)): r
        for r in reversed(ledger.resolvers)
        if r not in ledger.spare
    }
    resolvers = [*reversed(found.values())]
    filled = [r for r in resolvers if r.entries or r.gaps or r.complete or r not in ledger.borrowed]
    return filled or resolvers


def _share_between_borrowed(resolvers: list[Resolver], borrowed: dict[Resolver, str]) -> None:
    """Pool what is added to the resolvers of callers.

    Two functions that each fill their caller's resolver may be given the same one.
    """
    by_type = defaultdict(list)
    for resolver in resolvers:
        if resolver in borrowed:
            by_type[borrowed[resolver]].append((resolver, [*resolver.entries]))
    for group in by_type.values():
        for resolver, _ in group:
            for other, entries in (pair for pair in group if pair[0] is not resolver):
                said = f"if '{other.name}' on {other.place} is the same resolver"
                resolver.perhaps += [
                    replace(e, conditions=(Condition(said, True, said),)) for e in entries
                ]


def read_cxx_resolver(source: str, path: Path, flags: Flags) -> ResolverFile:
    try:
        program = _Program(unit := Unit(preprocess(source, path, flags)), path)
    except (OutOfStepsError, RecursionError, Leaving):
        raise InputError(
            f"{printable(path)}: it is too long or too deeply nested to read. Give the file that "
            "registers the ops."
        ) from None
    gaps, never_run, perhaps = program.ledger.gaps, {}, []
    try:
        program.follow()
    except (OutOfStepsError, RecursionError):
        gaps.append(Gap(Place(1), "the file is too long or too deeply nested to follow to its end"))
    for node in filter(program.is_in_use, program.unreached()):
        op, place = micro_methods().get(text(node)), unit.place(node)
        if reason := program.why_skipped(node):
            never_run[op or _op_named(node)] = f"{place} adds it, but never runs: {reason}"
        elif op:
            said = "if this use of it, which could not be followed, runs"
            perhaps.append(Entry(op, place, conditions=(Condition(said, True, said),)))
        else:
            gaps.append(Gap(place, f"this use of {text(node)} could not be followed"))
    resolvers = _distinct(program)
    if not resolvers and (perhaps or never_run or any("followed" in gap.reason for gap in gaps)):
        resolvers = [
            Resolver(
                "micro" if perhaps else "cpp",
                name="resolver",
                place=Place(1),
                versioned=not perhaps,
            )
        ]
    if not resolvers:
        absent = listed([*dict.fromkeys(n for n in unit.absent.values() if n[0] != "<")][:5])
        raise InputError(
            f"{printable(path)}: it has no AddBuiltin, AddCustom or Micro Add call. Give the file "
            "that registers the ops" + f", or -I for {absent}" * bool(absent) + "."
        )
    _share_between_borrowed(resolvers, program.ledger.borrowed)
    for resolver in resolvers:
        resolver.gaps += gaps
        resolver.perhaps += perhaps
    return ResolverFile(path, resolvers, never_run)


def _op_named(method: Node) -> str:
    call = method.parent
    while call and call.type != "call_expression":
        call = call.parent
    first = text(next(iter(parts(part(call, "arguments"))), None))
    return first.rpartition("BuiltinOperator_")[2].strip('"')
