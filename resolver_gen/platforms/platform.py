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
_FOR_ANY_SYSTEM = (".", "api", "jni", "python")


@dataclass(frozen=True)
class Requirements:
    """What a library asks of its system: in words, as the oldest glibc, and as wheel tags."""

    needs: tuple[str, ...]
    glibc: str | None = None
    wheel_tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Chip:
    """A generation of a system's CPUs, with the `extensions` of the instruction set that it added.

    The system confirms one of the `probes` on this chip and on later ones. `needs` goes into the
    summary of a build that needs it, and `refusal` is the error on an older one.
    """

    name: str
    extensions: tuple[str, ...] = ()
    probes: tuple[str, ...] = ()
    needs: str = ""
    refusal: str = ""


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
    shim_folders: tuple[str, ...] = ()
    """Those in `shipped/shim/` that it takes, besides its source's."""

    system: ClassVar[str]
    """The system's name in messages."""
    file_format: ClassVar[str]
    """The name of a folder in `link/formats/`."""
    library_prefix: ClassVar[str] = "lib"
    library_suffix: ClassVar[str] = ".so"
    c_library_name: ClassVar[str] = "libtensorflowlite_c.so"
    """The name of the C library in an output that is a folder."""
    default_format: ClassVar[str] = "python"
    folder_format: ClassVar[str] = "wheel"
    """The format of an output that is a folder, unless --format names another."""
    has_other_formats: ClassVar[bool] = True
    has_archives: ClassVar[bool] = True
    has_debug_files: ClassVar[bool] = True
    runs_python: ClassVar[bool] = True
    ships_in_apps: ClassVar[bool] = False
    """Whether a library is zipped into an app, with no other file of the build beside it."""
    has_loader_rules: ClassVar[bool] = False
    """Whether `objections` checks anything."""
    flag_to_run: ClassVar[str] = "--target-python"
    """The flag with which validation runs a library that this machine cannot load."""
    never_checked: ClassVar[tuple[str, ...]] = ()
    """What no validation covers for this system."""
    chips: ClassVar[tuple[Chip, ...]] = ()
    """From the oldest, if the source's code may need more than some devices have."""
    stored_libraries: ClassVar[tuple[str, ...]] = ()
    """Patterns that find a library in a folder, if no ending tells it."""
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
    def stock_wheel(self) -> SourceWheel:
        """The official wheel that validation compares with. If that is not the source, it is
        another compiler's build, and rounds in its own way.
        """
        return self.source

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
        names = *_FOR_ANY_SYSTEM, *self.source.shim_folders, *self.shim_folders
        shared = (_SHARED_SHIM / name for name in names)
        return [
            path
            for folder in (*shared, self.folder / "shim")
            for path in sorted(folder.glob("*.cc"))
        ]

    @property
    def stored_shim(self) -> Path:
        return self.folder / "shim" / f"{self.machine}{self.source.library_suffix}"

    def library_in_sdk(self, name: str) -> Path:
        return Path("lib", name)

    def archive_in_sdk(self, library_name: str) -> Path:
        """Return the path of the archive in an SDK.

        One `-l` finds the shared library or the archive, so their names agree.
        """
        return self.library_in_sdk(library_name).with_suffix(".a")

    def import_library_in_sdk(self, library_name: str) -> Path | None:
        """Return the path of the file that a linker takes in place of the library, if any."""
        return None

    @property
    def debug_file_in_folder(self) -> Path:
        """Where its debug file goes, in a folder that has those of several platforms."""
        return Path(f"{self.name}.debug")

    def debug_files(self, path: Path, content: bytes) -> dict[Path, bytes]:
        """Return the files that `--symbols` writes, given the debug file's content."""
        return {path: content}

    def refuse_misplaced(self, library: Path) -> None:
        """Raise `InputError` if the library's folder is meant for another CPU."""
        return None

    def target_suggested_by(self, output: Path) -> str | None:
        """Return the `--target` of this system that an output's folders suggest, if any."""
        return None

    def find_device(self, wanted: bool | str) -> Device:
        """Return the device that `--device` names."""
        raise InputError(f"--device has no meaning for {self.system}. Drop it.")

    def runs_here(self) -> bool:
        """Say whether validation can run its libraries on this machine."""
        return self.is_host()

    @abstractmethod
    def is_host(self) -> bool:
        """Say whether it is the platform that this process runs on."""

    @abstractmethod
    def requirements(self, imports: Collection[Import]) -> Requirements: ...

    def objections(self, library: bytes) -> list[str]:
        """Say why the loader would refuse a library, beyond what every link is checked for."""
        return []
