"""What a slim library exports. The C API is whatever our headers declare."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from resolver_gen.assets import ROOT
from resolver_gen.platforms.java import JAVA_LIBRARIES, LITERT_2_NAME, elf_name
from resolver_gen.platforms.platform import Platform
from resolver_gen.shim.java import java_exports

_DECLARATION = re.compile(rb"TFL_CAPI_EXPORT[^;(]*?\b(TfLite\w+)\(")
# A program that was linked against upstream's library asks for its symbols at this version.
_UPSTREAM_VERSION = "VERS_1.0"
# Functions that do what another does, under another name.
_ALIASES = (
    (r"TfLiteRegistrationExternal(?!Create)", "TfLiteOperator"),
    (r"TfLiteOpaqueTensorGetQuantizationParams", "TfLiteTensorQuantizationParams"),
    (r"TfLiteOpaqueTensor(?=Type|NumDims|Dim|ByteSize|Data|Name|Copy)", "TfLiteTensor"),
    (r"TfLiteOpaqueTensor(?=Get\w+(Strategy|Stability|KnownStep))", "TfLiteTensor"),
    (r"TfLiteFloatArray", "TfLiteIntArray"),
)
# LiteRT 2's own API is not served. Each use of it starts with one of these, and gets an error.
_REFUSED_OF_LITERT_2 = {"kLiteRtRuntimeBuiltin": "shim_unsupported_table"} | {
    f"LiteRtCreate{what}": "shim_unsupported"
    for what in (
        "CompiledModel", "Environment", "Options",
        "ModelFromBuffer", "ModelFromFd", "ModelFromFile",
    )
}  # fmt: skip


@dataclass(frozen=True)
class Api:
    """The exports of a library.

    `exports` maps each public name to a symbol of the shim, or else of LiteRT.

    With `exports_kernels`, each kernel is exported too, for the host to register. An `archive`
    is for a static link.
    """

    exports: Mapping[str, str]
    soname: str | None = None
    exports_kernels: bool = False
    version: str | None = None
    archive: bool = False


@cache
def headers(kind: str = "c") -> dict[Path, bytes]:
    """Return the headers in a folder of `templates/`. Every SDK has those in `c`."""
    folder = ROOT / "templates" / kind
    return {path.relative_to(folder): path.read_bytes() for path in sorted(folder.rglob("*.h"))}


@cache
def c_functions(*only: str) -> dict[str, str]:
    """Return each function that the headers declare, or `only` some, with the symbol that serves
    it.
    """
    texts = (text for path, text in headers().items() if not only or path.name in only)
    found = {}
    for name in _DECLARATION.findall(b"".join(texts)):
        symbol = name.decode()
        for pattern, replacement in _ALIASES:
            symbol = re.sub(pattern, replacement, symbol)
        found[name.decode()] = symbol
    return found


def c_api(file_name: str | None, platform: Platform | None = None) -> Api:
    """Return the C API, with what a platform adds. A name that Java loads adds its natives."""
    exports, loaded_as = dict(c_functions()), elf_name(file_name or "")
    exports |= java_exports() if loaded_as in JAVA_LIBRARIES else {}
    exports |= _REFUSED_OF_LITERT_2 if loaded_as == LITERT_2_NAME else {}
    if platform:
        texts = (t for kind in platform.header_sets if kind != "c" for t in headers(kind).values())
        exports |= {name.decode(): name.decode() for name in _DECLARATION.findall(b"".join(texts))}
        exports |= platform.extra_exports
    if not file_name:
        return Api(exports)
    return Api(exports, os.fsencode(file_name).decode("latin-1"), version=_UPSTREAM_VERSION)
