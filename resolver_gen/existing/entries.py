"""What a resolver file registers, whatever its language."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from resolver_gen.errors import InputError
from resolver_gen.text import printable


@dataclass(frozen=True)
class Entry:
    """One registration.

    `conditions` are the preprocessor branches around it, each as the line of its `#if` and its own
    text. `registration` is the source text that gives the kernel. A library has no lines, so `line`
    is 0 there.
    """

    op: str
    line: int
    min_version: int = 1
    max_version: int = 1
    conditions: tuple[tuple[int, str], ...] = ()
    registration: str = ""


@dataclass(frozen=True)
class ResolverFile:
    """`capacity` is a Micro resolver's. The fields after it are a generated one's."""

    path: Path
    form: Literal["python", "cpp", "micro", "c"]
    entries: list[Entry]
    capacity: int | None = None
    left_out: dict[str, set[str]] = field(default_factory=dict)
    unlisted_ops: list[str] | None = None
    without_fallback: list[str] = field(default_factory=list)


def unreadable(path: Path, line: int, what: str, advice: str) -> InputError:
    return InputError(f"{printable(path)}: line {line}: {printable(what[:200])}. {advice}.")
