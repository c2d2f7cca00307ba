"""Finds the models in Python source: lists of bytes and bytes literals. It never runs the file."""

import ast
import re
import warnings
from collections.abc import Iterator

from resolver_gen.errors import InputError
from resolver_gen.model import c_array
from resolver_gen.model.reader import is_model
from resolver_gen.parsing import PARSER
from resolver_gen.text import printable, source_text

SUFFIX = ".py"
# A model's list would take gigabytes as a syntax tree, so only each literal is parsed.
_STRING = "|".join(
    rf"{quote * 3}(?:\\.|[^\\])*?{quote * 3}|{quote}(?:\\.|[^{quote}\\\n])*+{quote}"
    for quote in "'\""
)
_STRING = f"(?:{_STRING})"
_COMMENT = re.compile(rf"({_STRING})|#[^\n]*+", re.DOTALL)
_LITERAL = re.compile(
    rf"(?P<bytes>(?:\b[bB]{_STRING}(?:\s|\\\n|\+)*+)++)|{_STRING}"
    r"|[(\[](?P<elements>[^()\[\]'\"]*+)(?P<end>[)\]]|\Z)",
    re.DOTALL,
)
_NAME = re.compile(r"^\s*+(\w++)[^=\n]*+=", re.MULTILINE)


def read_arrays(data: bytes, label: str) -> dict[str, bytes]:
    """Return each literal that holds a model, by its name."""
    source = _COMMENT.sub(lambda part: part[1] or "", source_text(data))
    arrays: dict[str, bytes] = {}
    for match in _LITERAL.finditer(source):
        before = source[max(0, match.start() - 300) : match.start()]
        name = [f"array{len(arrays)}", *_NAME.findall(before)][-1]
        where = f"{printable(label)}: {printable(name)}"
        content = b"".join(_pieces(match["bytes"], where)) if match["bytes"] else b""
        if match["elements"] and c_array.starts_a_model(match["elements"]):
            content = c_array.whole_array(match, where)
        if is_model(content):
            arrays[f"{name}#{len(arrays) + 1}" if name in arrays else name] = content
    return arrays


def _pieces(literals: str, where: str) -> Iterator[bytes]:
    for literal in re.findall(_STRING, literals, re.DOTALL):
        try:
            with PARSER, warnings.catch_warnings(action="ignore"):
                piece = ast.literal_eval(f"b{literal}")
            yield piece
        except (SyntaxError, ValueError) as error:
            raise InputError(
                f"{where} is not a valid bytes literal: {printable(error)}. Generate it again."
            ) from None
