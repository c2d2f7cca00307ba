"""Chooses TFLite Micro's registration for each op."""

from collections.abc import Iterable

from resolver_gen.model.records import Node


def fits(node: Node, pattern: str) -> bool:
    """Match a node against a key of the manifest's `micro_typed`, such as `int8 * -> int8`."""
    inputs, _, output = pattern.partition(" -> ")
    wanted = [*inputs.split(), output]
    tensors = [*node.inputs[: len(wanted) - 1], *node.outputs[:1]]
    return len(tensors) == len(wanted) and all(
        name == "*" or (tensor and tensor.type == name)
        for name, tensor in zip(wanted, tensors, strict=True)
    )


def typed_registration(nodes: Iterable[Node]) -> str | None:
    """The registration for one type that serves all the nodes of an op, if there is one."""
    nodes = list(nodes)
    known = nodes[0].opcode.known
    typed = known.micro_typed if known else {}
    return next((name for key, name in typed.items() if all(fits(n, key) for n in nodes)), None)
