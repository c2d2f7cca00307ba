"""Makes seeded inputs that fit a model's tensors."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from resolver_gen.errors import InputError
from resolver_gen.model.records import Model, Tensor
from resolver_gen.text import printable
from resolver_gen.validate.scenario import Array, Call, EntryPoint

KINDS = ("random", "small positive", "all-one", "all-zero")
"""From the most telling to the most likely to be accepted."""
MOST_AXES = 32
MOST_ARENA = 2**31 - 1
MOST_INPUT_BYTES = 500_000_000
MOST_TENSOR_BYTES = 4_000_000_000
SHORT_LENGTHS = (2, 16, 64, 256)
_LONG_LENGTHS = (1024, 4096, 16_384, 65_536, 262_144)
"""For audio and the like. An input grows to these only while it has few enough values."""
_MOST_GROWN_VALUES = 4_000_000

_WORDS = np.array([b"the", b"quick brown fox", b"1", b"42", "naïve".encode(), b"Hello, world!"])
_STORED_AS = {"bfloat16": "V2", "string": "S16", "int4": "int8", "int2": "int8", "uint4": "uint8"}
# For ops that look rows up: which input is the table, and which the indices.
_LOOKUPS = {"GATHER": (0, 1), "EMBEDDING_LOOKUP": (1, 0)}
# Which input is the position. Given one far beyond its cache, the first overruns the heap.
_CACHES = {"odml.update_kv_cache": 0, "odml.update_external_kv_cache": 2}


def dtype_of(tensor: Tensor) -> np.dtype[Any]:
    """Return the numpy type that holds a tensor's values in a file."""
    name = _STORED_AS.get(tensor.type, tensor.type)
    return np.dtype(name if name in np.sctypeDict or name[0] in "VS" else "uint8")


def to_bfloat16(values: Array) -> Array:
    return np.asarray(values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16).view("V2")


def refuse_huge_tensors(model: Model) -> None:
    inputs = {id(tensor) for graph in model.subgraphs for tensor in graph.inputs}
    for tensor in model.tensors():
        limit = MOST_INPUT_BYTES if id(tensor) in inputs else MOST_TENSOR_BYTES
        if tensor.constant:
            continue
        start = f"{model}: the tensor '{printable(tensor.name)}' has"
        if len(tensor.shape) > MOST_AXES:
            raise InputError(
                f"{start} {len(tensor.shape):,} axes, which is past the limit of {MOST_AXES} for "
                "validation. If that is right, build with --no-validate."
            )
        if min(tensor.shape, default=0) < -1:
            raise InputError(
                f"{start} the shape {list(tensor.shape)}, with a negative length. "
                "Export the model again."
            )
        if tensor_bytes(tensor, tensor.shape) > limit:
            raise InputError(
                f"{start} the shape {list(tensor.shape)}, which is past the limit of "
                f"{limit:,} bytes that validation allocates. If that shape is right, "
                "build with --no-validate."
            )


def working_bytes(model: Model) -> int:
    """Return the size of all the tensors that a run computes or is given."""
    return sum(
        tensor_bytes(tensor, tensor.shape) for tensor in model.tensors() if not tensor.constant
    )


def ample_arena(model: Model) -> int:
    """Return a TFLite Micro arena that would hold every tensor at once, with some room
    for scratch.
    """
    return min(
        1_000_000 + 3 * sum(tensor_bytes(t, t.shape) + 200 for t in model.tensors()), MOST_ARENA
    )


def tensor_bytes(tensor: Tensor, shape: tuple[int, ...]) -> int:
    return abs(math.prod(shape)) * dtype_of(tensor).itemsize


def takes_shape(tensor: Tensor, shape: Sequence[int]) -> bool:
    """Return whether a shape differs from the tensor's on dynamic axes only."""
    return len(shape) == len(tensor.shape) and all(
        axis in tensor.dynamic or shape[axis] == stored for axis, stored in enumerate(tensor.shape)
    )


class Size(NamedTuple):
    """A shape for each input. `length` is what its dynamic axes were set to, or 0 if nothing."""

    shapes: tuple[tuple[int, ...], ...]
    length: int = 0

    def __str__(self) -> str:
        return ", ".join(str(list(shape)) for shape in self.shapes)


def stored_size(entry: EntryPoint) -> Size:
    return Size(tuple(tuple(map(abs, tensor.shape)) for _, tensor in entry.inputs))


def sizes(entry: EntryPoint) -> Iterator[Size]:
    """Yield the stored size, which is often just 1 on dynamic axes, and then ever larger ones."""
    yield (stored := stored_size(entry))
    for length in (*SHORT_LENGTHS, *_LONG_LENGTHS) if entry.is_dynamic else ():
        grown = Size(tuple((length,) * len(shape) for shape in stored.shapes), length)
        for size in _with_each_batch(entry, grown):
            modest = (
                length in SHORT_LENGTHS or max(map(math.prod, size.shapes)) <= _MOST_GROWN_VALUES
            )
            if modest and fits(entry, size) and size.shapes != stored.shapes:
                yield size


def doubled(entry: EntryPoint, size: Size) -> list[Size]:
    """Return the sizes to resize to from one that works, the most telling first."""
    twice = tuple(tuple(max(2, 2 * length) for length in shape) for shape in size.shapes)
    found = _with_each_batch(entry, Size(twice, max(2, 2 * size.length)))
    return [other for other in found if other.shapes != size.shapes]


def fits(entry: EntryPoint, size: Size) -> bool:
    pairs = zip(entry.inputs, size.shapes, strict=True)
    return all(tensor_bytes(tensor, shape) <= MOST_INPUT_BYTES for (_, tensor), shape in pairs)


def _with_each_batch(entry: EntryPoint, wanted: Size) -> list[Size]:
    """Take the dynamic axes from `wanted`. The first of several is a batch, which stays small."""

    def shape(tensor: Tensor, lengths: tuple[int, ...], batch: int) -> tuple[int, ...]:
        lengths = (batch, *lengths[1:]) if len(tensor.dynamic) > 1 else lengths
        return tuple(
            lengths[axis] if axis in tensor.dynamic else abs(stored)
            for axis, stored in enumerate(tensor.shape)
        )

    pairs = list(zip(entry.inputs, wanted.shapes, strict=True))
    found = (tuple(shape(t, lengths, batch) for (_, t), lengths in pairs) for batch in (2, 1))
    return [Size(shapes, wanted.length) for shapes in dict.fromkeys(found)]


def make_calls(model: Model, entry: EntryPoint, kind: str, size: Size, count: int) -> list[Call]:
    rng = np.random.default_rng([KINDS.index(kind), size.length])
    bounds = _index_bounds(model, entry)
    pairs = list(zip(entry.inputs, size.shapes, strict=True))
    return [
        Call(entry, [_values(rng, t, shape, kind, bounds.get(t.name)) for (_, t), shape in pairs])
        for _ in range(count)
    ]


def _index_bounds(model: Model, entry: EntryPoint) -> dict[str, int]:
    """Return, for each tensor of indices, by name, the size of the smallest table that it looks
    into.
    """
    bounds: dict[str, int] = {}
    for node in model.subgraphs[entry.subgraph].nodes:
        if node.opcode.name in _LOOKUPS and len(node.inputs) == 2:
            table, indices = (node.inputs[i] for i in _LOOKUPS[node.opcode.name])
            if table and indices and table.shape:
                bounds[indices.name] = min(*table.shape, bounds.get(indices.name, table.shape[0]))
        if node.opcode.name in _CACHES and len(node.inputs) > _CACHES[node.opcode.name]:
            positions, cache = node.inputs[_CACHES[node.opcode.name]], [*node.outputs, None][0]
            if positions and cache and len(cache.shape) > 1:
                bounds[positions.name] = max(1, cache.shape[1] - math.prod(positions.shape) + 1)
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
