"""Turns the paths of a config file into this machine's. No shell has expanded them."""

import glob
import os
import re
import shlex
from pathlib import Path, PureWindowsPath

from resolver_gen.text import printable

BACKSLASH_ADVICE = "In double quotes a backslash starts an escape, so write paths with /"
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_FIRST_WORD = re.compile(r"""(?:\\.|"[^"]*"|'[^']*'|[^ ])*""", re.DOTALL)


class PathError(Exception):
    """Its message follows the name of the key."""


def output_path(text: str, folder: Path) -> str:
    """Return an output's path. It is a string, since a final slash means a folder."""
    return os.path.join(*folder.parts, os.path.expanduser(_portable(text)))


def input_path(text: str, folder: Path) -> Path:
    """Return an input's path.

    A file that has this very name is the one that is meant, however odd the name.
    """
    if os.path.lexists(folder / text) and text.partition("/")[0] != "~":
        return folder / text
    return Path(output_path(text, folder))


def model_paths(text: str, folder: Path) -> list[Path]:
    path = input_path(text, folder)
    if os.path.lexists(path) or glob.escape(text) == text:
        return [path]
    first, slash, rest = _portable(text).partition("/")
    if (home := os.path.expanduser(first)) != first:
        first = glob.escape(home)
    if not (matches := glob.glob(first + slash + rest, root_dir=folder, recursive=True)):
        raise PathError(f"has a pattern that matches no file: {printable(path)}. Check the path")
    return sorted(folder / match for match in matches)


def command_line(text: str, folder: Path) -> str:
    """Resolve the program of a command.

    Only the program is a path here. Its arguments may be paths on another machine.
    """
    text = text.strip()
    program = _FIRST_WORD.findall(text)[0]
    # To a shell, a backslash before a letter means nothing. It can only be Windows's separator.
    portable = re.sub(r"\\(?=[\w.])", "/", program)
    _refuse_controls(program.rstrip())
    words = shlex.split(portable + text.removeprefix(program))
    if words and "/" in words[0]:
        return shlex.join(
            [os.path.join(folder, os.path.expanduser(_portable(words[0]))), *words[1:]]
        )
    return text


def _refuse_controls(text: str) -> None:
    if control := _CONTROL.search(text):
        raise PathError(
            f"has the control character {printable(control[0])} in {printable(text)}. "
            f"{BACKSLASH_ADVICE}"
        )


def _portable(text: str) -> str:
    """Return a path with forward slashes, which every system takes."""
    _refuse_controls(text)
    if os.name != "nt" and re.match(r"[A-Za-z]:[/\\]|\\", text):
        raise PathError(
            f"starts at {printable(PureWindowsPath(text).anchor)}, a place that only Windows has. "
            "Write the path relative to this file"
        )
    text = text.replace("\\", "/")
    first, slash, _ = text.partition("/")
    if slash and first.startswith("~") and os.path.expanduser(first) == first:
        raise PathError(
            f"starts at {printable(first)}, but that home folder is unknown. Write ~/ for your "
            f"own, or ./{printable(first)} for a folder of that name"
        )
    return text
