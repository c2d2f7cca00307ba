"""The cache folder, and what is kept there about each library that has been linked.

An entry is named by the hash of the library and of the code that read it. It is a zip file of plain
tables, so nothing in it is ever run and its checksums show damage. It appears by one rename, so
builds need no lock. A build that cannot read or write one is only slower.
"""

import hashlib
import os
import sys
import uuid
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

CACHE_VARIABLE = "RESOLVER_GEN_CACHE"
_PACKAGE = Path(__file__).parents[1]
_READERS = ("link/*.py", "link/arch/*.py", "link/input/*.py", "litert/cuts.*", "litert/cache.py")


def cache_folder() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("resolver-gen"))


@cache
def _our_hash() -> str:
    files = sorted(path for pattern in _READERS for path in _PACKAGE.glob(pattern))
    return hashlib.sha256(b"".join([sys.byteorder.encode(), *map(Path.read_bytes, files)])).hexdigest()


class Entry:
    def __init__(self, library: bytes) -> None:
        self._key = f"{hashlib.sha256(library).hexdigest()}-{_our_hash()[:16]}"
        self._path = cache_folder() / "analysis" / f"{self._key}.zip"

    def read(self) -> dict[str, bytes]:
        """The tables that `write` was last given, or none."""
        try:
            with zipfile.ZipFile(self._path) as archive:
                key, *names = archive.comment.decode().split()
                if key == self._key and names == archive.namelist():
                    return {name: archive.read(name) for name in names}
        except Exception:  # zipfile has many ways to fail on a damaged header.
            return {}
        return {}

    def write(self, tables: Mapping[str, bytes]) -> None:
        partial = self._path.with_name(f"{uuid.uuid4().hex}.partial")
        with suppress(OSError):
            try:
                partial.parent.mkdir(parents=True, exist_ok=True)
                with zipfile.ZipFile(partial, "w") as archive:
                    archive.comment = " ".join([self._key, *tables]).encode()
                    for name, content in tables.items():
                        archive.writestr(name, content)
                partial.replace(self._path)
            finally:
                partial.unlink(missing_ok=True)
