"""Ops that change a tensor's type."""

from . import layers
from .case import HALVES, INDICES, QUANTIZED, table
from .graph import Quant, Spec
from .layers import Weights
from .tensors import PACKED_BITS, is_float

SHAPE = [4, 8]
CAST_TYPES = (
    f"float32 float64 {HALVES} raw_int8 raw_uint8 raw_int16 uint16 uint32 {INDICES} bool complex64"
)
NARROW_TYPES = "int4 uint4 int2"


def _quantized(dtype, per_channel=False):
    spec = Spec(dtype, SHAPE, Quant(1 / 8) if dtype in ("int4", "uint4", "int2", "int32") else None)
    if per_channel:
        scales = [spec.quant.scale * (1 + row / 4) for row in range(SHAPE[0])]
        return spec.like(quant=Quant(scales, spec.quant.zero_point))
    return spec


def _source(g, spec):
    """Python cannot set an int2 input, and reports a 4-bit one as if it had 8 bits."""
    return g.constant(spec) if spec.dtype in PACKED_BITS else g.input(spec)


def cast(g, op, dtype, to):
    if is_float(dtype) and "int" in to:
        # An input in (-1, 1) would all become 0, and a negative one has no unsigned value.
        x = g.constant(g.rng.uniform(0 if "uint" in to else -7, 7, SHAPE), dtype)
    elif to == "bool":
        x = g.constant(g.rng.integers(0, 3, SHAPE), dtype)
    else:
        x = _source(g, Spec(dtype, SHAPE))
    return g.op(op, x, Spec(to, SHAPE))


def bitcast(g, op, dtype, to, shape):
    return g.op(op, g.input(dtype, SHAPE), Spec(to, shape))


def quantize(g, op, dtype, per_channel=False):
    return g.op(op, g.input("float32", SHAPE), _quantized(dtype, per_channel))


def requantize(g, op, dtype, to, widen=1.5):
    return g.op(op, g.input(_quantized(dtype)), _quantized(to).widened(widen))


def dequantize(g, op, dtype, per_channel=False):
    return g.op(op, _source(g, _quantized(dtype, per_channel)), Spec("float32", SHAPE))


def densify(g, op, dtype, block):
    """XNNPACK unpacks DENSIFY itself and cannot hand the result out, so TILE reads it."""
    dense = layers.weights(g, dtype, SHAPE, Weights(sparse_block=block, densify=True))
    return g.op("TILE", [dense, g.constant([1, 1])])


def _to_each(dtypes):
    return {f"to_{dtype}": {"to": dtype} for dtype in dtypes.split()}


CASES = [
    # The kernel picks by source and then by target, so each type appears on both sides.
    *table(cast, {"CAST": f"{CAST_TYPES} {NARROW_TYPES}"}, **_to_each("float32")),
    *table(cast, {"CAST": "float32"}, **_to_each(f"{CAST_TYPES} {NARROW_TYPES}".split(" ", 1)[1])),
    *table(cast, {"CAST": "int32"}, **_to_each(CAST_TYPES.split(" ", 1)[1])),
    *table(cast, {"CAST": "int64 bool raw_uint8 float16"}, **_to_each("int32")),
    *table(
        bitcast,
        {"BITCAST": "int32 float32"},
        to_uint32={"to": "uint32", "shape": SHAPE},
        to_raw_uint8={"to": "raw_uint8", "shape": [*SHAPE, 4]},
    ),
    *table(quantize, {"QUANTIZE": f"{QUANTIZED} int4 uint4"}),
    *table(quantize, {"QUANTIZE": QUANTIZED}, per_channel={"per_channel": True}),
    *table(requantize, {"QUANTIZE": "int8 uint8"}, **_to_each(QUANTIZED)),
    *table(requantize, {"QUANTIZE": "int16"}, **_to_each("int8 int16 int32")),
    *table(requantize, {"QUANTIZE": "int32"}, **_to_each("int8 int16")),
    *table(requantize, {"QUANTIZE": "int8"}, sign_flip={"to": "uint8", "widen": 1}),
    *table(requantize, {"QUANTIZE": "uint8"}, sign_flip={"to": "int8", "widen": 1}),
    *table(dequantize, {"DEQUANTIZE": f"{QUANTIZED} float16 {NARROW_TYPES}"}),
    *table(
        dequantize, {"DEQUANTIZE": "int8 uint8 int4 uint4 int2"}, per_channel={"per_channel": True}
    ),
    *table(densify, {"DENSIFY": "float32 float16 int8"}, plain={"block": 1}, blocks={"block": 4}),
]
