"""Gets official wheels with pip, so that the user's index settings apply, and caches them.

A cached wheel is named by its hash and appears by one rename. Parallel builds therefore need no
lock, and a damaged wheel is noticed and fetched again.
"""

import hashlib
import subprocess
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

from resolver_gen.errors import ZIP_ERRORS, InputError
from resolver_gen.litert.cache import CACHE_VARIABLE, cache_folder
from resolver_gen.litert.release import SLIM_MARK
from resolver_gen.manifest import LITERT_RELEASES
from resolver_gen.platforms.source import SourceWheel
from resolver_gen.text import listed, printable


def cached_wheel(version: str, python: str, source: SourceWheel) -> Path:
    cache = cache_folder()
    folder = cache / f"litert-{version}-python{python}-{source.name}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for wheel in sorted(folder.glob("*.whl")):
            with suppress(FileNotFoundError):
                if _sha256(wheel) == wheel.stem and not _is_slim(wheel):
                    return wheel
                wheel.unlink()
        with tempfile.TemporaryDirectory(dir=folder) as partial:
            wheel = _download(version, python, source, Path(partial))
            return wheel.replace(folder / f"{_sha256(wheel)}.whl")
    except OSError as error:
        raise InputError(
            f"{printable(cache)}: cannot use the cache folder: {error.strerror}. "
            f"Set {CACHE_VARIABLE} to a folder that can be written, or use --litert-wheel."
        ) from None


def _is_slim(wheel: Path) -> bool:
    """Return whether a wheel is a slim one, which earlier releases could take from the user's
    index.
    """
    with suppress(*ZIP_ERRORS), zipfile.ZipFile(wheel) as archive:
        return any(SLIM_MARK in name for name in archive.namelist())
    return False


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _download(version: str, python: str, source: SourceWheel, folder: Path) -> Path:
    command = [
        *(sys.executable, "-P", "-m", "pip", "download", "--no-deps", "--only-binary=:all:"),
        *("--quiet", "--disable-pip-version-check", "--no-input", f"--dest={folder}"),
        *("--implementation=cp", f"--python-version={python}"),
        *(f"--platform={tag}" for tag in source.pip_platforms),
        f"ai-edge-litert==={version}",  # With two signs, a slim wheel's local version would match.
    ]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    wheel = next(folder.glob("*.whl"), None)
    if done.returncode or wheel is None:
        cause = printable(done.stderr.strip().rpartition("\n")[2].removeprefix("ERROR: "))
        raise InputError(
            f"pip could not get ai-edge-litert {version} for Python {python} on {source.name}: "
            f"{cause}. Check the version ({listed(LITERT_RELEASES)} work) and your network, "
            "or give the wheel with --litert-wheel."
        )
    if _is_slim(wheel):
        raise InputError(
            f"Your package index gives a slim build for ai-edge-litert {version}. Add the official "
            "wheel to it, or give that with --litert-wheel."
        )
    return wheel
