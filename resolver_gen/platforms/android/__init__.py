"""Android from API 23, on its two 64-bit ABIs."""

from __future__ import annotations

import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from resolver_gen.platforms.platform import Platform, Requirements

if TYPE_CHECKING:
    from resolver_gen.link import Import

LIBRARY_NAME = "libtensorflowlite_jni.so"
"""What TFLite's and LiteRT 1's classes load, and the plug-ins that use them."""
LITERT_2_NAME = "libLiteRt.so"
"""What LiteRT 2's classes load."""
JAVA_LIBRARIES = (LIBRARY_NAME, LITERT_2_NAME)
NARROW_ABIS = ("armeabi-v7a", "armeabi", "x86")
_PAGE_SIZE = 0x4000
_FIRST_64_BIT_API = 21


@dataclass(frozen=True)
class Android(Platform):
    abi: str = ""
    file_format = "elf"

    @property
    def stored_runner(self) -> Path:
        return self.folder / "runner" / self.machine

    @cached_property
    def _policy(self) -> dict[str, Any]:
        return tomllib.loads((self.folder / "libc.toml").read_text(encoding="utf-8"))

    @cached_property
    def api_level(self) -> int:
        """The oldest that a library loads on."""
        return int(self._policy["api_level"])

    @cached_property
    def api_levels(self) -> dict[str, int]:
        """That with which each reviewed import came."""
        later = self._policy["introduced"].items()
        levels = {name: int(level) for level, names in later for name in names.split()}
        return dict.fromkeys(self.libc.origins, _FIRST_64_BIT_API) | levels

    def is_host(self) -> bool:
        return False

    def requirements(self, imports: Collection[Import]) -> Requirements:
        return Requirements((f"API {self.api_level} or later",))

    def objections(self, library: bytes) -> list[str]:
        from resolver_gen.platforms.android.loader import objections  # It is slow to import.

        return [*objections(library, self, self.api_levels, self.api_level)]


_FOLDER = Path(__file__).parent
PLATFORMS = (
    Android(
        "android-arm64",
        "aarch64",
        _PAGE_SIZE,
        _FOLDER,
        ("-ffixed-x18", "-DSHIM_KEEPS_X18"),
        abi="arm64-v8a",
    ),
    Android("android-x86_64", "x86_64", _PAGE_SIZE, _FOLDER, abi="x86_64"),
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
