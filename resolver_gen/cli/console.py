"""Prints results: progress on a terminal, plain text in a pipe, and JSON on request."""

import json
import logging
import math
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import typer

from resolver_gen.cli import options
from resolver_gen.errors import ResolverGenError
from resolver_gen.stages import LOG, stage

JSON_FORMAT_VERSION = 1
_LABEL_WIDTH = 13


def _finite(value: Any) -> Any:
    """Replace the numbers that are not finite. JSON has no NaN, which a model's scale can be."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(*, ok: bool = True, **fields: Any) -> None:
    print(
        json.dumps(_finite({"format_version": JSON_FORMAT_VERSION, "ok": ok, **fields}), indent=2)
    )


@contextmanager
def working(console: options.Console) -> Iterator[Callable[[str], None]]:
    """Yield a function that shows progress, and turn an error into a message and an exit code."""
    if console.verbose:
        LOG.addHandler(logging.StreamHandler())
        LOG.setLevel(logging.INFO)
    try:
        with (
            stage("In all"),
            _spinner(shown=sys.stderr.isatty() and not console.verbose) as progress,
        ):
            yield progress
    except ResolverGenError as error:
        if console.as_json:
            problems = [asdict(problem) for problem in error.problems]
            print_json(ok=False, error=str(error), exit_code=error.exit_code, problems=problems)
        print(f"error: {error}", file=sys.stderr)
        raise typer.Exit(error.exit_code) from None


@contextmanager
def _spinner(*, shown: bool) -> Iterator[Callable[[str], None]]:
    if not shown:
        yield lambda _: None
        return
    from rich.console import Console  # Slow to import, and scripts never need it.
    from rich.text import Text

    with Console(stderr=True).status("") as status:
        yield lambda step: status.update(Text(step))


def field(label: str, lines: Iterable[str]) -> None:
    """Print lines beside a label."""
    for index, line in enumerate(lines):
        print(f"{'' if index else label:<{_LABEL_WIDTH}}{line}")


def wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, 100 - _LABEL_WIDTH, break_long_words=False, break_on_hyphens=False)


def table(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> list[str]:
    """Align columns. Those in `right` hold numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.rjust(width) if column in right else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
