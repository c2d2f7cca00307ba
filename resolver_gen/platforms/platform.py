"""Everything that a build knows about the system and the CPU that a library is for."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from resolver_gen.errors import InputError
from resolver_gen.platforms.device import Device
from resolver_gen.platforms.libc import Libc, read_libc
from resolver_gen.platforms.source import SourceWheel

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
    """A system on one CPU. Its `folder` holds `libc.toml`, and its own part of the `shim/`.

    The defaults suit a desktop or a server. A subclass overrides what differs on its system.
    """

    name: str
    source: SourceWheel
    """The official wheel that the machine code comes from."""
    page_size: int
    """The largest that the system's kernels use."""
    folder: Path
    shim_flags: tuple[str, ...] = ()

    system: ClassVar[str]
    """The system's name in messages."""
    file_format: ClassVar[str]
    """The name of a folder in `link/formats/`."""
    library_suffix: ClassVar[str] = ".so"
    c_library_name: ClassVar[str] = "libtensorflowlite_c.so"
    """The name of the C library in an output that is a folder."""
    default_format: ClassVar[str] = "python"
    folder_format: ClassVar[str] = "wheel"
    """The format of an output that is a folder, unless --format names another."""
    runs_python: ClassVar[bool] = True
    ships_in_apps: ClassVar[bool] = False
    """Whether a library is zipped into an app, with no other file of the build beside it."""
    has_loader_rules: ClassVar[bool] = False
    """Whether `objections` checks anything."""
    flag_to_run: ClassVar[str] = "--target-python"
    """The flag with which validation runs a library that this machine cannot load."""
    header_sets: ClassVar[tuple[str, ...]] = ("c",)
    """The folders of `templates/` whose headers the C library serves."""
    extra_exports: ClassVar[Mapping[str, str]] = {}
    """The C library's exports that no header declares, each with the symbol that serves it."""
    sdk_templates: ClassVar[Mapping[str, str]] = {}
    """The files that an SDK has for build tools, each with its template."""

    @property
    def machine(self) -> str:
        """The CPU, as LiteRT's wheels name it."""
        return self.source.machine

    @property
    def folder_name(self) -> str:
        """The name of its folder, where an output has one for each platform."""
        return self.name

    @property
    def python_host(self) -> str:
        """`sys.platform` and the CPU, as a Python that runs there reports them."""
        return self.name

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

    def library_in_sdk(self, name: str) -> Path:
        return Path("lib", name)

    def archive_in_sdk(self, library_name: str) -> Path:
        """Return the path of the archive in an SDK.

        One `-l` finds the shared library or the archive, so their names agree.
        """
        return self.library_in_sdk(library_name).with_suffix(".a")

    @property
    def debug_file_in_folder(self) -> Path:
        """Where its debug file goes, in a folder that has those of several platforms."""
        return Path(f"{self.name}.debug")

    def refuse_misplaced(self, library: Path) -> None:
        """Raise `InputError` if the library's folder is meant for another CPU."""
        return None

    def target_suggested_by(self, output: Path) -> str | None:
        """Return the `--target` of this system that an output's folders suggest, if any."""
        return None

    def find_device(self, wanted: bool | str) -> Device:
        """Return the device that `--device` names."""
        raise InputError(f"--device has no meaning for {self.system}. Drop it.")

    @abstractmethod
    def is_host(self) -> bool:
        """Say whether this process can load the platform's libraries."""

    @abstractmethod
    def requirements(self, imports: Collection[Import]) -> Requirements: ...

    def objections(self, library: bytes) -> list[str]:
        """Say why the loader would refuse a library, beyond what every link is checked for."""
        return []
