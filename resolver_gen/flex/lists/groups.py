"""Finds the values that hold one list, in all its states, and the nodes that work on them."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from resolver_gen.flex.attributes import attributes_of
from resolver_gen.flex.graph import LIST, Graph, Node, RefusalError, Value, nodes_of
from resolver_gen.flex.lists.flow import passed_together

RESERVE, FROM_TENSOR = "FlexTensorListReserve", "FlexTensorListFromTensor"
GET, GATHER, STACK = "FlexTensorListGetItem", "FlexTensorListGather", "FlexTensorListStack"
SET, SCATTER = "FlexTensorListSetItem", "FlexTensorListScatterIntoExistingList"
CONCAT, LENGTH, RESIZE = "FlexTensorListConcatV2", "FlexTensorListLength", "FlexTensorListResize"
GROWS = "resize_if_index_out_of_bounds"


class ListOp(NamedTuple):
    """A letter for each input and each output, and the attributes that the op may have.

    `l` is a list, `e` an element, `m` many elements in one tensor, `s` an element's shape, `i` an
    int32 index or count, and `-` anything else.
    """

    inputs: str
    outputs: str
    attributes: tuple[str, ...] = ("element_dtype",)


OPS = {
    RESERVE: ListOp("si", "l", ("element_dtype", "shape_type")),
    FROM_TENSOR: ListOp("ms", "l", ("element_dtype", "shape_type")),
    GET: ListOp("lis", "e", ("element_dtype", "Tshape")),
    GATHER: ListOp("lis", "m"),
    STACK: ListOp("ls", "m", ("element_dtype", "num_elements")),
    CONCAT: ListOp("ls-", "e-", ("element_dtype", "shape_type")),
    SET: ListOp("lie", "l", ("element_dtype", GROWS)),
    SCATTER: ListOp("lmi", "l"),
    RESIZE: ListOp("li", "l", ()),
    LENGTH: ListOp("l", "i", ()),
}


@dataclass(eq=False)
class Group:
    values: list[Value] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)

    def having(self, *ops: str) -> list[Node]:
        return [node for node in self.nodes if node.op in ops]

    def check_nodes(self) -> None:
        for node in self.nodes:
            if node.op not in OPS:
                raise RefusalError(f"no rule is known for {node.op} on its list")
            attributes_of(node, OPS[node.op].attributes)
            letters, values = (
                OPS[node.op].inputs + OPS[node.op].outputs,
                [*node.inputs, *node.outputs],
            )
            if len(letters) != len(values) or any(
                (letter == "l") != (value.type == LIST) or (letter == "i" and value.type != "int32")
                for letter, value in zip(letters, values, strict=True)
            ):
                raise RefusalError(f"{node.op} has a list of lists, or operands of other types")


def operands(node: Node, letter: str) -> list[Value]:
    letters = OPS[node.op].inputs + OPS[node.op].outputs
    return [v for v, its in zip(node.inputs + node.outputs, letters, strict=True) if its == letter]


def grows(node: Node) -> bool:
    """Return whether a write lengthens the list, if its index lies beyond the end."""
    return node.op == SCATTER or bool(attributes_of(node, OPS[node.op].attributes).get(GROWS))


def find_groups(graphs: list[Graph]) -> list[Group]:
    """Return the groups that have a Flex node."""
    links: dict[Value, list[Value]] = defaultdict(list)
    workers: dict[Value, list[Node]] = defaultdict(list)
    for node in nodes_of(graphs):
        is_control = node.op in ("WHILE", "IF")
        for values in passed_together(node) if is_control else [(*node.inputs, *node.outputs)]:
            lists = [value for value in values if value.type == LIST]
            for value in lists:
                links[value].append(lists[0])
                links[lists[0]].append(value)
            if lists and not is_control:
                workers[lists[0]].append(node)
    groups, seen = [], set[Value]()
    for start in (value for value in links if value not in seen):
        seen.add(start)
        groups.append(group := Group([start]))
        for value in group.values:
            group.nodes += workers[value]
            group.values += (new := [v for v in dict.fromkeys(links[value]) if v not in seen])
            seen.update(new)
    return [group for group in groups if any(node.is_flex for node in group.nodes)]
