"""A model's graphs in a form that can be edited. `stored` keeps what a rewrite does not touch."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from resolver_gen.model import records

Shape = tuple[int, ...]
"""An axis whose length is not known is -1."""
LIST = "variant"


@dataclass(eq=False)
class Value:
    """A tensor. `shape` is None if its rank is not known, and `data` unless it is a constant."""

    type: str
    shape: Shape | None
    data: NDArray[Any] | None = None
    stored: Any = None


@dataclass(eq=False)
class Node:
    """An operator. `origin` is None if a rewrite made it."""

    op: str
    inputs: list[Value]
    outputs: list[Value]
    stored: Any
    code: Any
    callees: list[Graph] = field(default_factory=list)
    origin: records.Node | None = None

    @property
    def is_flex(self) -> bool:
        return self.origin is not None and self.origin.opcode.kind == "flex"


OMITTED = Value("omitted", None)


@dataclass(eq=False)
class Graph:
    """Values are only ever appended, so each of the model's tensors keeps its index."""

    stored: Any
    values: list[Value] = field(default_factory=list)
    inputs: list[Value] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)

    def add_value(self, type: str, shape: Shape | None, data: NDArray[Any] | None = None) -> Value:
        self.values.append(value := Value(type, shape, data))
        return value

    def add_input(self, type: str, shape: Shape | None) -> Value:
        self.inputs.append(value := self.add_value(type, shape))
        return value

    def copy(self) -> Graph:
        twins = {value: replace(value, stored=copy.copy(value.stored)) for value in self.values}

        def mapped(values: list[Value]) -> list[Value]:
            return [twins.get(value, value) for value in values]

        nodes = [
            replace(n, inputs=mapped(n.inputs), outputs=mapped(n.outputs), callees=[*n.callees])
            for n in self.nodes
        ]
        values, inputs, outputs = map(mapped, (self.values, self.inputs, self.outputs))
        return Graph(self.stored, values, inputs, outputs, nodes)


def reach(roots: list[Graph]) -> list[Graph]:
    """Return some graphs, and all that they call in turn."""
    found = dict.fromkeys(roots)
    for graph in (pending := [*found]):
        for callee in (callee for node in graph.nodes for callee in node.callees):
            if callee not in found:
                found[callee] = None
                pending.append(callee)
    return [*found]


def nodes_of(graphs: list[Graph]) -> Iterator[Node]:
    return (node for graph in graphs for node in graph.nodes)


def integers(value: Value) -> NDArray[np.int64] | None:
    is_integer = value.data is not None and value.data.dtype.kind == "i"
    return np.asarray(value.data, np.int64) if is_integer else None


class RefusalError(Exception):
    """No exact rewrite is known. The message completes "unflex cannot rewrite it, since"."""

    def __init__(self, reason: str, advice: str = "") -> None:
        super().__init__(reason)
        self.advice = advice
