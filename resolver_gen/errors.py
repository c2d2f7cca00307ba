"""The errors that resolver-gen reports. Each knows the exit code that it stands for."""

import lzma
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from resolver_gen.text import counted, printable

ZIP_ERRORS = (
    zipfile.BadZipFile, zlib.error, lzma.LZMAError, OSError, EOFError, RuntimeError, ValueError,
)  # fmt: skip
"""What reading a damaged archive can raise. A damaged bzip2 stream is an `OSError`."""

Objection = tuple[str, str]
"""Why a node cannot run, and what to do about it."""


@dataclass(frozen=True)
class Problem:
    """A node that cannot run, or a fault of a whole file if `node` is None, with advice."""

    model: str
    subgraph: int | None
    node: int | None
    name: str
    op: str
    reason: str
    advice: str
    signatures: tuple[str, ...] = ()
    """Those that reach the node, in a model that has several."""

    def __str__(self) -> str:
        place = (
            f"subgraph {self.subgraph}, node {self.node} '{self.name}'"
            if self.node is not None
            else ""
        )
        if self.signatures:
            more = f" and {len(self.signatures) - 5} more" * (len(self.signatures) > 5)
            keys = ", ".join(f"'{key}'" for key in self.signatures[:5])
            place += f" (signature{'s' * (len(self.signatures) > 1)} {keys}{more})"
        return printable(": ".join(filter(None, (self.model, place, self.op, self.reason))))


def describe(problems: Sequence[Problem]) -> list[str]:
    """Return a line for each problem, then each line of advice once."""
    advice = dict.fromkeys(line for problem in problems for line in problem.advice.split("\n"))
    return [*(f"  {problem}" for problem in problems), *map(printable, advice)]


def by_cause(problems: Sequence[Problem]) -> list[Problem]:
    """Return the first node of each op, version or type, with a count of the rest."""
    causes: dict[tuple[str, ...], list[Problem]] = defaultdict(list)
    for problem in problems:
        # What follows the types is the kernel's own message, which may name a node's sizes.
        cause = problem.reason.partition("): ")[0] if problem.node is not None else problem.reason
        advice = problem.advice.partition("\n")[0]  # What follows is about one model.
        causes[problem.op, cause, advice, problem.model * (not problem.op)].append(problem)
    return [
        replace(
            same[0], reason=same[0].reason + _count(same), advice="\n".join(p.advice for p in same)
        )
        for same in causes.values()
    ]


def _count(problems: Sequence[Problem]) -> str:
    if problems[0].node is None:
        return ""
    models = len({problem.model for problem in problems})
    return f" ({counted(len(problems), 'node')}{f' in {models} models' * (models > 1)})"


class ResolverGenError(Exception):
    """A problem that the user can act on. The message names the cause and the next step."""

    exit_code = 1

    def __init__(self, message: str, problems: Sequence[Problem] = ()) -> None:
        self.heading, self.problems = message, tuple(problems)
        # A model may have hundreds of Flex nodes, so those of one op share a line.
        flex = by_cause([each for each in problems if each.op.startswith("Flex")])
        others = [each for each in problems if not each.op.startswith("Flex")]
        super().__init__("\n".join([message, *describe([*flex, *others])]))


class InputError(ResolverGenError):
    """Wrong usage, or a file that cannot be read or written."""

    exit_code = 2


class UnsupportedError(ResolverGenError):
    """The runtime cannot run a model, or its library cannot be relinked."""


class ValidationError(ResolverGenError):
    """A check of the generated files failed."""
