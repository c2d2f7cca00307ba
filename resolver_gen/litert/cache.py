"""The cache folder, and the entries in which links keep what they have worked out.

An entry is named by a hash of what it was made from and of our own code. It is a zip file of plain
data, whose checksums show damage. It appears by one rename, so builds need no lock. A build that
cannot read or write one is only slower.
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

from resolver_gen.manifest import RELEASES_FILE

CACHE_VARIABLE = "RESOLVER_GEN_CACHE"
MOST_ENTRIES = 64
"""Of each kind. Those that were last used longest ago make room."""
_PACKAGE = Path(__file__).parents[1]
_LINKING_CODE = ("link", "litert", "platforms", "shim")


def cache_folder() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("resolver-gen"))


@cache
def _our_hash() -> bytes:
    paths = (path for folder in _LINKING_CODE for path in (_PACKAGE / folder).rglob("*"))
    sources = sorted(path for path in paths if path.suffix in (".py", ".toml"))
    sources.append(RELEASES_FILE)
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources)) + sys.byteorder.encode()).digest()


class CacheEntry:
    """One file of the cache.

    `sources` are all that the entry follows from. Their `repr` must hold the whole of each.
    """

    def __init__(self, kind: str, *sources: object) -> None:
        self._key = hashlib.sha256(_our_hash() + ascii(sources).encode()).hexdigest()
        self._path = cache_folder() / kind / f"{self._key}.zip"

    def read(self) -> dict[str, bytes]:
        """Return the parts that `write` was last given, or none."""
        parts = {}
        with suppress(Exception), zipfile.ZipFile(self._path) as archive:  # It fails in many ways.
            key, *names = archive.comment.decode().split()
            if key == self._key and names == archive.namelist():
                parts = {name: archive.read(name) for name in names}
                os.utime(self._path)
        return parts

    def write(self, parts: Mapping[str, bytes]) -> None:
        folder = self._path.parent
        partial = folder / f"{uuid.uuid4().hex}.partial"
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            try:
                with zipfile.ZipFile(partial, "w") as archive:
                    archive.comment = " ".join([self._key, *parts]).encode()
                    for name, content in parts.items():
                        archive.writestr(name, content)
                partial.replace(self._path)
            finally:
                partial.unlink(missing_ok=True)
            for stale in sorted(folder.iterdir(), key=os.path.getmtime)[:-MOST_ENTRIES]:
                stale.unlink()
