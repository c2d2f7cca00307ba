# The structs of TFLite's C API, as far as they are read here. Each pointer is a plain address.

from __future__ import annotations

import ctypes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_P, _INT, _SIZE = ctypes.c_void_p, ctypes.c_int32, ctypes.c_size_t


class _Session(ctypes.Structure):
    _fields_ = (("interpreter", _P), ("loans", _INT), ("message", ctypes.c_char * 4096))


class _Node(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("inputs", _P), ("outputs", _P))


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("type", _INT), ("data", _P), ("dims", _P), ("scale", ctypes.c_float), ("zero_point", _INT),
        ("allocation_type", _INT), ("bytes", _SIZE), ("allocation", _P), ("name", ctypes.c_char_p),
        ("delegate", _P), ("handle_and_flags", _SIZE), ("quantization_type", _INT),
        ("quantization", _P), ("sparsity", _P), ("dims_signature", _P),
    )  # fmt: skip

    def shape(self) -> list[int]:
        """`dims` points into this copy, so it is good only while the copy is held."""
        return _integers(self.dims)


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


def _copied(kind: Any, copy: Callable[[Any, int], int]) -> Any:
    """A struct and what it points to, or None. `copy(room, size)` gives the size that it needs."""
    size = 256
    while (needed := copy(room := (ctypes.c_char * size)(), size)) > size:
        size = 1 << needed.bit_length()  # ctypes keeps a type for each size.
    struct = kind.from_address(ctypes.addressof(room))
    struct.room = room
    return struct if needed else None


def _pointer(data: Any) -> Any:
    """What ctypes takes for the address of a buffer's bytes."""
    if isinstance(data, bytes):
        return data
    view = memoryview(data)
    if view.readonly or not (view.nbytes and view.c_contiguous):
        return view.tobytes()
    return ctypes.byref(ctypes.c_char.from_buffer(view.cast("B")))
