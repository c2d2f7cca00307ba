"""What an SDK holds besides the library: headers, and what build tools read."""

from pathlib import Path

from resolver_gen.output.render import render
from resolver_gen.shim.api import headers

_TEMPLATES = {
    "lib/pkgconfig/tensorflowlite_c.pc": "tensorflowlite_c.pc",
    "lib/cmake/tensorflowlite_c/tensorflowlite_c-config.cmake": "tensorflowlite_c-config.cmake",
    "lib/libtensorflowlite-delegate_external.a": "forward.ld",
    "lib/libtensorflowlite-delegate_xnnpack.a": "forward.ld",
    "lib/libXNNPACK.a": "forward.ld",
}


def sdk_paths() -> list[Path]:
    return [*headers(), *map(Path, _TEMPLATES)]


def sdk_files(version: str) -> dict[Path, bytes]:
    return headers() | {
        Path(path): render(f"c/{template}", version=version)
        for path, template in _TEMPLATES.items()
    }
