# Finds this system's slim library and loads it.

from __future__ import annotations

import ctypes
import os
import sys

from resolver_gen.shipped.python.generated import BUILD, EMBEDDED_LIBRARIES, TARGETS


class _Library(ctypes.CDLL):
    _func_restype_ = ctypes.c_void_p


def _this_target() -> str:
    bits = 8 * ctypes.sizeof(ctypes.c_void_p)
    here = f"{sys.platform}-{os.uname().machine}" if hasattr(os, "uname") else sys.platform
    target = TARGETS.get(here, "") if bits == 64 else ""
    if target in BUILD["libraries"]:
        return target
    advice = f"Regenerate it, and add --target {target}."
    if not target:
        advice = "No slim library can be made for that, so use the stock runtime there."
    raise ImportError(
        f"This interpreter was built for {', '.join(BUILD['libraries'])}, but this is {bits}-bit "
        f"Python on {here}. {advice}"
    )


def _library_path() -> str:
    target = _this_target()
    name = BUILD["libraries"][target]
    if BUILD["embedded"]:
        import binascii
        import zlib

        return _as_a_file(name, zlib.decompress(binascii.a2b_base64(EMBEDDED_LIBRARIES[target])))
    path = os.path.join(os.path.dirname(os.path.realpath(__file__)), name)
    if os.path.isfile(path):
        return path
    try:  # In a zip archive, only the importer can read it.
        beside = os.path.join(os.path.dirname(__file__), name)
        return _as_a_file(name, globals()["__loader__"].get_data(beside))
    except (OSError, AttributeError):
        raise ImportError(
            f"{path} is missing, which is the library for {target} in a build for "
            f"{', '.join(BUILD['libraries'])}. Copy it along with {__file__}, list it as your "
            "package's data, or regenerate with resolver-gen --embed."
        ) from None


def _as_a_file(name: str, content: bytes) -> str:
    """The file has no name and stays open, so nothing is left behind."""
    if hasattr(os, "memfd_create"):
        file = os.memfd_create(name)
    else:
        import tempfile

        file, path = tempfile.mkstemp()
        os.unlink(path)
    with open(file, "wb", closefd=False) as stream:
        stream.write(content)
    # The loader knows a library by its path, and a daemon closes descriptors and gets them again.
    # So the path spells the content's hash, in steps that lead nowhere.
    bits = f"{int(name[len('libslim_') : -len('.so')], 16):b}"
    return "/proc/self/fd/" + bits.replace("0", "/").replace("1", "./") + str(file)


kernels = _Library(_library_path())
