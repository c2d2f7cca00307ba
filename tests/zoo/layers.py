"""Ops together with their weights, and with the shape of their output worked out."""

import math
from dataclasses import dataclass

import numpy as np

from .graph import Blockwise, Quant, Spec
from .tensors import integer_range, is_float, random_values

_WEIGHT_TYPES = {"int16": "int8"}
_BIAS_TYPES = {"int8": "int32", "uint8": "int32", "int16": "int64"}


@dataclass(frozen=True)
class Weights:
    """How a layer stores its weights. The types default to what suits its input."""

    dtype: str | None = None
    per_channel: bool = False
    block_size: int | None = None
    bias: str | bool = True
    constant: bool = True
    dequantize: bool = False
    sparse_block: int | None = None
    densify: bool = False


PLAIN = Weights()


def _weight_quant(g, dtype, shape, axis, bound, style):
    if is_float(dtype):
        return None
    low, high = integer_range(dtype)
    scale = 2 * bound / (high - low)
    if style.block_size:
        scales = scale * g.rng.uniform(0.5, 1, [shape[0], shape[1] // style.block_size])
        return Blockwise(g.constant(scales, "float16"), style.block_size)
    if style.per_channel:
        return Quant(scale * g.rng.uniform(0.5, 1, shape[axis]), 0, axis)
    return Quant(scale, 125 if dtype == "uint8" else 0)


def _expanded(g, stored, style):
    if style.densify:
        stored = g.op("DENSIFY", stored)
    if style.dequantize:
        version = 3 if stored.dtype == "float16" else 5 if style.per_channel else 2
        stored = g.op("DEQUANTIZE", stored, Spec("float32", stored.shape), version=version)
    return stored


def weights(g, dtype, shape, style=PLAIN, axis=0):
    """Random weights, scaled so that sums over all but `axis` stay near (-1, 1)."""
    bound = 1.5 / math.sqrt(math.prod(shape) / shape[axis])
    quant = _weight_quant(g, dtype, shape, axis, bound, style)
    if not style.constant:
        return _expanded(g, g.input(dtype, shape, quant=quant), style)
    values = random_values(g.rng, dtype, shape, quantized=True)
    if is_float(dtype):
        values = values * bound
    elif dtype == "int8":
        values = np.maximum(values, -127)  # Kernels assume the symmetric range.
    if block := style.sparse_block:
        runs = np.arange(values.size // block).reshape(*shape[:-1], -1)
        values = values * np.repeat(runs % 5 == 0, block, axis=-1)
    return _expanded(g, g.constant(values, dtype, quant, sparse_block=block), style)


def _bias(g, x, kernel, channels, style):
    if not style.bias:
        return None
    values = g.rng.uniform(-0.2, 0.2, channels)
    if x.quant is None:
        if style.dequantize and style.dtype == "float16":
            return _expanded(g, g.constant(values, "float16"), Weights(dequantize=True))
        return g.constant(values, x.dtype) if style.constant else g.input(x.dtype, [channels])
    scale = x.quant.scale * kernel.quant.scale
    dtype = _BIAS_TYPES[x.dtype] if style.bias is True else style.bias
    return g.constant(np.round(values / scale), dtype, Quant(scale))


def _parameters(g, x, shape, axis, style):
    kernel = weights(g, style.dtype or _WEIGHT_TYPES.get(x.dtype, x.dtype), shape, style, axis)
    return [kernel, _bias(g, x, kernel, shape[axis], style)]


def _bias_option(style):
    return {"quantized_bias_type": style.bias} if isinstance(style.bias, str) else {}


def _slide(g, op, inputs, channels, size, stride=1, padding="SAME", dilation=1, **options):
    x = inputs[0]
    reach = 0 if padding == "SAME" else (size - 1) * dilation
    height, width = (-(-(extent - reach) // stride) for extent in x.shape[1:3])
    if dilation > 1:
        options |= {"dilation_w_factor": dilation, "dilation_h_factor": dilation}
    output = x.like([x.shape[0], height, width, channels])
    return g.op(op, inputs, output, padding=padding, stride_w=stride, stride_h=stride, **options)


def conv(g, x, channels, size=3, groups=1, style=PLAIN, **options):
    parameters = _parameters(g, x, [channels, size, size, x.shape[3] // groups], 0, style)
    return _slide(g, "CONV_2D", [x, *parameters], channels, size, **_bias_option(style), **options)


def depthwise(g, x, multiplier=1, size=3, style=PLAIN, **options):
    channels = x.shape[3] * multiplier
    inputs = [x, *_parameters(g, x, [1, size, size, channels], 3, style)]
    return _slide(
        g, "DEPTHWISE_CONV_2D", inputs, channels, size, depth_multiplier=multiplier, **options
    )


def pool(g, op, x, size=2, **options):
    return _slide(g, op, [x], x.shape[3], size, filter_width=size, filter_height=size, **options)


def transpose_conv(g, x, channels, size=3, stride=2, padding="SAME", style=PLAIN, **options):
    kernel, bias = _parameters(g, x, [channels, size, size, x.shape[3]], 0, style)
    extra = 0 if padding == "SAME" else max(size - stride, 0)
    shape = [x.shape[0], *(extent * stride + extra for extent in x.shape[1:3]), channels]
    inputs = [g.constant(shape), kernel, x] + ([bias] if bias else [])
    options |= {"padding": padding, "stride_w": stride, "stride_h": stride, **_bias_option(style)}
    return g.op("TRANSPOSE_CONV", inputs, x.like(shape), **options)


def dense(g, x, units, style=PLAIN, output=None, **options):
    """FULLY_CONNECTED over the last axis. `output` gives another type or quantization."""
    inputs = [x, *_parameters(g, x, [units, x.shape[-1]], 0, style)]
    options = {"keep_num_dims": len(x.shape) != 2, **_bias_option(style), **options}
    return g.op("FULLY_CONNECTED", inputs, (output or x).like([*x.shape[:-1], units]), **options)


def reshape(g, x, shape):
    known = -math.prod(shape)
    resolved = [math.prod(x.shape) // known if size == -1 else size for size in shape]
    return g.op("RESHAPE", [x, g.constant(shape)], x.like(resolved), new_shape=shape)


def transpose(g, x, order, **options):
    output = x.like([x.shape[axis] for axis in order])
    return g.op("TRANSPOSE", [x, g.constant(order)], output, **options)


def pad(g, x, amounts, op="PAD", extra=(), **options):
    output = x.like([size + sum(amount) for size, amount in zip(x.shape, amounts, strict=True)])
    return g.op(op, [x, g.constant(amounts), *extra], output, **options)


def reduce(g, op, x, axes, keep_dims=True, widen=1, **options):
    shape = np.zeros(x.shape).sum(tuple(axes), keepdims=keep_dims).shape
    return g.op(op, [x, g.constant(axes)], x.widened(widen, shape), keep_dims=keep_dims, **options)


def binary(g, op, left, right, widen=1, **options):
    output = left.widened(widen, np.broadcast_shapes(left.shape, right.shape))
    return g.op(op, [left, right], output, **options)


def real_constant(g, value, like):
    """Real numbers as a constant of the type and quantization of `like`."""
    if like.quant:
        stored = np.round(value / like.quant.scale) + like.quant.zero_point
        value = np.clip(stored, *integer_range(like.dtype))
    return g.constant(value, like.dtype, like.quant)


_PROBABILITY = {
    "int8": Quant(1 / 256, -128),
    "uint8": Quant(1 / 256, 0),
    "int16": Quant(1 / 32768),
}
_UNIT = {"int8": Quant(1 / 128, 0), "uint8": Quant(1 / 128, 128), "int16": Quant(1 / 32768)}
_FIXED_OUTPUTS = {
    "SOFTMAX": _PROBABILITY,
    "LOGISTIC": _PROBABILITY,
    "TANH": _UNIT,
    "L2_NORMALIZATION": _UNIT,
    "LOG_SOFTMAX": {"int8": Quant(16 / 256, 127), "uint8": Quant(16 / 256, 255)},
}
_UNARY_OPTIONS = {"SOFTMAX": {"beta": 1.0}, "LEAKY_RELU": {"alpha": 0.2}}


def unary(g, op, x, **options):
    """An op that keeps the shape, with the output quantization that its kernel demands."""
    quant = _FIXED_OUTPUTS.get(op, {}).get(x.dtype, x.quant)
    return g.op(op, x, x.like(quant=quant), **_UNARY_OPTIONS.get(op, {}) | options)


def lstm_parameters(g, width, cells, style=PLAIN, cifg=False, peephole=False, projection=None):
    """The 17 weights and biases of one float or hybrid LSTM, in the order its kernels take."""
    dtype = style.dtype or "float32"
    state = projection or cells

    def gates(make, count=4):
        return [None if cifg and gate == 0 else make() for gate in range(count)]

    diagonal = Spec(dtype, [cells], None if is_float(dtype) else Quant(1 / 256))
    return [
        *gates(lambda: weights(g, dtype, [cells, width], style)),
        *gates(lambda: weights(g, dtype, [cells, state], style)),
        *gates(lambda: g.constant(diagonal) if peephole else None, 3),
        *gates(lambda: g.constant(Spec("float32", [cells]))),
        weights(g, dtype, [state, cells], style) if projection else None,
        g.constant(Spec("float32", [state])) if projection else None,
    ]


def lstm(g, op, x, cells, style=PLAIN, layer_norm=False, features=None, **options):
    """LSTM or UNIDIRECTIONAL_SEQUENCE_LSTM. `features` go to `lstm_parameters`."""
    features = features or {}
    state = features.get("projection") or cells
    batch = x.shape[1 if options.get("time_major") else 0]
    inputs = [x, *lstm_parameters(g, x.shape[-1], cells, style, **features)]
    inputs += [g.variable(Spec("float32", [batch, size])) for size in (state, cells)]
    inputs += [bias and g.constant(bias.like()) if layer_norm else None for bias in inputs[12:16]]
    return g.op(op, inputs, x.like([*x.shape[:-1], state]), activation="TANH", **options)


def detect(g, boxes, scores, regular_nms=False, nms_iou_threshold=0.5):
    """TFLite_Detection_PostProcess, set up so that it fills every slot of its outputs.

    It leaves unused slots uninitialised, so no box is rejected: the threshold is below any
    score, and the anchors are too far apart to overlap.
    """
    count, slots = boxes.shape[1], 3
    anchors = np.array([[4 * row, 4 * row, 1, 1] for row in range(count)])
    shapes = [[1, slots, 4], [1, slots], [1, slots], [1]]
    return g.custom(
        "TFLite_Detection_PostProcess",
        [boxes, scores, g.constant(anchors, boxes.dtype, boxes.quant and Quant(1.0))],
        [Spec("float32", shape) for shape in shapes],
        max_detections=slots,
        max_classes_per_detection=1,
        detections_per_class=slots,
        use_regular_nms=regular_nms,
        nms_score_threshold=-100.0,
        nms_iou_threshold=nms_iou_threshold,
        num_classes=scores.shape[2] - 1,
        y_scale=10.0,
        x_scale=10.0,
        h_scale=5.0,
        w_scale=5.0,
    )
