"""Finds the tensors whose stored shape may not be the one that they have in a run."""

from collections.abc import Collection

from resolver_gen.model.callees import CALLEES
from resolver_gen.model.records import Model, Node, Opcode


def calls_subgraphs(node: Node) -> bool:
    return node.opcode.name in CALLEES


def unknown_shapes(model: Model, absent: Collection[Opcode], *, resizes: bool) -> set[int]:
    """Return the `id` of each such tensor, where the `absent` ops cannot be asked what they give.

    A runtime that `resizes` works every shape out from those before it, so the file's may be mere
    placeholders. Micro does not: there, only an op itself can overrule the shape of its output.
    """
    unknown = {id(t) for node in model.nodes() if node.opcode in absent for t in node.outputs if t}
    if not resizes:
        return unknown
    count = 0
    while count < (count := len(unknown)):
        _spread(model, unknown)
    return unknown | {id(t) for t in model.tensors() if not (t.has_rank or t.constant)}


def _spread(model: Model, unknown: set[int]) -> None:
    """Add what is computed from `unknown` tensors.

    A node is taken to call any subgraph, and to mean any variable.
    """
    entry_points = {0, *(signature.subgraph for signature in model.signatures)}
    called = [graph for index, graph in enumerate(model.subgraphs) if index not in entry_points]
    is_returned = any(id(tensor) in unknown for graph in called for tensor in graph.outputs)
    is_passed = is_stored = False
    for node in model.nodes():
        takes_one = any(id(tensor) in unknown for tensor in node.inputs)
        calls = calls_subgraphs(node)
        if takes_one or (calls and is_returned):
            unknown.update(id(tensor) for tensor in node.outputs if tensor)
            is_passed |= calls
            is_stored |= node.opcode.name == "ASSIGN_VARIABLE"
    if is_passed:
        unknown.update(id(tensor) for graph in called for tensor in graph.inputs)
    if is_stored:
        reads = (node for node in model.nodes() if node.opcode.name == "READ_VARIABLE")
        unknown.update(id(tensor) for node in reads for tensor in node.outputs if tensor)
