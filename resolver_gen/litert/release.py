"""Finds the official LiteRT files to link from: the installed package, or a wheel."""

import hashlib
import re
import shutil
import zipfile
import zlib
from dataclasses import dataclass, replace
from email.parser import HeaderParser
from importlib import metadata
from pathlib import Path

from resolver_gen.errors import InputError, UnsupportedError
from resolver_gen.litert.target import PLATFORMS, Target, host_machine, host_python
from resolver_gen.manifest import LITERT_RELEASES
from resolver_gen.text import listed, printable

DISTRIBUTION, PACKAGE = "ai-edge-litert", "ai_edge_litert"
LIBRARY = "libpywrap_litert_common.so"
SLIM_MARK = "+slim."
WORKING_RELEASES = (
    f"These releases work: {listed(LITERT_RELEASES)}. Choose one with --litert-version."
)
_MOST_UNPACKED_BYTES = 1_000_000_000
# What the interpreter needs: accelerators and compiler plug-ins make up the rest of a wheel.
_NEEDED = re.compile(rf"{PACKAGE}/(\w+\.py|_pywrap\w+\.so|libLiteRt\.so|{LIBRARY})")


@dataclass(frozen=True)
class Release:
    """One build of LiteRT. `root` is the folder from which it can be imported."""

    version: str
    python: str
    machine: str | None
    root: Path
    installed_bytes: int
    wheel_sha256: str | None = None

    @property
    def package(self) -> Path:
        return self.root / PACKAGE

    @property
    def runs_here(self) -> bool:
        return (self.python, self.machine) == (host_python(), host_machine())

    @property
    def tested(self) -> bool:
        return self.version in LITERT_RELEASES

    @property
    def manifest_key(self) -> str:
        return manifest_key(self.version)


def manifest_key(version: str) -> str:
    """The newest tested release that is no newer. Kernels only ever gain versions."""
    older = [known for known in LITERT_RELEASES if _numbers(known) <= _numbers(version)]
    return older[-1] if older else LITERT_RELEASES[0]


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def installed() -> Release | None:
    """The stock package in this environment. A slim wheel in its place is refused."""
    try:
        distribution = metadata.distribution(DISTRIBUTION)
    except metadata.PackageNotFoundError:
        return None
    _refuse_slim(distribution.version, f"The installed {DISTRIBUTION}")
    root = Path(str(distribution.locate_file("")))
    size = sum(file.size or 0 for file in distribution.files or ())
    return Release(distribution.version, host_python(), host_machine(), root, size)


def _refuse_slim(version: str, what: str) -> None:
    if SLIM_MARK in version:
        raise InputError(
            f"{what} is a slim build ({printable(version)}), which can be neither a source nor a "
            f"reference. Reinstall the stock one: pip install --force-reinstall {DISTRIBUTION}"
        )


def find_release(target: Target, scratch: Path) -> Release:
    """Choose the release for a target. A wheel is unpacked into `scratch`."""
    target = target.as_reported()
    if target.litert_wheel:
        release = _unpack(Path(target.litert_wheel), scratch)
        Target(python_version=release.python)  # It refuses a Python that is too old.
        _refuse_conflict(release, target)
        return release
    machine, python = target.machine or host_machine(), target.python or host_python()
    if machine is None:
        raise InputError(
            "A slim interpreter runs on Linux only, so it cannot be built for this machine. "
            f"Name the machine that it is for with --target {' or '.join(PLATFORMS)}."
        )
    local = installed()
    version = target.litert_version or (local.version if local else LITERT_RELEASES[-1])
    if local and (local.version, local.python, local.machine) == (version, python, machine):
        # The target's Python may be in a container, which sees only the scratch folder.
        return _copy(local, scratch) if target.python_command else local
    from resolver_gen.litert.download import cached_wheel  # Most builds need no download.

    return _unpack(cached_wheel(version, python, machine), scratch)


def _copy(release: Release, scratch: Path) -> Release:
    copy = replace(release, root=scratch / "stock")
    copy.package.mkdir(parents=True)
    for path in release.package.iterdir():
        if _NEEDED.fullmatch(f"{PACKAGE}/{path.name}"):
            shutil.copyfile(path, copy.package / path.name)
    return copy


def _refuse_conflict(release: Release, target: Target) -> None:
    for option, wanted, found in (
        ("--target", target.machine, release.machine),
        ("--python-version", target.python, release.python),
        ("--litert-version", target.litert_version, release.version),
    ):
        if wanted not in (None, found):
            raise InputError(
                f"{printable(target.litert_wheel)}: the wheel is for {found}, but {option} asks "
                f"for {wanted}. Drop the option, or give another wheel."
            )


def _unpack(wheel: Path, scratch: Path) -> Release:
    try:
        with wheel.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            with zipfile.ZipFile(file) as archive:
                version, python, machine = _identify(archive, wheel)
                members = [m for m in archive.infolist() if _NEEDED.fullmatch(m.filename)]
                if sum(member.file_size for member in members) > _MOST_UNPACKED_BYTES:
                    raise ValueError("it unpacks to over 1 GB")
                archive.extractall(scratch / "stock", members)
                size = sum(member.file_size for member in archive.infolist())
    except (OSError, ValueError, LookupError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        cause = error.strerror if isinstance(error, OSError) else printable(error)
        raise InputError(
            f"{printable(wheel)}: cannot use it: {cause}. Give an official {DISTRIBUTION} wheel "
            "for Linux."
        ) from None
    return Release(version, python, machine, scratch / "stock", size, digest)


def _identify(archive: zipfile.ZipFile, wheel: Path) -> tuple[str, str, str]:
    pattern = re.compile(rf"{PACKAGE}-([\w.+]+)\.dist-info/WHEEL")
    if not (info := next(filter(None, map(pattern.fullmatch, archive.namelist())), None)):
        raise ValueError(f"it is not a wheel of {DISTRIBUTION}")
    _refuse_slim(info[1], printable(wheel))
    with archive.open(info[0]) as file:
        tag = HeaderParser().parsestr(file.read(10_000).decode()).get("Tag", "")
    parts = re.fullmatch(r"cp3(\d+)-cp3\d+-(?:many)?linux(?:_\d+_\d+|\d*)_(\w+)", tag)
    if not parts or f"linux-{parts[2]}" not in PLATFORMS:
        raise ValueError(f"it is built for {tag}")
    return info[1], f"3.{parts[1]}", parts[2]


def cannot_relink(release: Release, cause: object) -> UnsupportedError:
    return UnsupportedError(
        f"The library of LiteRT {release.version} cannot be relinked: {printable(cause)}. "
        f"{WORKING_RELEASES}"
    )
