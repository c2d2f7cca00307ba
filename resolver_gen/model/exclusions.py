"""The patterns of `--exclude`, which leave files of a folder or of an archive out."""

import fnmatch
import glob
import re
import shlex
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from resolver_gen.errors import InputError, Problem
from resolver_gen.model.records import Model
from resolver_gen.text import printable


class Exclusions:
    """A pattern matches a run of a path's parts, at any depth. It also records what it left out.

    `mlkit*`, `assets/mlkit*` and `*.tflite` all match `base/assets/mlkit_models/a.tflite`.
    """

    def __init__(self, patterns: Collection[str] = ()) -> None:
        if isinstance(patterns, str):
            raise InputError("exclude is a list. Put the string in one.")
        self._expressions = {pattern: _expression(pattern) for pattern in patterns}
        self._used: set[str] = set()
        self._labels: dict[str, None] = {}

    def leaves_out(self, label: str, inner: str) -> bool:
        """Return whether a file is excluded.

        `inner` is the part of `label` within what the user named.
        """
        root = label.removesuffix(inner).replace("\\", "/")
        matching = [
            pattern
            for pattern, expression in self._expressions.items()
            # A report's whole label may be pasted, but no pattern reaches above the root.
            if expression.fullmatch(root + inner if _tidy(pattern).startswith(root) else inner)
        ]
        self._used.update(matching)
        if matching:
            self._labels[label] = None
        return bool(matching)

    @property
    def labels(self) -> tuple[str, ...]:
        return (*self._labels,)

    def warnings(self) -> Iterator[str]:
        for pattern in self._expressions:
            if pattern not in self._used:
                yield f"--exclude {printable(pattern)} matches nothing"


def flag_for(inner: str) -> str:
    """Return the flag that leaves one file out."""
    return printable(f"--exclude {shlex.quote(glob.escape(inner))}")


def with_way_out(problems: Iterable[Problem], models: Iterable[Model]) -> list[Problem]:
    """Add to the advice about each model that the user did not name."""
    ways = {
        model.label: (
            f"\nIf {printable(model.found_at)} is not for this runtime, as another SDK's model is "
            f"not, leave it out with {flag_for(model.found_at)}."
        )
        for model in models
        if model.found_at
    }
    return [replace(each, advice=each.advice + ways.get(each.model, "")) for each in problems]


def refusal_of_embedded(model: Model, problems: Iterable[Problem]) -> str:
    """Return the note that replaces a problem, for a model that lies inside another file."""
    first = next(problem for problem in problems if problem.model == model.label)
    return (
        f"{first}. It lies inside another file, so it may be another runtime's. If so, leave it "
        f"out with {flag_for(model.found_at or '')}"
    )


def _tidy(pattern: str) -> str:
    return pattern.replace("\\", "/").removeprefix("./").rstrip("/")


def _expression(pattern: str) -> re.Pattern[str]:
    core = _tidy(pattern).removeprefix("**/")
    forms = (before + core + after for before in ("", "*/") for after in ("", "/*"))
    return re.compile("|".join(map(fnmatch.translate, forms)))
