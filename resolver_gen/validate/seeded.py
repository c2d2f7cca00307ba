"""Makes seeded inputs that fit a model's tensors."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from resolver_gen.errors import InputError
from resolver_gen.model.records import Model, Tensor
from resolver_gen.text import printable
from resolver_gen.validate.scenario import Array, Call, Entry

KINDS = ("random", "small positive", "all-one", "all-zero")
"""From the most telling to the most likely to be accepted."""
MOST_INPUT_BYTES = 500_000_000
MOST_TENSOR_BYTES = 4_000_000_000

_WORDS = np.array([b"the", b"quick brown fox", b"1", b"42", "naïve".encode(), b"Hello, world!"])
_STORED_AS = {"bfloat16": "V2", "string": "S16", "int4": "int8", "int2": "int8", "uint4": "uint8"}
# For ops that look rows up: which input is the table, and which the indices.
_LOOKUPS = {"GATHER": (0, 1), "EMBEDDING_LOOKUP": (1, 0)}


def dtype_of(tensor: Tensor) -> np.dtype[Any]:
    """The numpy type that holds a tensor's values in a file."""
    name = _STORED_AS.get(tensor.type, tensor.type)
    return np.dtype(name if name in np.sctypeDict or name[0] in "VS" else "uint8")


def to_bfloat16(values: Array) -> Array:
    return np.asarray(values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16).view("V2")


def refuse_huge_tensors(model: Model) -> None:
    inputs = {id(tensor) for graph in model.subgraphs for tensor in graph.inputs}
    for tensor in model.tensors():
        limit = MOST_INPUT_BYTES if id(tensor) in inputs else MOST_TENSOR_BYTES
        plausible = len(tensor.shape) <= 32 and min(tensor.shape, default=0) >= -1
        if not tensor.constant and not (plausible and _size(tensor, tensor.shape) <= limit):
            raise InputError(
                f"{model}: the tensor '{printable(tensor.name)}' has the shape "
                f"{list(tensor.shape[:32])}, which is past the limit of {limit:,} bytes that "
                "validation allocates. If that shape is right, use --no-validate."
            )


def working_bytes(model: Model) -> int:
    """The size of all the tensors that a run computes or is given."""
    return sum(_size(tensor, tensor.shape) for tensor in model.tensors() if not tensor.constant)


def ample_arena(model: Model) -> int:
    """A TFLite Micro arena that would hold every tensor at once, with room for scratch."""
    return min(1_000_000 + 3 * sum(_size(t, t.shape) + 200 for t in model.tensors()), 2**31 - 1)


def _size(tensor: Tensor, shape: tuple[int, ...]) -> int:
    return abs(math.prod(shape)) * dtype_of(tensor).itemsize


def sizes(entry: Entry) -> Iterator[int | None]:
    """Sizes to try on dynamic axes. None keeps the stored ones, which are often just 1."""
    yield None
    if any(tensor.dynamic for _, tensor in entry.inputs):
        for size in (2, 16, 64, 256):
            if all(_size(t, _shape(t, size)) <= MOST_INPUT_BYTES for _, t in entry.inputs):
                yield size


def _shape(tensor: Tensor, size: int | None) -> tuple[int, ...]:
    def length(axis: int, stored: int) -> int:
        if size is None or axis not in tensor.dynamic:
            return abs(stored)
        return min(size, 2) if axis == 0 and len(tensor.dynamic) > 1 else size

    return tuple(length(axis, stored) for axis, stored in enumerate(tensor.shape))


def make_calls(model: Model, entry: Entry, kind: str, size: int | None, count: int) -> list[Call]:
    rng = np.random.default_rng([KINDS.index(kind), size or 0])
    bounds = _index_bounds(model, entry)
    return [
        Call(
            entry, [_values(rng, t, _shape(t, size), kind, bounds.get(t)) for _, t in entry.inputs]
        )
        for _ in range(count)
    ]


def _index_bounds(model: Model, entry: Entry) -> dict[Tensor, int]:
    bounds: dict[Tensor, int] = {}
    for node in model.subgraphs[entry.subgraph].nodes:
        if node.opcode.name in _LOOKUPS and len(node.inputs) == 2:
            table, indices = (node.inputs[i] for i in _LOOKUPS[node.opcode.name])
            if table and indices and table.shape:
                bounds[indices] = min(*table.shape, bounds.get(indices, table.shape[0]))
    return bounds


def _values(
    rng: np.random.Generator, tensor: Tensor, shape: tuple[int, ...], kind: str, bound: int | None
) -> Array:
    dtype, varied = dtype_of(tensor), kind in KINDS[:2]
    if dtype.kind == "S":
        return np.array(rng.choice(_WORDS, shape) if varied else np.full(shape, b"1"), dtype)
    values: Any
    if not varied:
        values = np.full(shape, int(kind == "all-one"))
        if tensor.scale > 0 and dtype.kind in "iu":
            limits = np.iinfo(dtype)
            values = np.clip(
                np.round(values / tensor.scale) + tensor.zero_point, limits.min, limits.max
            )
    elif dtype.kind in "fcV":
        low = -1 if kind == "random" else 0.1
        values = rng.uniform(low, 1, shape)
        values = values + 1j * rng.uniform(low, 1, shape) if dtype.kind == "c" else values
    else:
        values = rng.integers(*_integer_range(tensor, dtype, kind, bound), shape, endpoint=True)
    return (
        to_bfloat16(np.asarray(values)) if dtype.kind == "V" else np.asarray(values).astype(dtype)
    )


def _integer_range(
    tensor: Tensor, dtype: np.dtype[Any], kind: str, bound: int | None
) -> tuple[int, int]:
    if dtype.kind == "b":
        return 0, 1
    limits = np.iinfo(dtype)
    if bound and bound > 0:
        return 0, min(bound - 1, limits.max)
    if kind == "random":
        # Wide integers tend to be counts, sizes or divisors, where zero and huge values fail.
        return (limits.min, limits.max) if dtype.itemsize <= 2 else (1, 9)
    if tensor.scale > 0 and dtype.itemsize <= 2 and limits.min <= tensor.zero_point < limits.max:
        return tensor.zero_point + 1, limits.max
    return 1, 2
