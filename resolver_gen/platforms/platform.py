"""All that a build knows about where its library will run."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from resolver_gen.platforms.libc import Libc, read_libc

if TYPE_CHECKING:  # The linker is slow to import, and every command knows the platforms.
    from resolver_gen.link import FileFormat, Import

_SHARED_SHIM = Path(__file__).parents[1] / "shipped/shim"


@dataclass(frozen=True)
class Requirements:
    """What a library asks of its system: in words, as the oldest glibc, and as wheel tags."""

    needs: tuple[str, ...]
    glibc: str | None = None
    wheel_tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Platform(ABC):
    """A system on one CPU. Its `folder` holds `libc.toml`, and its own part of the `shim/`."""

    name: str
    machine: str
    """The CPU, as LiteRT's wheels name it."""
    page_size: int
    """The largest that its kernels use."""
    folder: Path
    shim_flags: tuple[str, ...] = ()
    file_format: ClassVar[str]
    """The name of a folder in `link/formats/`."""

    @property
    def linker_format(self) -> FileFormat:
        from resolver_gen.link import file_formats

        return file_formats()[self.file_format]

    @cached_property
    def libc(self) -> Libc:
        return read_libc(self.folder / "libc.toml", self.machine)

    @property
    def shim_sources(self) -> list[Path]:
        return [*sorted(_SHARED_SHIM.rglob("*.cc")), *sorted(self.folder.glob("shim/*.cc"))]

    @property
    def stored_shim(self) -> Path:
        return self.folder / "shim" / f"{self.machine}.so"

    @abstractmethod
    def is_host(self) -> bool:
        """Whether this process can load its libraries."""

    @abstractmethod
    def requirements(self, imports: Collection[Import]) -> Requirements: ...

    def objections(self, library: bytes) -> list[str]:
        """Why its loader would refuse a library, beyond what every link is checked for."""
        return []
