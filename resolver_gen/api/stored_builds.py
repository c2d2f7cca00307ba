"""Describes slim builds from what they record. None is run."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from resolver_gen.errors import InputError
from resolver_gen.existing.c_library import libraries_in
from resolver_gen.existing.entries import Build, ResolverFile
from resolver_gen.existing.read import read_resolver
from resolver_gen.existing.source import read_source
from resolver_gen.existing.wheel import is_wheel
from resolver_gen.shim.record import MARK
from resolver_gen.text import source_text


@dataclass(frozen=True)
class KeptOp:
    """An op that a build holds.

    `versions` is empty for an op that XNNPACK or the application has.

    `types` are those that it was built for, or `any`. The earliest builds did not record them. It
    may take others, but none of those that are `left_out`.
    """

    name: str
    versions: tuple[int, ...]
    types: tuple[str, ...]
    left_out: tuple[str, ...]
    spare: bool
    fallback: bool


@dataclass(frozen=True)
class BuildInfo:
    """What a stored build holds for one platform.

    `mode` is `default`, `--no-fallback` or `--no-xnnpack`.
    """

    build: str
    litert: str
    platform: str
    mode: str
    keep_all_types: bool
    ops: tuple[KeptOp, ...]
    signatures: tuple[str, ...]
    library: str


def builds_in(path: Path) -> list[BuildInfo]:
    files = [each.as_resolver() for each in libraries_in(path) if MARK in each.content]
    if _is_python_build(path):
        files = [read_resolver(path)]
    return [
        _describe(file, file.build, platform)
        for file in files
        if file.build
        for platform in file.build.libraries
    ]


def _is_python_build(path: Path) -> bool:
    if path.suffix.lower() == ".py":
        with suppress(InputError):  # It may be a large model, as an array.
            return "\ndef RegisterSelectedOps(" in source_text(read_source(path))
    return is_wheel(path) and "+slim." in path.name and os.path.isfile(path)


def _describe(file: ResolverFile, build: Build, platform: str) -> BuildInfo:
    versions = {entry.op: (*(entry.versions or ()),) for entry in file.entries}
    ops = tuple(
        KeptOp(
            name,
            versions.get(name, ()),
            tuple(build.types.get(name, ())),
            tuple(sorted({t for op in (name, "*") for t in file.left_out.get(op, ())})),
            spare=name in build.spare_ops,
            fallback=name in versions and name not in file.without_fallback,
        )
        for name in sorted({*versions, *(file.unlisted_ops or ())})
    )
    with_xnnpack = "--no-fallback" if file.without_fallback else "default"
    mode = with_xnnpack if build.xnnpack else "--no-xnnpack"
    place = str(file.path), build.litert, platform
    return BuildInfo(
        *place, mode, not build.trimmed, ops, (*build.signatures,), build.libraries[platform]
    )
