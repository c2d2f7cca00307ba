"""What an SDK holds besides the library: headers, and what build tools read."""

from pathlib import Path

from resolver_gen.output.checksum import signed
from resolver_gen.output.render import render
from resolver_gen.shim.api import headers

_TEMPLATES = {
    "lib/pkgconfig/tensorflowlite_c.pc": "c/tensorflowlite_c.pc",
    "lib/cmake/tensorflowlite_c/tensorflowlite_c-config.cmake": "c/tensorflowlite_c-config.cmake",
    "lib/libtensorflowlite-delegate_external.a": "c/forward.ld",
    "lib/libtensorflowlite-delegate_xnnpack.a": "c/forward.ld",
    "lib/libXNNPACK.a": "c/forward.ld",
}
_ANDROID_TEMPLATES = {
    "lib/cmake/tensorflowlite_c/tensorflowlite_c-config.cmake": "android/config.cmake"
}


def sdk_files(version: str, library: str, *, android: bool) -> dict[Path, bytes]:
    templates = _ANDROID_TEMPLATES if android else _TEMPLATES
    context = {
        "version": version,
        "library": library,
        "link_name": library[len("lib") : -len(".so")],
    }
    rendered = {Path(path): render(name, **context) for path, name in templates.items()}
    copied = headers() | (headers("android") if android else {})
    return {path: signed(text.decode(), "//").encode() for path, text in copied.items()} | rendered
