"""The list ops, done with builtins on a tensor of all the elements.

An empty slot holds zeros, which is what TensorFlow reads from one. An unknown axis has the length 1
until the first write, which broadcasts those zeros to the element's shape.
"""

from resolver_gen.flex.emit import Emitter, Operand
from resolver_gen.flex.graph import Node, Shape, Value, integers
from resolver_gen.flex.lists import groups as ops
from resolver_gen.flex.lists.elements import Elements


class Arrays:
    """Emits the nodes for one list."""

    def __init__(self, emit: Emitter, elements: Elements) -> None:
        self._emit, self._elements = emit, elements
        self._rank = len(elements.stored_shape)

    def lower(self, node: Node) -> None:
        emit, first, output = self._emit, node.inputs[0], node.outputs[0]
        match node.op:
            case ops.RESERVE:
                result = self.zeros(node.inputs[1], self._first_shape(first))
            case ops.FROM_TENSOR:
                result = self.to_stored(first, many=True)
            case ops.SET:
                result = self._set(node)
            case ops.SCATTER:
                many = self.to_stored(node.inputs[1], many=True)
                result = self.scatter(first, node.inputs[2], many, grows=True)
            case ops.RESIZE:
                result = self._resize(first, node.inputs[1])
            case ops.LENGTH:
                result = emit.length_of(first)
            case ops.STACK:
                result = self._from_stored(self._shaped_as(first, node.inputs[1]), output)
            case ops.CONCAT:
                result = self._from_stored(self._concatenate(first, node.outputs[1]), output)
            case _:
                held = self._shaped_as(first, node.inputs[2])
                read = self._op("GATHER", held, node.inputs[1], many=node.op == ops.GATHER)
                result = self._from_stored(read, output)
        emit.assign(output, result)

    def zeros(self, count: Value | int, element_shape: Value) -> Value:
        zero = self._emit.constant(0, self._elements.stored_type)
        return self._op("FILL", self._emit.joined(count, element_shape), zero)

    def element_shape(self, held: Value) -> Value:
        if not self._elements.is_open:
            return self._emit.constant(self._elements.stored_shape)
        axes = range(1, self._rank + 1)
        return self._emit.vector("GATHER", self._emit.shape_of(held), axes, length=self._rank)

    def to_stored(self, value: Value, *, many: bool = False) -> Value:
        is_stored = value.type == self._elements.stored_type
        return value if is_stored else self._op("BITCAST", value, many=many)

    def put(self, held: Value, index: Value, element: Value) -> Value:
        """Write an element to a slot that is known to exist."""
        return self.put_many(held, index, self._op("EXPAND_DIMS", self.to_stored(element), 0))

    def put_many(self, held: Value, index: Value, many: Value) -> Value:
        start = self._emit.joined(index, self._emit.constant([0] * self._rank))
        return self._op("DYNAMIC_UPDATE_SLICE", self._widened(held, many), many, start)

    def scatter(self, held: Value, indices: Value, many: Value, *, grows: bool) -> Value:
        """Write the first elements of `many` to some slots. Of two for one slot, the later stays.

        It appends them to the list, and gathers for each slot the last row that belongs there.
        """
        emit = self._emit
        held = self._widened(held, many)
        if grows:
            last = emit.scalar("REDUCE_MAX", emit.joined(indices, -1), [0], keepDims=False)
            held = self._reaching(held, last)
        length = emit.length_of(held)
        slots = emit.vector("RANGE", 0, length, 1)
        rows = emit.vector("RANGE", length, emit.scalar("ADD", length, emit.length_of(indices)), 1)
        checked = emit.vector("GATHER", slots, indices)
        latest = emit.vector("UNSORTED_SEGMENT_MAX", rows, checked, length)
        both = self._op("CONCATENATION", held, many, axis=0)
        return self._op("GATHER", both, emit.vector("MAXIMUM", slots, latest))

    def _op(self, op: str, *inputs: Operand, many: bool = True, **options: int) -> Value:
        shape: Shape = (-1,) * many + self._elements.stored_shape
        return self._emit.op(op, inputs, self._elements.stored_type, shape, **options)

    def _from_stored(self, value: Value, output: Value) -> Value:
        is_stored = output.type == self._elements.stored_type
        return value if is_stored else self._emit.op("BITCAST", [value], output.type, output.shape)

    def _set(self, node: Node) -> Value:
        emit, (held, index, element) = self._emit, node.inputs
        if ops.grows(node):
            held = self._reaching(held, index)
        # An update would clamp an index that is out of range. GATHER fails, as TensorFlow does.
        slots = self._elements.slots
        known = integers(index)
        if known is None or not 0 <= known.item() < (slots or 0):
            index = emit.scalar("GATHER", emit.vector("RANGE", 0, emit.length_of(held), 1), index)
        if slots == 1:  # The index is 0, and as the axis it is still checked.
            return self._op("EXPAND_DIMS", self.to_stored(element), index)
        return self.put(held, index, element)

    def _reaching(self, held: Value, index: Value) -> Value:
        emit = self._emit
        length = emit.scalar("MAXIMUM", emit.length_of(held), emit.scalar("ADD", index, 1))
        return self._resize(held, length)

    def _resize(self, held: Value, length: Value) -> Value:
        emit = self._emit
        padded = self._op("CONCATENATION", held, self.zeros(1, self.element_shape(held)), axis=0)
        rows = emit.vector("MINIMUM", emit.vector("RANGE", 0, length, 1), emit.length_of(held))
        return self._op("GATHER", padded, rows)

    def _concatenate(self, held: Value, lengths: Value) -> Value:
        emit = self._emit
        count, element = emit.length_of(held), self.element_shape(held)
        rows = emit.scalar("GATHER", element, 0)
        emit.node("FILL", [emit.joined(count), emit.op("CAST", [rows], "int64", ())], [lengths])
        shape = emit.vector("MUL", element, self._at_first_axis(count), length=self._rank)
        joined = (-1, *self._elements.stored_shape[1:])
        return emit.op("RESHAPE", [held, shape], self._elements.stored_type, joined)

    def _at_first_axis(self, factor: Value) -> Value:
        return self._emit.joined(factor, self._emit.constant([1] * (self._rank - 1)))

    def _broadcast(self, held: Value, element_shape: Value) -> Value:
        """BROADCAST_TO would do, but copies many times as slowly."""
        emit, length = self._emit, self._rank
        present = emit.vector("MAXIMUM", self.element_shape(held), 1, length=length)
        multiples = emit.vector("DIV", element_shape, present, length=length)
        return self._op("TILE", held, emit.joined(1, multiples))

    def _widened(self, held: Value, many: Value) -> Value:
        return self._broadcast(held, self.element_shape(many)) if self._elements.is_open else held

    def _first_shape(self, stated: Value) -> Value:
        unwritten = self._emit.constant([abs(length) for length in self._elements.stored_shape])
        return self._merged(stated, unwritten) if self._adds_to_shape(stated) else unwritten

    def _shaped_as(self, held: Value, stated: Value) -> Value:
        """A reader may state lengths that a list does not know, if nothing was written to it."""
        if not self._adds_to_shape(stated):
            return held
        return self._broadcast(held, self._merged(stated, self.element_shape(held)))

    def _adds_to_shape(self, stated: Value) -> bool:
        if not self._elements.is_open or not stated.shape:
            return False
        lengths = integers(stated)
        pairs = zip([] if lengths is None else lengths, self._elements.shape, strict=False)
        return lengths is None or any(known < 0 <= length for length, known in pairs)

    def _merged(self, stated: Value, others: Value) -> Value:
        emit = self._emit
        if stated.type != "int32":
            stated = emit.op("CAST", [stated], "int32", stated.shape)
        stated = emit.joined(stated, *self._elements.parts)
        is_unknown = emit.op("LESS", [stated, 0], "bool", (self._rank,))
        return emit.vector("SELECT_V2", is_unknown, others, stated, length=self._rank)
