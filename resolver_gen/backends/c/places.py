"""Where a build's C libraries go, given its output."""

from pathlib import Path

from resolver_gen.errors import InputError
from resolver_gen.existing.c_library import ANDROID_SDK_FOLDER, ARCHIVE_IN_SDK, IN_SDK
from resolver_gen.platforms import android
from resolver_gen.platforms.platform import Platform
from resolver_gen.text import printable


def is_library_name(output: Path) -> bool:
    is_shared = ".so" in map(str.lower, output.suffixes)
    return (is_shared or is_archive_name(output)) and not output.is_dir()


def is_archive_name(library: Path) -> bool:
    return library.suffix.lower() == ".a"


def beside(library: Path, ending: str) -> Path:
    stem = library.stem if is_archive_name(library) else library.name.rpartition(".so")[0]
    return library.with_name(stem + ending)


def in_sdk(sdk: Path, platform: Platform | None, name: str) -> Path:
    if isinstance(platform, android.Android):
        return sdk / ANDROID_SDK_FOLDER / platform.abi / name
    return sdk / IN_SDK.with_name(name)


def archive_in_sdk(sdk: Path, platform: Platform | None, name: str) -> Path:
    """On Linux, one `-l` finds the shared library or the archive, so their names agree."""
    if isinstance(platform, android.Android):
        return sdk / ARCHIVE_IN_SDK.parent / platform.abi / ARCHIVE_IN_SDK.name
    return in_sdk(sdk, platform, name).with_suffix(".a")


def in_jni_libs(folder: Path, platform: android.Android, name: str) -> Path:
    """The folder may be one ABI's own."""
    is_of_an_abi = folder.name in (*android.BY_ABI, *android.NARROW_ABIS)
    return (folder if is_of_an_abi else folder / platform.abi) / name


def refuse_other_abi(library: Path, platform: android.Android) -> None:
    abi = library.parent.name
    if abi in android.NARROW_ABIS:
        raise InputError(f"{printable(library.parent)}: {android.NARROW_ADVICE}")
    if android.BY_ABI.get(abi, platform) != platform:
        raise InputError(
            f"{printable(library.parent)}: that folder is not for a library of {platform.abi}. "
            f"Use --target {android.BY_ABI[abi].name}, or name the folder above it."
        )
