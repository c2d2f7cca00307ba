"""Joins modules of `shipped/` into one file's text, as SQLite does its sources."""

import ast
from collections.abc import Sequence

from resolver_gen.output.render import shipped

_OWN = "resolver_gen.shipped."


def amalgamate(names: Sequence[str]) -> str:
    """Give the modules in turn, whole but for imports of each other and from `__future__`.

    Each must come after those that it imports.
    """
    return "\n\n".join(map(_without_own_imports, map(shipped, names)))


def _without_own_imports(source: str) -> str:
    lines: list[str | None] = [*source.splitlines(keepends=True)]
    for node in ast.parse(source).body:
        if isinstance(node, ast.ImportFrom) and str(node.module).startswith((_OWN, "__future__")):
            first, last = node.lineno - 1, node.end_lineno or node.lineno
            first -= lines[first - 1] == "\n"  # The blank line that set it apart goes too.
            lines[first:last] = [None] * (last - first)
    return "".join(filter(None, lines))
