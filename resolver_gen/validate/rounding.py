"""How a model's graph magnifies the small differences between CPUs or runtimes."""

from resolver_gen.model.records import Model, Tensor

# One step of difference in an input can make these pick another index, box or order.
_CHOICES = {
    "ARG_MAX",
    "ARG_MIN",
    "TOPK_V2",
    "NON_MAX_SUPPRESSION_V4",
    "NON_MAX_SUPPRESSION_V5",
    "TFLite_Detection_PostProcess",
}


def quantized_source(model: Model, output: Tensor) -> Tensor | None:
    """The tensor that a float output was dequantized from, and so whose steps it moves in."""
    for node in model.nodes():
        if node.opcode.name == "DEQUANTIZE" and any(t is output for t in node.outputs):
            return next((tensor for tensor in node.inputs if tensor and tensor.scale > 0), None)
    return None


def choice_behind(model: Model, output: Tensor) -> str | None:
    """The op, if there is one, whose choice an output depends on."""
    behind: dict[int, str] = {}
    for node in model.nodes():
        inherited = (behind[id(tensor)] for tensor in node.inputs if id(tensor) in behind)
        if op := node.opcode.name if node.opcode.name in _CHOICES else next(inherited, None):
            behind |= {id(tensor): op for tensor in node.outputs if tensor}
    return behind.get(id(output))
