"""The official wheels that machine code comes from."""

import re
from dataclasses import dataclass

# pip matches --platform literally, so every glibc that a wheel might ask for is named.
_MANYLINUX = ("manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, 50)))


@dataclass(frozen=True)
class SourceWheel:
    """One kind of official wheel. `name` is that of the platform on which it is installed.

    pip may download the tags in `pip_platforms`, and `tag_pattern` matches any such wheel's tag.
    `shim_folders` are those in `shipped/shim/` that suit the ABI which its code was compiled for.
    """

    name: str
    machine: str
    pip_platforms: tuple[str, ...]
    tag_pattern: str
    library_suffix: str
    shim_folders: tuple[str, ...]

    @property
    def library(self) -> str:
        """The file that is relinked."""
        return f"libpywrap_litert_common{self.library_suffix}"

    def has_tag(self, tag: str) -> bool:
        return bool(re.fullmatch(self.tag_pattern, tag))


def linux_wheel(machine: str) -> SourceWheel:
    return SourceWheel(
        f"linux-{machine}",
        machine,
        tuple(f"{tag}_{machine}" for tag in _MANYLINUX),
        rf"(many)?linux(_\d+_\d+|\d*)_{machine}",
        ".so",
        ("glibc", "libstdcxx"),
    )


# For macOS, pip also takes the wheels of every earlier version than the one that is named.
MACOS_WHEEL = SourceWheel(
    "macos-arm64", "aarch64", ("macosx_40_0_arm64",), r"macosx_\d+_\d+_arm64", ".dylib", ("darwin",)
)

WINDOWS_WHEEL = SourceWheel("windows-x86_64", "x86_64", ("win_amd64",), "win_amd64", ".dll", ())
"""It has no symbols, so it is only ever a reference."""
