"""Finds the models in C or C++ source: byte arrays, as `xxd -i` or a person writes them."""

import re

from resolver_gen.errors import InputError
from resolver_gen.model.reader import is_model
from resolver_gen.text import printable, source_text, unescape_c, without_c_comments

SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".inc", ".ino")
MOST_BYTES = 256_000_000

_STRING = r'"(?:\\.|[^"\\\n])*+"'
_INITIALIZER = re.compile(
    r"\{(?P<elements>[^{}]*+)(?P<end>\}|\Z)"  # A list, which the end of the file may cut short,
    rf"|=\s*+(?P<strings>(?:{_STRING}\s*+)++)",  # or string literals, side by side.
    re.DOTALL,
)
_ARRAY_NAME = re.compile(r"(\w++)\s*+\[")
_NUMBER = re.compile(
    r"""
    (?: \( [\w\s:]++ \) )? \s*+  # a cast, such as (unsigned char)
    (?P<sign> [-+]? ) \s*+
    (?P<digits> \w+? )           # in any base
    [uUlL]*
    """,
    re.VERBOSE,
)
_HEAD_BYTES = 8
_LONGEST_NUMBER = 100
_DECLARATION_LENGTH = 300


def read_arrays(data: bytes, label: str) -> dict[str, bytes]:
    """Give each array that holds a model, by its name."""
    source = without_c_comments(source_text(data))
    arrays: dict[str, bytes] = {}
    for match in _INITIALIZER.finditer(source):
        if strings := match["strings"]:
            head = _string(strings)
        else:
            head = _bytes(match["elements"].split(",", _HEAD_BYTES)[:_HEAD_BYTES])
        if not is_model(head):
            continue
        declaration = source[max(0, match.start() - _DECLARATION_LENGTH) : match.start()]
        name = [f"array{len(arrays)}", *_ARRAY_NAME.findall(declaration.rpartition(";")[2])][-1]
        where = f"{printable(label)}: the array {printable(name)}"
        content = head if strings else _whole_array(match, where)
        stated = _stated_length(source, name)
        if stated > len(content) + bool(strings):  # A string's length may count its NUL.
            raise InputError(
                f"{where} has {len(content):,} bytes, but its stated length is {stated}. "
                "Part of it is missing: generate it again."
            )
        arrays[f"{name}#{len(arrays) + 1}" if name in arrays else name] = content
    return arrays


def _stated_length(source: str, name: str) -> int:
    """The value of NAME_len or NAME_size, or 0 if there is none."""
    stated = re.search(rf"\b{name}_(?:len|size)\s*+=\s*+(\d{{1,18}})\b", source)
    return int(stated[1]) if stated else 0


def _whole_array(match: re.Match[str], where: str) -> bytes:
    if not match["end"]:
        raise InputError(f"{where} never ends. The file is cut short: generate it again.")
    elements = match["elements"].rstrip().removesuffix(",").split(",")
    content = _bytes(elements)
    if len(content) < len(elements):
        element = elements[len(content)]
        before = sum(len(earlier) + 1 for earlier in elements[: len(content)])
        position = match.start("elements") + before + len(element) - len(element.lstrip())
        line = match.string.count("\n", 0, position) + 1
        raise InputError(
            f"{where} holds '{printable(element.strip()[:40])}' on line {line}, which is not a "
            "byte. Correct it, or generate the file again."
        )
    return content


def _bytes(elements: list[str]) -> bytes:
    """Convert elements up to the first that is not a byte."""
    values = {element: _byte(element.strip()) for element in set(elements)}
    content = bytearray()
    for element in elements:
        if (value := values[element]) is None:
            break
        content.append(value)
    return bytes(content)


def _byte(element: str) -> int | None:
    if len(element) > 2 and element[0] == element[-1] == "'":
        character = unescape_c(element[1:-1])
        return character[0] if len(character) == 1 else None
    if len(element) > _LONGEST_NUMBER or not (number := _NUMBER.fullmatch(element)):
        return None
    digits = number["digits"]
    try:
        value = int(number["sign"] + digits, 8 if digits.isdigit() and digits[0] == "0" else 0)
    except ValueError:
        return None
    return value & 0xFF if -128 <= value <= 255 else None


def _string(literals: str) -> bytes:
    return b"".join(unescape_c(part[1:-1]) for part in re.findall(_STRING, literals, re.DOTALL))
