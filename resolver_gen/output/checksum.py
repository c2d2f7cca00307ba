"""Signs generated text, so that a later build can tell whether someone has edited it."""

import hashlib
import re

_LABEL = "resolver-gen checksum:"  # Short, so that no formatter wraps the line.
_LINE = re.compile("(?://|#)" + "".join(_LABEL.split()) + "([0-9a-f]{16})")
_DIGITS = 16


def _digest(dense: str) -> str:
    return hashlib.sha256(dense.encode(errors="replace")).hexdigest()[:_DIGITS]


def _without_white_space(text: str) -> str:
    return "".join(text.split())


def signed(text: str, comment: str) -> str:
    """Add a last line. `comment` is what starts one in that language."""
    return f"{text}{comment} {_LABEL} {_digest(_without_white_space(text))}\n"


def was_edited(text: str) -> bool:
    """Return whether a generated file was edited.

    White space and line endings do not count. A file with no checksum cannot tell.
    """
    dense = _without_white_space(text)
    line = _LINE.search(dense)
    return bool(line and line[1] != _digest(dense[: line.start()] + dense[line.end() :]))
