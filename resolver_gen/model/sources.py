"""Opens models as people hold them: files, folders, zip bundles, C arrays and SavedModels."""

import mmap
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import IO

from resolver_gen.errors import ZIP_ERRORS, InputError
from resolver_gen.model import c_array, convert, foreign, python_array
from resolver_gen.model.reader import is_model, read_model
from resolver_gen.model.records import Model
from resolver_gen.text import printable

StrPath = str | os.PathLike[str]
Paths = StrPath | Sequence[StrPath]

_MODEL_SUFFIXES = (".tflite", ".lite", ".task")
_APP_SUFFIXES = (".apk", ".aab", ".aar")
MOST_ZIP_MEMBERS = 250_000
MOST_ZIP_RATIO = 100
"""How many times its own size an archive may unpack to, beyond the first 64 MB."""
_FREE_ZIP_BYTES = 64_000_000
_DEEPEST_ZIP = 3
_HEAD_BYTES = 2**17  # More than the zeros that align a bundle to any page.


def as_paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(p) for p in paths]


def is_app(path: Path) -> bool:
    """An Android package. It may be given for its libraries alone."""
    return path.suffix.lower() in _APP_SUFFIXES and not os.path.isdir(path)


def input_files(paths: Paths, models: Iterable[Model], others: Iterable[StrPath]) -> list[Path]:
    """Every file that a command reads, and so must not overwrite."""
    found = (Path(model.label) for model in models)
    return [*as_paths(paths), *found, *map(Path, others)]


class NoModelError(InputError):
    """A file or a folder is sound, and holds none."""


def open_models(paths: Paths) -> list[Model]:
    """Read every model that the paths hold, in order, and each one once."""
    models: dict[str, Model] = {}
    lack = NoModelError("No model was given. Name at least one.")
    for path in as_paths(paths):
        try:
            models |= {model.label: model for model in _open(path)}
        except NoModelError:
            if not is_app(path):
                raise
            lack = NoModelError(f"{printable(path)}: it holds no model. Name your models too.")
        except OSError as error:
            raise InputError(
                f"{printable(error.filename or path)}: cannot read it: {error.strerror}. "
                "Check the path and its permissions."
            ) from None
    if not models:
        raise lack
    return list(models.values())


def _open(path: Path) -> list[Model]:
    path.stat()
    if convert.needs_conversion(path):
        return [read_model(convert.convert(path), str(path), path.name)]
    if path.is_dir():
        models = list(_in_folder(path))
        advice = "it holds no .tflite or .task file. Give a folder of models, or the model itself."
    elif path.is_file():
        models = _in_file(path)
        advice = (
            "no array in it holds a TensorFlow Lite model. "
            "Give the file that defines the bytes, not one that only declares them."
        )
    else:
        models, advice = [], "it is a pipe or a device. Save the model to a file, and give that."
    if not models:
        raise NoModelError(f"{printable(path)}: {advice}")
    return models


def _in_folder(folder: Path) -> Iterator[Model]:
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        may_hold_model = path.suffix.lower() in _MODEL_SUFFIXES + c_array.SUFFIXES
        if may_hold_model and not hidden and path.is_file():
            yield from _in_file(path, named=False)


def _in_file(path: Path, *, named: bool = True) -> list[Model]:
    label, suffix = str(path), path.suffix.lower()
    with path.open("rb") as file:
        if suffix not in (*c_array.SUFFIXES, python_array.SUFFIX) or is_model(file.read(8)):
            allowance = [_FREE_ZIP_BYTES + MOST_ZIP_RATIO * path.stat().st_size]
            return _in_stream(file, label, path, allowance, depth=0)
    if path.stat().st_size > c_array.MOST_BYTES:
        raise c_array.too_large(path)
    if suffix == python_array.SUFFIX:
        arrays = python_array.read_arrays(path.read_bytes(), label)
    else:
        arrays = c_array.read_arrays(path.read_bytes(), path, must_be_whole=named)
    return [
        read_model(content, label if len(arrays) == 1 else f"{label}:{name}", path.name)
        for name, content in arrays.items()
    ]


def _in_stream(
    file: IO[bytes], label: str, path: Path | None, allowance: list[int], depth: int
) -> list[Model]:
    file.seek(0)
    head, name = file.read(_HEAD_BYTES), PurePosixPath(label.replace(os.sep, "/"))
    if is_model(head):
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return [read_model(data, label, name.name, path)]
    try:
        if not zipfile.is_zipfile(file):
            cause = foreign.describe(head, name.suffix.lower())
            raise InputError(f"{printable(label)}: it is {cause}")
        with zipfile.ZipFile(file) as archive:
            if _is_inner_archive(archive, head):
                raise InputError(f"{printable(label)}: it is {foreign.CUT_ZIP}")
            models = list(_in_archive(archive, label, allowance, depth))
    except ZIP_ERRORS as error:
        raise InputError(
            f"{printable(label)}: the zip archive cannot be read: {printable(error)}. "
            "Download it again, or unpack it yourself."
        ) from None
    if not models:
        raise (InputError if depth else NoModelError)(
            f"{printable(label)}: the zip archive holds no model. Give a .tflite file."
        )
    return models


def _is_inner_archive(archive: zipfile.ZipFile, head: bytes) -> bool:
    """Whether the file lost its own directory, and this is that of a zip that it stores.

    A bundle may store other bundles, and a model with metadata ends in a zip of its labels.
    """
    start = foreign.zip_start(head)
    return start is not None and all(member.header_offset > start for member in archive.infolist())


def _in_archive(
    archive: zipfile.ZipFile, label: str, allowance: list[int], depth: int
) -> Iterator[Model]:
    members = archive.infolist()
    allowance[0] -= sum(member.file_size for member in members)
    if len(members) > MOST_ZIP_MEMBERS or allowance[0] < 0 or depth >= _DEEPEST_ZIP:
        raise InputError(
            f"{printable(label)}: the zip archive is past the limits of {MOST_ZIP_MEMBERS:,} "
            f"files, {MOST_ZIP_RATIO} times its own size and {_DEEPEST_ZIP} levels. "
            "If it is genuine, unpack it and give the .tflite files."
        )
    for member in sorted(members, key=lambda member: member.filename):
        if member.is_dir() or PurePosixPath(member.filename).name.startswith("."):
            continue
        with archive.open(member) as source:
            head = source.read(8)
            if is_model(head) or member.filename.lower().endswith(_MODEL_SUFFIXES):
                with tempfile.TemporaryFile() as copy:
                    copy.write(head)
                    shutil.copyfileobj(source, copy)
                    copy.flush()
                    inner = f"{label}/{member.filename}"
                    yield from _in_stream(copy, inner, None, allowance, depth + 1)
