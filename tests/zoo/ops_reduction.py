"""Ops that combine many elements into one: reductions, pools, segments and ranking."""

from . import layers
from .case import COMMON, INDICES, QUANTIZED, table
from .graph import Spec

SHAPE = [2, 4, 4, 9]


def reduce(g, op, dtype, axes=(1, 2), **options):
    # Over many elements, these would come to the same value every time.
    few = op == "REDUCE_PROD" or dtype in ("bool", "int32", "int64")
    shape = [2, 1, 3, 9] if few else SHAPE
    return layers.reduce(g, op, g.input(dtype, shape), axes, **options)


def pool(g, op, dtype, **options):
    return layers.pool(g, op, g.input(dtype, SHAPE), **{"size": 3, "stride": 2} | options)


def arg_extreme(g, op, dtype, axis=1, index="int32"):
    inputs = [g.input(dtype, [20, 20]), g.constant(axis, index)]
    return g.op(op, inputs, Spec(index, [20]), output_type=index)


def top_k(g, op, dtype, index="int32"):
    outputs = [Spec(dtype, [2, 3]), Spec(index, [2, 3])]
    return g.op(op, [g.input(dtype, [2, 9]), g.constant(3, index)], outputs)


def cumsum(g, op, dtype, **options):
    return g.op(op, [g.input(dtype, SHAPE), g.constant(1)], **options)


def segment(g, op, dtype):
    inputs = [g.input(dtype, [4, 3]), g.constant([0, 0, 1, 1])]
    count = [g.constant(2)] if op.startswith("UNSORTED") else []
    return g.op(op, inputs + count, Spec(dtype, [2, 3]))


def reduce_window(g, op, dtype, function="ADD"):
    window = [g.constant(sizes, "int64") for sizes in ([2, 2], [2, 1], [1, 1])]
    inputs = [g.input(dtype, [4, 4]), g.constant(function in ("MUL", "ALL"), dtype), *window]
    return g.op(op, inputs, Spec(dtype, [2, 3]), reduce_function=function)


def rfft2d(g, op, dtype):
    return g.op(op, [g.input(dtype, [4, 8]), g.constant([4, 8])], Spec("complex64", [4, 5]))


SEGMENT_OPS = "UNSORTED_SEGMENT_SUM UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN"
WINDOW_TYPES = f"float32 float64 raw_int8 raw_uint8 raw_int16 {INDICES}"

CASES = [
    *table(
        reduce,
        {
            "MEAN SUM REDUCE_MAX REDUCE_MIN": COMMON,
            "REDUCE_PROD": f"float32 int8 int16 {INDICES}",
            "REDUCE_ANY REDUCE_ALL": "bool",
        },
    ),
    *table(
        reduce,
        {"MEAN SUM": f"float32 {QUANTIZED}"},
        last_axis={"axes": [3], "keep_dims": False},
        every_axis={"axes": [0, 1, 2, 3], "keep_dims": False},
    ),
    *table(reduce, {"MEAN SUM": QUANTIZED}, rescaled={"widen": 3}),
    *table(reduce, {"REDUCE_MAX REDUCE_MIN": "float32 int8"}, every_axis={"axes": [0, 1, 2, 3]}),
    *table(pool, {"AVERAGE_POOL_2D MAX_POOL_2D": f"float32 {QUANTIZED}", "L2_POOL_2D": "float32"}),
    *table(
        pool,
        {"AVERAGE_POOL_2D MAX_POOL_2D": "float32 int8 uint8"},
        whole_image={"size": 4, "padding": "VALID", "activation": "RELU"},
        one_by_one={"size": 1, "stride": 1, "activation": "RELU6"},
    ),
    *table(arg_extreme, {"ARG_MAX ARG_MIN": "float32 int8 uint8 int32 bool"}),
    *table(
        arg_extreme,
        {"ARG_MAX ARG_MIN": "float32 int8"},
        first_axis_int64_index={"axis": 0, "index": "int64"},
    ),
    *table(top_k, {"TOPK_V2": COMMON}),
    *table(top_k, {"TOPK_V2": "float32 int8"}, int16_index={"index": "raw_int16"}),
    *table(cumsum, {"CUMSUM": f"float32 {INDICES}"}),
    *table(cumsum, {"CUMSUM": "float32"}, exclusive_reverse={"exclusive": True, "reverse": True}),
    *table(segment, {f"SEGMENT_SUM {SEGMENT_OPS}": "float32 int32"}),
    *table(reduce_window, {"REDUCE_WINDOW": WINDOW_TYPES}),
    *table(
        reduce_window,
        {"REDUCE_WINDOW": "float32"},
        **{name.lower(): {"function": name} for name in ("MUL", "MINIMUM", "MAXIMUM")},
    ),
    *table(
        reduce_window, {"REDUCE_WINDOW": "bool"}, all={"function": "ALL"}, any={"function": "ANY"}
    ),
    *table(rfft2d, {"RFFT2D": "float32"}),
]
