"""Reads a model into graphs that can be edited."""

from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from resolver_gen.flex.graph import OMITTED, Graph, Node, Value
from resolver_gen.model.records import Model, Tensor

_READABLE = ("float32", "int32", "int64")


def unpack(model: Model) -> Any:
    """Return the schema's objects. Data that follows the flatbuffer moves into its buffer."""
    stored = schema.ModelT.InitFromPackedBuf(model.data, 0)
    stored.buffers = stored.buffers or [schema.BufferT()]
    for buffer in stored.buffers:
        if buffer.offset > 1:
            buffer.data = np.frombuffer(model.data, np.uint8, buffer.size, buffer.offset)
        buffer.offset = buffer.size = 0
    for operator in (each for graph in stored.subgraphs for each in graph.operators or ()):
        offset, size = operator.largeCustomOptionsOffset, operator.largeCustomOptionsSize
        if offset > 1:
            operator.customOptions = np.frombuffer(model.data, np.uint8, size, offset)
        operator.largeCustomOptionsOffset = operator.largeCustomOptionsSize = 0
    return stored


def read_graphs(model: Model, stored: Any) -> dict[int, Graph]:
    """Return the subgraphs that `--signature` keeps, by their index."""
    graphs = {i: Graph(g) for i, g in enumerate(stored.subgraphs) if i not in model.left_out}
    # Converters before 2.10 wrote a scalar and an unknown rank alike, and nearly all are scalars.
    states_ranks = any(t.hasRank for graph in stored.subgraphs for t in graph.tensors or ())
    for index, graph in graphs.items():
        record = model.subgraphs[index]
        for tensor, table in zip(record.tensors, graph.stored.tensors or (), strict=True):
            graph.values.append(_value(tensor, table, stored.buffers, states_ranks=states_ranks))
        values = {id(tensor): v for tensor, v in zip(record.tensors, graph.values, strict=True)}
        values[id(None)] = OMITTED
        graph.inputs = [values[id(tensor)] for tensor in record.inputs]
        graph.outputs = [values[id(tensor)] for tensor in record.outputs]
        graph.nodes = [
            Node(
                node.opcode.name,
                [values[id(tensor)] for tensor in node.inputs],
                [values[id(tensor)] for tensor in node.outputs],
                operator,
                stored.operatorCodes[operator.opcodeIndex],
                [graphs[callee] for callee in node.callees],
                node,
            )
            for node, operator in zip(record.nodes, graph.stored.operators or (), strict=True)
        ]
    return graphs


def _value(tensor: Tensor, table: Any, buffers: list[Any], *, states_ranks: bool) -> Value:
    has_rank = tensor.has_rank or tensor.constant or not states_ranks
    value = Value(tensor.type, tensor.shape_signature if has_rank else None, stored=table)
    if tensor.type in _READABLE and not table.sparsity and not tensor.variable:
        if tensor.constant:
            value.data = np.frombuffer(buffers[table.buffer].data, tensor.type).reshape(
                tensor.shape
            )
        elif 0 in tensor.shape_signature:
            value.data = np.zeros(tensor.shape, tensor.type)
    return value
