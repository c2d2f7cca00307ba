"""iOS and iPadOS. The simulator on Apple silicon runs the same code."""

from __future__ import annotations

import platform
import sys
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from resolver_gen.platforms.ios.chips import CHIPS
from resolver_gen.platforms.platform import Platform, Requirements
from resolver_gen.platforms.plug_ins import FOR_PLUG_INS
from resolver_gen.platforms.source import MACOS_WHEEL

if TYPE_CHECKING:
    from resolver_gen.link import Import

FRAMEWORK = "TensorFlowLiteC"
DEVICE_SLICE, SIMULATOR_SLICE = "ios-arm64", "ios-arm64_x86_64-simulator"
_PAGE_SIZE = 0x4000
_BINARY = f"{DEVICE_SLICE}/{FRAMEWORK}.framework/{FRAMEWORK}"


class IOS(Platform):
    system, file_format = "iOS", "macho"
    library_suffix, c_library_name = ".dylib", "libtensorflowlite_c.dylib"
    default_format = folder_format = "xcframework"
    has_other_formats, runs_python, ships_in_apps = False, False, True
    never_checked = ("nothing ran on iOS or in its simulator",)
    chips = CHIPS
    stored_libraries = FRAMEWORK, _BINARY, f"*.xcframework/{_BINARY}"
    extra_exports = FOR_PLUG_INS

    @property
    def python_host(self) -> str:
        """Its code is validated on a Mac."""
        return "darwin-arm64"

    @property
    def stored_intel_slice(self) -> Path:
        return self.folder / "simulator/x86_64.o"

    def is_host(self) -> bool:
        return False

    def runs_here(self) -> bool:
        return f"{sys.platform}-{platform.machine()}" == self.python_host

    def requirements(self, imports: Collection[Import]) -> Requirements:
        version = self.libc.oldest_version(each.name for each in imports)
        return Requirements((f"iOS {version} or later",))


PLATFORM = IOS(
    DEVICE_SLICE, MACOS_WHEEL, _PAGE_SIZE, Path(__file__).parent, ("-DSHIM_CHECKS_CHIP",)
)
PLATFORMS = (PLATFORM,)
NAMES = dict.fromkeys(("ios", "ipados"), PLATFORMS)
