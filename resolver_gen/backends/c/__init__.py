"""A slim C library, shared or static, or both in an SDK with headers."""

from dataclasses import dataclass

from resolver_gen.backends import Format, option
from resolver_gen.platforms import platforms


@dataclass(frozen=True)
class COptions:
    library_name: str | None = option(
        "In a folder: the library's name, such as libLiteRt.so for LiteRT 2.", "NAME"
    )


LIBRARY_SUFFIXES = (*dict.fromkeys(each.library_suffix for each in platforms().values()),)
FORMAT = Format(
    "c",
    f"{__name__}.backend:CBackend",
    lambda platform: "sdk" if platform.ships_in_apps else platform.c_library_name,
    (".a", *LIBRARY_SUFFIXES, ".lib"),
    COptions,
)
