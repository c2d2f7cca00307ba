"""Finds stock LiteRT, which is both the source of a link and the reference for its outputs."""

import csv
import hashlib
import re
import shutil
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from email.parser import HeaderParser
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from resolver_gen.errors import ZIP_ERRORS, InputError
from resolver_gen.litert.release import SLIM_MARK, Release
from resolver_gen.litert.target import Target, host_python, host_source, python_host
from resolver_gen.manifest import LITERT_RELEASES
from resolver_gen.platforms import host_platform, platforms, source_wheels, target_names
from resolver_gen.platforms.libc import numbers
from resolver_gen.platforms.platform import Platform
from resolver_gen.platforms.source import SourceWheel
from resolver_gen.text import printable

DISTRIBUTION, PACKAGE = "ai-edge-litert", "ai_edge_litert"
OLD_DISTRIBUTION, OLD_PACKAGE = "tflite-runtime", "tflite_runtime"
OLDEST_PYTHON = "3.10"
"""The oldest that the tested releases have wheels for."""
_MOST_UNPACKED_BYTES = 1_000_000_000
# What the interpreter needs: accelerators and compiler plug-ins make up the rest of a wheel.
_NEEDED = re.compile(
    rf"{PACKAGE}/(\w+\.py|_?pywrap\w+\.(so|pyd|dll)"
    r"|lib(LiteRt|pywrap_litert_common)\.(so|dylib|dll))"
)


@dataclass(frozen=True)
class StockPackage:
    """The official package for one Python and platform. It can be imported from `root`."""

    version: str
    python: str
    source: SourceWheel | None
    root: Path
    installed_bytes: int
    wheel_sha256: str | None = None
    suits_the_target: bool = True
    """If not, the target's Python is too old for it, and it is for this Python instead."""

    @property
    def release(self) -> Release:
        return Release(self.version, self.source, self.root / PACKAGE)

    @property
    def c_library(self) -> tuple[str, int]:
        """The name and the size of its own library for C programs."""
        library = self.release.library
        path = next(filter(Path.is_file, [library.with_stem("libLiteRt"), library]))
        return f"{DISTRIBUTION}'s {path.name}", path.stat().st_size

    @property
    def platform(self) -> Platform:
        """Where it is installed. A package for another system than ours has none."""
        assert self.source
        return platforms()[self.source.name]

    @property
    def runs_here(self) -> bool:
        return (self.python, self.source) == (host_python(), host_source())


def installed() -> StockPackage | None:
    """Return the stock package in this environment. A slim wheel in its place is refused."""
    _refuse_slim_files()
    try:
        distribution = metadata.distribution(DISTRIBUTION)
    except metadata.PackageNotFoundError:
        return None
    _refuse_slim(distribution.version, f"The installed {DISTRIBUTION}")
    root = Path(str(distribution.locate_file("")))
    # `distribution.files` would make a path of each row, which is slow.
    rows = csv.reader((distribution.read_text("RECORD") or "").splitlines())
    size = sum(int(row[2] or 0) for row in rows if row)
    return StockPackage(distribution.version, host_python(), host_source(), root, size)


def _refuse_slim_files() -> None:
    """Raise if a slim wheel's files are installed.

    Under the old name, a slim wheel hides or overwrites stock's files but not its metadata.
    """
    spec = find_spec(PACKAGE)
    if spec and spec.origin:
        text = Path(spec.origin).read_text(encoding="utf-8", errors="replace")
        if version := re.search(r'^__version__ = "(.+)"', text, re.MULTILINE):
            _refuse_slim(version[1], f"The installed {PACKAGE}")


def _refuse_slim(version: str, what: str) -> None:
    if SLIM_MARK in version:
        raise InputError(
            f"{what} is a slim build ({printable(version)}), which can be neither a source nor a "
            f"reference. Reinstall the stock one: pip install --force-reinstall {DISTRIBUTION}"
        )


def find_packages(targets: Sequence[Target], scratch: Path) -> list[StockPackage]:
    """Choose each target's package. A given wheel serves its platforms, and sets the release."""
    if targets[1:] and (wheel := targets[0].litert_wheel):
        given = _unpack(Path(wheel), scratch / "given")
        if any(each.platforms[0].source == given.source for each in targets):
            targets = [
                each
                if each.platforms[0].source == given.source
                else replace(
                    each, litert_wheel=None, litert_version=each.litert_version or given.version
                )
                for each in targets
            ]
    return [find_package(each, scratch / each.platforms[0].name) for each in targets]


def find_package(target: Target, scratch: Path) -> StockPackage:
    """Choose the package for a target with one platform. A wheel is unpacked into `scratch`."""
    platform, python = next(iter(target.named_platforms), None), None
    if target.command():
        platform, python = target.python
    if target.litert_wheel:
        package = _unpack(Path(target.litert_wheel), scratch)
        _refuse_conflict(package, target, platform, python)
        return package
    if not (platform := platform or host_platform()):
        raise InputError(
            f"A slim interpreter cannot be built for this Python, on {python_host()}. Name the "
            f"system that it is for with --target {target_names()}."
        )
    python = python or host_python()
    if numbers(python) < numbers(OLDEST_PYTHON):
        here = replace(target, platform=platform.name, python_command=None)
        return replace(find_package(here, scratch), suits_the_target=False)
    local = installed()
    version = target.litert_version or (local.version if local else LITERT_RELEASES[-1])
    is_here = not target.python_command
    return official_package(platform.source, version, python, scratch, is_here=is_here)


def official_package(
    kind: SourceWheel, version: str, python: str, scratch: Path, *, is_here: bool
) -> StockPackage:
    """Return the installed package if it is that one, and otherwise a download.

    Unless its Python `is_here`, that may be in a container, which sees only the scratch folder.
    """
    local = installed()
    if local and (local.version, local.python, local.source) == (version, python, kind):
        return local if is_here else _copy(local, scratch)
    from resolver_gen.litert.download import cached_wheel  # Most builds need no download.

    return _unpack(cached_wheel(version, python, kind), scratch, [kind])


def _copy(package: StockPackage, scratch: Path) -> StockPackage:
    copy = replace(package, root=scratch / "stock")
    copy.release.folder.mkdir(parents=True)
    for path in package.release.folder.iterdir():
        if _NEEDED.fullmatch(f"{PACKAGE}/{path.name}"):
            shutil.copyfile(path, copy.release.folder / path.name)
    return copy


def _refuse_conflict(
    package: StockPackage, target: Target, platform: Platform | None, python: str | None
) -> None:
    for option, wanted, found in (
        ("--target", platform and platform.source.name, package.platform.name),
        ("--target-python", python, package.python),
        ("--litert-version", target.litert_version, package.version),
    ):
        if wanted not in (None, found):
            raise InputError(
                f"{printable(target.litert_wheel)}: the wheel is for {found}, but {option} asks "
                f"for {wanted}. Drop the option, or give another wheel."
            )


def _unpack(wheel: Path, scratch: Path, kinds: Sequence[SourceWheel] = ()) -> StockPackage:
    try:
        with wheel.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            with zipfile.ZipFile(file) as archive:
                version, python, source = _identify(archive, wheel, kinds or source_wheels())
                members = [m for m in archive.infolist() if _NEEDED.fullmatch(m.filename)]
                if sum(member.file_size for member in members) > _MOST_UNPACKED_BYTES:
                    raise ValueError("it unpacks to over 1 GB")
                archive.extractall(scratch / "stock", members)
                size = sum(member.file_size for member in archive.infolist())
    except (*ZIP_ERRORS, LookupError) as error:
        cause = getattr(error, "strerror", None) or printable(error)
        raise InputError(
            f"{printable(wheel)}: cannot use it: {cause}. Give an official {DISTRIBUTION} wheel "
            "for Linux or for Apple silicon. A build for Windows takes that for Linux on x86-64."
        ) from None
    return StockPackage(version, python, source, scratch / "stock", size, digest)


def _identify(
    archive: zipfile.ZipFile, wheel: Path, kinds: Sequence[SourceWheel]
) -> tuple[str, str, SourceWheel]:
    pattern = re.compile(rf"(?:{PACKAGE}|{OLD_PACKAGE})-([\w.+]+)\.dist-info/WHEEL")
    if info := next(filter(None, map(pattern.fullmatch, archive.namelist())), None):
        _refuse_slim(info[1], printable(wheel))
    if not info or not info[0].startswith(PACKAGE):
        raise ValueError(f"it is not a wheel of {DISTRIBUTION}")
    with archive.open(info[0]) as file:
        tag = HeaderParser().parsestr(file.read(10_000).decode()).get("Tag", "")
    parts = re.fullmatch(r"cp3(\d+)-cp3\d+-(\w+)", tag)
    source = next((each for each in kinds if parts and each.has_tag(parts[2])), None)
    if not parts or not source:
        raise ValueError(f"it is built for {tag}")
    return info[1], f"3.{parts[1]}", source


def package_here(version: str, scratch: Path) -> StockPackage | None:
    """Return the package of a release, if this machine has it or can download it."""
    if (local := installed()) and local.version == version:
        return local
    if kind := host_source():
        return official_package(kind, version, host_python(), scratch / "here", is_here=True)
    return None
