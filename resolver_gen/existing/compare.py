"""Checks models against the resolvers of a file. Each part is right, wrong, or not checked."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from resolver_gen.errors import Objection, Problem
from resolver_gen.existing import lines, remarks
from resolver_gen.existing.entries import (
    Entry,
    Gap,
    Resolver,
    ResolverFile,
    exclusive,
    one_always_holds,
)
from resolver_gen.model.micro_kernels import fits
from resolver_gen.model.records import Model, Node, Opcode
from resolver_gen.model.traits import (
    node_traits,
)
from resolver_gen.selection import MICRO, Runtime, objection, problem
from resolver_gen.text import listed, printable

ADVICE = "Update the resolver, or generate it again with resolver-gen."
_PLACEHOLDER = "NeverRun"
_BUILTIN_RESOLVER_CUSTOMS = (
    "NumericVerify",
    "Mfcc",
    "AudioSpectrogram",
    "TFLite_Detection_PostProcess",
)


@dataclass
class Findings:
    problems: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)
    lines_to_add: list[str] = field(default_factory=list)
    for_micro: list[Model] = field(default_factory=list)


class _Fit:
    """One model against one resolver."""

    def __init__(
        self, model: Model, resolver: Resolver, file: ResolverFile, supplied: Collection[str]
    ) -> None:
        self.model, self.resolver, self._file = model, resolver, file
        self.problems: list[Problem] = []
        self.doubts: dict[str, None] = {}
        self.to_add: list[Opcode] = []
        self._runtime = (
            Runtime(MICRO) if resolver.form == "micro" else Runtime(slim=resolver.form != "cpp")
        )
        self._by_op: dict[str, list[Entry]] = defaultdict(list)
        for entry in (*resolver.entries, *resolver.perhaps):
            self._by_op[entry.op].append(entry)
        nodes = [*model.nodes()]
        traits = [*node_traits(model)] if file.left_out else None
        for index, node in enumerate(nodes):
            if node.opcode.name in supplied:
                continue
            if found := self._left_out(node, traits[index] if traits else set()) or self._lack(
                node
            ):
                self.problems.append(problem(model, node, found))
        if resolver.form == "cpp":
            self.problems += self._unused_opcodes({node.opcode for node in nodes})

    def _left_out(self, node: Node, traits: set[str]) -> Objection | None:
        left_out = {t for op in (node.opcode.name, "*") for t in self._file.left_out.get(op, ())}
        if missing := traits & left_out:
            return (
                f"the resolver's library was built without {listed(sorted(missing))} for it",
                ADVICE,
            )
        return None

    def _lack(self, node: Node) -> Objection | None:
        opcode, known = node.opcode, node.opcode.known
        entries = [
            e for e in self._by_op.get(opcode.name, ()) if _PLACEHOLDER not in e.registration
        ]
        if not entries:
            unlisted, delegated = self._file.unlisted_ops, bool(known and known.xnnpack)
            if (
                opcode.name in unlisted
                if unlisted is not None
                else delegated and self.resolver.form != "micro"
            ):
                return None
        typed = [e for e in entries if all(fits(node, key) for key in remarks.typed(e, node))]
        if self._is_answered(opcode, typed):
            return None
        if self.resolver.form == "micro" and not self.resolver.versioned and entries:
            first = entries[0]
            reason = f"{first.place} registers it for other types only: {first.registration}"
            return reason, "Remove the typed registration from that call."
        if not entries and (hopeless := self._hopeless(opcode)):
            return hopeless
        self.to_add.append(opcode)
        if not entries:
            return self._file.never_run.get(
                opcode.name, "the resolver does not register it"
            ), ADVICE
        ranges = listed(
            f"{e.versions.start} to {e.versions.stop - 1}" + f" ({e.place})" * bool(e.place.line)
            for e in entries
            if e.versions is not None
        )
        reason = f"needs version {opcode.version}, but the resolver registers {ranges}"
        if hopeless := self._hopeless(opcode):
            self.to_add.pop()
        return reason, hopeless[1] if hopeless else ADVICE

    def _hopeless(self, opcode: Opcode) -> Objection | None:
        """Say why no line could register an op, if that is so.

        Generating again would not help either.
        """
        found = objection(opcode, self._runtime)
        if found and opcode.kind == "custom":
            return "the resolver does not register this custom op", (
                "Register a custom op with AddCustom and your own kernel. If a delegate or another "
                "file supplies it, name it with --custom-op."
            )
        return found

    def _is_answered(self, opcode: Opcode, entries: list[Entry]) -> bool:
        """Return whether it is registered, or may be, in which case the doubt is noted."""
        resolver, op = self.resolver, opcode.name
        is_stock = (
            opcode.kind == "builtin" or op in _BUILTIN_RESOLVER_CUSTOMS or resolver.form == "micro"
        )
        if resolver.complete and is_stock and not objection(opcode, self._runtime):
            return True
        fitting = [
            e for e in entries if not resolver.versioned or opcode.version in (e.versions or ())
        ]
        if one_always_holds(entry.conditions for entry in fitting):
            return True
        doubts = [
            *(
                f"{e.place}: {op} is registered only {remarks.when(e.conditions)}"
                for e in fitting[:1]
            ),
            *(
                f"{e.place}: the versions of {op} are not known here"
                for e in entries
                if e.versions is None
            ),
        ]
        doubts = (
            doubts
            or [
                f"{gap.place}: {op} is not among the ops that could be read"
                + f", but {gap.reason}" * gap.remote
                for gap in resolver.gaps
                if _may_add(gap, opcode)
            ][:1]
        )
        self.doubts |= dict.fromkeys(doubts)
        return bool(doubts)

    def _unused_opcodes(self, used: set[Opcode]) -> Iterator[Problem]:
        for code in dict.fromkeys(self.model.opcodes):
            unused = code.kind == "builtin" and code not in used
            if unused and not self._is_answered(code, self._by_op.get(code.name, [])):
                reason = (
                    f"no node uses it, but the model lists version {code.version} and cannot load"
                )
                self.to_add += [] if objection(code, self._runtime) else [code]
                yield Problem(self.model.label, None, None, "", code.name, reason, ADVICE)

    @property
    def distance(self) -> tuple[int, bool, bool, int, int]:
        """Return a key that is least for the resolver that was most likely written for
        the model.
        """
        resolver, lacking = self.resolver, {problem.op for problem in self.problems}
        return (
            len(lacking),
            bool(self.doubts),
            resolver.complete,
            len(self.doubts),
            len(resolver.entries),
        )


def _may_add(gap: Gap, opcode: Opcode) -> bool:
    return {
        "any op": True,
        "a builtin": opcode.kind == "builtin",
        "a custom op": opcode.kind != "builtin",
        "an op that Micro lacks": not (opcode.known and opcode.known.micro),
        "no op": False,
    }[gap.reach]


def _rivals(fit: _Fit, others: Sequence[_Fit]) -> Iterator[str]:
    """Yield a doubt for each other resolver in the file that would fail.

    A resolver that would fail is no proof of a fault, but may be the one that is built.
    """
    for other in others:
        instead = fit.resolver.complete or exclusive(
            fit.resolver.conditions, other.resolver.conditions
        )
        if other.problems and not fit.problems and instead:
            lacking = listed(dict.fromkeys(problem.op for problem in other.problems))
            given = f" {remarks.when(other.resolver.conditions)}" * bool(other.resolver.conditions)
            yield (
                f"{other.resolver.place}: whether '{other.resolver.name}'{given} is the one that "
                f"runs {fit.model}. It lacks {lacking}"
            )


def compare_resolver(
    models: Sequence[Model], file: ResolverFile, supplied: Collection[str]
) -> Findings:
    found, chosen = Findings(), defaultdict[Resolver, list[_Fit]](list)
    for model in models:
        each = [_Fit(model, resolver, file, supplied) for resolver in file.resolvers]
        fit = min(each, key=lambda fit: fit.distance)
        chosen[fit.resolver].append(fit)
        found.problems += fit.problems
        found.not_checked += [*fit.doubts, *_rivals(fit, each)]
        if len(each) > 1:
            found.warnings.append(
                f"{fit.resolver.place}: of its {len(each)} resolvers, {model} was checked against "
                f"'{fit.resolver.name}', which fits it best"
            )
    for resolver in file.resolvers:
        served = [fit.model for fit in chosen.get(resolver, ())]
        to_add = [opcode for fit in chosen.get(resolver, ()) for opcode in fit.to_add]
        faults = [*dict.fromkeys(resolver.faults)]
        advice = "Remove the repeated call."
        found.problems += [
            Problem(str(file.path), None, None, "", "", fault, advice) for fault in faults
        ]
        needed = remarks.slots_needed(resolver, served)
        if resolver.capacity is not None and resolver.capacity < needed:
            found.problems.append(_too_small(file, resolver, needed))
        if served:
            found.warnings += remarks.warnings(
                resolver, served, file.build.spare_ops if file.build else ()
            )
            found.not_checked += remarks.unchecked(resolver, needed)
        if not (file.left_out or file.unlisted_ops is not None):  # A slim library lacks the code.
            found.lines_to_add += lines.to_add(
                resolver, [o for o in to_add if o.name not in file.never_run], needed
            )
    start = f"{printable(file.path)}: "
    found.warnings = [start + printable(text) for text in dict.fromkeys(found.warnings)]
    found.not_checked = [start + printable(text) for text in dict.fromkeys(found.not_checked)]
    found.for_micro = [fit.model for r, each in chosen.items() if r.form == "micro" for fit in each]
    return found


def _too_small(file: ResolverFile, resolver: Resolver, needed: int) -> Problem:
    owner = (
        f"the capacity of '{resolver.name}' on {resolver.place}"
        if len(file.resolvers) > 1
        else "its capacity"
    )
    what = (
        "versions of ops, since that older class spends a slot on each"
        if resolver.versioned
        else "ops"
    )
    reason = f"{owner} is {resolver.capacity}, but it must hold {needed} {what}"
    return Problem(str(file.path), None, None, "", "", reason, f"Raise the capacity to {needed}.")
