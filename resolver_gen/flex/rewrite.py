"""Rewrites every Flex node of a model that has a rule, and says why each other one stays."""

import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from resolver_gen.errors import InputError
from resolver_gen.flex.emit import Emitter
from resolver_gen.flex.graph import LIST, Graph, Node, RefusalError, Value, nodes_of, reach
from resolver_gen.flex.lists import chunks
from resolver_gen.flex.lists.arrays import Arrays
from resolver_gen.flex.lists.elements import Elements, elements_of
from resolver_gen.flex.lists.flow import Flow
from resolver_gen.flex.lists.groups import find_groups, operands
from resolver_gen.flex.read import read_graphs, unpack
from resolver_gen.flex.twins import TWINS
from resolver_gen.flex.write import write_model
from resolver_gen.model.records import Model

MOST_BYTES = 2_000_000_000
_MOST_COPIES = 2_000
_COPYING_OPS = ("FlexIdentity", "FlexStopGradient")

Place = tuple[int, int]
"""A node of the original model, by its subgraph and its index."""


class Rewrite:
    """`refusals` has the Flex nodes that stay. `has_dynamic_lists` says why there are lists."""

    def __init__(self, model: Model) -> None:
        if model.size > MOST_BYTES:
            raise InputError(
                f"{model}: it is past the limit of {MOST_BYTES:,} bytes for unflex. Convert it "
                "with builtin ops only."
            )
        self._model = model
        self.refusals: dict[Place, RefusalError] = {}
        self.has_dynamic_lists = False
        with self._reporting_damage():
            self._stored = unpack(model)
            self._kept = read_graphs(model, self._stored)
            self._give_lists_their_own_callees()
            for graph in self._graphs():
                self._replace_twins(graph)
            self._replace_lists()

    def content(self) -> bytes:
        assert not self.refusals
        with self._reporting_damage():
            return write_model(self._model, self._stored, self._kept)

    @contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        """The schema's generated code checks nothing, and raises whatever bad bytes lead to."""
        try:
            yield
        except (struct.error, ValueError, TypeError, LookupError, OverflowError, RuntimeError):
            raise InputError(
                f"{self._model}: the model is damaged: its tensors, its options or its subgraphs "
                "do not fit together. Download or export it again."
            ) from None

    def _graphs(self) -> list[Graph]:
        return reach([*self._kept.values()])

    def _refuse(self, node: Node, refusal: RefusalError) -> None:
        if node.origin and node.is_flex:
            self.refusals[node.origin.subgraph, node.origin.index] = refusal

    def _give_lists_their_own_callees(self) -> None:
        """The converter shares equal subgraphs, but their lists may differ."""
        graphs = self._graphs()
        calls = Counter(callee for node in nodes_of(graphs) for callee in node.callees)
        for node in nodes_of(graphs):
            if not _has_lists(node):
                continue
            for position, callee in enumerate(node.callees):
                if calls[callee] > 1:
                    graphs.append(own := callee.copy())
                    node.callees[position] = own
                    calls.subtract([callee])
                    calls.update([own, *(c for n in own.nodes for c in n.callees)])
            if len(graphs) > len(self._kept) + _MOST_COPIES:
                raise RecursionError

    def _replace_twins(self, graph: Graph) -> None:
        emit, nodes, graph.nodes = Emitter(graph), graph.nodes, []
        copied: dict[Value, Value] = {}
        for node in nodes:
            node.inputs = [copied.get(value, value) for value in node.inputs]
            if node.op in _COPYING_OPS and len(node.inputs) == 1 and _has_lists(node):
                copied |= dict.fromkeys(node.outputs, node.inputs[0])
            elif not node.is_flex or _has_lists(node):
                graph.nodes.append(node)
            else:
                try:
                    _replace_twin(emit, node, copied)
                except RefusalError as refusal:
                    self._refuse(node, refusal)
                    graph.nodes.append(node)
        graph.outputs = [copied.get(value, value) for value in graph.outputs]

    def _replace_lists(self) -> None:
        graphs = self._graphs()
        flow, lists = Flow(graphs), dict[Value, Elements]()
        called = {callee for node in nodes_of(graphs) for callee in node.callees}
        outside = {v for g in graphs if g not in called for v in (*g.inputs, *g.outputs)}
        made = {*flow.producer, *flow.parameter}
        for group in find_groups(graphs):
            try:
                if any(v in outside or v not in made for v in group.values):
                    raise RefusalError("its list is a constant, or an input or output of the model")
                lists |= dict.fromkeys(group.values, elements_of(group, flow))
            except RefusalError as refusal:
                for node in group.nodes:
                    self._refuse(node, refusal)
        self.has_dynamic_lists = any(e.is_open for e in lists.values()) or any(
            value.shape is None or -1 in value.shape for value in outside
        )
        if self.refusals:
            return
        for value, elements in lists.items():
            value.type, value.shape = elements.stored_type, (-1, *elements.stored_shape)
        for loop in [node for node in nodes_of(graphs) if node.op == "WHILE"]:
            if writes := chunks.deferrable_writes(loop, flow, lists):
                chunks.split_loop(loop, writes, lists)
        for graph in graphs:
            emit, nodes, graph.nodes = Emitter(graph), graph.nodes, []
            for node in nodes:
                if node.is_flex:
                    Arrays(emit, lists[operands(node, "l")[0]]).lower(node)
                else:
                    graph.nodes.append(node)


def _replace_twin(emit: Emitter, node: Node, copied: dict[Value, Value]) -> None:
    """A copy is left out where it can be, so that later rules see a constant or a counter."""
    if not (twin := TWINS.get(node.op.removeprefix("Flex"))):
        raise RefusalError("no builtin op is known to do the same")
    given = twin.check(node)
    if node.op in _COPYING_OPS and node.outputs[0] not in emit.graph.outputs:
        copied[node.outputs[0]] = node.inputs[0]
    else:
        twin.emit(emit, node, given)


def _has_lists(node: Node) -> bool:
    return any(value.type == LIST for value in (*node.inputs, *node.outputs))
