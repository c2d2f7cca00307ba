"""Joins modules of `shipped/` into one file's text, as SQLite does its sources.

Every device stores that file, so what only our own type check needs is left out.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from resolver_gen.output.render import shipped
from resolver_gen.parsing import PARSER

# With the blank line that sets it apart.
_OWN_IMPORT = re.compile(
    r"^\n?from (__future__|resolver_gen\.shipped\.[\w.]+) import (\([^)]*\)|.*)\n", re.MULTILINE
)
_TYPING_OPENING = "TYPE_CHECKING = False\nif TYPE_CHECKING:\n"
_TYPING_IMPORTS = re.compile(rf"^{_TYPING_OPENING}((?:    from .*\n)+)\n", re.MULTILINE)
_SPLIT_SIGNATURE = re.compile(r"(def \w+\()\n +(.{,64})\n +\):")
_EXCUSE = re.compile(r"  # type: ignore\S*")


def amalgamate(names: Sequence[str]) -> str:
    """Return the modules in turn. Each must come after those that it imports."""
    whole = "\n\n".join(_OWN_IMPORT.sub("", shipped(name)) for name in names)
    imports = {line for found in _TYPING_IMPORTS.findall(whole) for line in found.splitlines(True)}
    typing = f"{_TYPING_OPENING}{''.join(sorted(imports))}\n" if imports else ""
    return typing + _without_private_types(_EXCUSE.sub("", _TYPING_IMPORTS.sub("", whole)))


def _without_private_types(source: str) -> str:
    text = source.encode()  # The tree counts columns in bytes.
    lines = [0, *accumulate(map(len, text.splitlines(keepends=True)))]
    with PARSER:
        module = ast.parse(source)
    spans = []
    for function in _private_functions(module):
        arguments = (node for node in ast.walk(function.args) if isinstance(node, ast.arg))
        for node, mark in [*((a.annotation, b":") for a in arguments), (function.returns, b" ->")]:
            if node and node.end_lineno and node.end_col_offset:
                start = text.rindex(mark, 0, lines[node.lineno - 1] + node.col_offset)
                spans.append((start, lines[node.end_lineno - 1] + node.end_col_offset))
    for start, end in sorted(spans, reverse=True):
        text = text[:start] + re.sub(rb"\A = ", b"=", text[end:])
    return _SPLIT_SIGNATURE.sub(r"\1\2):", text.decode())


def _private_functions(parent: ast.AST, *, inside: bool = False) -> Iterator[ast.FunctionDef]:
    for node in ast.iter_child_nodes(parent):
        is_named = isinstance(node, ast.FunctionDef | ast.ClassDef)
        private = inside or (is_named and bool(re.match("_[^_]", getattr(node, "name", ""))))
        if private and isinstance(node, ast.FunctionDef):
            yield node
        yield from _private_functions(node, inside=private)
