"""The TensorFlow ops that have an exact builtin twin.

To add one, give it a line here and a sample in `tests/flex/samples.py`. The tests then compare it
with TensorFlow's Flex delegate in each of its types.
"""

from typing import Any

from resolver_gen.flex import expansions
from resolver_gen.flex.twin import Expansion, Options, Twin
from resolver_gen.model.tensor_types import TYPES

# The builtins take 8 and 16 bit integers to be quantized, so they are no twins for those.
FLOAT, BOOL, INDICES = ("float32",), ("bool",), ("int32", "int64")
NARROW = (*FLOAT, "int32")
NUMBERS = (*FLOAT, *INDICES)
PLAIN = (*NUMBERS, *BOOL)
ANY = (*PLAIN, "int8", "uint8", "int16", "float16", "float64", "complex64", "string")


def _renamed(**fields: str) -> Options:
    return lambda _, given: {field: given[name] for field, name in fields.items()}


def _result_type(field: str) -> Options:
    return lambda node, _: {field: TYPES.index(node.outputs[0].type)}


def _binary(builtin: str, types: tuple[str, ...], most_axes: int = 5, **more: Any) -> Twin:
    return Twin(builtin, types, "xx", most_axes=most_axes, **more)


def _move(builtin: str | Expansion, operands: str, **more: Any) -> Twin:
    types = *PLAIN, "int8", "int16", "uint8", "uint32", "float16", "float64", "complex64"
    return Twin(builtin, types, operands, only_moves=True, **more)


def _reduction(builtin: str, types: tuple[str, ...]) -> Twin:
    return Twin(builtin, types, "xi", _renamed(keepDims="keep_dims"), {"keep_dims": False})


def _product(left: str, right: str, *hints: str) -> Twin:
    read = dict.fromkeys((left, right, *hints), False)
    return Twin("BATCH_MATMUL", FLOAT, "xx", _renamed(adjX=left, adjY=right), read, most_axes=5)


_NHWC = {"data_format": "NHWC"}
_UNPADDED = {**_NHWC, "explicit_paddings": []}
_WINDOW = {"padding": "", "strides": []}
_UNDILATED = {"dilations": [1, 1, 1, 1]}
_FILTER = {**_WINDOW, **_UNDILATED, "use_cudnn_on_gpu": True}
_POOL = {**_WINDOW, "ksize": []}
_STRICT = {"incompatible_shape_error": True}
_AXIS = {"axis": 0}
_MASKS = {f"{name}_mask": 0 for name in ("begin", "end", "ellipsis", "new_axis", "shrink_axis")}

# fmt: off
TWINS = {
    "Abs": Twin("ABS", NARROW),
    "Add": _binary("ADD", NUMBERS),
    "AddN": Twin(expansions.add_all, NARROW, "+"),
    "AddV2": _binary("ADD", NUMBERS),
    "All": _reduction("REDUCE_ALL", BOOL),
    "Any": _reduction("REDUCE_ANY", BOOL),
    "ArgMax": Twin("ARG_MAX", NARROW, "xi", _result_type("outputType"), results=INDICES),
    "ArgMin": Twin("ARG_MIN", NARROW, "xi", _result_type("outputType"), results=INDICES),
    "AvgPool": Twin("AVERAGE_POOL_2D", FLOAT, "x", expansions.pool_options, _POOL, _NHWC),
    "BatchMatMulV2": _product("adj_x", "adj_y", "grad_x", "grad_y"),
    "BiasAdd": _binary("ADD", NUMBERS, fixed=_NHWC),
    "BroadcastTo": Twin("BROADCAST_TO", PLAIN, "xi", most_axes=8),
    "Cast": Twin("CAST", (*PLAIN, "uint8"), fixed={"Truncate": False}, results=PLAIN),
    "Ceil": Twin("CEIL", FLOAT),
    "ConcatV2": _move(expansions.concatenate, "+i"),
    "Conv2D": Twin(expansions.convolve, FLOAT, "xx", read=_FILTER, fixed=_UNPADDED),
    "Cos": Twin("COS", FLOAT),
    "DepthwiseConv2dNative": Twin(expansions.convolve_depthwise, FLOAT, "xx", read=_WINDOW,
                                  fixed={**_UNPADDED, **_UNDILATED}),
    "Elu": Twin("ELU", FLOAT),
    "Equal": _binary("EQUAL", PLAIN, 4, fixed=_STRICT),
    "Exp": Twin("EXP", FLOAT),
    "ExpandDims": Twin("EXPAND_DIMS", ANY, "xi"),
    "Fill": Twin("FILL", PLAIN, "ix"),
    "Floor": Twin("FLOOR", FLOAT),
    "FloorDiv": _binary("FLOOR_DIV", ("int32",), 4),
    "FloorMod": _binary("FLOOR_MOD", NUMBERS, 4),
    "GatherV2": _move(expansions.gather, "xii", fixed={"batch_dims": 0}),
    "Greater": _binary("GREATER", NUMBERS, 4),
    "GreaterEqual": _binary("GREATER_EQUAL", NUMBERS, 4),
    "Identity": Twin(expansions.copy, ANY),
    "LeakyRelu": Twin("LEAKY_RELU", FLOAT, "x", _renamed(alpha="alpha"), {"alpha": 0.2}),
    "Less": _binary("LESS", NUMBERS, 4),
    "LessEqual": _binary("LESS_EQUAL", NUMBERS, 4),
    "Log": Twin("LOG", FLOAT),
    "LogSoftmax": Twin("LOG_SOFTMAX", FLOAT),
    "LogicalAnd": _binary("LOGICAL_AND", BOOL, 4),
    "LogicalNot": Twin("LOGICAL_NOT", BOOL),
    "LogicalOr": _binary("LOGICAL_OR", BOOL, 4),
    "MatMul": _product("transpose_a", "transpose_b", "grad_a", "grad_b"),
    "Max": _reduction("REDUCE_MAX", NUMBERS),
    "MaxPool": Twin("MAX_POOL_2D", FLOAT, "x", expansions.pool_options, _POOL, _UNPADDED),
    "Maximum": _binary("MAXIMUM", NUMBERS),
    "Mean": _reduction("MEAN", FLOAT),
    "Min": _reduction("REDUCE_MIN", NUMBERS),
    "Minimum": _binary("MINIMUM", NUMBERS),
    "Mul": _binary("MUL", NUMBERS),
    "Neg": Twin("NEG", NUMBERS),
    "NotEqual": _binary("NOT_EQUAL", PLAIN, 4, fixed=_STRICT),
    "Pack": Twin("PACK", NUMBERS, "+", expansions.pack_options, _AXIS),
    "Pad": Twin("PAD", NUMBERS, "xi", most_axes=5),
    "Pow": _binary("POW", FLOAT, 4),
    "Prod": _reduction("REDUCE_PROD", NUMBERS),
    "Range": Twin("RANGE", INDICES, "xxx"),
    "Rank": Twin("RANK", ANY),
    "RealDiv": _binary("DIV", FLOAT),
    "Relu": Twin("RELU", FLOAT),
    "Relu6": Twin("RELU6", FLOAT),
    "Reshape": Twin("RESHAPE", ANY, "xi"),
    "Round": Twin("ROUND", FLOAT),
    "Rsqrt": Twin("RSQRT", FLOAT),
    "SelectV2": Twin("SELECT_V2", PLAIN, "bxx", most_axes=5),
    "Shape": Twin("SHAPE", ANY, "x", _result_type("outType"), results=INDICES),
    "Sigmoid": Twin("LOGISTIC", FLOAT),
    "Sign": Twin("SIGN", NARROW),
    "Sin": Twin("SIN", FLOAT),
    "Size": Twin(expansions.size, ANY, results=INDICES),
    "Slice": _move("SLICE", "xii", most_axes=5),
    "Softmax": Twin("SOFTMAX", FLOAT, "x", lambda *_: {"beta": 1.0}),
    "Split": Twin("SPLIT", NUMBERS, "ix", lambda n, _: {"numSplits": len(n.outputs)}),
    "Sqrt": Twin("SQRT", FLOAT),
    "Square": Twin("SQUARE", FLOAT),
    "SquaredDifference": _binary("SQUARED_DIFFERENCE", NARROW, 4),
    "Squeeze": Twin("SQUEEZE", ANY, "x", _renamed(squeezeDims="squeeze_dims"), {"squeeze_dims": []},
                    most_axes=8),
    "StopGradient": Twin(expansions.copy, ANY),
    "StridedSlice": _move(expansions.strided_slice, "xiii", read=_MASKS),
    "Sub": _binary("SUB", NUMBERS),
    "Sum": _reduction("SUM", NUMBERS),
    "Tanh": Twin("TANH", FLOAT),
    "Tile": Twin("TILE", PLAIN, "xi"),
    "Transpose": _move("TRANSPOSE", "xi", most_axes=5),
    "Unpack": Twin("UNPACK", (*NARROW, *BOOL), "x", expansions.unpack_options, _AXIS),
    "ZerosLike": Twin("ZEROS_LIKE", NUMBERS),
}
# fmt: on
