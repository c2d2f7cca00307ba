"""Keeps a loop that fills a list from taking quadratic time.

WHILE copies all that it carries after each step, so a long list would be copied once per element.
The loop therefore becomes three. The innermost fills a small chunk, the next gathers those in a
large one, and only the outermost carries the list:

    while condition:                   while condition:
        list[index] = element              while condition and large is not full:
                                               while condition and small is not full:
                                                   small.append((index, element))
                                               large.extend(small)
                                           list[large.indices] = large.elements
"""

from collections.abc import Mapping
from copy import copy

from resolver_gen.flex.emit import Emitter
from resolver_gen.flex.graph import Graph, Node, Value, nodes_of, reach
from resolver_gen.flex.lists import groups as ops
from resolver_gen.flex.lists.arrays import Arrays
from resolver_gen.flex.lists.elements import Elements
from resolver_gen.flex.lists.flow import Flow

_SHORT_LIST = 32
# With these, the three loops copy about as much as each other.
_SMALL_CHUNK, _SLOTS_PER_SMALL_CHUNK, _MOST_SMALL_CHUNKS = 12, 100, 32
_INDICES = Elements("int32", (), None)
# The condition is asked twice where a chunk ends, so it must not draw or change anything.
_PURE_OPS = {
    "ADD", "CAST", "EQUAL", "GATHER", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL",
    "LOGICAL_AND", "LOGICAL_NOT", "LOGICAL_OR", "MAXIMUM", "MINIMUM", "MUL", "NOT_EQUAL",
    "REDUCE_ALL", "REDUCE_ANY", "RESHAPE", "SHAPE", "STRIDED_SLICE", "SUB",
}  # fmt: skip


def deferrable_writes(loop: Node, flow: Flow, lists: Mapping[Value, Elements]) -> dict[int, Node]:
    """Return, by their place in a loop, the writes to long lists that it uses in no other way."""
    condition, body = loop.callees
    if any(node.op not in _PURE_OPS for node in nodes_of(reach([condition]))):
        return {}
    return {
        position: write
        for position, (before, after) in enumerate(zip(body.inputs, body.outputs, strict=True))
        if before in lists and (lists[before].slots or _SHORT_LIST + 1) > _SHORT_LIST
        if (write := flow.producer.get(after)) and write.op == ops.SET
        if flow.users[before] == [write] and not flow.users[after]
        if before not in body.outputs and body.outputs.count(after) == 1
    }


def split_loop(loop: Node, writes: Mapping[int, Node], lists: Mapping[Value, Elements]) -> None:
    condition, body = loop.callees
    split = _Split(loop, {position: lists[body.inputs[position]] for position in writes})
    grows = {position: ops.grows(write) for position, write in writes.items()}
    split.write_to_small_chunks(writes)
    loop.callees = [condition, split.outer_body(split.middle_body(), grows)]


class _Split:
    """A loop over a chunk carries it in the list's place. After the original values, it also
    carries the count of elements, the chunk's size, and the indices of each list.
    """

    def __init__(self, loop: Node, elements: Mapping[int, Elements]) -> None:
        self._condition, self._body = loop.callees
        self._elements, self._carried = elements, [*self._body.inputs]
        self._is_unchanged = [
            a is b for a, b in zip(self._carried, self._body.outputs, strict=True)
        ]

    def write_to_small_chunks(self, writes: Mapping[int, Node]) -> None:
        body = self._body
        emit, (count, size, *indices) = Emitter(body), self._add_counters(body)
        body.outputs += [emit.scalar("ADD", count, 1), size]
        for (position, write), written in zip(writes.items(), indices, strict=True):
            body.nodes.remove(write)
            chunk, index, element = write.inputs
            arrays = Arrays(emit, self._elements[position])
            emit.assign(write.outputs[0], arrays.put(chunk, count, element))
            body.outputs.append(Arrays(emit, _INDICES).put(written, count, index))

    def middle_body(self) -> Graph:
        """Only the last small chunk can be partly filled, so each is appended whole."""
        emit = Emitter(graph := self._new_body(b"/chunk"))
        count, size, *indices = self._add_counters(graph)
        small = emit.scalar("MINIMUM", size, _SMALL_CHUNK)
        added, new_indices = self._fill_chunks(emit, self._body, small)
        for position, elements in self._elements.items():
            large, chunk = graph.inputs[position], graph.outputs[position]
            graph.outputs[position] = Arrays(emit, elements).put_many(large, count, chunk)
        graph.outputs += [emit.scalar("ADD", count, added), size]
        for written, new in zip(indices, new_indices, strict=True):
            graph.outputs.append(Arrays(emit, _INDICES).put_many(written, count, new))
        return graph

    def outer_body(self, middle: Graph, grows: Mapping[int, bool]) -> Graph:
        emit = Emitter(graph := self._new_body(b"/chunks"))
        size = _size_of_a_large_chunk(emit, emit.length_of(graph.inputs[min(self._elements)]))
        count, indices = self._fill_chunks(emit, middle, size)
        filled = emit.vector("RANGE", 0, count, 1)
        for (position, elements), written in zip(self._elements.items(), indices, strict=True):
            held, chunk = graph.inputs[position], graph.outputs[position]
            graph.outputs[position] = Arrays(emit, elements).scatter(
                held, emit.vector("GATHER", written, filled), chunk, grows=grows[position]
            )
        return graph

    def _new_body(self, suffix: bytes) -> Graph:
        graph = Graph(copy(self._body.stored))
        graph.stored.name = (graph.stored.name or b"") + suffix
        for value in self._carried:
            graph.add_input(value.type, value.shape)
        return graph

    def _add_counters(self, graph: Graph) -> list[Value]:
        return [graph.add_input("int32", s) for s in [(), (), *[(-1,)] * len(self._elements)]]

    def _fill_chunks(self, emit: Emitter, body: Graph, size: Value) -> tuple[Value, list[Value]]:
        """Emit a loop over new chunks, whose results become the graph's outputs.

        Return its count, and its indices.
        """
        graph, carried = emit.graph, emit.graph.inputs[: len(self._carried)]
        starts = [*carried, emit.constant(0), size]
        for position, elements in self._elements.items():
            arrays = Arrays(emit, elements)
            starts[position] = arrays.zeros(size, arrays.element_shape(carried[position]))
            starts.append(Arrays(emit, _INDICES).zeros(size, emit.constant([])))
        ends = [graph.add_value(value.type, value.shape) for value in starts]
        loop = emit.node("WHILE", starts, ends, condSubgraphIndex=0, bodySubgraphIndex=0)
        loop.callees = [self._condition_with_room(), body]
        # WHILE does not copy an input that comes out as it went in, if nothing reads that output.
        results = zip(carried, ends, self._is_unchanged, strict=False)
        graph.outputs = [start if is_same else end for start, end, is_same in results]
        count, _, *indices = ends[len(carried) :]
        return count, indices

    def _condition_with_room(self) -> Graph:
        graph = self._condition.copy()
        emit, (count, size, *_), goes_on = (
            Emitter(graph),
            self._add_counters(graph),
            graph.outputs[0],
        )
        has_room = emit.op("LESS", [count, size], "bool", ())
        graph.outputs = [emit.op("LOGICAL_AND", [goes_on, has_room], "bool", goes_on.shape)]
        return graph


def _size_of_a_large_chunk(emit: Emitter, slots: Value) -> Value:
    """Return a multiple of a small chunk's size, or at most one if the list is shorter."""
    wanted = emit.scalar("ADD", emit.scalar("DIV", slots, _SLOTS_PER_SMALL_CHUNK), 2)
    chunks = emit.scalar("MINIMUM", wanted, _MOST_SMALL_CHUNKS)
    has_one = emit.scalar("MINIMUM", emit.scalar("DIV", slots, _SMALL_CHUNK), 1)
    whole = emit.scalar("MUL", emit.scalar("MUL", chunks, _SMALL_CHUNK), has_one)
    short = emit.scalar("MINIMUM", emit.scalar("ADD", slots, 1), _SMALL_CHUNK)
    return emit.scalar("MAXIMUM", whole, short)
