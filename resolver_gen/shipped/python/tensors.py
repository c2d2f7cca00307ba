# Decodes, encodes and describes one tensor, given a copy of its struct.

from __future__ import annotations

import math
import struct

from resolver_gen.shipped.python.structs import (
    _Affine,
    _Blockwise,
    _Dimension,
    _integers,
    _items,
    _memory,
    _Sparsity,
    _Tensor,
)
from resolver_gen.shipped.python.values import (
    _PACKED_BITS,
    _TYPES,
    _dtype,
    _encoded,
    _flattened,
    _packed,
    _shaped,
    _string_table,
    _strings,
    _unpacked,
    _vector,
    np,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_AFFINE, _BLOCKWISE, _DENSE = 1, 2, 0


def _require_data(tensor: _Tensor) -> None:
    if tensor.data and not tensor.bytes:
        raise ValueError("Invalid tensor size.")
    if not tensor.type:
        raise ValueError("Unknown tensor type.")
    if tensor.bytes and not tensor.data:
        raise ValueError(
            "Tensor data is null. Run allocate_tensors() first. To read a tensor that is neither "
            "an input nor an output, make the Interpreter with "
            "experimental_preserve_all_tensors=True."
        )


def _guess(tensor: _Tensor) -> tuple[tuple[int, ...], Any] | None:
    """The shape and dtype of an array that may take the tensor's bytes as they are."""
    shape, code = tuple(tensor.shape()), _TYPES[tensor.type][2]
    if not (code and tensor.data and tensor.bytes and (np or shape)) or tensor.sparsity:
        return None
    return shape, _dtype(tensor.type) if np else code


def _decoded(tensor: _Tensor, data: memoryview) -> Any:
    shape, (name, _, code) = tensor.shape(), _TYPES[tensor.type]
    if not code:
        return _strings(data if name == "string" else _memory(0, 0), shape)
    if tensor.sparsity:  # Only the stored values.
        shape = [tensor.bytes // _shaped(data, tensor.type, []).itemsize]
    value = _shaped(_unpacked(data, name) if name in _PACKED_BITS else data, tensor.type, shape)
    return (value.copy() if shape else value[()]) if np else value


def _require_shape(tensor: _Tensor, index: int, given: Any) -> None:
    if list(given) != (wanted := tensor.shape()):
        raise ValueError(
            f"Cannot set tensor: Dimension mismatch. Got {list(given)} but expected {wanted} for "
            f"input {index}."
        )


def _array_bytes(tensor: _Tensor, index: int, value: Any) -> Any:
    array, name = np.asarray(value), _TYPES[tensor.type][0]
    if name == "string":
        fits = array.dtype.kind in "OSU" and isinstance(value, np.ndarray)
    elif name.startswith("float8"):
        fits = array.dtype.char in "bB"
    else:
        writable = bool(_TYPES[tensor.type][2]) and name != "int2"
        fits = writable and array.dtype.num == _dtype(tensor.type).num
    if not fits:
        raise ValueError(
            f"Cannot set tensor: Got value of type {array.dtype.name.upper()} but expected type "
            f"{name.upper()} for input {index}, name: {_name(tensor)} "
        )
    if name in _PACKED_BITS and array.size == math.prod(tensor.shape()):
        return _packed(array.ravel().tolist(), name)
    _require_shape(tensor, index, array.shape)
    if name != "string":
        return array.tobytes()
    whole = not array.ndim and array.dtype.kind != "O"  # LiteRT takes such a scalar's raw bytes.
    return _string_table([array.tobytes()] if whole else array.ravel().tolist())


def _plain_bytes(tensor: _Tensor, index: int, value: Any) -> Any:
    """Without numpy: any buffer of the right size, or nested lists."""
    name, _, code = _TYPES[tensor.type]
    if name == "string" or isinstance(value, (list, tuple, int, float, complex)):
        items, shape = _flattened(value)
        if items or all(tensor.shape()):
            _require_shape(tensor, index, shape)
        value = _string_table(items) if name == "string" else _encoded(items, tensor.type)
    else:
        try:
            value = memoryview(value)
        except TypeError:
            raise ValueError(
                f"Cannot set tensor: Got {type(value).__name__} for input {index}, but without "
                "numpy it takes a buffer or nested lists."
            ) from None
        if name in _PACKED_BITS and value.nbytes == math.prod(tensor.shape()):
            value = _packed([*struct.unpack(f"{value.nbytes}{code}", value.tobytes())], name)
    return value


def _name(tensor: _Tensor) -> str:
    return str((tensor.name or b"").decode(errors="replace"))


def _describe(tensor: _Tensor, index: int, bytes_of: Callable[[int], Any]) -> dict[str, Any]:
    if not (tensor.dims and tensor.type):
        raise ValueError("Tensor with no shape or type found.")
    shape = tensor.shape()
    return {
        "name": _name(tensor),
        "index": index,
        "shape": _vector(shape, "i4"),
        "shape_signature": _vector(_integers(tensor.dims_signature) or shape, "i4"),
        "dtype": _dtype(tensor.type).type if np else _TYPES[tensor.type][0],
        "quantization": (tensor.scale, tensor.zero_point),
        "quantization_parameters": _quantization(tensor, bytes_of),
        "sparsity_parameters": _sparsity(tensor.sparsity) if tensor.sparsity else {},
    }


def _quantization(tensor: _Tensor, bytes_of: Callable[[int], Any]) -> dict[str, Any]:
    scales = zero_points = _memory(0, 0)
    code, dimension, block_size = "f", 0, 0
    if tensor.quantization_type == _AFFINE:
        affine = _Affine.from_address(tensor.quantization)
        scales, zero_points = _items(affine.scales), _items(affine.zero_points)
        dimension = affine.dimension
    elif tensor.quantization_type == _BLOCKWISE:
        blocks = _Blockwise.from_address(tensor.quantization)
        scales, code = bytes_of(blocks.scales), "e"
        zero_points = zero_points if blocks.zero_points == -1 else bytes_of(blocks.zero_points)
        dimension, block_size = blocks.dimension, blocks.size

    def numbers(data: memoryview, code: str) -> Any:
        items = struct.unpack_from(f"{len(data) // struct.calcsize(code)}{code}", data)
        return _vector(items, "i4" if code == "i" else code)  # On Windows, "i" is not int32.

    return {
        "scales": numbers(scales, code),
        "zero_points": numbers(zero_points, "i"),
        "quantized_dimension": dimension,
        "block_size": block_size,
    }


def _sparsity(address: int) -> dict[str, Any]:
    sparsity = _Sparsity.from_address(address)
    described = {"traversal_order": _vector(_integers(sparsity.order), "i4")}
    if sparsity.block_map:
        described["block_map"] = _vector(_integers(sparsity.block_map), "i4")
    described["dim_metadata"] = [
        {"format": 0, "dense_size": axis.dense_size}
        if axis.format == _DENSE
        else {
            "format": 1,
            "array_segments": _vector(_integers(axis.segments), "i4"),
            "array_indices": _vector(_integers(axis.indices), "i4"),
        }
        for axis in (_Dimension * sparsity.dimension_count).from_address(sparsity.dimensions)
    ]
    return described
