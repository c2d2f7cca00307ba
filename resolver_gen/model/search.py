"""Finds models by their content, wherever they lie in a folder or in a file.

Every file is a model, a container whose members are searched in turn, or else is scanned for the
identifier of a model inside it. What cannot be read is recorded, and never passed over in silence.

    app.apk/assets/a.bin               a model under any name
    app.apk/assets/sdk.jar/b.tflite    in a nested archive
    app.apk/assets/c.gz                compressed
    app.apk/lib/x86_64/libd.so@81920   inside another file, at that offset
"""

import os
import struct
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path
from typing import IO

from resolver_gen.errors import ZIP_ERRORS, InputError
from resolver_gen.model import c_array, containers, foreign, python_array
from resolver_gen.model.containers import CHUNK_BYTES, Member, PastLimitsError
from resolver_gen.model.exclusions import Exclusions
from resolver_gen.model.flatbuffer import Table
from resolver_gen.model.reader import IDENTIFIER, is_model, read_embedded_model, read_model
from resolver_gen.model.records import Model
from resolver_gen.text import printable

MODEL_SUFFIXES = (".tflite", ".lite", ".tfl", ".task")
MOST_IDENTIFIERS = 10_000
"""In one file that is scanned."""
_HEAD_BYTES = 2**17  # More than the zeros that align a bundle to any page.
_SCHEMA_VERSION = 3
_APPLE_DOUBLE = "._"  # macOS writes such a file beside each one, under nearly its name.
_OF_VERSION_CONTROL = (".git", ".hg", ".svn", ".dvc")


class Doubt(Enum):
    BROKEN = auto()
    """It is a damaged model, or something else under a model's name."""
    SEALED = auto()
    """It has a model's name and unknown content, as an encrypted model does."""
    UNSEARCHED = auto()
    """Nothing says that it holds a model, but it may."""


@dataclass(frozen=True)
class Unread:
    """A file that could not be searched. `message` names the file, the cause and the next step."""

    inner: str
    message: str
    doubt: Doubt


class Search:
    """Gathers all that one path holds. A fault of the named file itself raises `InputError`."""

    def __init__(self, exclusions: Exclusions) -> None:
        self.models: list[Model] = []
        self.unread: list[Unread] = []
        self.files: list[Path] = []
        """Those on disk that were read."""
        self.holders: list[Path] = []
        """Those of them that gave a model."""
        self._exclusions = exclusions

    def in_folder(self, folder: Path) -> None:
        for path, inner in self._files_below(folder):
            try:
                self.in_file(path, inner)
            except OSError as error:
                cause = f"cannot read it: {error.strerror}. Check the path and its permissions."
                self._note(str(path), inner, cause, _doubt_by_name(path.suffix.lower()))

    def _files_below(self, root: Path) -> Iterator[tuple[Path, str]]:
        """Yield the files below a folder.

        Links to folders are followed, and each folder is entered once.
        """
        entered = set()

        def below(folder: Path, start: str) -> Iterator[tuple[Path, str]]:
            entered.add(os.path.realpath(folder))
            try:
                paths = sorted(folder.iterdir())
            except OSError as error:
                cause = f"cannot read it: {error.strerror}. Check its permissions."
                return self._note(str(folder), start.rstrip("/"), cause, Doubt.UNSEARCHED)
            for path in paths:
                inner = start + path.name
                if self._exclusions.leaves_out(str(path), inner):
                    continue
                if not os.path.isdir(path):
                    is_dangling = not os.path.exists(path) and path.suffix.lower() in MODEL_SUFFIXES
                    yield from [(path, inner)] * (os.path.isfile(path) or is_dangling)
                elif os.path.realpath(path) not in entered and not _belongs_to_a_tool(path):
                    yield from below(path, f"{inner}/")

        return below(root, "")

    def in_file(self, path: Path, inner: str = "") -> None:
        self.files.append(path)
        member, count = Member.on_disk(path, inner), len(self.models)
        with member.open() as file:
            is_binary = is_model(file.read(8))
        # A folder may hold thousands of Python files, and parsing each would take long.
        if not is_binary and member.suffix in (
            *c_array.SUFFIXES,
            *[python_array.SUFFIX] * (not inner),
        ):
            self._in_source(path, inner)
        else:
            self._in_member(member)
        self.holders += [path] * (len(self.models) > count)

    def _in_source(self, path: Path, inner: str) -> None:
        if path.stat().st_size > c_array.MOST_BYTES:
            raise c_array.too_large(path)
        if is_python := path.suffix.lower() == python_array.SUFFIX:
            arrays = python_array.read_arrays(path.read_bytes(), str(path))
        else:
            arrays = c_array.read_arrays(path.read_bytes(), path, must_be_whole=not inner)
        for name, content in arrays.items():
            label = str(path) if len(arrays) == 1 else f"{path}:{name}"
            self.models.append(
                replace(read_model(content, label, path.name), found_at=inner or None)
            )
        if not inner and not is_python:  # In a folder, the search comes to those files by itself.
            for included in c_array.included_binaries(path):
                self.in_file(included)

    def _in_member(self, member: Member) -> None:
        try:
            return self._search(member)
        except (PastLimitsError, foreign.CutZipError) as error:
            cause = str(error)
        except (*ZIP_ERRORS, tarfile.TarError, struct.error) as error:
            if member.path and isinstance(error, OSError) and error.filename:
                raise
            cause = (
                f"the archive cannot be read: {printable(error)}. Download it again, or unpack it "
                "yourself."
            )
        self._note(member.label, member.inner, cause, _doubt_by_name(member.suffix))

    def _search(self, member: Member) -> None:
        has_models_name = member.suffix in MODEL_SUFFIXES
        with member.open() as file:
            head, starts = file.read(_HEAD_BYTES), list[int]()
            is_whole = is_model(head) and (
                has_models_name or not member.inner or _starts_a_model(head)
            )
            members = None if is_whole else containers.members_of(member, head)
            if not members and not (is_whole and has_models_name):  # Its weights may be gigabytes.
                starts, tail = _scan(head, file)
                members = None if is_whole else containers.members_at_end(member, tail)
        has_models = (is_whole or starts) and self._read_models(member, starts, is_whole=is_whole)
        if not members and not has_models:
            self._explain(member, head)
        if members:
            self._in_container(member, members)

    def _in_container(self, container: Member, members: Iterator[Member]) -> None:
        count, excluded = len(self.models) + len(self.unread), False
        for each in members:
            if self._exclusions.leaves_out(each.label, each.inner):
                excluded = True
            else:
                self._in_member(each)
        gave_nothing = count == len(self.models) + len(self.unread) and not excluded
        if gave_nothing and container.suffix in MODEL_SUFFIXES:
            cause = "the archive holds no model. Give a .tflite file."
            self._note(container.label, container.inner, cause, Doubt.SEALED)

    def _read_models(self, member: Member, starts: list[int], *, is_whole: bool) -> bool:
        """Return whether there was any. One that `is_whole` may still have others behind it."""
        data, end = member.mapped(), 0
        starts = [start for start in starts if _starts_a_model(memoryview(data)[start:])]
        for start in sorted({*starts, *[0] * is_whole}):
            place = f"@{start}" if start else ""
            label, inner = member.label + place, member.inner + place
            if start < end or (start and self._exclusions.leaves_out(label, inner)):
                continue
            try:
                model = read_embedded_model(memoryview(data)[start:], label, member.name)
            except InputError as error:
                if not inner:
                    raise
                doubt = Doubt.UNSEARCHED if start else Doubt.BROKEN
                self.unread.append(Unread(inner, str(error), doubt))
                continue
            end = start + model.size
            if not start:
                model = replace(model, data=data, size=len(data), file=member.path)
            is_embedded = bool(start and member.inner)
            self.models.append(replace(model, found_at=inner or None, is_embedded=is_embedded))
        return is_whole or bool(starts)

    def _explain(self, member: Member, head: bytes) -> None:
        """Say why a file that should have been a model, or may hold one, gave none."""
        known = foreign.describe(head, member.suffix)
        is_named = member.suffix in MODEL_SUFFIXES and not member.name.startswith(_APPLE_DOUBLE)
        if packed := containers.closed_format(head):
            cause = (
                f"it is packed in the {packed} format, which cannot be searched. Unpack it, and "
                "give the models inside."
            )
            self._note(member.label, member.inner, cause, _doubt_by_name(member.suffix))
        elif not member.inner or (is_named and known):
            self._note(
                member.label, member.inner, f"it is {known or foreign.UNKNOWN}", Doubt.BROKEN
            )
        elif is_named:
            cause = (
                "it lacks the TFL3 identifier, as an encrypted model does. Give the plain model "
                "too."
            )
            self._note(member.label, member.inner, cause, Doubt.SEALED)

    def _note(self, label: str, inner: str, cause: str, doubt: Doubt) -> None:
        message = f"{printable(label)}: {cause}"
        if not inner:
            raise InputError(message) from None
        self.unread.append(Unread(inner, message, doubt))


def _doubt_by_name(suffix: str) -> Doubt:
    return Doubt.BROKEN if suffix in MODEL_SUFFIXES else Doubt.UNSEARCHED


def _belongs_to_a_tool(folder: Path) -> bool:
    """Return whether a folder belongs to version control or to a virtual environment.

    Old versions and other packages' samples are not the user's models.
    """
    return folder.name in _OF_VERSION_CONTROL or os.path.isfile(folder / "pyvenv.cfg")


def _starts_a_model(data: bytes | memoryview) -> bool:
    """Return whether some bytes start a model.

    A runtime's code holds the identifier too, but no root table with the schema's version.
    """
    try:
        root = Table(data)
        return root.vtable >= 0 and root.number(0, "I") == _SCHEMA_VERSION
    except struct.error:
        return False


def _scan(head: bytes, rest: IO[bytes]) -> tuple[list[int], bytes]:
    """Return each offset at which a model may start, and the file's last bytes."""
    starts, window, position = set[int](), head, 0
    while True:
        at = 3
        while (at := window.find(IDENTIFIER, at + 1)) > 0:
            starts.add(position + at - 4)
            if len(starts) > MOST_IDENTIFIERS:
                raise PastLimitsError
        tail = window[-containers.TAIL_BYTES :]
        if not (chunk := rest.read(CHUNK_BYTES)):
            return sorted(starts), tail
        position, window = position + len(window) - len(tail), tail + chunk
