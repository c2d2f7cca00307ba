"""Finds what a resolver lacks for some models, and what it has to spare."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from resolver_gen.errors import Problem
from resolver_gen.existing.entries import Entry, ResolverFile
from resolver_gen.model.facts import Table, node_traits
from resolver_gen.model.micro_kernels import differences, fits
from resolver_gen.model.records import Model, Node, Opcode
from resolver_gen.selection import problem
from resolver_gen.text import listed, printable

_ADVICE = "Update the resolver, or generate it again with resolver-gen."
_PLACEHOLDER = "NeverRun"


def compare_resolver(
    models: Sequence[Model], resolver: ResolverFile, supplied: Collection[str]
) -> tuple[list[Problem], list[str]]:
    """Give the problems and the warnings."""
    by_op: dict[str, list[Entry]] = defaultdict(list)
    for entry in resolver.entries:
        by_op[entry.op].append(entry)
    problems = []
    for model in models:
        for node, (_, _, traits) in zip(model.nodes(), node_traits(Table(model.data)), strict=True):
            kernels = [
                e for e in by_op.get(node.opcode.name, ()) if _PLACEHOLDER not in e.registration
            ]
            if node.opcode.name not in supplied and (
                reason := _lack(resolver, kernels, node, traits)
            ):
                problems.append(problem(model, node, (reason, _ADVICE)))
        if resolver.form == "cpp":
            problems += _unused_opcodes(model, by_op)
    used = {node.opcode.name for model in models for node in model.nodes()}
    needed = max(len(used), _fewest_slots(resolver.entries))
    if resolver.capacity is not None and resolver.capacity < needed:
        reason = f"its capacity is {resolver.capacity}, but it must hold {needed} ops"
        problems.append(Problem(str(resolver.path), None, None, "", "", reason, _ADVICE))
    if resolver.form == "cpp":
        used |= {code.name for model in models for code in model.opcodes if code.kind == "builtin"}
    warnings = [*_warnings(by_op, used), *_board_warnings(models, by_op)]
    return problems, [f"{printable(resolver.path)}: {text}" for text in warnings]


def unchecked(models: Sequence[Model], resolver: ResolverFile) -> Iterator[str]:
    """What reading cannot tell."""
    for model in models:
        if ops := {node.opcode.name for node in model.nodes()} & {*resolver.without_fallback}:
            yield (
                f"whether XNNPACK takes every node of {listed(sorted(ops))} in {model}, as this "
                "--no-fallback build needs. `resolver-gen verify` runs it"
            )


def _covers(entries: Sequence[Entry], opcode: Opcode) -> bool:
    return any(entry.min_version <= opcode.version <= entry.max_version for entry in entries)


def _lack(resolver: ResolverFile, entries: list[Entry], node: Node, traits: set[str]) -> str | None:
    opcode, known = node.opcode, node.opcode.known
    if missing := traits & {t for op in (opcode.name, "*") for t in resolver.left_out.get(op, ())}:
        return f"the resolver's library was built without {listed(sorted(missing))} for it"
    if not entries:
        if resolver.unlisted_ops is not None:
            excused = opcode.name in resolver.unlisted_ops
        else:
            excused = resolver.form != "micro" and bool(known and known.xnnpack)
        return None if excused else "the resolver does not register it"
    if resolver.form == "micro":
        if any(_takes_types(entry, node) for entry in entries):
            return None
        return (
            f"line {entries[0].line} registers it for other types only: {entries[0].registration}"
        )
    if _covers(entries, opcode):
        return None
    ranges = listed(
        f"{e.min_version} to {e.max_version}" + f" (line {e.line})" * bool(e.line) for e in entries
    )
    return f"needs version {opcode.version}, but the resolver registers {ranges}"


def _typed(entry: Entry, node: Node) -> dict[str, str]:
    """The typed registrations that an entry names, by their types."""
    typed = node.opcode.known.micro_typed if node.opcode.known else {}
    names = set(re.findall(r"\w+", entry.registration))
    return {key: name for key, name in typed.items() if name.rpartition(":")[2] in names}


def _takes_types(entry: Entry, node: Node) -> bool:
    return all(fits(node, key) for key in _typed(entry, node))


def _board_warnings(models: Sequence[Model], by_op: dict[str, list[Entry]]) -> Iterator[str]:
    """These are no problems, since each such registration is right on most boards."""
    for model in models:
        found = dict.fromkeys(
            (entry.line, name, reason)
            for node in model.nodes()
            for entry in by_op.get(node.opcode.name, ())
            for key, name in _typed(entry, node).items()
            if fits(node, key)
            for reason in differences(node, name)
        )
        for line, name, reason in found:
            yield f"line {line}: {name} differs from the generic registration for {model}: {reason}"


def _unused_opcodes(model: Model, by_op: dict[str, list[Entry]]) -> Iterator[Problem]:
    used = {node.opcode for node in model.nodes()}
    for code in dict.fromkeys(model.opcodes):
        if (
            code.kind == "builtin"
            and code not in used
            and not _covers(by_op.get(code.name, ()), code)
        ):
            reason = f"no node uses it, but the model lists version {code.version} and cannot load"
            yield Problem(model.label, None, None, "", code.name, reason, _ADVICE)


def _exclusive(left: Entry, right: Entry) -> bool:
    """Whether two entries stand in different branches of one `#if`."""
    branches = dict(left.conditions)
    return any(branches.get(start, text) != text for start, text in right.conditions)


def _fewest_slots(entries: list[Entry]) -> int:
    """The ops that are added whatever the build defines."""
    return len({entry.op for entry in entries if not entry.conditions})


def _warnings(by_op: dict[str, list[Entry]], used: set[str]) -> Iterator[str]:
    for op, entries in by_op.items():
        first = entries[0]
        if op not in used:
            yield f"line {first.line}: " * bool(first.line) + f"no model uses {printable(op)}"
        elif all(entry.conditions for entry in entries):
            branches = listed(
                dict.fromkeys(text for entry in entries for _, text in entry.conditions)
            )
            yield f"line {first.line}: {printable(op)} is registered only under {branches}"
        for earlier, entry in pairwise(entries):
            overlap = (
                entry.min_version <= earlier.max_version
                and earlier.min_version <= entry.max_version
            )
            if overlap and not _exclusive(earlier, entry):
                yield f"line {entry.line}: {printable(op)} is repeated from line {earlier.line}"
