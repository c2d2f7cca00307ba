"""Helpers for the text that people read."""

import difflib
import json
import re
from collections.abc import Iterable, Mapping, Sequence

_C_PARTS = re.compile(
    r"""(?P<raw>\b(?:u8|[uUL])?R"(?P<mark>[^\s()\\]{0,16})\(.*?(?:\)(?P=mark)"|\Z))"""
    r"""|(?P<kept>"(?:\\.|[^"\\\n])*+"?|(?<![0-9A-Fa-f])'(?:\\.|[^'\\\n])*+'?)"""
    # In Shift JIS and its kin, a character's second byte may look like a backslash.
    r"|//(?:(?<!\ufffd)\\\n|[^\n])*+|/\*.*?(?:\*/|\Z)",
    re.DOTALL,
)
_ESCAPE = re.compile(rb"\\(?:x([0-9a-fA-F]{1,2})|([0-7]{1,3})|(.))", re.DOTALL)
_CONTROLS = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))


def printable(text: object) -> str:
    """Spell out line breaks, terminal escapes and the like, so that a name stays mere text."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[object]) -> str:
    return ", ".join(map(printable, names))


def listed_shapes(shapes: Mapping[str, Sequence[int]]) -> str:
    return listed(f"{name} {[*shape]}" for name, shape in shapes.items())


def nearest(name: str, known: Iterable[str], count: int = 3) -> list[str]:
    """For a name that is misspelt, whatever its case."""
    by_lower_case = {each.lower(): each for each in sorted(known)}
    found = difflib.get_close_matches(name.lower()[:200], by_lower_case, count, cutoff=0)
    return [by_lower_case[each] for each in found]


def source_text(data: bytes) -> str:
    """Decode source code, in any Unicode encoding. Its syntax is ASCII, so others read too."""
    text = data.decode(json.detect_encoding(data), "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def without_c_comments(source: str, line_break: str = "\n") -> str:
    """Blank the comments and raw strings of C or C++ code. Every line keeps its number."""

    def blanked(part: re.Match[str]) -> str:
        return part["kept"] or ('""' if part["raw"] else " ") + line_break * part[0].count("\n")

    return _C_PARTS.sub(blanked, source)


def unescape_c(literal: str) -> bytes:
    """Return the bytes that stand between the quotes of a C literal."""

    def value(escape: re.Match[bytes]) -> bytes:
        if escape[3]:
            return bytes([_CONTROLS.get(escape[3][0], escape[3][0])]) if escape[3] != b"\n" else b""
        return bytes([int(escape[1], 16) if escape[1] else int(escape[2], 8) & 0xFF])

    return _ESCAPE.sub(value, literal.encode())
