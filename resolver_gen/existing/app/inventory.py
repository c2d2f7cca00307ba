"""Lists everything in an app that decides which runtime will run its models."""

import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple

from resolver_gen.errors import ZIP_ERRORS
from resolver_gen.existing.app.library import (
    STOCK_NAMES,
    NativeLibrary,
    offsets_of,
    read_library,
    zipped_size,
)
from resolver_gen.existing.app.manifest import min_sdk_version
from resolver_gen.existing.app.packages import AppFile, app_files
from resolver_gen.model.exclusions import Exclusions
from resolver_gen.model.sources import is_ios_app
from resolver_gen.platforms.android import BY_ABI
from resolver_gen.platforms.java import JAVA_LIBRARIES
from resolver_gen.shim.record import MARK

_INTERPRETER = "org/tensorflow/lite/NativeInterpreterWrapper"
_COMPILED_MODEL = "com/google/ai/edge/litert/CompiledModel"
_MOST_MANIFEST_BYTES = 5_000_000


@dataclass
class Inventory:
    """One app, with its splits.

    `classes_load` has the Java runtimes that its dex files name, if they hold `Interpreter`.
    `compiled_model` has the inner paths of the files that hold Kotlin's `CompiledModel`.
    For iOS, `libraries` has only the runtimes, and `info` is the app's Info.plist.
    """

    path: Path
    libraries: list[NativeLibrary] = field(default_factory=list)
    classes_load: set[str] = field(default_factory=set)
    compiled_model: list[str] = field(default_factory=list)
    min_sdk: int | None = None
    is_for_ios: bool = False
    info: dict[str, Any] = field(default_factory=dict)
    lookups_fail: bool = False

    @property
    def runtimes(self) -> list[NativeLibrary]:
        return [library for library in self.libraries if library.kind]

    @property
    def abis(self) -> list[str]:
        return sorted({library.abi for library in self.libraries})


def take_inventory(path: Path, exclusions: Exclusions) -> Inventory:
    if is_ios_app(path):
        from resolver_gen.existing.app.ios import IosApp  # It is slow to import.

        app = IosApp(path, exclusions)
        return Inventory(
            path, app.runtimes, is_for_ios=True, info=app.info, lookups_fail=app.lookups_fail
        )
    inventory, named = Inventory(path), set[str]()
    with app_files(path, exclusions) as files:
        for file in files:
            try:
                named |= _add(inventory, file)
            except ZIP_ERRORS:  # The search for models has reported that it cannot be read.
                if file.role == "library":
                    inventory.libraries.append(_unreadable(file))
    if _INTERPRETER in named:
        inventory.classes_load = named & {*JAVA_LIBRARIES}
    return inventory


def _add(inventory: Inventory, file: AppFile) -> set[str]:
    """Return the classes and the libraries of interest that the file names."""
    if file.role == "library":
        inventory.libraries.append(read_library(file))
    elif file.role == "manifest":
        with file.member.open() as stream:
            inventory.min_sdk = inventory.min_sdk or min_sdk_version(
                stream.read(_MOST_MANIFEST_BYTES)
            )
    else:
        with file.member.seekable() as stream:
            named = _in_jar(stream) if file.member.suffix == ".jar" else _in_dex(stream)
        inventory.compiled_model += [file.member.inner] * (_COMPILED_MODEL in named)
        return named
    return set()


def _unreadable(file: AppFile) -> NativeLibrary:
    place = file.member.label, file.member.inner, file.abi, file.size
    is_runtime = file.member.name in STOCK_NAMES
    return NativeLibrary(*place, "stock" if is_runtime else None, fault="it cannot be unpacked")


def _in_jar(stream: IO[bytes]) -> set[str]:
    with zipfile.ZipFile(stream) as jar:
        return {_COMPILED_MODEL} & {name.removesuffix(".class") for name in jar.namelist()}


def _in_dex(stream: IO[bytes]) -> set[str]:
    """Return the classes and libraries of interest that a dex file names.

    A dex file has each string once, between its length and a NUL.
    """
    texts = {name: f"L{name};" for name in (_INTERPRETER, _COMPILED_MODEL)}
    texts |= {name: name.removeprefix("lib").removesuffix(".so") for name in JAVA_LIBRARIES}
    stored = {bytes([len(text)]) + text.encode() + b"\0": name for name, text in texts.items()}
    return {stored[found] for found in offsets_of(stored, stream)}


class StockLibrary(NamedTuple):
    """A file that a slim library takes the place of."""

    path: str
    bytes: int
    zipped_bytes: int | None = None


def stock_library(apps: Iterable[Path], abi: str, name: str) -> StockLibrary | None:
    """Return the apps' stock library of that name for an ABI, or else their first one."""
    found = []
    for path in apps:
        with app_files(path, Exclusions()) as files:
            for file in files:
                if file.abi == abi and file.member.name in STOCK_NAMES:
                    with file.member.seekable() as stream:
                        if not offsets_of([MARK], stream):
                            stream.seek(0)
                            found.append(
                                StockLibrary(file.member.label, file.size, zipped_size(stream))
                            )
    return min(found, key=lambda each: not each.path.endswith(f"/{name}"), default=None)


def library_places(apps: Iterable[Path]) -> set[tuple[str, str]]:
    """Return the ABI and the name of each library of the apps. None is read."""
    places = set()
    for path in apps:
        with app_files(path, Exclusions()) as files:
            places |= {(file.abi, file.member.name) for file in files if file.role == "library"}
    return places


def targets_of(apps: Sequence[Path]) -> list[str]:
    """Return the platforms that the apps have libraries for, or all of Android's if none."""
    if all(map(is_ios_app, apps)):
        return ["ios"]
    abis = {abi for abi, _ in library_places(apps)} & {*BY_ABI}
    return [BY_ABI[abi].name for abi in sorted(abis or BY_ABI)]
