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
    on_windows = "AMD64" if "AMD64" in sys.version else "other"
    here = f"{sys.platform}-{os.uname().machine if hasattr(os, 'uname') else on_windows}"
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


def _load() -> _Library:
    target = _this_target()
    name = BUILD["libraries"][target]
    if BUILD["embedded"]:
        import binascii
        import zlib

        return _load_bytes(name, zlib.decompress(binascii.a2b_base64(EMBEDDED_LIBRARIES[target])))
    path = os.path.join(os.path.dirname(os.path.realpath(__file__)), name)
    if os.path.isfile(path):
        return _Library(path)
    try:  # In a zip archive, only the importer can read it.
        beside = os.path.join(os.path.dirname(__file__), name)
        content = globals()["__loader__"].get_data(beside)
    except (OSError, AttributeError):
        raise ImportError(
            f"{path} is missing, which is the library for {target} in a build for "
            f"{', '.join(BUILD['libraries'])}. Copy it along with {__file__}, list it as your "
            "package's data, or regenerate with resolver-gen --embed."
        ) from None
    return _load_bytes(name, content)


def _one_copy(path: str, content: bytes) -> str:
    """Windows cannot delete a loaded file, so all of a user's processes share one."""
    shared = os.path.dirname(path) + "/../" + os.path.basename(path)
    try:
        os.replace(path, shared)
    except PermissionError:  # Another process has it loaded.
        with open(shared, "rb") as stream:
            if stream.read() != content:
                raise
    return shared


def _load_bytes(name: str, content: bytes) -> _Library:
    if not hasattr(os, "memfd_create"):
        import shutil
        import tempfile

        folder = tempfile.mkdtemp()
        try:
            with open(path := os.path.join(folder, name), "wb") as stream:
                stream.write(content)
            return _Library(_one_copy(path, content) if os.name == "nt" else path)
        finally:
            shutil.rmtree(folder)
    file = os.memfd_create(name)
    with open(file, "wb", closefd=False) as stream:
        stream.write(content)
    # The loader knows a library by its path, and a daemon closes descriptors and gets them again.
    # So the path spells the content's hash, in steps that lead nowhere.
    bits = f"{int(name[len('libslim_') : -len('.so')], 16):b}"
    return _Library("/proc/self/fd/" + bits.replace("0", "/").replace("1", "./") + str(file))


kernels = _load()
