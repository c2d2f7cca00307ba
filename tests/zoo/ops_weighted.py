"""Convolutions and matrix products."""

from . import layers
from .case import QUANTIZED, table
from .graph import Quant, Spec
from .layers import Weights

IMAGE = [1, 6, 6, 8]


def conv(g, op, dtype, shape=IMAGE, **arguments):
    return layers.conv(g, g.input(dtype, shape), 8, **arguments)


def depthwise(g, op, dtype, shape=IMAGE, **arguments):
    return layers.depthwise(g, g.input(dtype, shape), **arguments)


def transpose_conv(g, op, dtype, **arguments):
    return layers.transpose_conv(g, g.input(dtype, IMAGE), 4, **arguments)


def dense(g, op, dtype, shape=(3, 64), **arguments):
    return layers.dense(g, g.input(dtype, shape), 8, **arguments)


def shuffled_dense(g, op, dtype):
    x = g.input(dtype, [4, 16], quant=Quant(1 / 128, 128))
    # Shuffled weights are stored with their sign bit flipped, and may not hold -128.
    matrix = g.constant(g.rng.integers(0, 128, [8, 16]), dtype, Quant(1 / 512, 128))
    bias = g.constant(g.rng.integers(-999, 999, 8), "int32", Quant(1 / 128 / 512))
    outputs = [Spec("int16", [4, 8], Quant(1 / 4096)), x]
    return g.op(op, [x, matrix, bias], outputs, weights_format="SHUFFLED4x16INT8")[0]


def batch_matmul(
    g, op, dtype, style=None, batch=(2,), to=None, adj_x=False, adj_y=False, **options
):
    left = g.input(dtype, [2, 16, 3] if adj_x else [2, 3, 16])
    shape = [*batch, 8, 16] if adj_y else [*batch, 16, 8]
    if style:
        right = layers.weights(g, style.dtype or dtype, shape, style, len(shape) - 1 - adj_y)
    else:
        right = g.input(dtype, shape)
    output = Spec(to, [2, 3, 8]) if to else left.widened(4, [2, 3, 8])
    return g.op(op, [left, right], output, adj_x=adj_x, adj_y=adj_y, **options)


def conv_3d(g, op, dtype, dilation=1):
    x = g.input(dtype, [1, 3, 4, 4, 2])
    kernel, bias = g.constant(Spec(dtype, [2, 2, 2, 2, 2])), g.constant(Spec(dtype, [2]))
    inputs = [x, kernel, bias] if op == "CONV_3D" else [g.constant(x.shape), kernel, x, bias]
    options = {"stride_d": 1, "stride_h": 1, "stride_w": 1, "dilation_w_factor": dilation}
    return g.op(op, inputs, x, padding="SAME", **options)


def stored(*dtype, **style):
    return {"style": Weights(*dtype, **style)}


PER_CHANNEL = stored(per_channel=True)
ASYMMETRIC = {"asymmetric_quantize_inputs": True}
EVERY_TYPE = {"plain": {}, "runtime_weights": stored(constant=False)}
FLOAT_WEIGHTS = {
    "fp16_weights": stored("float16", dequantize=True),
    "dequantized_int8": stored("int8", dequantize=True),
    "dequantized_per_channel": stored("int8", dequantize=True, per_channel=True),
    "densified": stored(sparse_block=1, densify=True),
    "densified_fp16": stored("float16", sparse_block=1, densify=True, dequantize=True),
}
HYBRID = {"hybrid": stored("int8"), "hybrid_per_channel": stored("int8", per_channel=True)}
INT4 = {"int4": stored("int4"), "int4_per_channel": stored("int4", per_channel=True)}
INT2 = {"int2": stored("int2"), "int2_per_channel": stored("int2", per_channel=True)}
INT32_BIAS = {"int32_bias": stored(bias="int32", per_channel=True)}
NO_BIAS = {"no_bias": stored(bias=False)}
GEOMETRY = {
    "strided_relu6": {"stride": 2, "padding": "VALID", "activation": "RELU6"},
    "dilated": {"dilation": 2},
}
FAST_TYPES = "float32 int8 uint8"
ALL_TYPES = f"float32 {QUANTIZED}"

CASES = [
    *table(conv, {"CONV_2D": ALL_TYPES}, **EVERY_TYPE, grouped={"groups": 2}),
    *table(conv, {"CONV_2D": FAST_TYPES}, **GEOMETRY, one_by_one={"size": 1}),
    *table(conv, {"CONV_2D": "float32"}, **FLOAT_WEIGHTS, **HYBRID, **INT4),
    *table(
        conv,
        {"CONV_2D": "float32"},
        hybrid_grouped=HYBRID["hybrid_per_channel"] | {"groups": 2},
        hybrid_one_by_one=HYBRID["hybrid_per_channel"] | {"size": 1},
        one_channel={"shape": [1, 6, 6, 1]},
    ),
    *table(conv, {"CONV_2D": "int8 int16"}, per_channel=PER_CHANNEL, **INT4),
    *table(conv, {"CONV_2D": "int8"}, per_channel_one_by_one=PER_CHANNEL | {"size": 1}),
    *table(conv, {"CONV_2D": "int16"}, **INT32_BIAS),
    *table(depthwise, {"DEPTHWISE_CONV_2D": ALL_TYPES}, **EVERY_TYPE, multiplier={"multiplier": 2}),
    *table(
        depthwise,
        {"DEPTHWISE_CONV_2D": FAST_TYPES},
        **GEOMETRY,
        five_by_five={"size": 5},
        one_by_one={"size": 1},
    ),
    *table(
        depthwise,
        {"DEPTHWISE_CONV_2D": "float32"},
        **FLOAT_WEIGHTS,
        hybrid_per_channel=HYBRID["hybrid_per_channel"],
    ),
    *table(depthwise, {"DEPTHWISE_CONV_2D": "int8 int16"}, per_channel=PER_CHANNEL, **INT4),
    *table(transpose_conv, {"TRANSPOSE_CONV": ALL_TYPES}, **EVERY_TYPE, **NO_BIAS),
    *table(
        transpose_conv,
        {"TRANSPOSE_CONV": FAST_TYPES},
        unstrided_relu={"stride": 1, "padding": "VALID", "activation": "RELU"},
    ),
    *table(
        transpose_conv,
        {"TRANSPOSE_CONV": "float32"},
        **HYBRID,
        fp16_weights=FLOAT_WEIGHTS["fp16_weights"],
    ),
    *table(transpose_conv, {"TRANSPOSE_CONV": "int8 int16"}, per_channel=PER_CHANNEL),
    *table(transpose_conv, {"TRANSPOSE_CONV": "int16"}, **INT32_BIAS),
    *table(dense, {"FULLY_CONNECTED": ALL_TYPES}, **EVERY_TYPE, **NO_BIAS),
    *table(
        dense,
        {"FULLY_CONNECTED": FAST_TYPES},
        one_row_relu={"shape": [1, 64], "activation": "RELU"},
        keep_dims={"shape": [2, 3, 64]},
    ),
    *table(
        dense,
        {"FULLY_CONNECTED": "float32"},
        **FLOAT_WEIGHTS,
        **HYBRID,
        **INT4,
        **INT2,
        **{f"{name}_asymmetric": style | ASYMMETRIC for name, style in HYBRID.items()},
        hybrid_runtime_weights=stored("int8", constant=False),
        int4_blockwise=stored("int4", block_size=32),
        sparse=stored(sparse_block=1) | {"version": 8},
        sparse_1x4=stored(sparse_block=4) | {"version": 8},
        hybrid_sparse_1x16=stored("int8", sparse_block=16) | {"version": 8},
    ),
    *table(dense, {"FULLY_CONNECTED": "int8 int16"}, per_channel=PER_CHANNEL, **INT4, **INT2),
    *table(
        dense, {"FULLY_CONNECTED": "int8"}, sparse_1x16=stored(sparse_block=16) | {"version": 8}
    ),
    *table(
        dense,
        {"FULLY_CONNECTED": "int16"},
        **INT32_BIAS,
        int32_bias_per_tensor=stored(bias="int32"),
        int16_weights=stored("int16", bias="int64"),
        int16_weights_per_channel=stored("int16", bias="int64", per_channel=True),
    ),
    *table(dense, {"FULLY_CONNECTED": "uint8"}, to_int16={"output": Spec("int16").widened(8)}),
    *table(shuffled_dense, {"FULLY_CONNECTED": "uint8"}, shuffled={}),
    *table(
        batch_matmul,
        {"BATCH_MATMUL": "float32 int8 int16"},
        plain={},
        adjoint={"adj_x": True, "adj_y": True},
        broadcast={"batch": (1,)},
        constant=stored() | {"batch": ()},
    ),
    *table(
        batch_matmul,
        {"BATCH_MATMUL": "float32"},
        **HYBRID,
        hybrid_asymmetric=HYBRID["hybrid"] | ASYMMETRIC | {"adj_y": True},
        fp16_weights=FLOAT_WEIGHTS["fp16_weights"],
    ),
    *table(batch_matmul, {"BATCH_MATMUL": "int8"}, to_int32={"to": "int32"}),
    *table(batch_matmul, {"BATCH_MATMUL": "int16"}, int8_weights=stored("int8")),
    *table(conv_3d, {"CONV_3D CONV_3D_TRANSPOSE": "float32"}, plain={}, dilated={"dilation": 2}),
]
