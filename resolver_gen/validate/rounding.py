"""How a model's graph magnifies the small differences between CPUs or runtimes."""

from collections.abc import Iterable

from resolver_gen.model.records import Model, Node, Tensor
from resolver_gen.model.tensor_types import QUANTIZED

# The least difference in an input can make these pick another index, box, order or value.
_CHOICES = {
    "ARG_MAX", "ARG_MIN", "TOPK_V2", "NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5",
    "TFLite_Detection_PostProcess",
}  # fmt: skip
_STEPS = {
    "CEIL", "EQUAL", "FAKE_QUANT", "FLOOR", "FLOOR_DIV", "FLOOR_MOD", "GREATER", "GREATER_EQUAL",
    "LESS", "LESS_EQUAL", "NOT_EQUAL", "ROUND", "SIGN",
}  # fmt: skip
QUANTIZED_LAYERS = "several quantized layers"


def quantized_source(model: Model, output: Tensor) -> Tensor | None:
    """Return the tensor that a float output was dequantized from, and so whose steps it
    moves in.
    """
    for node in model.nodes():
        if node.opcode.name == "DEQUANTIZE" and any(t is output for t in node.outputs):
            return next((tensor for tensor in node.inputs if tensor and tensor.scale > 0), None)
    return None


def magnifier_behind(model: Model, output: Tensor) -> str | None:
    """Name the op before an output that can turn rounding into any difference, if there is one.

    Each quantized layer may land one step aside, and the next one multiplies that.
    """
    behind, computed, rounded = dict[int, str](), set[int](), set[int]()
    is_stateful = model.is_stateful
    for node in model.nodes():
        inputs, outputs = [*map(id, node.inputs)], [id(t) for t in node.outputs if t]
        called = [
            n
            for graph in node.callees
            for i in model.reach(graph)
            for n in model.subgraphs[i].nodes
        ]
        rounds = any(map(_rounds, [node, *called]))
        # A loop or a variable brings a layer's result round to it again.
        repeats = bool(called) or is_stateful
        causes = [
            *_ops(_CHOICES, [node, *called]),
            *(_ops(_STEPS, [node, *called]) if called or computed.intersection(inputs) else ()),
            *(behind[tensor] for tensor in inputs if tensor in behind),
            *[QUANTIZED_LAYERS] * (rounds and (repeats or not rounded.isdisjoint(inputs))),
        ]
        behind |= dict.fromkeys(outputs, causes[0]) if causes else {}
        computed.update(outputs)
        rounded.update(outputs if rounds or rounded.intersection(inputs) else ())
    return behind.get(id(output))


def _ops(names: set[str], nodes: Iterable[Node]) -> list[str]:
    return [node.opcode.name for node in nodes if node.opcode.name in names]


def _rounds(node: Node) -> bool:
    """Return whether it quantizes its result or, with quantized weights and float data,
    its input.
    """
    operands = node.outputs if node.opcode.name == "DEQUANTIZE" else (*node.inputs, *node.outputs)
    return any(
        tensor and tensor.scale > 0 and tensor.type in (*QUANTIZED, "int16") for tensor in operands
    )
