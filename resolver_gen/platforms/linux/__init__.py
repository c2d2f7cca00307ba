"""Any Linux with glibc 2.17 or later, or with musl."""

from __future__ import annotations

import platform
import sys
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from resolver_gen.platforms.linux.requirements import requirements
from resolver_gen.platforms.platform import Platform, Requirements

if TYPE_CHECKING:
    from resolver_gen.link import Import


class Linux(Platform):
    file_format = "elf"

    def is_host(self) -> bool:
        return (sys.platform, platform.machine()) == ("linux", self.machine)

    def requirements(self, imports: Collection[Import]) -> Requirements:
        return requirements(imports, self)


PLATFORMS = tuple(
    Linux(f"linux-{machine}", machine, page_size, Path(__file__).parent)
    for machine, page_size in (("x86_64", 0x1000), ("aarch64", 0x10000))
)
