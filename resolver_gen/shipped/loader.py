# Loads the slim library.

import ctypes
import importlib.machinery
import importlib.util
import os
import platform
import struct
import sys
from types import ModuleType
from typing import Any


class _Kernels(ctypes.PyDLL):
    _func_restype_ = ctypes.c_void_p


def _load_library(build: dict[str, Any], module_name: str) -> ModuleType:
    python = f"{platform.python_implementation()} {sys.version_info[0]}.{sys.version_info[1]}"
    here = f"{8 * struct.calcsize('P')}-bit {python} on {sys.platform}-{platform.machine()}"
    built = f"64-bit CPython {build['python']} on linux-{build['machine']}"
    if here != built or "t" in sys.abiflags:
        raise ImportError(
            f"This interpreter needs {built} with the GIL, but this is {here}. "
            "Regenerate it with resolver-gen's --target and --python-version."
        )
    # The name is a hash of the content, and one process can hold each library only once.
    key = build["library"].replace(".", "_")
    if key not in sys.modules:
        path = os.path.join(os.path.dirname(os.path.realpath(__file__)), build["library"])
        if not os.path.isfile(path):
            raise ImportError(f"{path} is missing. Copy it along with {__file__}.")
        loader = importlib.machinery.ExtensionFileLoader(f"{key}.{module_name}", path)
        spec = importlib.machinery.ModuleSpec(loader.name, loader, origin=path)
        spec.has_location = True
        loader.exec_module(module := importlib.util.module_from_spec(spec))
        sys.modules[key] = module
    return sys.modules[key]
