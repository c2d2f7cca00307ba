"""Ops that move elements about, or that make and read shapes."""

from . import layers
from .case import COMMON, EACH_SIZE, FIXED_SIZE, HALVES, INDICES, QUANTIZED, table
from .graph import Spec

SHAPE = [2, 4, 4, 4]
MARGINS = [[0, 0], [1, 2], [2, 1], [0, 0]]
NO_CROPS = [[0, 0], [0, 0]]

# An op's constant operands, the shape of its output, and its options.
SINGLE_INPUT = {
    "RESHAPE": ([[8, 16]], [8, 16], {}),
    "EXPAND_DIMS": ([1], [2, 1, 4, 4, 4], {}),
    "SLICE": ([[0, 1, 0, 2], [2, 2, 4, 2]], [2, 2, 4, 2], {}),
    "STRIDED_SLICE": ([[0, 1, 0, 2], [2, 3, 4, 4], [1, 1, 1, 1]], [2, 2, 4, 2], {}),
    "TILE": ([[1, 2, 1, 2]], [2, 8, 4, 8], {}),
    "REVERSE_V2": ([[1]], SHAPE, {}),
    "REVERSE_SEQUENCE": ([[2, 3]], SHAPE, {"seq_dim": 1, "batch_dim": 0}),
    "BROADCAST_TO": ([[2, *SHAPE]], [2, *SHAPE], {"version": 2}),
    "SPACE_TO_DEPTH": ([], [2, 2, 2, 16], {"block_size": 2}),
    "DEPTH_TO_SPACE": ([], [2, 8, 8, 1], {"block_size": 2}),
    "SPACE_TO_BATCH_ND": ([[2, 2], [[1, 1], [0, 0]]], [8, 3, 2, 4], {}),
    "BATCH_TO_SPACE_ND": ([[2, 1], NO_CROPS], [1, 8, 4, 4], {}),
    "RESIZE_BILINEAR": ([[7, 5]], [2, 7, 5, 4], {}),
    "RESIZE_NEAREST_NEIGHBOR": ([[7, 5]], [2, 7, 5, 4], {}),
    "MATRIX_DIAG": ([], [*SHAPE, 4], {}),
}


def single_input(g, op, dtype, index="int32", recipe=None, **options):
    operands, shape, defaults = recipe or SINGLE_INPUT[op]
    x = g.input(dtype, SHAPE)
    inputs = [x, *(g.constant(operand, index) for operand in operands)]
    return g.op(op, inputs, x.like(shape), **defaults, **options)


def squeeze(g, op, dtype):
    return g.op(op, g.input(dtype, [2, 1, 4]), Spec(dtype, [2, 4]), squeeze_dims=[1])


def transpose(g, op, dtype, order=(0, 3, 1, 2)):
    return layers.transpose(g, g.input(dtype, [2, 3, 4, 5, 2][: len(order)]), order)


def pad(g, op, dtype, margins=MARGINS, **options):
    x = g.input(dtype, SHAPE)
    fill = [g.constant(x.like([]))] if op == "PADV2" else []
    return layers.pad(g, x, margins, op, fill, **options)


def dilate(g, op, dtype):
    x = g.input(dtype, [3, 4])
    return g.op(op, [x, g.constant([2, 3]), g.constant(x.like([]))], x.like([5, 10]))


def concatenation(g, op, dtype, count=2, widen=1):
    inputs = [g.input(dtype, SHAPE) for _ in range(count)]
    return g.op(op, inputs, inputs[0].widened(widen, [2, 4, 4, 4 * count]), axis=3)


def pack(g, op, dtype):
    inputs = [g.input(dtype, [3, 4]) for _ in range(2)]
    return g.op(op, inputs, Spec(dtype, [3, 2, 4]), values_count=2, axis=1)


def unpack(g, op, dtype):
    return g.op(op, g.input(dtype, [3, 2, 4]), [Spec(dtype, [3, 4])] * 2, num=2, axis=1)


def split(g, op, dtype, count=2):
    parts = [Spec(dtype, [2, 4, 4, 4 // count])] * count
    return g.op(op, [g.constant(3), g.input(dtype, SHAPE)], parts, num_splits=count)


def split_v(g, op, dtype, index="int32"):
    inputs = [g.input(dtype, [2, 4]), g.constant([1, 3], index), g.constant(1)]
    return g.op(op, inputs, [Spec(dtype, [2, 1]), Spec(dtype, [2, 3])], num_splits=2)


def matrix_set_diag(g, op, dtype):
    return g.op(op, [g.input(dtype, [2, 4, 4]), g.input(dtype, [2, 4])])


def shape_of(g, op, dtype):
    return g.op(op, g.input("float32", SHAPE), Spec(dtype, [4]), out_type=dtype)


def rank(g, op, dtype):
    return g.op(op, g.input(dtype, SHAPE), Spec("int32"))


def broadcast_args(g, op, dtype):
    return g.op(op, [g.input(dtype, [3]), g.constant([1], dtype)])


def fill(g, op, dtype, index="int32"):
    value = g.constant("word") if dtype == "string" else g.input(dtype)
    return g.op(op, [g.constant([2, 3], index), value], Spec(dtype, [2, 3]))


def range_of(g, op, dtype):
    inputs = [g.input(dtype), g.constant(9, dtype), g.constant(2, dtype)]
    return g.op(op, inputs, Spec(dtype, [1], dynamic=(0,)))


INT64_OPERANDS = {"int64_operands": {"index": "int64"}}

CASES = [
    *table(
        single_input,
        {
            "RESHAPE EXPAND_DIMS": f"{EACH_SIZE} uint8 string",
            "SLICE": f"{FIXED_SIZE} int4 string",
            "STRIDED_SLICE TILE": f"{FIXED_SIZE} string",
            "REVERSE_V2": f"{COMMON} {HALVES} bool",
            "REVERSE_SEQUENCE": f"float32 uint8 int16 {INDICES}",
            "BROADCAST_TO": FIXED_SIZE,
            "SPACE_TO_DEPTH DEPTH_TO_SPACE": f"float32 int8 uint8 {INDICES}",
            "SPACE_TO_BATCH_ND BATCH_TO_SPACE_ND": FIXED_SIZE,
            "MATRIX_DIAG": COMMON,
            "RESIZE_BILINEAR": f"float32 {QUANTIZED}",
            "RESIZE_NEAREST_NEIGHBOR": f"float32 {QUANTIZED} {HALVES} int32 uint32 bool",
        },
    ),
    *table(
        single_input,
        {"SLICE TILE REVERSE_SEQUENCE BROADCAST_TO EXPAND_DIMS": "float32"},
        **INT64_OPERANDS,
    ),
    *table(
        single_input,
        {"STRIDED_SLICE": "float32 int8"},
        backwards={"recipe": ([[0, 3], [2, 0], [1, -2]], [2, 2, 4, 4], {})},
    ),
    *table(
        single_input,
        {"RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR": "float32 int8 uint8"},
        align_corners={"align_corners": True},
        half_pixel={"half_pixel_centers": True},
    ),
    *table(
        single_input,
        {"RESIZE_BILINEAR": "float32 uint8"},
        doubled={"recipe": ([[8, 8]], [2, 8, 8, 4], {})},
    ),
    *table(squeeze, {"SQUEEZE": "float32 int8 string"}),
    *table(transpose, {"TRANSPOSE": f"{FIXED_SIZE} int4"}),
    *table(
        transpose,
        {"TRANSPOSE": "float32 int8"},
        matrix={"order": (1, 0)},
        five_axes={"order": (4, 2, 0, 3, 1)},
    ),
    *table(pad, {"PAD PADV2": f"{COMMON} {HALVES} bool", "MIRROR_PAD": FIXED_SIZE}),
    *table(pad, {"PAD": "float32 int8 uint8"}, every_axis={"margins": [[1, 1]] * 4}),
    *table(pad, {"MIRROR_PAD": "float32"}, symmetric={"mode": "SYMMETRIC"}),
    *table(dilate, {"DILATE": EACH_SIZE}),
    *table(concatenation, {"CONCATENATION": f"{COMMON} {HALVES} int4 uint32 bool"}),
    *table(concatenation, {"CONCATENATION": "float32 int8"}, five_inputs={"count": 5}),
    *table(concatenation, {"CONCATENATION": "uint8"}, rescaled={"widen": 2}),
    *table(pack, {"PACK": f"{COMMON} uint32"}),
    *table(unpack, {"UNPACK": f"float32 {QUANTIZED} int32 {HALVES} bool"}),
    *table(split, {"SPLIT": f"{COMMON}"}),
    *table(split, {"SPLIT": "float32"}, four_ways={"count": 4}),
    *table(split_v, {"SPLIT_V": f"{COMMON}"}),
    *table(split_v, {"SPLIT_V": "float32"}, **INT64_OPERANDS),
    *table(matrix_set_diag, {"MATRIX_SET_DIAG": COMMON}),
    *table(shape_of, {"SHAPE": INDICES}),
    *table(rank, {"RANK": "float32"}),
    *table(broadcast_args, {"BROADCAST_ARGS": INDICES}),
    *table(fill, {"FILL": f"{FIXED_SIZE} string"}),
    *table(fill, {"FILL": "float32"}, **INT64_OPERANDS),
    *table(range_of, {"RANGE": f"float32 {INDICES}"}),
]
