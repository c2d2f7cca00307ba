"""Works out the type and the shape of a list's elements, or refuses the list."""

from dataclasses import dataclass

from resolver_gen.flex.emit import AS_INTEGERS
from resolver_gen.flex.graph import Node, RefusalError, Shape, Value
from resolver_gen.flex.lists import groups as ops
from resolver_gen.flex.lists.flow import Flow
from resolver_gen.flex.lists.fresh_slots import each_goes_to_a_fresh_slot
from resolver_gen.flex.lists.groups import Group, grows, operands

_STORED_AS = {
    **{type: type for type in ("float32", "bool", "int8", "int16", "int32", "int64", "string")},
    **AS_INTEGERS,
    "complex128": "int64",
}
_MOST_AXES = 7
GIVE_A_SHAPE = (
    "Give the TensorArray an element_shape with a length for every axis, pad its elements to that, "
    "and convert the model again."
)


@dataclass(frozen=True)
class Elements:
    """`shape` has -1 where only a run tells the length. `slots` is the list's, if it is fixed."""

    type: str
    shape: Shape
    slots: int | None

    @property
    def stored_type(self) -> str:
        return _STORED_AS[self.type]

    @property
    def parts(self) -> Shape:
        """The axis that is added for a type that is wider than any integer."""
        return (2,) if self.type == "complex128" else ()

    @property
    def stored_shape(self) -> Shape:
        return *self.shape, *self.parts

    @property
    def is_open(self) -> bool:
        return -1 in self.shape


def elements_of(group: Group, flow: Flow) -> Elements:
    group.check_nodes()
    found = Elements(_type(group), _shape(group, flow), _slots(group, flow))
    if found.type == "string" and group.having(ops.RESERVE, ops.SET, ops.SCATTER, ops.RESIZE):
        raise RefusalError("its list holds strings, and no builtin op writes one into a tensor")
    if len(found.stored_shape) > _MOST_AXES:
        raise RefusalError(f"the elements of its list have more than {_MOST_AXES} axes")
    for node in group.having(ops.CONCAT):
        if not found.shape or node.inputs[2].shape != (0,):
            raise RefusalError("its list is concatenated with lengths of its own, as in a gradient")
    if found.is_open and found.slots != 1 and not _has_one_shape(group, flow):
        raise RefusalError(
            f"the elements of its list may differ in shape, which is {[*found.shape]}", GIVE_A_SHAPE
        )
    return found


def _has_one_shape(group: Group, flow: Flow) -> bool:
    """Return whether a list with unknown axes has elements of one shape, if TensorFlow runs it.

    One that is made from a tensor does. So does one that is only stacked, which fails otherwise,
    provided that no element was overwritten first.
    """
    writes = [
        node
        for node in group.having(ops.SET, ops.SCATTER)
        for maker in [flow.producer.get(node.inputs[0])]
        if not (node.op == ops.SCATTER and maker and maker.op == ops.RESERVE)
    ]
    if not writes:
        return True
    is_only_stacked = not group.having(ops.GET, ops.GATHER, ops.CONCAT)
    return is_only_stacked and each_goes_to_a_fresh_slot(writes, flow)


def _type(group: Group) -> str:
    types = {v.type for node in group.nodes for letter in "em" for v in operands(node, letter)}
    if len(types) > 1 or not types <= _STORED_AS.keys():
        raise RefusalError(f"its list holds {' and '.join(sorted(types))}")
    return types.pop() if types else "int32"  # Nothing is ever put in, or taken out.


def _shape(group: Group, flow: Flow) -> Shape:
    """An axis is known if the list was made to demand a length, or is only ever given one."""
    makers = group.having(ops.RESERVE, ops.FROM_TENSOR)
    writers = group.having(ops.FROM_TENSOR, ops.SET, ops.SCATTER)
    demanded = [_stated(operands(node, "s")[0], flow) for node in makers]
    given = [shape for node in writers for shape in _declared(node)]
    readers = group.having(ops.GET, ops.GATHER, ops.STACK)
    hints = [s for n in readers for s in (_stated(operands(n, "s")[0], flow), *_declared(n))]
    ranks = {len(shape) for shape in (*demanded, *given, *hints) if shape is not None}
    if len(ranks) != 1 and (given or hints):
        raise RefusalError("the elements of its list may differ in rank", GIVE_A_SHAPE)
    rank = max(ranks, default=0)
    pairs = zip(_common(demanded, rank), _common(given, rank), strict=True)
    shape = tuple(first if first >= 0 else second for first, second in pairs)
    if None in demanded and None in given and not shape and group.having(ops.GET, ops.GATHER):
        raise RefusalError("the elements of its list may differ in rank", GIVE_A_SHAPE)
    return shape


def _stated(element_shape: Value, flow: Flow) -> Shape | None:
    if (lengths := flow.constant(element_shape)) is not None:
        return tuple(lengths.tolist()) if lengths.ndim == 1 else None
    axes = element_shape.shape
    return (-1,) * axes[0] if axes and axes[0] >= 0 else None


def _declared(node: Node) -> list[Shape | None]:
    many = [None if value.shape is None else value.shape[1:] for value in operands(node, "m")]
    return [*(value.shape for value in operands(node, "e")), *many]


def _common(shapes: list[Shape | None], rank: int) -> Shape:
    lengths = [{shape[axis] if shape else -1 for shape in shapes} for axis in range(rank)]
    return tuple(each.pop() if len(each) == 1 else -1 for each in lengths)


def _slots(group: Group, flow: Flow) -> int | None:
    if group.having(ops.FROM_TENSOR, ops.RESIZE, ops.SCATTER) or any(
        map(grows, group.having(ops.SET))
    ):
        return None
    counts = {flow.as_offset(node.inputs[1]) for node in group.having(ops.RESERVE)}
    base, count = counts.pop() if len(counts) == 1 else (None, -1)
    return count if base is None and count >= 0 else None
