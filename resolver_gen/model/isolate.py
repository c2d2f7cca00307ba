"""Cuts one node out of a model, as a model of its own, so that a real kernel can judge it."""

import struct
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from resolver_gen.model.reader import IDENTIFIER
from resolver_gen.model.records import Model, Node


def isolate(model: Model, node: Node) -> bytes | None:
    """Copy one node into a model of its own.

    Computed operands become the new model's inputs. Return None if the node cannot be copied.
    """
    try:
        builder = flatbuffers.Builder()
        builder.Finish(_single_node_model(model, node).Pack(builder), IDENTIFIER)
    except (struct.error, ValueError, TypeError, LookupError, OverflowError, RuntimeError):
        return None
    return bytes(builder.Output())


def _single_node_model(model: Model, node: Node) -> Any:
    root = schema.Model.GetRootAs(model.data)
    source = root.Subgraphs(node.subgraph)
    records = model.subgraphs[node.subgraph].tensors
    operator = schema.OperatorT.InitFromObj(source.Operators(node.index))
    result, graph = schema.ModelT(), schema.SubGraphT()
    result.version, result.subgraphs, result.buffers = 3, [graph], [schema.BufferT()]
    result.operatorCodes = [
        schema.OperatorCodeT.InitFromObj(root.OperatorCodes(operator.opcodeIndex))
    ]
    graph.tensors, graph.inputs, graph.operators = [], [], [operator]
    renumbered = {-1: -1}

    def copy(index: int, *, is_input: bool) -> int:
        if index not in renumbered:
            renumbered[index] = len(graph.tensors)
            tensor = schema.TensorT.InitFromObj(source.Tensors(index))
            if records[index].constant:
                result.buffers.append(_buffer(model, root.Buffers(tensor.buffer)))
            elif is_input and not records[index].variable:
                graph.inputs.append(renumbered[index])
            tensor.buffer = len(result.buffers) - 1 if records[index].constant else 0
            graph.tensors.append(tensor)
        return renumbered[index]

    for side in ("inputs", "outputs", "intermediates"):
        if (indices := getattr(operator, side)) is not None:
            setattr(operator, side, [copy(int(i), is_input=side == "inputs") for i in indices])
    operator.opcodeIndex = 0
    graph.outputs = [index for index in operator.outputs or () if index >= 0]
    # Block-wise quantization names the tensors that hold its scales.
    for tensor in list(graph.tensors):
        details = tensor.quantization and tensor.quantization.details
        for field in ("scales", "zeroPoints"):
            if hasattr(details, field):
                setattr(details, field, copy(getattr(details, field), is_input=False))
    return result


def _buffer(model: Model, stored: Any) -> Any:
    buffer = schema.BufferT()
    if stored.Offset() > 1:
        buffer.data = np.frombuffer(model.data, np.uint8, stored.Size(), stored.Offset())
    else:
        buffer.data = stored.DataAsNumpy()
    return buffer
