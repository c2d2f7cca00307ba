"""A toy system, whose libraries have a toy file format. It borrows Linux's shim and C library."""

from pathlib import Path

from resolver_gen import platforms
from resolver_gen.platforms.platform import Platform, Requirements
from resolver_gen.platforms.source import linux_wheel


class Toy(Platform):
    system, file_format = "ToyOS", "flat"
    library_suffix, c_library_name = ".toy", "libtensorflowlite_c.toy"
    default_format = folder_format = "c"
    runs_python = False

    def is_host(self):
        return False

    def requirements(self, imports):
        return Requirements(("ToyOS 1",))


_LINUX = Path(platforms.__file__).with_name("linux")
PLATFORMS = tuple(
    Toy(f"toy-{cpu}", linux_wheel(cpu), 0x1000, _LINUX) for cpu in ("x86_64", "aarch64")
)
