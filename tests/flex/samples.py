"""Runs a sample of each rule on TensorFlow's Flex delegate. It needs TensorFlow 2.18.

    samples.py FOLDER TYPES    TYPES is JSON, with each op's types

For each op, type and sample it stores a model of that one node, its inputs, and the outputs of two
calls. In a sample, `x(...)` makes an input of the type, and any other tensor is a constant.
"""

import json
import pickle
import sys
from contextlib import suppress
from pathlib import Path

import flatbuffers
import numpy as np
import tensorflow as tf
from flatbuffers import flexbuffers
from tensorflow.lite.python import schema_py_generated as schema

RNG = np.random.default_rng(0)


def unary(name="x", low=-3):
    return lambda x: [{name: x(2, 3, low=low)}, {name: x(5, low=low)}]


def binary(low=-9):
    pairs = [((2, 3), (2, 3)), ((2, 1, 3), (4, 1)), ((), (3,)), ((2, 1, 2, 3), (2, 2, 1, 1))]
    return lambda x: [{"x": x(*a, low=low), "y": x(*b, low=low, zeros=False)} for a, b in pairs]


def reduction(x):
    choices = [([1], False), ([0, -1], True), (0, False)]
    return [{"input": x(2, 3, 2), "axis": axis, "keep_dims": keep} for axis, keep in choices]


def extreme(x):
    return [{"input": x(4, 9), "dimension": -1, "output_type": t} for t in (tf.int32, tf.int64)]


def windows(**fixed):
    choices = [([1, 1, 1, 1], "SAME"), ([1, 2, 2, 1], "SAME"), ([1, 2, 2, 1], "VALID")]
    return [{"strides": strides, "padding": padding, **fixed} for strides, padding in choices]


def convolution(x):
    weights = RNG.normal(size=(3, 2, 3, 2)).astype("f4")
    return windows(input=x(2, 8, 7, 3), filter=weights)


def pool(name):
    return lambda x: windows(**{name: x(2, 8, 7, 3)}, ksize=[1, 3, 2, 1])


def strided_slices(x):
    for _ in range(30):
        count = RNG.integers(1, 4)
        ellipsis = int(RNG.integers(3) == 0) << int(RNG.integers(count))
        strides = RNG.choice([1, 1, 2, -1], count)
        begin, end, shrink, new = (int(RNG.integers(2**count)) for _ in range(4))
        shrink &= sum(1 << entry for entry, stride in enumerate(strides) if stride == 1)
        starts = tf.constant(RNG.integers(-4, 4, count), tf.int32)
        yield {
            "input": x(4, 5, 4), "strides": strides.tolist(),
            "begin": x.given(tf.get_static_value(starts)) if RNG.integers(2) else starts,
            "end": RNG.integers(-6, 6, count).tolist(), "begin_mask": begin, "end_mask": end,
            "shrink_axis_mask": shrink, "ellipsis_mask": ellipsis,
            "new_axis_mask": new & int(RNG.integers(8)),
        }  # fmt: skip


SIGNED = "Abs Ceil Cos Exp Floor LogicalNot Neg Round Sigmoid Sign Sin Square Tanh ZerosLike"
BINARY = (
    "Add AddV2 Equal FloorDiv FloorMod Greater GreaterEqual Less LessEqual LogicalAnd LogicalOr "
    "Maximum Minimum Mul NotEqual RealDiv SquaredDifference Sub"
)
SAMPLES = {
    **dict.fromkeys(SIGNED.split(), unary()),
    **dict.fromkeys(("Log", "Rsqrt", "Sqrt"), unary(low=1)),
    **dict.fromkeys(("Elu", "Relu", "Relu6"), unary("features", -9)),
    **dict.fromkeys(("LogSoftmax", "Softmax"), unary("logits")),
    **dict.fromkeys(
        ("Identity", "Rank", "StopGradient"), lambda x: [{"input": x(2, 3)}, {"input": x()}]
    ),
    **dict.fromkeys(BINARY.split(), binary()),
    **dict.fromkeys(("All", "Any", "Max", "Mean", "Min", "Prod", "Sum"), reduction),
    **dict.fromkeys(("ArgMax", "ArgMin"), extreme),
    **dict.fromkeys(
        ("Shape", "Size"), lambda x: [{"input": x(2, 3), "out_type": tf.int64}, {"input": x(4)}]
    ),
    "AddN": lambda x: [{"inputs": [x(2, 3) for _ in range(count)]} for count in (1, 3)],
    "AvgPool": pool("value"),
    "BatchMatMulV2": lambda x: [
        {"x": x(2, 3, 4), "y": x(4, 5)},
        {"x": x(2, 4, 3), "y": x(2, 5, 4), "adj_x": True, "adj_y": True},
    ],
    "BiasAdd": lambda x: [{"value": x(2, 4, 3), "bias": x(3)}],
    "BroadcastTo": lambda x: [{"input": x(1, 3), "shape": [2, 4, 3]}],
    "Cast": lambda x: [
        {"x": x(2, 9), "DstT": to} for to in (tf.float32, tf.int32, tf.int64, tf.bool)
    ],
    "ConcatV2": lambda x: [{"values": [x(2, 3), x(2, 1)], "axis": -1}],
    "Conv2D": lambda x: [*convolution(x), convolution(x)[0] | {"dilations": [1, 2, 3, 1]}],
    "DepthwiseConv2dNative": convolution,
    "ExpandDims": lambda x: [{"input": x(2, 3), "axis": axis} for axis in (0, -1)],
    "Fill": lambda x: [{"dims": [2, 3], "value": x()}],
    "GatherV2": lambda x: [
        {"params": x(3, 4), "indices": i, "axis": -1} for i in (2, [[0, 3], [3, 1]])
    ],
    "LeakyRelu": lambda x: [{"features": x(2, 3)}, {"features": x(2, 3), "alpha": 0.5}],
    "MatMul": lambda x: [
        {"a": x(3, 4), "b": x(4, 2)},
        {"a": x(4, 3), "b": x(4, 2), "transpose_a": True},
        {"a": x(3, 4), "b": x(2, 4), "transpose_b": True},
    ],
    "MaxPool": pool("input"),
    "Pack": lambda x: [{"values": [x(2, 3), x(2, 3)], "axis": axis} for axis in (0, -1)],
    "Pad": lambda x: [{"input": x(2, 3), "paddings": [[1, 0], [2, 1]]}],
    "Pow": lambda x: [{"x": x(2, 3, low=1), "y": x(3, low=-2)}],
    "Range": lambda x: [
        dict(zip(("start", "limit", "delta"), np.array(v, x.type), strict=True))
        for v in ([1, 9, 3], [5, -2, -2])
    ],
    "Reshape": lambda x: [{"tensor": x(2, 3), "shape": [-1, 2]}],
    "SelectV2": lambda x: [{"condition": [[True], [False]], "t": x(2, 3), "e": x(3)}],
    "Slice": lambda x: [{"input": x(3, 4), "begin": [1, 1], "size": [-1, 2]}],
    "Split": lambda x: [{"axis": 1, "value": x(2, 6), "num_split": 3}],
    "Squeeze": lambda x: [{"input": x(1, 3, 1)}, {"input": x(1, 3, 1), "axis": [-1]}],
    "StridedSlice": strided_slices,
    "Tile": lambda x: [{"input": x(2, 3), "multiples": [2, 3]}],
    "Transpose": lambda x: [{"x": x(2, 3, 4), "perm": [2, 0, 1]}],
    "Unpack": lambda x: [{"value": x(2, 3), "num": 3, "axis": -1}],
}


class Inputs:
    def __init__(self, type):
        self.type, self.values = type, {}

    def __call__(self, *shape, low=-9, zeros=True):
        numbers = RNG.uniform(0 if self.type.startswith("u") else low, max(3, -low), shape)
        if self.type == "string":
            values = np.asarray(numbers).astype("S6")
        elif self.type == "bool":
            values = np.asarray(numbers > 0)
        else:
            values = np.asarray(numbers).astype(self.type)
            values = values if zeros else np.where(values == 0, np.ones_like(values), values)
        return self.given(values)

    def given(self, values):
        type = "string" if values.dtype.kind == "S" else values.dtype
        placeholder = tf.compat.v1.placeholder(type, values.shape)
        self.values[placeholder.name] = values
        return placeholder


class LargeIntegers(Inputs):
    """Their sums and products overflow, and a float cannot hold them."""

    def __call__(self, *shape, **_):
        limits = np.iinfo(self.type)
        pool = limits.max, limits.min + 1, limits.max // 2 + 1, 2**24 + 1, -7, 3
        return self.given(np.asarray(RNG.choice(pool, shape), self.type))


def model_of(operation, given):
    """Write the node as the converter does."""
    graph = schema.SubGraphT()
    model, node, code = schema.ModelT(), schema.OperatorT(), schema.OperatorCodeT()
    model.version, model.subgraphs, model.operatorCodes = 3, [graph], [code]
    model.buffers, graph.tensors, graph.operators = [schema.BufferT()], [], [node]
    for operand in (*operation.inputs, *operation.outputs):
        graph.tensors.append(tensor := schema.TensorT())
        tensor.type = getattr(schema.TensorType, operand.dtype.name.upper())
        tensor.name, tensor.hasRank = operand.name, True
        tensor.shape = [1 if length is None else length for length in operand.shape]
        tensor.shapeSignature = [-1 if length is None else length for length in operand.shape]
        if operand.op.type == "Const":
            tensor.buffer = len(model.buffers)
            model.buffers.append(schema.BufferT())
            model.buffers[-1].data = np.frombuffer(tf.get_static_value(operand).tobytes(), "u1")
    node.inputs = [*range(len(operation.inputs))]
    node.outputs = graph.outputs = [*range(len(node.inputs), len(graph.tensors))]
    graph.inputs = [i for i, operand in enumerate(operation.inputs) if operand.name in given]
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.CUSTOM
    code.customCode = f"Flex{operation.type}"
    options = flexbuffers.Builder()
    with options.Vector():
        options.String(operation.type)
        options._WriteBlob(operation.node_def.SerializeToString(), True, flexbuffers.Type.STRING)
    node.customOptions = np.frombuffer(bytes(options.Finish()), "u1")
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def on_the_delegate(content, inputs):
    interpreter = tf.lite.Interpreter(model_content=content)
    interpreter.allocate_tensors()
    for _ in range(2):
        for details, value in zip(interpreter.get_input_details(), inputs, strict=True):
            interpreter.set_tensor(details["index"], value)
        interpreter.invoke()
        yield [interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()]


def cases(op, type):
    yield from cases_with(Inputs, op, type)
    if type in ("int32", "int64"):
        yield from cases_with(LargeIntegers, op, type)


def cases_with(inputs_class, op, type):
    with tf.Graph().as_default():
        x = inputs_class(type)
        operations = [tf.nest.flatten(getattr(tf.raw_ops, op)(**s))[0].op for s in SAMPLES[op](x)]
    for operation in operations:
        content = model_of(operation, x.values)
        inputs = [x.values[each.name] for each in operation.inputs if each.name in x.values]
        with suppress(ValueError):  # An output is empty, which this interpreter cannot return.
            yield content, inputs, [*on_the_delegate(content, inputs)]


if __name__ == "__main__":
    assert tf.__version__ == "2.18.1"
    found = {
        (op, t): [*cases(op, t)] for op, types in json.loads(sys.argv[2]).items() for t in types
    }
    Path(sys.argv[1], "samples.pickle").write_bytes(pickle.dumps(found))
