# Finds the slim library and loads it.

from __future__ import annotations

import ctypes
import os
import sys

from resolver_gen.shipped.python.generated import BUILD, EMBEDDED_LIBRARY


class _Library(ctypes.CDLL):
    _func_restype_ = ctypes.c_void_p


def _library_path() -> str:
    machine = os.uname().machine if sys.platform == "linux" else "unknown"
    here = f"{8 * ctypes.sizeof(ctypes.c_void_p)}-bit Python on {sys.platform}-{machine}"
    built = f"64-bit Python on linux-{BUILD['machine']}"
    if here != built:
        raise ImportError(
            f"This interpreter needs {built}, but this is {here}. "
            "Regenerate it with resolver-gen's --target."
        )
    if BUILD["embedded"]:
        import binascii
        import zlib

        return _as_a_file(zlib.decompress(binascii.a2b_base64(EMBEDDED_LIBRARY)))
    path = os.path.join(os.path.dirname(os.path.realpath(__file__)), BUILD["library"])
    if os.path.isfile(path):
        return path
    try:  # In a zip archive, only the importer can read it.
        beside = os.path.join(os.path.dirname(__file__), BUILD["library"])
        return _as_a_file(globals()["__loader__"].get_data(beside))
    except (OSError, AttributeError):
        raise ImportError(
            f"{path} is missing. Copy it along with {__file__}, list it as your package's data, "
            "or regenerate with resolver-gen --embed."
        ) from None


def _as_a_file(content: bytes) -> str:
    """The file has no name and stays open, so nothing is left behind."""
    if hasattr(os, "memfd_create"):
        file = os.memfd_create(BUILD["library"])
    else:
        import tempfile

        file, name = tempfile.mkstemp()
        os.unlink(name)
    with open(file, "wb", closefd=False) as stream:
        stream.write(content)
    # The loader knows a library by its path, and a daemon closes descriptors and gets them again.
    # So the path spells the content's hash, in steps that lead nowhere.
    bits = f"{int(BUILD['library'][len('libslim_') : -len('.so')], 16):b}"
    return "/proc/self/fd/" + bits.replace("0", "/").replace("1", "./") + str(file)


kernels = _Library(_library_path())
