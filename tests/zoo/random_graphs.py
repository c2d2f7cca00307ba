"""Small random graphs, rich in the patterns that XNNPACK rewrites."""

import math

from . import layers
from .graph import Graph, Spec
from .layers import Weights

FLOAT = ("float32",)
FAST = ("float32", "int8", "uint8")
ANY = (*FAST, "int16")
FLAVOURS = (*ANY, "float32", "hybrid", "mixed")
LONGEST_STEP = 5


class _Grower:
    """Each step takes the newest tensor, always of rank 4, and returns the next."""

    def __init__(self, seed):
        self.g = Graph(seed)
        self.flavour = self.pick(*FLAVOURS)
        self.earlier = []

    def pick(self, *choices):
        return choices[self.g.rng.integers(len(choices))]

    def style(self, x):
        if x.dtype != "float32":
            return Weights(per_channel=x.dtype != "uint8" and self.pick(True, False))
        if self.flavour == "hybrid":
            return Weights("int8", per_channel=True)
        return layers.PLAIN

    def fused(self):
        return self.pick("NONE", "NONE", "RELU", "RELU6")

    def constant(self, value, x):
        return layers.real_constant(self.g, value, x)

    def conv(self, x, **options):
        options = {"size": self.pick(1, 3), "stride": self.pick(1, 1, 2)} | options
        channels = self.pick(4, 8)
        return layers.conv(
            self.g, x, channels, style=self.style(x), activation=self.fused(), **options
        )

    def depthwise(self, x):
        multiplier = self.pick(1, 1, 2)
        return layers.depthwise(self.g, x, multiplier, style=self.style(x), activation=self.fused())

    def transpose_conv(self, x):
        stride = 2 if max(x.shape[1:3]) < 6 else 1
        return layers.transpose_conv(self.g, x, 4, stride=stride, style=self.style(x))

    def dense(self, x):
        units = self.pick(4, 8, 10)
        return layers.dense(self.g, x, units, self.style(x), activation=self.fused())

    def pool(self, x):
        op = self.pick("AVERAGE_POOL_2D", "MAX_POOL_2D")
        return layers.pool(self.g, op, x, stride=self.pick(1, 2))

    def activation(self, x):
        ops = ["RELU", "RELU6", "TANH", "LOGISTIC", "LEAKY_RELU", "SOFTMAX"]
        ops += ["HARD_SWISH", "GELU"] if x.dtype in FAST else []
        ops += ["ABS", "NEG", "SIN", "COS", "ELU", "SQUARE", "FLOOR"] if x.dtype in FLOAT else []
        return layers.unary(self.g, self.pick(*ops), x)

    def arithmetic(self, x):
        same = [other for other in self.earlier if (other.dtype, other.shape) == (x.dtype, x.shape)]
        other = self.pick(*same, None) or self.g.constant(x.like(self.pick([], x.shape[3:])))
        op = self.pick("ADD", "SUB", "MUL")
        options = {} if op == "MUL" else {"pot_scale_int16": False}
        return layers.binary(self.g, op, x, other, 2, activation=self.fused(), **options)

    def reduce(self, x):
        op = self.pick("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN")
        return layers.reduce(self.g, op, x, self.pick([1], [2], [1, 2]))

    def concatenate(self, x):
        return self.g.op("CONCATENATION", [x, x], x.like([*x.shape[:3], 2 * x.shape[3]]), axis=3)

    def slice(self, x):
        shape = [*x.shape[:3], math.ceil(x.shape[3] / 2)]
        inputs = [x, self.g.constant([0, 0, 0, 0]), self.g.constant(shape)]
        return self.g.op("SLICE", inputs, x.like(shape))

    def resize(self, x):
        size = [self.pick(3, 6), self.pick(4, 5)]
        op = self.pick("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")
        return self.g.op(op, [x, self.g.constant(size)], x.like([x.shape[0], *size, x.shape[3]]))

    def square(self, x):
        return self.g.op("MUL", [x, x])

    def clamp(self, x):
        bounds = [("MAXIMUM", self.pick(0.0, -0.5)), ("MINIMUM", self.pick(0.5, 6.0))]
        for op, bound in self.pick(bounds, bounds[::-1], bounds[:1]):
            x = self.g.op(op, [x, self.constant(bound, x)])
        return x

    def pad_then_conv(self, x):
        padded = layers.pad(self.g, x, [[0, 0], [1, 1], [1, 1], [0, 0]])
        return self.conv(padded, size=3, padding="VALID")

    def transpose_then_dense(self, x):
        return self.dense(layers.transpose(self.g, x, self.pick([0, 1, 3, 2], [0, 2, 1, 3])))

    def dense_of_transposed_weights(self, x):
        matrix = layers.transpose(self.g, self.g.input(x.like([x.shape[3], 4])), [1, 0])
        output = x.like([*x.shape[:3], 4])
        return self.g.op("FULLY_CONNECTED", [x, matrix, None], output, keep_num_dims=True)

    def transpose_then_matmul(self, x):
        inputs = [x, layers.transpose(self.g, x, [0, 1, 3, 2])]
        return self.g.op("BATCH_MATMUL", inputs, x.widened(4, [*x.shape[:3], x.shape[2]]))

    def divide_by_constant(self, x):
        return self.g.op("DIV", [x, self.constant(self.pick(1.0, 2.0, 3.0), x)])

    def sum_of_squares(self, x):
        return layers.reduce(self.g, self.pick("SUM", "MEAN"), self.square(x), [self.pick(2, 3)])

    def reshape_chain(self, x):
        batch, height, width, channels = x.shape
        flat = layers.reshape(self.g, x, [batch, -1])
        return layers.reshape(self.g, flat, [batch, width, height, channels])

    def rms_norm(self, x):
        power = layers.reduce(self.g, "MEAN", self.square(x), [3])
        power = self.g.op("ADD", [power, self.constant(1e-3, x)])
        if self.pick(True, False):
            return self.g.op("MUL", [x, self.g.op("RSQRT", power)])
        return self.g.op("DIV", [x, self.g.op("SQRT", power)])

    def convert(self, x):
        if x.dtype != "float32":
            return self.g.op("DEQUANTIZE", x, Spec("float32", x.shape))
        to = self.pick("int8", "uint8", "int16", "float16", "int32")
        if to in ANY:
            return self.g.op("QUANTIZE", x, Spec(to, x.shape))
        return self.g.op("CAST", self.g.op("CAST", x, Spec(to, x.shape)), x)

    def grow(self):
        dtype = self.flavour if self.flavour in ANY else "float32"
        shape = [self.pick(1, 2), self.pick(3, 5, 8), self.pick(4, 6), self.pick(3, 4, 8)]
        x = self.g.input(dtype, shape)
        nodes = self.g.table.operators
        wanted = self.pick(*range(3, 12 - LONGEST_STEP))
        while len(nodes) < wanted:
            self.earlier.append(x)
            if self.flavour == "mixed" and len(self.earlier) % 2:
                x = self.convert(x)
            else:
                x = self.pick(*(step for step, dtypes in _STEPS.items() if x.dtype in dtypes))(
                    self, x
                )
        return self.g.build(x)


_STEPS = {
    _Grower.conv: ANY,
    _Grower.depthwise: ANY,
    _Grower.transpose_conv: ANY,
    _Grower.dense: ANY,
    _Grower.pool: ANY,
    _Grower.activation: ANY,
    _Grower.arithmetic: ANY,
    _Grower.reduce: ANY,
    _Grower.concatenate: ANY,
    _Grower.slice: ANY,
    _Grower.resize: ANY,
    _Grower.square: ANY,
    _Grower.clamp: ANY,
    _Grower.pad_then_conv: ANY,
    _Grower.transpose_then_dense: ANY,
    _Grower.dense_of_transposed_weights: FLOAT,
    _Grower.transpose_then_matmul: ("float32", "int8", "int16"),
    _Grower.divide_by_constant: FLOAT,
    _Grower.sum_of_squares: ANY,
    _Grower.reshape_chain: ANY,
    _Grower.rms_norm: FLOAT,
}


def random_model(seed):
    """A valid graph of 3 to 10 nodes. The seed picks its types, shapes and ops."""
    return _Grower(seed).grow()
