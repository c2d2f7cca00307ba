"""Where each value comes from and goes to, across loops and branches too."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from resolver_gen.flex.graph import Graph, Node, Value, integers, nodes_of

Offset = tuple[Value | None, int]
"""A value plus a number, or just the number."""


def passed_together(node: Node) -> Iterator[tuple[Value, ...]]:
    """Yield each set of values that a WHILE or an IF copies into each other."""
    if node.op == "WHILE":
        condition, body = node.callees
        yield from zip(
            node.inputs, node.outputs, condition.inputs, body.inputs, body.outputs, strict=True
        )
    elif node.op == "IF":
        yield from zip(node.inputs[1:], *(g.inputs for g in node.callees), strict=True)
        yield from zip(node.outputs, *(g.outputs for g in node.callees), strict=True)


class Flow:
    def __init__(self, graphs: list[Graph]) -> None:
        self.producer: dict[Value, Node] = {}
        self.users: dict[Value, list[Node]] = defaultdict(list)
        callers: dict[Graph, list[Node]] = defaultdict(list)
        for node in nodes_of(graphs):
            self.producer |= dict.fromkeys(node.outputs, node)
            for value in node.inputs:
                self.users[value].append(node)
            for callee in node.callees:
                callers[callee].append(node)
        self.parameter = {
            value: (nodes[0], position)
            for graph, nodes in callers.items()
            if len(nodes) == 1 and nodes[0].op in ("WHILE", "IF")
            for position, value in enumerate(graph.inputs)
        }
        """For an input of a graph with one caller: that node, and which input it is."""

    def argument(self, value: Value) -> Value | None:
        """Return what the caller passes for an input that no step of a loop changes."""
        if value not in self.parameter:
            return None
        caller, position = self.parameter[value]
        if caller.op == "IF":
            return caller.inputs[1 + position]
        body = caller.callees[1]
        return caller.inputs[position] if body.outputs[position] is body.inputs[position] else None

    def constant(self, value: Value) -> NDArray[np.int64] | None:
        argument = self.argument(value)
        return self.constant(argument) if argument else integers(value)

    def as_offset(self, value: Value) -> Offset:
        """Follow a scalar back through the constants that are added to it."""
        if (number := self.constant(value)) is not None and number.size == 1:
            return None, int(number.item())
        node = self.producer.get(value)
        if node and node.op in ("ADD", "SUB"):
            (left, first), (right, second) = map(self.as_offset, node.inputs)
            if right is None:
                return left, first + second if node.op == "ADD" else first - second
            if left is None and node.op == "ADD":
                return right, first + second
        return value, 0
