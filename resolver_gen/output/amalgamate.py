"""Joins modules of `shipped/` into one file's text, as SQLite does its sources.

Every device stores that file, so the annotations and docstrings of its private code are left out,
and so are the comments within code.
"""

import ast
import io
import re
import tokenize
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
_PLAIN_IMPORT = re.compile(r"^(?:from \w+ )?import \w+\n", re.MULTILINE)
_EXCUSE = re.compile(r"  # type: ignore\S*")


def amalgamate(names: Sequence[str]) -> str:
    """Return the modules in turn. Each must come after those that it imports."""
    whole = "\n\n".join(_OWN_IMPORT.sub("", shipped(name)) for name in names)
    imports = {line for found in _TYPING_IMPORTS.findall(whole) for line in found.splitlines(True)}
    typing = f"{_TYPING_OPENING}{''.join(sorted(imports))}\n" if imports else ""
    whole = _without_repeated_imports(_TYPING_IMPORTS.sub("", whole))
    return typing + _without_private_notes(_without_inner_comments(_EXCUSE.sub("", whole)))


def _without_inner_comments(source: str) -> str:
    """Keep those that start a line, which head each part, and those that are for ruff."""
    lines = io.StringIO(source).readlines()
    for kind, text, (row, column), *_ in tokenize.generate_tokens(io.StringIO(source).readline):
        if kind == tokenize.COMMENT and column and not text.startswith(("# noqa", "# fmt:")):
            code = lines[row - 1][:column].rstrip()
            lines[row - 1] = code and f"{code}\n"
    return "".join(lines)


def _without_repeated_imports(source: str) -> str:
    for line in dict.fromkeys(_PLAIN_IMPORT.findall(source)):
        before, first, after = source.partition(f"\n{line}")
        source = before + first + re.sub(f"^{re.escape(line)}", "", after, flags=re.MULTILINE)
    return re.sub(r"\n{4,}", "\n\n\n", source)


def _without_private_notes(source: str) -> str:
    text = source.encode()  # The tree counts columns in bytes.
    lines = [0, *accumulate(map(len, text.splitlines(keepends=True)))]
    with PARSER:
        module = ast.parse(source)
    spans = []
    for definition in _private_definitions(module):
        if ast.get_docstring(definition) and definition.body[1:]:
            first, last = definition.body[0].lineno, definition.body[0].end_lineno or 0
            is_set_apart = text[lines[last] : lines[last + 1]] == b"\n"
            spans.append((lines[first - 1], lines[last + is_set_apart]))
        if isinstance(definition, ast.ClassDef):
            continue
        arguments = (node for node in ast.walk(definition.args) if isinstance(node, ast.arg))
        for node, mark in [
            *((a.annotation, b":") for a in arguments),
            (definition.returns, b" ->"),
        ]:
            if node and node.end_lineno and node.end_col_offset:
                start = text.rindex(mark, 0, lines[node.lineno - 1] + node.col_offset)
                spans.append((start, lines[node.end_lineno - 1] + node.end_col_offset))
    for start, end in sorted(spans, reverse=True):
        text = text[:start] + re.sub(rb"\A = ", b"=", text[end:])
    return _SPLIT_SIGNATURE.sub(r"\1\2):", text.decode())


def _private_definitions(
    parent: ast.AST, *, inside: bool = False
) -> Iterator[ast.FunctionDef | ast.ClassDef]:
    for node in ast.iter_child_nodes(parent):
        private = inside
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            private = inside or bool(re.match("_[^_]", node.name))
            if private:
                yield node
        yield from _private_definitions(node, inside=private)
