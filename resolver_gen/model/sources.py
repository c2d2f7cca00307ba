"""Opens models in every form: files, folders, apps, source code and SavedModels."""

import os
import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from resolver_gen.errors import ZIP_ERRORS, InputError
from resolver_gen.model import c_array, convert, python_array
from resolver_gen.model.exclusions import Exclusions, flag_for
from resolver_gen.model.reader import read_model
from resolver_gen.model.records import Model
from resolver_gen.model.search import Doubt, Search, Unread
from resolver_gen.text import printable

StrPath = str | os.PathLike[str]
Paths = StrPath | Sequence[StrPath]

APP_SUFFIXES = (".apk", ".aab", ".aar", ".apks", ".xapk", ".apkm")


def as_paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(p) for p in paths]


def is_app(path: Path) -> bool:
    """Return whether it is an iOS app, an Android package, or a set of those packages.

    People often rename one to .zip.
    """
    is_package = path.suffix.lower() in APP_SUFFIXES and not os.path.isdir(path)
    return is_package or is_ios_app(path) or _is_zip_of(path, r"(AndroidManifest\.xml|\.apk)$")


def is_ios_app(path: Path) -> bool:
    if os.path.isdir(path):
        return path.resolve().suffix.lower() == ".app" and os.path.isfile(path / "Info.plist")
    return path.suffix.lower() == ".ipa" or _is_zip_of(path, r"^(Payload/)?[^/]+\.app/Info\.plist$")


def _is_zip_of(path: Path, pattern: str) -> bool:
    if path.suffix.lower() == ".zip":
        with suppress(*ZIP_ERRORS), zipfile.ZipFile(path) as archive:
            return any(re.search(pattern, name) for name in archive.namelist())
    return False


def _apps_among(files: Sequence[Path]) -> list[Path]:
    """An app that is a folder is known by its Info.plist. It may hold another, for a watch."""
    folders = [file.parent for file in files if file.name == "Info.plist"]
    apps = [*filter(is_app, [*folders, *files])]
    return [app for app in apps if not {*app.parents} & {*apps}]


class NoModelError(InputError):
    """A file or a folder is sound, and holds none."""


@dataclass
class Found:
    """What some paths hold. `files` are those on disk that were named or gave a model."""

    exclusions: Exclusions
    models: list[Model] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    apps: list[Path] = field(default_factory=list)

    def refuse(self, *doubts: Doubt) -> None:
        """Raise for the first file of those kinds that could not be read."""
        for each in self.unread:
            if each.doubt in doubts:
                raise InputError(_with_way_out(each))

    def not_read(self) -> Iterator[str]:
        return (_with_way_out(each).removesuffix(".") for each in self.unread)

    def all_models(self) -> list[Model]:
        """Return the models, or raise if there is none, or if one that is there could
        not be read.
        """
        self.refuse(Doubt.BROKEN, Doubt.SEALED)
        if not self.models:
            self.refuse(Doubt.UNSEARCHED)
            if self.exclusions.labels:
                raise NoModelError("--exclude leaves no model. Narrow it, or name a model.")
            if self.apps:
                raise NoModelError(
                    f"{printable(self.apps[-1])}: it holds no model. Name your models too."
                )
            raise NoModelError("No model was given. Name at least one.")
        return self.models


def _with_way_out(unread: Unread) -> str:
    return f"{unread.message} Or leave it out with {flag_for(unread.inner)}."


def find_models(paths: Paths, exclude: Collection[str] = ()) -> Found:
    """Find every model that the paths hold, in order, and each once. An app may hold none."""
    found, models = Found(Exclusions(exclude)), dict[str, Model]()
    for path in as_paths(paths):
        search, excluded_before = Search(found.exclusions), found.exclusions.labels
        try:
            lack = _search(path, search, found.exclusions)
        except OSError as error:
            raise InputError(
                f"{printable(error.filename or path)}: cannot read it: {error.strerror}. "
                "Check the path and its permissions."
            ) from None
        apps = _apps_among(search.files)
        if not (
            search.models or search.unread or apps or found.exclusions.labels != excluded_before
        ):
            raise NoModelError(f"{printable(path)}: {lack}")
        models |= {model.label: model for model in search.models}
        found.unread += search.unread
        found.files += [path, *search.holders]
        found.apps += apps
    found.models, found.apps = [*models.values()], [*dict.fromkeys(found.apps)]
    return found


def open_models(paths: Paths, exclude: Collection[str] = ()) -> list[Model]:
    return find_models(paths, exclude).all_models()


def _search(path: Path, search: Search, exclusions: Exclusions) -> str:
    """Return what to say if it holds no model."""
    path.stat()
    if convert.needs_conversion(path):
        search.models.append(read_model(convert.convert(path), str(path), path.name))
    elif path.is_dir():
        search.in_folder(path)
        return "it holds no model. Give a folder of models, or the model itself."
    elif not path.is_file():
        return "it is a pipe or a device. Save the model to a file, and give that."
    elif not exclusions.leaves_out(str(path), path.name):
        search.in_file(path)
    if path.suffix.lower() not in (*c_array.SUFFIXES, python_array.SUFFIX):
        return "the archive holds no model. Give a .tflite file."
    return (
        "no array in it holds a TensorFlow Lite model. Give the file that defines the bytes, not "
        "one that only declares them."
    )
