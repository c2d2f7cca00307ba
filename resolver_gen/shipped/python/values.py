# Turns a tensor's bytes into Python values and back: arrays with numpy, and memoryviews without.

from __future__ import annotations

import math
import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

np: Any
try:
    import numpy as np
except ImportError:
    np = None

# By TfLiteType: its name, numpy's, and how `struct` and `memoryview` spell one item.
_TYPES = (
    ("notype", "", ""), ("float32", "f4", "f"), ("int32", "i4", "i"), ("uint8", "u1", "B"),
    ("int64", "i8", "q"), ("string", "S", ""), ("bool", "?", "?"), ("int16", "i2", "h"),
    ("complex64", "c8", "f"), ("int8", "i1", "b"), ("float16", "f2", "H"), ("float64", "f8", "d"),
    ("complex128", "c16", "d"), ("uint64", "u8", "Q"), ("resource", "O", ""), ("variant", "O", ""),
    ("uint32", "u4", "I"), ("uint16", "u2", "H"), ("int4", "i1", "b"),
    ("bfloat16", "bfloat16", "H"), ("int2", "i1", "b"), ("uint4", "u1", "B"),
    ("float8_e4m3fn", "i1", "b"), ("float8_e5m2", "i1", "b"),
)  # fmt: skip
_PACKED_BITS = {"int4": 4, "uint4": 4, "int2": 2}


def _dtype(kind: int) -> Any:
    if _TYPES[kind][0] == "bfloat16":
        import ml_dtypes  # noqa: F401 (it gives numpy that type)
    return np.dtype(_TYPES[kind][1])


def _empty_view(shape: Any, code: Any) -> Any:
    return memoryview(bytearray(math.prod(shape) * struct.calcsize(code))).cast(code, shape)


_Array, _empty = (np.ndarray, np.empty) if np else (memoryview, _empty_view)


def _vector(items: Any, dtype: str) -> Any:
    return np.array(items, dtype) if np else list(items)


def _shaped(data: Any, kind: int, shape: list[int]) -> Any:
    """An array or a memoryview over the same bytes."""
    if np:
        return np.frombuffer(data, _dtype(kind), math.prod(shape)).reshape(shape)
    name, _, code = _TYPES[kind]
    shape = [*shape, 2] if name.startswith("complex") else shape
    # Python has no memoryview with an axis of length 0, but for a flat one.
    view: Any = memoryview(data)[: math.prod(shape) * struct.calcsize(code)]
    return view.cast(code, shape) if all(shape) else memoryview(bytearray(8)).cast(code)[:0]  # type: ignore[call-overload]


def _unpacked(data: memoryview, name: str) -> bytearray:
    """One byte for each 4-bit or 2-bit value."""
    bits = _PACKED_BITS[name]
    sign, each = 0 if name == "uint4" else 1 << bits - 1, 8 // bits
    wide = bytearray(len(data) * each)
    for place in range(each):
        values = ((byte >> place * bits & (1 << bits) - 1 ^ sign) - sign for byte in range(256))
        wide[place::each] = bytes(data).translate(bytes(value & 255 for value in values))
    return wide


def _packed(values: list[int], name: str) -> bytes:
    bits = _PACKED_BITS[name]
    low, each = 0 if name == "uint4" else -(1 << bits - 1), 8 // bits
    if not all(low <= value < low + (1 << bits) for value in values):
        high = low + (1 << bits) - 1
        raise ValueError(f"Cannot set tensor: {name} values must be between {low} and {high}.")
    return bytes(
        sum((v & (1 << bits) - 1) << place * bits for place, v in enumerate(values[at : at + each]))
        for at in range(0, len(values), each)
    )


def _strings(data: memoryview, shape: list[int]) -> Any:
    count = struct.unpack_from("i", data)[0] if len(data) else 0
    edges = struct.unpack_from(f"{count + 1}i", data, 4) if count else ()
    items: list[Any] = [bytes(data[edges[i] : edges[i + 1]]) for i in range(count)]
    items += [None] * (math.prod(shape) - count)
    if np:
        return np.array(items, object).reshape(shape).copy()
    for length in reversed(shape[1:]):
        items = [items[at : at + length] for at in range(0, len(items), length or 1)]
    return items if shape else items[0]


def _string_table(items: list[Any]) -> bytes:
    if not all(isinstance(item, (bytes, str)) for item in items):
        raise ValueError("Cannot set tensor: a string tensor takes only bytes and str.")
    items = [item.encode() if isinstance(item, str) else item for item in items]
    edges = [4 * (len(items) + 2)]
    for item in items:
        edges.append(edges[-1] + len(item))
    return struct.pack(f"{len(items) + 2}i", len(items), *edges) + b"".join(items)


def _flattened(value: Any) -> tuple[list[Any], list[int]]:
    """The items of nested lists, and their shape."""
    items, shape = [value], list[int]()
    while any(isinstance(item, (list, tuple)) for item in items):
        lengths = {len(item) if isinstance(item, (list, tuple)) else -1 for item in items}
        if len(lengths) > 1:
            raise ValueError("Cannot set tensor: the lists have different lengths.")
        items, shape = [inner for item in items for inner in item], [*shape, *lengths]
    return items, shape


def _encoded(items: list[Any], kind: int) -> bytes:
    """Python numbers as a tensor holds them."""
    name, _, code = _TYPES[kind]
    try:
        if name in _PACKED_BITS:
            return _packed(items, name)
        if name.startswith("complex"):
            items = [part for item in map(complex, items) for part in (item.real, item.imag)]
        if name == "bfloat16":  # The top half of a float32, rounded to the nearest even.
            words = memoryview(struct.pack(f"{len(items)}f", *items)).cast("I")
            items = [word + 0x7FFF + (word >> 16 & 1) >> 16 for word in words]
        return struct.pack(f"{len(items)}{'e' if name == 'float16' else code}", *items)
    except (struct.error, TypeError, OverflowError) as error:
        raise ValueError(f"Cannot set tensor: the values do not fit {name}: {error}.") from None
