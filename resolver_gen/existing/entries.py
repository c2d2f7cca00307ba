"""What the resolvers in a file register, whatever its language."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Reach = Literal["any op", "a builtin", "a custom op", "an op that Micro lacks", "no op"]


@dataclass(frozen=True)
class Flags:
    """The values of a compiler's -D, -U and -I."""

    defines: Sequence[str] = ()
    undefines: Sequence[str] = ()
    include_paths: Sequence[Path] = ()


@dataclass(frozen=True)
class Place:
    """A line of a resolver file.

    `file` is empty for the file that was given. A library has no lines, so `line` is 0 there.
    """

    line: int = 0
    file: str = ""

    def __str__(self) -> str:
        return f"line {self.line}" + f" of {self.file}" * bool(self.file)


@dataclass(frozen=True)
class Condition:
    """One answer to a question that reading cannot settle. `text` says it as a clause."""

    question: str
    answer: bool
    text: str = field(compare=False)


Conditions = tuple[Condition, ...]


def exclusive(left: Conditions, right: Conditions) -> bool:
    answers = {condition.question: condition.answer for condition in left}
    return any(answers.get(c.question, c.answer) != c.answer for c in right)


def one_always_holds(alternatives: Iterable[Iterable[Condition]], depth: int = 12) -> bool:
    """Return whether they cover every case, as the branches of an `if` and its `else` do."""
    sets = {frozenset((c.question, c.answer) for c in each) for each in alternatives}
    return _covers(sets, depth)


def _covers(sets: set[frozenset[tuple[str, bool]]], depth: int) -> bool:
    if frozenset() in sets:
        return True
    answers = {answer for each in sets for answer in each}
    both_ways = sorted(
        question for question, yes in answers if yes and (question, False) in answers
    )
    if not both_ways or not depth:
        return False
    question = max(
        both_ways, key=lambda q: sum(not {(q, True), (q, False)}.isdisjoint(s) for s in sets)
    )
    return all(
        _covers({s - {(question, yes)} for s in sets if (question, not yes) not in s}, depth - 1)
        for yes in (True, False)
    )


@dataclass(frozen=True)
class Entry:
    """One registration. `versions` is None if unknown, and `registration` gives the kernel."""

    op: str
    place: Place
    versions: range | None = range(1, 2)
    conditions: Conditions = ()
    registration: str = ""


@dataclass(frozen=True)
class Gap:
    """Something that could not be read, and what it may register.

    One that is `remote` is worth a word only when an op would otherwise be missing.
    """

    place: Place
    reason: str
    reach: Reach = "any op"
    remote: bool = False
    takes_a_slot: bool = False


@dataclass(eq=False)
class Resolver:
    """One resolver object.

    `conditions` are those under which it exists, and `faults` are reasons why filling it fails.
    `perhaps` has calls that may be on it, or on another.
    `receiver` is what stands before `Add` in a call on it. One that is `complete` starts with all
    of its runtime's ops. The earliest Micro classes are `versioned`, and spend a slot per version.
    """

    form: Literal["python", "cpp", "micro", "c"]
    entries: list[Entry] = field(default_factory=list)
    perhaps: list[Entry] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    name: str = ""
    place: Place = Place()
    receiver: str = "resolver."
    conditions: Conditions = ()
    capacity: int | None = None
    complete: bool = False
    versioned: bool = True


@dataclass(frozen=True)
class Build:
    """What a slim build records, whatever its format. The earliest have no `types`."""

    litert: str
    libraries: dict[str, str]
    """The name of each platform's library."""
    xnnpack: bool
    trimmed: bool
    types: dict[str, list[str]]
    spare_ops: list[str]
    signatures: list[str]


@dataclass(frozen=True)
class ResolverFile:
    """All that was read from one resolver file.

    `never_run` says, by op, why a call that would add it does not. The rest is a build's.
    """

    path: Path
    resolvers: list[Resolver]
    never_run: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, set[str]] = field(default_factory=dict)
    unlisted_ops: list[str] | None = None
    without_fallback: list[str] = field(default_factory=list)
    build: Build | None = None

    @property
    def entries(self) -> list[Entry]:
        return [entry for resolver in self.resolvers for entry in resolver.entries]
