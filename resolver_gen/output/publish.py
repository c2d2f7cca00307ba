"""Writes results so that a crash, a kill or a full disk leaves the previous ones whole.

Every file is first written in full under a temporary name. Only then is each renamed into place,
the one that names the others last. A rename also leaves alone any process that has the old file
loaded.
"""

import os
import secrets
import sys
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from resolver_gen.errors import InputError
from resolver_gen.text import printable


def place_of(path: Path) -> str:
    """Return a key that is equal for any two names of one file, even before it exists.

    A Mac's and Windows' usual file systems ignore case, and a Mac's also how accents are composed.
    """
    real = os.path.realpath(path)
    return real if sys.platform == "linux" else unicodedata.normalize("NFD", real).casefold()


def refuse_bad_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    sources = [path for path in inputs if os.path.exists(path)]
    seen = set()
    for output in outputs:
        if any(os.path.exists(output) and output.samefile(source) for source in sources):
            raise InputError(
                f"{printable(output)}: it is one of the inputs. Choose another output."
            )
        if os.path.exists(output) and not output.is_file():
            raise InputError(
                f"{printable(output)}: it is not a regular file. Name a file to write."
            )
        if place_of(output) in seen:
            raise InputError(f"{printable(output)}: two outputs have this name. Change one.")
        seen.add(place_of(output))


def publish(files: Mapping[Path, bytes]) -> None:
    """Write the files, and put them in place in the order given. A link is written through."""
    partial: dict[Path, Path] = {}
    path = Path()
    try:
        for name, content in files.items():
            path = Path(os.path.realpath(name)) if name.is_symlink() else name
            path.parent.mkdir(parents=True, exist_ok=True)
            partial[path] = path.with_name(f".resolver-gen-{secrets.token_hex(8)}.partial")
            with partial[path].open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for path, temporary in partial.items():
            _replace(path, temporary)
    except OSError as error:
        raise InputError(
            f"{printable(path)}: cannot write it: {error.strerror}. "
            "Check the folder's permissions and free space, or choose another output."
        ) from None
    finally:
        for temporary in partial.values():
            with suppress(OSError):
                temporary.unlink()


def _replace(path: Path, new: Path) -> None:
    """Windows lets a library that is loaded be renamed, but neither replaced nor deleted.

    So it is moved aside, for the next build to remove.
    """
    if os.name != "nt":
        new.replace(path)
        return
    for earlier in path.parent.glob(".resolver-gen-*.old"):
        with suppress(OSError):
            earlier.unlink()
    try:
        new.replace(path)
    except PermissionError:
        aside = path.rename(new.with_suffix(".old"))
        try:
            new.replace(path)
        except BaseException:
            aside.rename(path)
            raise
