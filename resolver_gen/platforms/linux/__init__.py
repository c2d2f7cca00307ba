"""Any Linux with glibc 2.17 or later, or with musl."""

from __future__ import annotations

import platform
import sys
from collections.abc import Collection
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

from resolver_gen.platforms.linux.requirements import requirements
from resolver_gen.platforms.platform import Platform, Requirements
from resolver_gen.platforms.source import linux_wheel

if TYPE_CHECKING:
    from resolver_gen.link import Import

_CMAKE_FILE = "tensorflowlite_c-config.cmake"


class Linux(Platform):
    system, file_format = "Linux", "elf"
    sdk_templates = MappingProxyType(
        {
            "lib/pkgconfig/tensorflowlite_c.pc": "c/tensorflowlite_c.pc",
            f"lib/cmake/tensorflowlite_c/{_CMAKE_FILE}": f"c/{_CMAKE_FILE}",
            "lib/libtensorflowlite-delegate_external.a": "c/forward.ld",
            "lib/libtensorflowlite-delegate_xnnpack.a": "c/forward.ld",
            "lib/libXNNPACK.a": "c/forward.ld",
        }
    )

    def is_host(self) -> bool:
        return (sys.platform, platform.machine()) == ("linux", self.machine)

    def requirements(self, imports: Collection[Import]) -> Requirements:
        return requirements(imports, self)


PLATFORMS = tuple(
    Linux(f"linux-{machine}", linux_wheel(machine), page_size, Path(__file__).parent)
    for machine, page_size in (("x86_64", 0x1000), ("aarch64", 0x10000))
)
