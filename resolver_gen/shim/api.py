"""What a slim library exports. The C API is whatever our headers declare."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from resolver_gen.assets import ROOT
from resolver_gen.platforms.android import JAVA_LIBRARIES, LITERT_2_NAME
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
# What tflite_flutter and tf-lite-unity-sample look up, and no header of ours declares.
_FOR_PLUG_INS = {
    "TfLiteInterpreterOptionsAddOpaqueDelegate": "TfLiteInterpreterOptionsAddDelegate",
    "TfLiteXNNPackDelegateCreateWithThreadpool": "TfLiteXNNPackDelegateCreate",
} | {
    f"TfLiteXNNPackDelegate{ending}": f"TfLiteXNNPackDelegate{ending}"
    for ending in (
        "CanUseInMemoryWeightCacheProvider", "GetThreadPool", "InMemoryFilePath",
        "WeightsCacheCreate", "WeightsCacheCreateWithSize", "WeightsCacheDelete",
        "WeightsCacheFinalizeHard", "WeightsCacheFinalizeSoft",
    )
}  # fmt: skip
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
    """`exports` maps each public name to a symbol of the shim, or else of LiteRT.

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
    """Those of every SDK, or those that the `android` one adds."""
    folder = ROOT / "templates" / kind
    return {path.relative_to(folder): path.read_bytes() for path in sorted(folder.rglob("*.h"))}


@cache
def c_functions(*only: str) -> dict[str, str]:
    """Each function that the headers declare, or `only` some, with the symbol that serves it."""
    texts = (text for path, text in headers().items() if not only or path.name in only)
    found = {}
    for name in _DECLARATION.findall(b"".join(texts)):
        symbol = name.decode()
        for pattern, replacement in _ALIASES:
            symbol = re.sub(pattern, replacement, symbol)
        found[name.decode()] = symbol
    return found


def c_api(file_name: str | None) -> Api:
    """Under a name that Java loads, a library has its natives too."""
    if not file_name:
        return Api(c_functions())
    exports = c_functions() | (java_exports() if file_name in JAVA_LIBRARIES else {})
    exports |= _REFUSED_OF_LITERT_2 if file_name == LITERT_2_NAME else {}
    return Api(exports, os.fsencode(file_name).decode("latin-1"), version=_UPSTREAM_VERSION)


def android_api(file_name: str | None) -> Api:
    nnapi = _DECLARATION.findall(b"".join(headers("android").values()))
    api, names = c_api(file_name), [name.decode() for name in nnapi]
    return replace(api, exports={**api.exports, **{n: n for n in names}, **_FOR_PLUG_INS})
