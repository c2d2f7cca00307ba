"""Applies `cuts.toml` to a set of models."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from pathlib import Path
from typing import Any

from resolver_gen.link import Cut
from resolver_gen.litert.registrations import Edge
from resolver_gen.model.records import Model
from resolver_gen.model.traits import (
    node_traits,
)

Facts = Mapping[str, set[str]]
"""The traits that the nodes of each op have between them."""
Matches = dict[str, list[int]]
"""What `rules_for` said of each function's names."""

ANY_OP = "*"
_NESTED_NAME = re.compile("_ZNK?(?=[0-9])")
_LENGTH = re.compile("L?([0-9]+)")


@dataclass(frozen=True, eq=False)
class Rule:
    """One cut. `needed_by` pairs an op with a trait, or with None if any node of it will do."""

    reason: str
    scope: str
    how: Cut
    source: str
    pattern: str
    needed_by: frozenset[tuple[str, str | None]]

    @cached_property
    def target(self) -> re.Pattern[str]:
        return re.compile(self.pattern)


@cache
def _table() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@cache
def rules() -> list[Rule]:
    table = _table()

    def expand(text: str) -> Iterator[str]:
        for name in map(str.strip, text.split(",")):
            yield from expand(table["groups"][name]) if name.startswith("@") else [name]

    def needs(conditions: Iterable[str], kind: str) -> frozenset[tuple[str, str | None]]:
        parts = (condition.replace("{type}", kind).partition(":") for condition in conditions)
        return frozenset(
            (op, trait or None)
            for ops, _, traits in parts
            for op, trait in product(expand(ops), expand(traits))
        )

    def lifted_by(conditions: Iterable[str], kind: str) -> frozenset[tuple[str, str | None]]:
        own = needs(conditions, kind)
        return own | mistyped if any(trait for _, trait in own) else own

    def target(patterns: str | list[str], kind: str) -> str:
        spelt = f"(?i:{kind.replace('_', '')})"
        pattern = patterns if isinstance(patterns, str) else "|".join(patterns)
        return pattern.replace("{T}", table["mangled"].get(kind, spelt))

    mistyped = needs(table["mistyped"], "")
    return [
        Rule(
            reason=section["reason"],
            scope=section["scope"],
            how=Cut(section.get("how", "trap")),
            source=cut.get("from", section.get("from", "")),
            pattern=target(cut["to"], kind),
            needed_by=lifted_by(cut.get("unless", ()), kind),
        )
        for section in table["section"]
        for cut in section["cuts"]
        for kind in cut.get("each", [""])
    ]


def short_name(symbol: str) -> str:
    """Spell a mangled symbol's qualified name out, as `cuts.toml` describes."""
    if not (start := _NESTED_NAME.match(symbol)):
        return symbol
    parts, position = [], start.end()
    while length := _LENGTH.match(symbol, position):
        position = length.end() + int(length[1])
        parts.append(symbol[length.end() : position])
    name = "::".join(part for part in parts if part != "_GLOBAL__N_1")
    name = name.removeprefix("tflite::").removeprefix("ops::builtin::")
    marker, rest = symbol[position : position + 1], symbol[position + 1 :]
    return name + {"I": "<", "E": "("}.get(marker, f"::({marker}") + rest


@cache
def rules_for(*symbols: str) -> list[int]:
    """Return the numbers of a function's rules.

    One with several names is cut only if all of them are.
    """
    first, *others = map(short_name, symbols)
    if re.match(_table()["never"], first):
        return []
    return [n for n, match in _matchers() if match(first) and all(map(match, others))]


@cache
def _matchers() -> list[tuple[int, Callable[[str], object]]]:
    return [(number, rule.target.match) for number, rule in enumerate(rules())]


def _is_source(rule: Rule, symbols: list[str]) -> bool:
    return not rule.source or any(re.match(rule.source, short_name(name)) for name in symbols)


def facts_of(models: Sequence[Model]) -> Facts:
    facts: dict[str, set[str]] = defaultdict(set)
    for model in models:
        for node, traits in zip(model.nodes(), node_traits(model), strict=True):
            facts[node.opcode.name] |= traits
    return dict(facts)


class Policy:
    """The cuts that some models allow, in the form that the linker asks for, and other `traps`.

    It adds to the `matches` that it is given.
    """

    def __init__(
        self,
        facts: Facts,
        *,
        xnnpack: bool,
        keep_all_types: bool,
        traps: Collection[Edge] = (),
        matches: Matches | None = None,
    ) -> None:
        scopes = {"always"} | (set() if xnnpack else {"no-xnnpack"})
        scopes |= set() if keep_all_types else {"trim"}
        needs = {n for op, traits in facts.items() for n in product((op, ANY_OP), (None, *traits))}
        self._facts, self._traps, self._matches = facts, traps, {} if matches is None else matches
        self.active = {
            number: rule
            for number, rule in enumerate(rules())
            if rule.scope in scopes and rule.needed_by.isdisjoint(needs)
        }
        self._applied: set[Rule] = set()

    def __call__(self, sources: list[str], targets: list[str]) -> Cut | None:
        key = " ".join(targets)
        if (numbers := self._matches.get(key)) is None:
            numbers = self._matches[key] = rules_for(*targets)
        for number in numbers:
            if (rule := self.active.get(number)) and _is_source(rule, sources):
                self._applied.add(rule)
                return rule.how
        return Cut.TRAP if self._traps and (tuple(sources), targets[0]) in self._traps else None

    def left_out(self) -> dict[str, list[str]]:
        """Return, for each op, and for any, the traits that would need something that was cut."""
        needs = {need for rule in self._applied for need in rule.needed_by}
        traits = {
            name: sorted(
                t
                for op, t in needs
                if t and op == name and (op == ANY_OP or (ANY_OP, t) not in needs)
            )
            for name in (ANY_OP, *sorted(self._facts))
        }
        return {name: missing for name, missing in traits.items() if missing}
