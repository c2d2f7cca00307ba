"""Ops that work element by element."""

import numpy as np

from . import layers
from .case import COMMON, FIXED_SIZE, HALVES, INDICES, QUANTIZED, table
from .graph import Quant, Spec

SHAPE = [1, 3, 2, 9]
BROADCAST = {"right": [3, 1, 9]}
PLAIN_INTEGERS = "raw_int8 raw_uint8 raw_int16 uint16 int32 uint32"


def unary(g, op, dtype, shape=SHAPE, **options):
    return layers.unary(g, op, g.input(dtype, shape), **options)


def of_non_negative(g, op, dtype):
    """These kernels fail on a negative quantized value, and int16 has no zero point to shift."""
    if dtype == "int16":
        x = g.op("ABS", g.input(dtype, SHAPE))
    else:
        x = g.input(dtype, SHAPE, quant=Quant(1 / 256, -128))
    return g.op(op, x, Spec(dtype, SHAPE).widened(1 if op == "SQRT" else 8))


def binary(g, op, dtype, right=SHAPE, constant=False, widen=1, **options):
    left = g.input(dtype, SHAPE)
    other = (g.constant if constant else g.input)(left.like(right))
    return layers.binary(g, op, left, other, widen, **options)


def arithmetic(g, op, dtype, **arguments):
    return binary(g, op, dtype, widen=1.5, **arguments)


def general_scale(g, op, dtype, **arguments):
    return arithmetic(g, op, dtype, pot_scale_int16=False, **arguments)


def quantized_division(g, op, dtype, right=SHAPE):
    """The divisor is a constant, because a quantized zero stops the kernel."""
    x = g.input(dtype, SHAPE)
    return layers.binary(
        g, op, x, layers.real_constant(g, g.rng.uniform(0.5, 0.9, right), x), widen=2
    )


def comparison(g, op, dtype, right=SHAPE):
    """Random values are seldom equal, so one operand is also compared with itself."""
    x = g.input(dtype, SHAPE)
    return [g.op(op, [x, other], Spec("bool", SHAPE)) for other in (g.input(dtype, right), x)]


def select(g, op, dtype, condition=SHAPE, right=SHAPE):
    inputs = [g.input("bool", condition), g.input(dtype, SHAPE), g.input(dtype, right)]
    return g.op(op, inputs, inputs[1])


def add_n(g, op, dtype):
    return g.op(op, [g.input(dtype, SHAPE) for _ in range(3)])


def complex_part(g, op, dtype):
    part = {"complex64": "float32", "complex128": "float64"}[dtype]
    return g.op(op, g.input(dtype, SHAPE), Spec(part, SHAPE))


def bucketize(g, op, dtype):
    boundaries = np.array([-0.5, 0.3, 1.5, 2.5], np.float32)
    return g.op(op, g.input(dtype, SHAPE), Spec("int32", SHAPE), boundaries=boundaries)


ARITHMETIC_TYPES = {
    "ADD": "float32 float16 int8 uint8 raw_int16 int32 int64",
    "SUB": "float32 int8 uint8 int32 int64",
    "MUL": f"{COMMON} float16 raw_int16 uint32 complex64",
    "DIV": "float32 int32",
    "SQUARED_DIFFERENCE": "float32 int8 int32",
}
ELEMENTWISE_TYPES = {
    "MAXIMUM MINIMUM": f"{COMMON} {HALVES}",
    "FLOOR_DIV": "float32 raw_int8 raw_int16 int32",
    "FLOOR_MOD": f"float32 raw_int8 raw_int16 {INDICES}",
    "POW": "float32 int32",
    "PRELU": f"float32 {QUANTIZED}",
    "LOGICAL_AND LOGICAL_OR": "bool",
    "BITWISE_XOR RIGHT_SHIFT": PLAIN_INTEGERS,
}
COMPARISON_TYPES = {
    "EQUAL NOT_EQUAL": f"{COMMON} float16 bool string",
    "GREATER_EQUAL LESS_EQUAL": f"{COMMON} float16",
    "GREATER LESS": f"{COMMON} {HALVES}",
}

CASES = [
    *table(
        unary,
        {
            "ABS": "float32 int8 int16 raw_int16 int32",
            "RELU RELU6 LEAKY_RELU": f"float32 {QUANTIZED}",
            "TANH LOGISTIC": f"float32 {HALVES} {QUANTIZED}",
            "SOFTMAX GELU": f"float32 float16 {QUANTIZED}",
            "RELU_N1_TO_1 RELU_0_TO_1 HARD_SWISH": "float32 int8 uint8",
            "LOG_SOFTMAX L2_NORMALIZATION": "float32 int8 uint8",
            "ELU": "float32 int8",
            "EXP LOG": "float32 int8 int16",
            "SIN COS": "float32 float16",
            "SQRT RSQRT SQUARE CEIL": "float32",
            "FLOOR ROUND": f"float32 {HALVES}",
            "NEG": f"float32 {HALVES} int8 int16 {INDICES}",
            "SIGN": "float32 float64 int32",
            "ZEROS_LIKE": f"float32 {INDICES}",
            "LOGICAL_NOT": "bool",
        },
    ),
    *table(of_non_negative, {"SQRT RSQRT": "int8 int16"}),
    *table(unary, {"GELU": "float32 int8"}, approximate={"approximate": True}),
    *table(unary, {"SOFTMAX": "float32 int8"}, beta={"beta": 0.5}, wide={"shape": [2, 70]}),
    *table(
        unary,
        {"LOCAL_RESPONSE_NORMALIZATION": "float32"},
        plain={"radius": 2, "bias": 1.0, "alpha": 0.5, "beta": 0.75},
    ),
    *table(unary, {"FAKE_QUANT": "float32"}, plain={"min": -0.5, "max": 0.75, "num_bits": 8}),
    *table(arithmetic, ARITHMETIC_TYPES, plain={}, broadcast=BROADCAST),
    *table(
        arithmetic,
        {"ADD SUB MUL": "float32 int8 uint8", "DIV": "float32"},
        scalar={"right": [], "constant": True},
        relu={"activation": "RELU"},
    ),
    *table(general_scale, {"ADD SUB": "int16"}, plain={}, broadcast=BROADCAST),
    *table(binary, {"ADD SUB": "int16"}, power_of_two={}),
    *table(quantized_division, {"DIV": QUANTIZED}, plain={}, broadcast=BROADCAST),
    *table(binary, ELEMENTWISE_TYPES | {"ATAN2": f"float32 float64 {HALVES}"}),
    *table(
        binary,
        {ops: dtypes.split()[0] for ops, dtypes in ELEMENTWISE_TYPES.items()},
        broadcast=BROADCAST,
    ),
    *table(
        binary,
        {"PRELU MAXIMUM MINIMUM": "float32 int8 uint8"},
        per_channel={"right": [9], "constant": True},
    ),
    *table(comparison, COMPARISON_TYPES),
    *table(comparison, dict.fromkeys(COMPARISON_TYPES, "float32 int8"), broadcast=BROADCAST),
    *table(select, {"SELECT SELECT_V2": FIXED_SIZE}),
    *table(select, {"SELECT": "float32 int8"}, rank_one={"condition": [1]}),
    *table(select, {"SELECT_V2": "float32 int8"}, broadcast=BROADCAST),
    *table(add_n, {"ADD_N": "float32 int32"}),
    *table(complex_part, {"REAL IMAG COMPLEX_ABS": "complex64 complex128"}),
    *table(bucketize, {"BUCKETIZE": f"float32 float64 {INDICES}"}),
]
