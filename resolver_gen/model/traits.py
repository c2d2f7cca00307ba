"""The traits of a node: the facts in the model's file that decide which code it can reach.

`shipped/shim/api/admission.cc` works them out again at load time, and a test compares the two.
"""

from collections.abc import Collection, Iterator

from resolver_gen.model import fields
from resolver_gen.model.flatbuffer import Table
from resolver_gen.model.records import Model
from resolver_gen.model.tensor_types import QUANTIZED, TYPES

STORAGE = ("sparse", "blockwise", "reduced-precision")
FIXED_OUTPUTS = ("float32", "int32", "int64", "bool", "complex64")
# The convolutions and matrix products, whose second input is weights: which input is their data.
DATA_INPUT: dict[int | str, int] = {
    fields.CONV_2D: 0,
    fields.DEPTHWISE_CONV_2D: 0,
    fields.FULLY_CONNECTED: 0,
    fields.TRANSPOSE_CONV: 2,
    fields.BATCH_MATMUL: 0,
}


def opcode(entry: Table) -> tuple[int | str, int]:
    """Return an op's number, or its name if it is custom, and its version."""
    old = entry.number(fields.CODE_DEPRECATED_BUILTIN_CODE, "b")
    code = max(old, entry.number(fields.CODE_BUILTIN_CODE, "i"))
    op = entry.text(fields.CODE_CUSTOM_CODE) if code == fields.CUSTOM else code
    return op, entry.number(fields.CODE_VERSION, "i", 1)


def type_name(tensor: Table) -> str:
    code = tensor.number(fields.TENSOR_TYPE, "B")
    return TYPES[code] if code < len(TYPES) else f"type {code}"


def storage(tensor: Table) -> set[str]:
    traits = {"sparse"} if tensor.find(fields.TENSOR_SPARSITY) else set()
    at = tensor.find(fields.TENSOR_QUANTIZATION)
    if at and Table(tensor.data, at).number(fields.QUANTIZATION_DETAILS_TYPE, "B"):
        traits.add("blockwise")
    return traits


def node_traits(source: Model) -> Iterator[set[str]]:
    """Yield, for each of `source.nodes()`, the traits that decide which code it can reach."""
    model = Table(source.data)
    opcodes = [*map(opcode, model.tables(fields.MODEL_OPERATOR_CODES))]
    metadata = [entry.text(fields.METADATA_NAME) for entry in model.tables(fields.MODEL_METADATA)]
    reduced = "reduced_precision_support" in metadata
    for number, graph in enumerate(model.tables(fields.MODEL_SUBGRAPHS)):
        if number in source.left_out:
            continue
        tensors = [(type_name(t), storage(t)) for t in graph.tables(fields.SUBGRAPH_TENSORS)]
        tensors.append(("", set()))  # Index -1 is an operand that is left out.
        for node in graph.tables(fields.SUBGRAPH_OPERATORS):
            op, _ = opcodes[node.number(fields.OPERATOR_OPCODE_INDEX, "I")]
            inputs, outputs = (
                node.integers(fields.OPERATOR_INPUTS),
                node.integers(fields.OPERATOR_OUTPUTS),
            )
            operands = [tensors[index] for index in inputs + outputs]
            types = [name for name, _ in operands]
            if op in DATA_INPUT and len(types) > 2:
                if "float" in types[DATA_INPUT[op]]:
                    types.append("hybrid" if types[1] in QUANTIZED else "plain float")
                types[1] += " weights"
            elif outputs:
                origins = {f"as input {i}": t for i, t in enumerate(types[: len(inputs)][:3])}
                origins |= {t: t for t in FIXED_OUTPUTS}
                types += [f"output not {k}" for k, t in origins.items() if t != types[len(inputs)]]
            types += ["reduced precision"] * reduced
            yield {*types}.union(*(traits for _, traits in operands)) - {""}


def words_for(traits: Collection[str]) -> list[str]:
    """Return the types among some traits, and whatever else `--op` must be told to keep them."""
    named = {trait.removesuffix(" weights").replace(" ", "-") for trait in traits}
    return [word for word in (*TYPES, *STORAGE) if word in named]
