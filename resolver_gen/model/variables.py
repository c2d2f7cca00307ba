"""Finds the variables that a model reads and never assigns, and whose values it therefore lacks.

Without XNNPACK such a read fails. With it, the model computes on whatever the heap held.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from resolver_gen.model.records import Model, Node, Tensor

_READ, _CONTROL_FLOW = "READ_VARIABLE", ("WHILE", "IF")


def reads_of_unset_variables(model: Model) -> list[Node]:
    """Return only the reads that are certain. A signature that is left out may assign any."""
    reads = [node for node in model.nodes() if node.opcode.name == _READ]
    if model.left_out or not reads:
        return []
    aliases = defaultdict[Hashable, list[Hashable]](list)
    for first, *others in filter(None, _handles_of_one_variable(model)):
        aliases[first] += others
        for other in others:
            aliases[other].append(first)
    names = [name for name in aliases if isinstance(name, str)]
    unset = _connected(names, aliases) - _connected(_may_be_assigned(model), aliases)
    return [node for node in reads if unset.intersection(_handles(*node.inputs))]


def _handles_of_one_variable(model: Model) -> Iterator[list[Hashable]]:
    """A variable's name counts as one of its handles."""
    for node in model.nodes():
        if node.opcode.name == "VAR_HANDLE":
            yield [node.resource or "/", *_handles(*node.outputs)]
        elif node.opcode.name in _CONTROL_FLOW:
            yield from (_handles(*tensors) for tensors in _passed_together(model, node))


def _may_be_assigned(model: Model) -> list[Hashable]:
    """Return the handles that go anywhere but to a read or through control flow."""
    followed = {i for n in model.nodes() if n.opcode.name in _CONTROL_FLOW for i in n.callees}
    takers = (node for node in model.nodes() if node.opcode.name not in (_READ, *_CONTROL_FLOW))
    return _handles(
        *(tensor for node in takers for tensor in node.inputs),
        *(t for i, graph in enumerate(model.subgraphs) if i not in followed for t in graph.outputs),
    )


def _handles(*tensors: Tensor | None) -> list[Hashable]:
    return [id(tensor) for tensor in tensors if tensor and tensor.type == "resource"]


def _passed_together(model: Model, node: Node) -> Iterator[tuple[Tensor | None, ...]]:
    """Yield each set of tensors that a WHILE or an IF copies into each other."""
    callees = [model.subgraphs[i] for i in node.callees if 0 <= i < len(model.subgraphs)]
    inputs, outputs = [g.inputs for g in callees], [g.outputs for g in callees]
    if node.opcode.name == "WHILE":
        yield from zip(node.inputs, node.outputs, *inputs, *outputs[1:], strict=False)
    else:
        yield from zip(node.inputs[1:], *inputs, strict=False)
        yield from zip(node.outputs, *outputs, strict=False)


def _connected(
    starts: Iterable[Hashable], aliases: dict[Hashable, list[Hashable]]
) -> set[Hashable]:
    found, pending = set[Hashable](), [*starts]
    while pending:
        if (each := pending.pop()) not in found:
            found.add(each)
            pending += aliases[each]
    return found
