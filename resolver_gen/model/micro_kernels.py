"""Chooses TFLite Micro's registration for each op."""

from collections.abc import Iterable, Iterator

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


def _conditions(node: Node) -> Iterator[str]:
    """Yield the conditions of the manifest's `micro_differs` that a node meets."""
    data, weights, third, *_ = *node.inputs, None, None, None
    yield "always"
    yield f"input 2 is {third.type if third else 'absent'}"
    if node.dilated:
        yield "dilated"
    if weights and weights.per_channel:
        yield "per-channel weights"
    if data and data.shape[1:2] != data.shape[2:3]:
        yield "height is not width"
    if data and len(data.shape) > 4:
        yield "over 4 axes"


def differences(node: Node, registration: str) -> list[str]:
    """Say why, on some board, a typed registration does not treat a node as the generic
    one does.
    """
    known = node.opcode.known
    reasons = known.micro_differs.get(registration, {}) if known else {}
    return [reasons[condition] for condition in _conditions(node) if condition in reasons]


def typed_registration(nodes: Iterable[Node]) -> str | None:
    """Return the typed registration that equals the generic one for all nodes of an op, on every
    board.
    """
    nodes = list(nodes)
    known = nodes[0].opcode.known
    for pattern, name in known.micro_typed.items() if known else ():
        if all(fits(node, pattern) and not differences(node, name) for node in nodes):
            return name
    return None
