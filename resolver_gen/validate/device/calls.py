"""Writes the calls for a device's runner, and reads its results. `runner.c` has the format."""

import io
import itertools
import math
import struct

import numpy as np

from resolver_gen.model.records import Tensor
from resolver_gen.model.tensor_types import PACKED_BITS
from resolver_gen.shipped.c_client import packed, unpacked
from resolver_gen.validate.scenario import Array, Outputs, Scenario

_NUMBER = struct.Struct("<I")


def _block(data: bytes) -> bytes:
    return _NUMBER.pack(len(data)) + data


def encode_calls(scenario: Scenario) -> bytes:
    parts = []
    for call in scenario.calls:
        entry = call.entry
        parts += [_block((entry.signature or "").encode()), _NUMBER.pack(len(entry.inputs))]
        for (name, tensor), value in zip(entry.inputs, call.values, strict=True):
            shape = np.array(value.shape, np.int32).tobytes()
            parts += map(_block, [name.encode(), shape, _contents(tensor, value)])
        parts.append(_NUMBER.pack(len(entry.outputs)))
        parts += [_block(name.encode()) for name, _ in entry.outputs]
    return b"".join(parts)


def _contents(tensor: Tensor, value: Array) -> bytes:
    if tensor.type in PACKED_BITS:
        return packed(value.tobytes(), PACKED_BITS[tensor.type])
    if tensor.type != "string":
        return value.tobytes()
    # LiteRT's Python strips the padding from the strings of an array, but not a scalar's.
    items = [*map(bytes, value.flat)] if value.ndim else [value.tobytes()]
    offsets = itertools.accumulate(map(len, items), initial=4 * (len(items) + 2))
    return struct.pack(f"<{len(items) + 2}i", len(items), *offsets) + b"".join(items)


def decode_results(results: bytes, like: Outputs) -> Outputs:
    """Return the outputs as a worker does. `like` is what stock gave for the same calls.

    Raise `ValueError` if they are cut short.
    """
    stream, outputs = io.BytesIO(results), {}
    for key, wanted in sorted(like.items()):
        try:
            kind, axes, data = [stream.read(*_NUMBER.unpack(stream.read(4))) for _ in range(3)]
        except struct.error:
            raise ValueError("its results are cut short") from None
        if wanted.size:
            shape = np.frombuffer(axes, np.int32).tolist()
            outputs[key] = _array(kind.decode().lower(), shape, data, wanted)
    return outputs


def _array(kind: str, shape: list[int], data: bytes, wanted: Array) -> Array:
    count = math.prod(shape)
    if kind == "string":
        edges = np.frombuffer(data, np.int32, count + 1, 4).tolist()
        items = [data[start:end] + b"$" for start, end in itertools.pairwise(edges)]
        return np.array(items, "S").reshape(shape)
    if kind in PACKED_BITS:
        data = unpacked(data, PACKED_BITS[kind], signed=kind.startswith("int"))[:count]
    return np.frombuffer(data, wanted.dtype).reshape(shape)
