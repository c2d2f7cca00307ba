"""Which operand types TFLite Micro's kernels are known to take, without running them."""

import tomllib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from resolver_gen.model.records import Model, Node, Tensor
from resolver_gen.text import counted, listed

RECORD = Path(__file__).with_suffix(".toml")
CONVERT = (
    "Convert the model to int8, with full integer quantization: Micro has no kernels for uint8 or "
    "hybrid models."
)
_WEIGHTED = ("CONV", "FULLY_CONNECTED", "BATCH_MATMUL", "SVDF", "LSTM", "RNN")
_TAKES_UINT8 = ("QUANTIZE", "DEQUANTIZE", "CAST")


def signature(node: Node) -> str:
    """Return the types that choose a kernel's code: of the first two inputs, and of the first
    output.
    """

    def types(tensors: Sequence[Tensor | None]) -> str:
        return " ".join(tensor.type for tensor in tensors if tensor)

    return f"{types(node.inputs[:2])} -> {types(node.outputs[:1])}".strip()


def is_hybrid(node: Node) -> bool:
    """Return whether it computes in floats on quantized weights.

    Micro's LSTM runs one, and is wrong.
    """
    weighted = any(word in node.opcode.name for word in _WEIGHTED)
    return weighted and "float32" in node.types and not node.types.isdisjoint({"int8", "uint8"})


def needs_int8(node: Node) -> bool:
    return is_hybrid(node) or ("uint8" in node.types and node.opcode.name not in _TAKES_UINT8)


def unconfirmed(models: Sequence[Model], missing: Collection[str]) -> Iterator[str]:
    """Yield a line for each model with types that Micro has not been seen to run, `missing` ops
    aside.
    """
    taken = tomllib.loads(RECORD.read_text(encoding="utf-8")) if models else {}
    for model in models:
        nodes = [
            node
            for node in model.nodes()
            if node.opcode.kind == "builtin" and node.opcode.name not in missing
            if signature(node) not in taken.get(node.opcode.name, ())
        ]
        if kinds := Counter(f"{node.opcode.name} ({signature(node)})" for node in nodes):
            advice = f" {CONVERT}" * any(map(needs_int8, nodes))
            yield (
                f"{model}: whether Micro's kernels take the types of "
                f"{counted(len(nodes), 'node')}: {listed(kinds)}. "
                f"Add --runtime micro to run them.{advice}"
            ).removesuffix(".")
