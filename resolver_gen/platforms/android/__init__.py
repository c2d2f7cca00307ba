"""Android from API 23, on its two 64-bit ABIs."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from resolver_gen.errors import InputError
from resolver_gen.platforms.device import Device
from resolver_gen.platforms.java import JNI_LIBRARY
from resolver_gen.platforms.platform import Platform, Requirements
from resolver_gen.platforms.plug_ins import FOR_PLUG_INS
from resolver_gen.platforms.source import linux_wheel
from resolver_gen.text import printable

if TYPE_CHECKING:
    from resolver_gen.link import Import

NARROW_ABIS = ("armeabi-v7a", "armeabi", "x86")
_PAGE_SIZE = 0x4000
_FIRST_64_BIT_API = 21


@dataclass(frozen=True)
class Android(Platform):
    abi: str = ""
    system, file_format = "Android", "elf"
    c_library_name = JNI_LIBRARY
    default_format = folder_format = "jnilibs"
    runs_python, ships_in_apps, has_loader_rules = False, True, True
    flag_to_run = "--device"
    header_sets = ("c", "android")
    extra_exports = FOR_PLUG_INS
    sdk_templates = MappingProxyType(
        {"lib/cmake/tensorflowlite_c/tensorflowlite_c-config.cmake": "android/config.cmake"}
    )

    @property
    def folder_name(self) -> str:
        return self.abi

    def library_in_sdk(self, name: str) -> Path:
        return Path("jni", self.abi, name)

    def archive_in_sdk(self, library_name: str) -> Path:
        return Path("lib", self.abi, "libtensorflowlite_c.a")

    @property
    def debug_file_in_folder(self) -> Path:
        """This is the layout that Google Play takes."""
        return Path(self.abi, f"{JNI_LIBRARY}.sym")

    def refuse_misplaced(self, library: Path) -> None:
        abi = library.parent.name
        if abi in NARROW_ABIS:
            raise InputError(f"{printable(library.parent)}: {NARROW_ADVICE}")
        if BY_ABI.get(abi, self) != self:
            raise InputError(
                f"{printable(library.parent)}: that folder is not for a library of {self.abi}. "
                f"Use --target {BY_ABI[abi].name}, or name the folder above it."
            )

    def target_suggested_by(self, output: Path) -> str | None:
        folders = Path(os.path.abspath(output)).parts[-3:]
        for name in folders[:-3:-1]:
            if name in BY_ABI:
                return BY_ABI[name].name
        is_ours = any(name.lower() == "jnilibs" or name in NARROW_ABIS[:2] for name in folders)
        return "android" if is_ours else None

    def find_device(self, wanted: bool | str) -> Device:
        from resolver_gen.platforms.android.device import AndroidDevice

        return AndroidDevice(wanted)

    @property
    def stored_runner(self) -> Path:
        return self.folder / "runner" / self.machine

    @cached_property
    def _policy(self) -> dict[str, Any]:
        return tomllib.loads((self.folder / "libc.toml").read_text(encoding="utf-8"))

    @cached_property
    def api_level(self) -> int:
        """The oldest API level that a library loads on."""
        return int(self._policy["api_level"])

    @cached_property
    def api_levels(self) -> dict[str, int]:
        """The API level that introduced each import."""
        later = self._policy["introduced"].items()
        levels = {name: int(level) for level, names in later for name in names.split()}
        return dict.fromkeys(self.libc.origins, _FIRST_64_BIT_API) | levels

    def is_host(self) -> bool:
        return False

    def requirements(self, imports: Collection[Import]) -> Requirements:
        return Requirements((f"API {self.api_level} or later",))

    def objections(self, library: bytes) -> list[str]:
        # These are slow to import.
        from elftools.common.exceptions import ELFError

        from resolver_gen.platforms.android.loader import objections

        try:
            return [*objections(library, self, self.api_levels, self.api_level)]
        except (ELFError, ValueError, AttributeError, TypeError, OverflowError):
            return ["it is damaged"]


_FOLDER = Path(__file__).parent
PLATFORMS = (
    Android(
        "android-arm64",
        linux_wheel("aarch64"),
        _PAGE_SIZE,
        _FOLDER,
        ("-ffixed-x18", "-DSHIM_KEEPS_X18", "-DSHIM_HAS_GATES"),
        ("non_glibc", "gates"),
        abi="arm64-v8a",
    ),
    Android(
        "android-x86_64",
        linux_wheel("x86_64"),
        _PAGE_SIZE,
        _FOLDER,
        (),
        ("non_glibc",),
        abi="x86_64",
    ),
)
BY_ABI = {platform.abi: platform for platform in PLATFORMS}
NAMES = {
    "android": PLATFORMS,
    "android-aarch64": PLATFORMS[:1],
    **{prefix + abi: (each,) for abi, each in BY_ABI.items() for prefix in ("", "android-")},
}
NARROW_ADVICE = (
    "a slim library is 64-bit only. Keep the stock library for 32-bit ABIs, and use --target "
    "android for the others."
)
REFUSALS = dict.fromkeys(
    [*NARROW_ABIS, *(f"android-{name}" for name in (*NARROW_ABIS, "arm", "armv7", "i686"))],
    NARROW_ADVICE,
)
