"""Tensor types, quantization, and how constant data is laid out in a model."""

from dataclasses import dataclass, replace

import ml_dtypes
import numpy as np
from ai_edge_litert import schema_py_generated as schema

PACKED_BITS = {"int4": 4, "uint4": 4, "int2": 2}
_NUMPY_TYPES = {
    "int4": np.int8,
    "uint4": np.uint8,
    "int2": np.int8,
    "bfloat16": ml_dtypes.bfloat16,
    "float8_e4m3fn": ml_dtypes.float8_e4m3fn,
    "float8_e5m2": ml_dtypes.float8_e5m2,
    "string": object,
}


@dataclass(frozen=True)
class Quant:
    """Affine quantization: one scale, or one for each index of `axis`."""

    scale: object
    zero_point: object = 0
    axis: int = 0


@dataclass(frozen=True)
class Blockwise:
    """One scale for each `block_size` weights. The scales are a tensor of their own."""

    scales: "Spec"
    block_size: int
    axis: int = 0


# Each spans about (-1, 1).
_DEFAULT_QUANT = {
    "int8": Quant(1 / 128, -1),
    "uint8": Quant(1 / 128, 127),
    "int16": Quant(1 / 32768),
}


@dataclass(frozen=True)
class Spec:
    """What a tensor looks like. It has an `index` once it is in a graph.

    int8, uint8 and int16 get a default quantization; raw_int8 and the like get none.
    `dynamic` lists the axes that may be resized.
    """

    dtype: str
    shape: tuple = ()
    quant: Quant | Blockwise | None = None
    name: str | None = None
    dynamic: tuple = ()
    index: int | None = None

    def __post_init__(self):
        object.__setattr__(self, "shape", tuple(int(size) for size in self.shape))
        object.__setattr__(self, "quant", self.quant or _DEFAULT_QUANT.get(self.dtype))

    def like(self, shape=None, **changes):
        """Describe a new tensor that differs from this one only as given."""
        shape = self.shape if shape is None else shape
        return replace(self, **{"shape": shape, "name": None, "index": None, **changes})

    def widened(self, factor, shape=None):
        """Like `like`, with a quantized range `factor` times as wide."""
        quant = self.quant and replace(self.quant, scale=self.quant.scale * factor)
        return self.like(shape, quant=quant)


def type_code(dtype):
    return getattr(schema.TensorType, dtype.removeprefix("raw_").upper())


def numpy_type(dtype):
    stored = dtype.removeprefix("raw_")
    return np.dtype(_NUMPY_TYPES.get(stored, stored))


def is_float(dtype):
    return "float" in dtype


def integer_range(dtype):
    bits = PACKED_BITS.get(dtype) or 8 * numpy_type(dtype).itemsize
    return (0, 2**bits - 1) if "uint" in dtype else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def random_values(rng, dtype, shape, quantized=False):
    """Floats in (-1, 1), quantized values over their full range, plain integers in 1..3."""
    if dtype == "string":
        words = np.array([b"the quick fox", b"a lazy old dog", b"jumps over"], object)
        return np.asarray(words[rng.integers(0, len(words), shape)], object)
    if dtype == "bool":
        values = rng.integers(0, 2, shape)
    elif is_float(dtype):
        values = rng.uniform(-1, 1, shape)
    elif "complex" in dtype:
        values = rng.uniform(-1, 1, shape) + 1j * rng.uniform(-1, 1, shape)
    else:
        low, high = integer_range(dtype) if quantized or dtype in PACKED_BITS else (1, 3)
        values = rng.integers(low, high, shape, endpoint=True)
    return np.asarray(values).astype(numpy_type(dtype))


def encode(values, dtype):
    """The bytes of a constant's buffer."""
    flat = values.ravel()
    if dtype == "string":
        strings = [item.encode() if isinstance(item, str) else item for item in flat]
        offsets = np.cumsum([4 * (len(strings) + 2), *map(len, strings)])
        return np.array([len(strings), *offsets], np.int32).tobytes() + b"".join(strings)
    if bits := PACKED_BITS.get(dtype):
        per_byte = 8 // bits
        fields = np.pad(flat, (0, -flat.size % per_byte)).astype(np.uint8) & (2**bits - 1)
        shifted = fields.reshape(-1, per_byte) << (bits * np.arange(per_byte))
        return shifted.sum(axis=1).astype(np.uint8).tobytes()
    return flat.tobytes()


def quantization_table(quant):
    if isinstance(quant, Blockwise):
        return schema.QuantizationParametersT(
            detailsType=schema.QuantizationDetails.BlockwiseQuantization,
            details=schema.BlockwiseQuantizationT(
                scales=quant.scales.index, zeroPoints=-1, blockSize=quant.block_size
            ),
            quantizedDimension=quant.axis,
        )
    if quant is None:
        return schema.QuantizationParametersT()
    scales = np.atleast_1d(quant.scale)
    return schema.QuantizationParametersT(
        scale=scales.tolist(),
        zeroPoint=np.broadcast_to(quant.zero_point, scales.shape).tolist(),
        quantizedDimension=quant.axis,
    )


def compress(values, block):
    """Drop the all-zero runs of `block` values along the last axis.

    Returns what is left, and the sparsity table that says where it goes.
    """
    blocks = values.reshape(-1, values.shape[-1] // block, block)
    kept = (blocks != 0).any(axis=2)
    dimensions = [schema.DimensionMetadataT(denseSize=size) for size in values.shape[:-1]]
    dimensions.append(
        schema.DimensionMetadataT(
            format=schema.DimensionType.SPARSE_CSR,
            arraySegmentsType=schema.SparseIndexVector.Int32Vector,
            arraySegments=schema.Int32VectorT([0, *np.cumsum(kept.sum(axis=1)).tolist()]),
            arrayIndicesType=schema.SparseIndexVector.Int32Vector,
            arrayIndices=schema.Int32VectorT(np.nonzero(kept)[1].tolist()),
        )
    )
    if block > 1:
        dimensions.append(schema.DimensionMetadataT(denseSize=block))
    return blocks[kept], schema.SparsityParametersT(
        traversalOrder=list(range(len(dimensions))),
        blockMap=[values.ndim - 1] if block > 1 else None,
        dimMetadata=dimensions,
    )
