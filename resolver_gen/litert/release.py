"""One official build of LiteRT's library, to link from."""

import re
from dataclasses import dataclass
from pathlib import Path

from resolver_gen.errors import UnsupportedError
from resolver_gen.manifest import LITERT_RELEASES
from resolver_gen.text import listed, printable

LIBRARY = "libpywrap_litert_common.so"
SLIM_MARK = "+slim."
"""In the version of each wheel of ours."""


@dataclass(frozen=True)
class Release:
    """One official build of the library.

    `folder` holds the library and those that came with it. `machine` is None off Linux.
    """

    version: str
    machine: str | None
    folder: Path

    @property
    def tested(self) -> bool:
        return self.version in LITERT_RELEASES

    @property
    def manifest_key(self) -> str:
        return manifest_key(self.version)


def manifest_key(version: str) -> str:
    """Return the newest tested release that is no newer. Kernels only ever gain versions."""
    older = [known for known in LITERT_RELEASES if _numbers(known) <= _numbers(version)]
    return older[-1] if older else LITERT_RELEASES[0]


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def cannot_relink(release: Release, cause: object) -> UnsupportedError:
    return UnsupportedError(
        f"The library of LiteRT {release.version} cannot be relinked: {printable(cause)}. "
        f"These releases work: {listed(LITERT_RELEASES)}. Choose one with --litert-version."
    )
