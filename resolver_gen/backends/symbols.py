"""Where the debug files of `--symbols` go."""

from collections.abc import Sequence
from pathlib import Path

from resolver_gen.platforms import android

_MOST_BYTES_READ = 8_000_000


def debug_paths(given: Path, platform_names: Sequence[str | None]) -> list[Path]:
    """Several go in a folder, laid out as Google Play takes them."""
    if len(platform_names) == 1:
        return [given]
    abis = (each.abi for each in android.PLATFORMS if each.name in platform_names)
    return [given / abi / f"{android.LIBRARY_NAME}.sym" for abi in abis]


def is_debug_file(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(_MOST_BYTES_READ)
    return start.startswith(b"\x7fELF") and b"\0shim_relocate\0" in start
