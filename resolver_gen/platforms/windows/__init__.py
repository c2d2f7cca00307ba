"""Windows 10 and later, on x86-64. Its wheel has no symbols, so the machine code is Linux's."""

from __future__ import annotations

import sysconfig
from collections.abc import Collection
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

from resolver_gen.platforms.platform import Platform, Requirements
from resolver_gen.platforms.plug_ins import FOR_PLUG_INS
from resolver_gen.platforms.source import WINDOWS_WHEEL, SourceWheel, linux_wheel

if TYPE_CHECKING:
    from resolver_gen.link import Import

_PAGE_SIZE = 0x1000
# The link rewrites the red zone and large frames, and unwinds by the frame pointer.
_SHIM_FLAGS = (
    "-DSHIM_ON_WINDOWS", "-DSHIM_HAS_GATES", "-mno-red-zone", "-fno-omit-frame-pointer",
    "-momit-leaf-frame-pointer", "-fno-plt", "-fno-builtin",
)  # fmt: skip


class Windows(Platform):
    system, file_format = "Windows", "pe"
    library_prefix, library_suffix, c_library_name = "", ".dll", "tensorflowlite_c.dll"
    has_archives = has_debug_files = False
    extra_exports = FOR_PLUG_INS
    sdk_templates = MappingProxyType(
        {
            "lib/pkgconfig/tensorflowlite_c.pc": "windows/tensorflowlite_c.pc",
            "lib/cmake/tensorflowlite_c/tensorflowlite_c-config.cmake": "windows/config.cmake",
        }
    )

    @property
    def stock_wheel(self) -> SourceWheel:
        return WINDOWS_WHEEL

    @property
    def python_host(self) -> str:
        return "win32-AMD64"

    @property
    def shim_sources(self) -> list[Path]:
        """The loader fills a DLL's pointers, from 2 bytes for each."""
        return [path for path in super().shim_sources if path.name != "relocate.cc"]

    def library_in_sdk(self, name: str) -> Path:
        return Path("bin", name)

    def import_library_in_sdk(self, library_name: str) -> Path:
        return Path("lib", library_name).with_suffix(".lib")

    def is_host(self) -> bool:
        """That includes a Python for x86-64 which Windows on Arm emulates."""
        return sysconfig.get_platform() == "win-amd64"

    def requirements(self, imports: Collection[Import]) -> Requirements:
        return Requirements(("Windows 10 or later",), wheel_tags=WINDOWS_WHEEL.pip_platforms)


PLATFORMS = (
    Windows(
        WINDOWS_WHEEL.name,
        linux_wheel("x86_64"),
        _PAGE_SIZE,
        Path(__file__).parent,
        _SHIM_FLAGS,
        ("non_glibc", "gates"),
    ),
)
NAMES = dict.fromkeys(("windows", "windows-x64", "windows-amd64", "win32-AMD64"), PLATFORMS)
REFUSALS = dict.fromkeys(
    ("windows-arm64", "windows-aarch64", "win32-ARM64", "windows-x86", "win32-x86"),
    "a slim library for Windows is for x86-64 only, which Windows on Arm runs too. Use --target "
    "windows, with a program for x86-64.",
)
