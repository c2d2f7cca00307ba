"""One official build of LiteRT's library, to link from."""

import re
from dataclasses import dataclass
from pathlib import Path

from resolver_gen.errors import UnsupportedError
from resolver_gen.manifest import LITERT_RELEASES, RELEASES
from resolver_gen.platforms.source import SourceWheel
from resolver_gen.text import listed, printable

SLIM_MARK = "+slim."
"""In the version of each wheel of ours."""


@dataclass(frozen=True)
class Release:
    """One official build of the library.

    `folder` holds the library and those that came with it. `source` is None if the wheel is of a
    kind that cannot be relinked.
    """

    version: str
    source: SourceWheel | None
    folder: Path

    @property
    def library(self) -> Path:
        assert self.source
        return self.folder / self.source.library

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
    source = release.source.name if release.source else ""
    working = [version for version, digests in RELEASES.items() if source in digests]
    return UnsupportedError(
        f"The library of LiteRT {release.version} cannot be relinked: {printable(cause)}. "
        f"These releases work: {listed(working)}. Choose one with --litert-version."
    )
