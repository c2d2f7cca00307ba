"""The twins that take more than one builtin op, or other operands."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from resolver_gen.flex.attributes import Attributes
from resolver_gen.flex.emit import Emitter
from resolver_gen.flex.graph import Node, RefusalError, Value


def copy(emit: Emitter, node: Node, _: Attributes) -> None:
    emit.node("RESHAPE", [node.inputs[0], emit.shape_of(node.inputs[0])], node.outputs)


def size(emit: Emitter, node: Node, _: Attributes) -> None:
    shape = emit.shape_of(node.inputs[0], node.outputs[0].type)
    emit.node("REDUCE_PROD", [shape, [0]], node.outputs, keepDims=False)


def add_all(emit: Emitter, node: Node, given: Attributes) -> None:
    if len(node.inputs) == 1:
        copy(emit, node, given)
    else:
        emit.node("ADD_N", node.inputs, node.outputs)


def gather(emit: Emitter, node: Node, _: Attributes) -> None:
    emit.node("GATHER", node.inputs[:-1], node.outputs, axis=_axis(node))


def concatenate(emit: Emitter, node: Node, _: Attributes) -> None:
    emit.node("CONCATENATION", node.inputs[:-1], node.outputs, axis=_axis(node))


def _axis(node: Node) -> int:
    if (axis := node.inputs[-1].data) is None or axis.size != 1:
        raise RefusalError("its axis is not a constant")
    return int(axis.item())


def strided_slice(emit: Emitter, node: Node, given: Attributes) -> None:
    """Slice with one entry for each axis of the input, and add the new axes afterwards."""
    (value, *bounds), (output,) = node.inputs, node.outputs
    (count,) = bounds[0].shape or (-1,)
    if count < 0 or value.shape is None or not 0 < len(value.shape) <= 5:
        raise RefusalError("its builtin twin takes 1 to 5 axes, and must know how many")

    def has(mask: str, entry: int) -> bool:
        return bool(given[f"{mask}_mask"] >> entry & 1)

    # The entry `count` is one that takes a whole axis. An ellipsis, or the end, stands for several.
    ellipsis = next((entry for entry in range(count) if has("ellipsis", entry)), count)
    new = [entry for entry in range(count) if has("new_axis", entry) and entry != ellipsis]
    whole = [count] * (len(value.shape) - count + len(new) + (ellipsis < count))
    entries = [*range(ellipsis), *whole, *range(ellipsis + 1, count)]
    sliced = [entry for entry in entries if entry not in new]
    shrunk = [entry for entry in sliced if entry < count and has("shrink_axis", entry)]
    masks = {
        f"{side}Mask": _bits(e == count or (has(side, e) and e not in shrunk) for e in sliced)
        for side in ("begin", "end")
    }
    operands = [
        emit.vector("GATHER", emit.joined(bound, 1), sliced, length=len(sliced))
        if bound.data is None
        else emit.constant(np.append(bound.data, 1)[sliced])
        for bound in bounds
    ]
    axes = [entry for entry in entries if entry not in shrunk]
    shape = [-1] * (len(sliced) - len(shrunk))
    shrink = _bits(entry in shrunk for entry in sliced)
    result = emit.op(
        "STRIDED_SLICE", [value, *operands], value.type, (*shape,), shrinkAxisMask=shrink, **masks
    )
    for axis in map(axes.index, new):
        shape.insert(axis, 1)
        result = emit.op("EXPAND_DIMS", [result, axis], value.type, (*shape,))
    emit.assign(output, result)


def _bits(flags: Iterable[bool]) -> int:
    return sum(flag << position for position, flag in enumerate(flags))


def pack_options(node: Node, given: Attributes) -> dict[str, Any]:
    return {"valuesCount": len(node.inputs), "axis": given["axis"]}


def unpack_options(node: Node, given: Attributes) -> dict[str, Any]:
    return {"num": len(node.outputs), "axis": given["axis"]}


def convolve(emit: Emitter, node: Node, given: Attributes) -> None:
    weights = _weights(node).transpose(3, 0, 1, 2)
    operands = _convolution_operands(emit, node, weights, len(weights))
    emit.node("CONV_2D", operands, node.outputs, **_window(given), **_dilation(given))


def convolve_depthwise(emit: Emitter, node: Node, given: Attributes) -> None:
    height, width, channels, multiplier = (weights := _weights(node)).shape
    weights = weights.reshape(1, height, width, channels * multiplier)
    operands = _convolution_operands(emit, node, weights, channels * multiplier)
    options = _window(given) | {"depthMultiplier": multiplier}
    emit.node("DEPTHWISE_CONV_2D", operands, node.outputs, **options)


def pool_options(_: Node, given: Attributes) -> dict[str, Any]:
    height, width = _spatial(given, "ksize")
    return _window(given) | {"filterHeight": height, "filterWidth": width}


def _weights(node: Node) -> Any:
    image, weights = node.inputs
    if weights.data is None or weights.data.ndim != 4:
        raise RefusalError("its filter is not a constant")
    # TensorFlow takes any multiple of the filter's channels, as groups. XNNPACK must know which.
    if image.shape is None or image.shape[-1:] == (-1,):
        raise RefusalError(
            "the channels of its input are not known",
            "Give the input's last axis a fixed length, as in shape=(None, None, 3), and convert "
            "the model again.",
        )
    if image.shape[-1:] != weights.data.shape[2:3]:
        raise RefusalError("it convolves groups of channels")
    return weights.data


def _convolution_operands(emit: Emitter, node: Node, weights: Any, channels: int) -> list[Value]:
    bias = emit.constant(np.zeros(channels), "float32")
    return [node.inputs[0], emit.constant(weights, "float32"), bias]


def _window(given: Attributes) -> dict[str, Any]:
    if given["padding"] not in ("SAME", "VALID"):
        raise RefusalError(f"no builtin op has its padding={given['padding']!r}")
    height, width = _spatial(given, "strides")
    padding = getattr(schema.Padding, given["padding"])
    return {"padding": padding, "strideH": height, "strideW": width}


def _dilation(given: Attributes) -> dict[str, Any]:
    height, width = _spatial(given, "dilations")
    return {"dilationHFactor": height, "dilationWFactor": width}


def _spatial(given: Attributes, name: str) -> list[int]:
    if len(lengths := [*given[name]]) != 4 or lengths[::3] != [1, 1]:
        raise RefusalError(f"no builtin op has its {name}={lengths}")
    return lengths[1:3]
