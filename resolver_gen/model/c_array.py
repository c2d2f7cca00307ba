"""Finds the models in C or C++ source: byte arrays, as `xxd -i` or a person writes them."""

import os
import re
from pathlib import Path

from resolver_gen.errors import InputError
from resolver_gen.model.reader import is_model
from resolver_gen.text import printable, source_text, unescape_c, without_c_comments

SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".inc", ".ino")
MOST_BYTES = 256_000_000

_STRING = r'"(?:\\.|[^"\\\n])*+"'
_INITIALIZER = re.compile(
    rf"(?:=(?:\s*+\{{)?|\{{)\s*+(?P<strings>(?:{_STRING}\s*+)++)"  # String literals, side by side,
    r"|\{(?P<elements>[^{}]*+)(?P<end>\}|\Z)",  # or a list, which the file's end may cut short.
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
_INCLUDE = re.compile(r'#[ \t]*+include[ \t]*+"([^"\n\0]++)"')
_INCBIN = re.compile(r'(?:\bINCBIN\s*+\((?:[\w\s]++,){1,2}\s*+|\.incbin\s++\\)"([^"\n\0]+?)\\?"')
_WITHIN_INITIALIZER = re.compile(r'(?:[=\]]\s*+\{|[=,]|^\s*+"[^\n]*")\s*+\Z', re.MULTILINE)
_HEAD_BYTES = 8
_MOST_INCLUDES = 1000
_LONGEST_NUMBER = 100
_DECLARATION_LENGTH = 300


def read_arrays(data: bytes, path: Path, *, must_be_whole: bool = True) -> dict[str, bytes]:
    """Return each array that holds a model, by its name."""
    label, source = str(path), without_c_comments(source_text(data))
    source, absent = _with_included_bytes(source, path)
    if starts_a_model(source) or source.lstrip().startswith('"'):  # Made to be included.
        source = f"{{{source}}}"
    arrays: dict[str, bytes] = {}
    for match in _INITIALIZER.finditer(source):
        head = _string(strings) if (strings := match["strings"]) else b""
        if not (is_model(head) if strings else starts_a_model(match["elements"])):
            continue
        declaration = source[max(0, match.start() - _DECLARATION_LENGTH) : match.start()]
        name = [f"array{len(arrays)}", *_ARRAY_NAME.findall(declaration.rpartition(";")[2])][-1]
        where = f"{printable(label)}: the array {printable(name)}"
        content = head if strings else whole_array(match, where)
        stated = _stated_length(source, name)
        if stated > len(content) + bool(strings):  # A string's length may count its NUL.
            raise InputError(
                f"{where} has {len(content):,} bytes, but its stated length is {stated}. "
                "Part of it is missing: generate it again."
            )
        arrays[f"{name}#{len(arrays) + 1}" if name in arrays else name] = content
    if absent and not arrays and must_be_whole:
        raise InputError(
            f"{printable(label)}: its array includes '{printable(absent[0])}', which is not beside "
            "it. Give that file instead."
        )
    return arrays


def included_binaries(path: Path) -> list[Path]:
    """Return the files that `INCBIN` or `.incbin` puts into a program, as Edge Impulse's exports
    do.

    The assembler finds each from the project's root, which is this folder or one above it.
    """
    source, found = without_c_comments(source_text(path.read_bytes())), []
    for name in dict.fromkeys(name.replace("\\\\", "/") for name in _INCBIN.findall(source)):
        places = (
            path.parent.joinpath(*[os.pardir] * up, name)
            for up in range(len(path.absolute().parents))
        )
        if not (place := next(filter(os.path.isfile, places), None)):
            raise InputError(
                f"{printable(path)}: it takes its bytes from '{printable(name)}', which is not in "
                "its folder or one above. Give that file instead."
            )
        with place.open("rb") as file:
            found += [place] * (
                is_model(file.read(_HEAD_BYTES)) or place.suffix.lower() == ".tflite"
            )
    return found


def _with_included_bytes(source: str, path: Path) -> tuple[str, list[str]]:
    """Put in what an `#include` within an initializer names. Also return those not found."""
    absent, allowance, position = [], MOST_BYTES - len(source), 0
    for _ in range(_MOST_INCLUDES):
        if not (match := _INCLUDE.search(source, position)):
            break
        start, position = match.span()
        if not _WITHIN_INITIALIZER.search(source[max(0, start - _DECLARATION_LENGTH) : start]):
            continue
        included = path.parent / match[1].replace("\\", "/")
        if not os.path.isfile(included):
            absent.append(match[1])
        elif (allowance := allowance - included.stat().st_size) < 0:
            raise too_large(path)
        elif not os.path.samefile(included, path):
            content = without_c_comments(source_text(included.read_bytes()))
            source, position = source[:start] + content + source[position:], start
    return source, absent


def too_large(path: Path) -> InputError:
    return InputError(
        f"{printable(path)}: it is over the limit of {MOST_BYTES:,} bytes for source code. "
        "Give the .tflite file."
    )


def starts_a_model(elements: str) -> bool:
    return is_model(_bytes(elements.split(",", _HEAD_BYTES)[:_HEAD_BYTES]))


def _stated_length(source: str, name: str) -> int:
    """Return the value of NAME_len or NAME_size, or 0 if there is none."""
    stated = re.search(rf"\b{name}_(?:len|size)\s*+=\s*+(\d{{1,18}})\b", source)
    return int(stated[1]) if stated else 0


def whole_array(match: re.Match[str], where: str) -> bytes:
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
