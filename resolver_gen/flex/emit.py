"""Makes builtin nodes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from resolver_gen.flex.graph import Graph, Node, Shape, Value
from resolver_gen.model.tensor_types import TYPES

# The version that brought each type of result to an op, where that is not the first.
_VERSION_BY_TYPE = {
    "ABS": {"int32": 5},
    "ADD": {"int64": 4},
    "BROADCAST_TO": dict.fromkeys(TYPES, 2) | {"int8": 3, "int16": 3},
    "CONCATENATION": {"int8": 2, "int16": 3},
    "DYNAMIC_UPDATE_SLICE": {"int16": 4},
    "FILL": {"bool": 2, "string": 2, "int8": 3, "int16": 3},
    "FLOOR_DIV": {"float32": 2},
    "GATHER": {"int8": 2, "bool": 3, "int16": 4},
    "MUL": {"int64": 5},
    "RANGE": {"int64": 2},
    "SIGN": {"int32": 2},
    "SPLIT": {"int32": 3},
    "SQUEEZE": {"string": 2},
    "SLICE": {"int8": 2, "int16": 4},
    "STRIDED_SLICE": {"int8": 2, "bool": 3},
    "SUB": {"int64": 4},
    "TILE": {"int8": 3},
    "TRANSPOSE": {"int8": 2, "bool": 3, "int16": 5},
    "UNPACK": {"bool": 3},
}
_VERSION_FOR_FIVE_AXES = {
    "DIV": 2, "MAXIMUM": 3, "MINIMUM": 3, "PAD": 4, "SLICE": 5, "STRIDED_SLICE": 4, "SUB": 3,
    "TRANSPOSE": 4,
}  # fmt: skip
_SHARED_OPTIONS = {
    **dict.fromkeys(("AVERAGE_POOL_2D", "MAX_POOL_2D"), "Pool2D"),
    **dict.fromkeys(("MEAN", "SUM", "REDUCE_ALL", "REDUCE_ANY"), "Reducer"),
    **dict.fromkeys(("REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"), "Reducer"),
}
_OPTIONS = {name.lower(): name for name in vars(schema.BuiltinOptions)}

AS_INTEGERS = {
    **dict.fromkeys(("uint16", "float16", "bfloat16"), "int16"),
    **dict.fromkeys(("uint64", "float64", "complex64"), "int64"),
    "uint8": "int8",
    "uint32": "int32",
}
"""The builtins that move data take few types, so others travel as the integers of their width."""

Operand = Value | int | Sequence[int]
"""Plain numbers stand for an int32 constant."""


class Emitter:
    """Appends nodes to a graph."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def constant(self, values: Any, type: str = "int32") -> Value:
        data = np.asarray(values, type)
        return self.graph.add_value(type, data.shape, data)

    def node(
        self, op: str, inputs: Sequence[Operand], outputs: list[Value], **options: Any
    ) -> Node:
        operands = [each if isinstance(each, Value) else self.constant(each) for each in inputs]
        stored, code = schema.OperatorT(), schema.OperatorCodeT()
        code.builtinCode = getattr(schema.BuiltinOperator, op)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        most_axes = max(len(value.shape or ()) for value in (*operands, *outputs))
        code.version = max(
            _VERSION_BY_TYPE.get(op, {}).get(outputs[0].type, 1),
            _VERSION_FOR_FIVE_AXES.get(op, 1) if most_axes > 4 else 1,
        )
        if options:
            name = _OPTIONS[f"{_SHARED_OPTIONS.get(op, op)}Options".replace("_", "").lower()]
            stored.builtinOptionsType = getattr(schema.BuiltinOptions, name)
            stored.builtinOptions = getattr(schema, f"{name}T")()
            vars(stored.builtinOptions).update(options)
        self.graph.nodes.append(node := Node(op, operands, outputs, stored, code))
        return node

    def op(
        self, op: str, inputs: Sequence[Operand], type: str, shape: Shape | None, **options: Any
    ) -> Value:
        self.node(op, inputs, [result := self.graph.add_value(type, shape)], **options)
        return result

    def scalar(self, op: str, *inputs: Operand, **options: Any) -> Value:
        return self.op(op, inputs, "int32", (), **options)

    def vector(self, op: str, *inputs: Operand, length: int = -1, **options: Any) -> Value:
        return self.op(op, inputs, "int32", (length,), **options)

    def shape_of(self, value: Value, type: str = "int32") -> Value:
        rank = -1 if value.shape is None else len(value.shape)
        return self.op("SHAPE", [value], type, (rank,), outType=TYPES.index(type))

    def length_of(self, value: Value) -> Value:
        return self.scalar("GATHER", self.shape_of(value), 0)

    def joined(self, *parts: Value | int) -> Value:
        """Return a vector of some int32 scalars and vectors."""
        vectors = [
            self.constant([part])
            if isinstance(part, int)
            else part
            if part.shape
            else self.vector("RESHAPE", part, [1], length=1)
            for part in parts
        ]
        lengths = [(vector.shape or (-1,))[0] for vector in vectors]
        vectors = [vector for vector, length in zip(vectors, lengths, strict=True) if length]
        if len(vectors) == 1:
            return vectors[0]
        length = -1 if -1 in lengths else sum(lengths)
        return self.vector("CONCATENATION", *vectors, length=length, axis=0)

    def assign(self, target: Value, source: Value) -> None:
        """Make `target` hold what `source` does. A value that was just made is not copied."""
        last = self.graph.nodes[-1] if self.graph.nodes else None
        if last and not last.origin and not source.stored and last.outputs == [source]:
            last.outputs = [target]
        else:
            self.node("RESHAPE", [source, self.shape_of(source)], [target])
