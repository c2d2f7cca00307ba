"""What an SDK holds besides the library: headers, and what build tools read."""

from pathlib import Path

from resolver_gen.output.checksum import signed
from resolver_gen.output.render import render
from resolver_gen.platforms.platform import Platform
from resolver_gen.shim.api import headers


def sdk_files(platform: Platform, version: str, library: str) -> dict[Path, bytes]:
    context = {
        "version": version,
        "library": library,
        "link_name": library.removeprefix(platform.library_prefix).removesuffix(
            platform.library_suffix
        ),
    }
    rendered = {
        Path(path): render(name, **context) for path, name in platform.sdk_templates.items()
    }
    copied = {path: text for kind in platform.header_sets for path, text in headers(kind).items()}
    return {path: signed(text.decode(), "//").encode() for path, text in copied.items()} | rendered
