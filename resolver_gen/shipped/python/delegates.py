# Delegates that the application applies.

from __future__ import annotations

import ctypes

from resolver_gen.shipped.python.bindings import _owned
from resolver_gen.shipped.python.loader import kernels

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LATEST_OPERATORS = 0x40


class Delegate:
    """An external delegate, from a library with TensorFlow Lite's plug-in interface."""

    def __init__(self, library: Any, options: Any = None) -> None:
        self._library, options = ctypes.CDLL(library), options or {}
        keys, values = (
            (ctypes.c_char_p * len(options))(*(str(item).encode() for item in items))
            for items in (options, options.values())
        )
        said: list[bytes] = []
        report = ctypes.CFUNCTYPE(None, ctypes.c_char_p)(said.append)
        create = self._library.tflite_plugin_create_delegate
        create.restype = ctypes.c_void_p
        if not (address := create(keys, values, ctypes.c_size_t(len(options)), report)):
            cause = b"".join(said).decode(errors="replace")
            raise ValueError(f"Failed to load delegate from {library}\n{cause}")
        self._delegate_ptr = _owned(address, self._library.tflite_plugin_destroy_delegate)

    def _get_native_delegate_pointer(self) -> int:
        return int(self._delegate_ptr.value)


class _LatestXnnpack(Delegate):
    def __init__(self, threads: int) -> None:
        options = (ctypes.c_uint32 * 6)(threads, 0, _LATEST_OPERATORS)
        address = kernels.TfLiteXNNPackDelegateCreate(options)
        self._delegate_ptr = _owned(address, kernels.TfLiteXNNPackDelegateDelete)


def load_delegate(library: Any, options: Any = None) -> Delegate:
    return Delegate(library, options)
