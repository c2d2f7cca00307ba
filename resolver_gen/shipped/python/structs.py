# The structs of TFLite's C API, as far as they are read here. Each pointer is a plain address.

from __future__ import annotations

import ctypes
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_P, _INT, _SIZE = ctypes.c_void_p, ctypes.c_int32, ctypes.c_size_t


class _Context(ctypes.Structure):
    _fields_ = (("tensors_size", _SIZE), ("get_execution_plan", _P), ("tensors", _P))


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("type", _INT), ("data", _P), ("dims", _P), ("scale", ctypes.c_float), ("zero_point", _INT),
        ("allocation_type", _INT), ("bytes", _SIZE), ("allocation", _P), ("name", ctypes.c_char_p),
        ("delegate", _P), ("handle_and_flags", _SIZE), ("quantization_type", _INT),
        ("quantization", _P), ("sparsity", _P), ("dims_signature", _P),
    )  # fmt: skip


class _Affine(ctypes.Structure):
    _fields_ = (("scales", _P), ("zero_points", _P), ("dimension", _INT))


class _Blockwise(ctypes.Structure):
    _fields_ = (("scales", _INT), ("zero_points", _INT), ("size", _INT), ("dimension", _INT))


class _Sparsity(ctypes.Structure):
    _fields_ = (("order", _P), ("block_map", _P), ("dimensions", _P), ("dimension_count", _INT))


class _Dimension(ctypes.Structure):
    _fields_ = (("format", _INT), ("dense_size", _INT), ("segments", _P), ("indices", _P))


def _memory(address: int, size: int) -> memoryview:
    return memoryview((ctypes.c_char * size).from_address(address) if size else bytearray()).cast(
        "B"
    )


def _items(array: int | None) -> memoryview:
    """The bytes of a TfLiteIntArray or a TfLiteFloatArray, which open with their count."""
    return _memory(array + 4, 4 * _INT.from_address(array).value) if array else _memory(0, 0)


def _integers(array: int | None) -> list[int]:
    return _items(array).cast("i").tolist() if array and _INT.from_address(array).value else []


def _owned_memory(address: int, size: int, owner: object) -> Any:
    """A buffer that every view of it keeps alive, and that keeps `owner` alive in turn."""
    if sys.implementation.name == "pypy":  # There, a view does not hold on to a ctypes array.
        ffi = __import__("_cffi_backend").FFI()
        return ffi.buffer(ffi.gc(ffi.cast("char *", address), lambda _: owner), size)
    memory: Any = (ctypes.c_char * size).from_address(address)
    memory.owner = owner
    return memory
