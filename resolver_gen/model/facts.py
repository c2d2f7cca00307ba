"""The facts about a model that a slim library depends on.

`shipped/shim/admission.cc` works them out again at load time, and a test holds it against this.
"""

import mmap
import struct
from collections.abc import Iterator

CUSTOM = 32
CONV_2D, DEPTHWISE_CONV_2D, FULLY_CONNECTED, TRANSPOSE_CONV, BATCH_MATMUL = 3, 4, 9, 67, 126
MODEL_OPERATOR_CODES, MODEL_SUBGRAPHS, MODEL_METADATA, METADATA_NAME = 1, 2, 6, 0
CODE_DEPRECATED_BUILTIN_CODE, CODE_CUSTOM_CODE, CODE_VERSION, CODE_BUILTIN_CODE = 0, 1, 2, 3
SUBGRAPH_TENSORS, SUBGRAPH_OPERATORS = 0, 3
OPERATOR_OPCODE_INDEX, OPERATOR_INPUTS, OPERATOR_OUTPUTS = 0, 1, 2
TENSOR_TYPE, TENSOR_QUANTIZATION, TENSOR_SPARSITY, QUANTIZATION_DETAILS_TYPE = 1, 4, 6, 4
TYPES = (
    "float32", "float16", "int32", "uint8", "int64", "string", "bool", "int16", "complex64", "int8",
    "float64", "complex128", "uint64", "resource", "variant", "uint32", "uint16", "int4",
    "bfloat16", "int2", "uint4", "float8_e4m3fn", "float8_e5m2",
)  # fmt: skip
QUANTIZED = ("int8", "uint8", "int4", "uint4", "int2")
FIXED_OUTPUTS = ("float32", "int32", "int64", "bool", "complex64")
# The convolutions and matrix products, whose second input is weights: which input is their data.
DATA_INPUT: dict[int | str, int] = {
    CONV_2D: 0, DEPTHWISE_CONV_2D: 0, FULLY_CONNECTED: 0, TRANSPOSE_CONV: 2, BATCH_MATMUL: 0,
}  # fmt: skip


class Table:
    """A table in a flatbuffer. A field is named by its position in the schema."""

    def __init__(self, data: bytes | mmap.mmap, link: int = 0) -> None:
        self.data = data
        self.at = link + self.read("I", link)
        self.vtable = self.at - self.read("i", self.at)

    def read(self, code: str, at: int) -> int:
        return int(struct.unpack_from("<" + code, self.data, at)[0])

    def find(self, field: int) -> int:
        known = 4 + 2 * field < self.read("H", self.vtable)
        offset = self.read("H", self.vtable + 4 + 2 * field) if known else 0
        return offset and self.at + offset

    def number(self, field: int, code: str, default: int = 0) -> int:
        return self.read(code, at) if (at := self.find(field)) else default

    def vector(self, field: int, width: int = 4) -> range:
        if not (at := self.find(field)):
            return range(0)
        at += self.read("I", at)
        return range(at + 4, at + 4 + width * self.read("I", at), width)

    def integers(self, field: int) -> list[int]:
        return [self.read("i", at) for at in self.vector(field)]

    def text(self, field: int) -> str:
        span = self.vector(field, 1)
        return self.data[span.start : span.stop].decode(errors="replace")

    def tables(self, field: int) -> list["Table"]:
        return [Table(self.data, at) for at in self.vector(field)]


def opcode(entry: Table) -> tuple[int | str, int]:
    """An op's number, or its name if it is custom, and its version."""
    old = entry.number(CODE_DEPRECATED_BUILTIN_CODE, "b")
    code = max(old, entry.number(CODE_BUILTIN_CODE, "i"))
    op = entry.text(CODE_CUSTOM_CODE) if code == CUSTOM else code
    return op, entry.number(CODE_VERSION, "i", 1)


def type_name(tensor: Table) -> str:
    code = tensor.number(TENSOR_TYPE, "B")
    return TYPES[code] if code < len(TYPES) else f"type {code}"


def storage(tensor: Table) -> set[str]:
    traits = {"sparse"} if tensor.find(TENSOR_SPARSITY) else set()
    at = tensor.find(TENSOR_QUANTIZATION)
    if at and Table(tensor.data, at).number(QUANTIZATION_DETAILS_TYPE, "B"):
        traits.add("blockwise")
    return traits


def node_traits(model: Table) -> Iterator[tuple[int | str, int, set[str]]]:
    """Each node's op and version, with the traits that decide which code it can reach."""
    opcodes = [*map(opcode, model.tables(MODEL_OPERATOR_CODES))]
    metadata = [entry.text(METADATA_NAME) for entry in model.tables(MODEL_METADATA)]
    reduced = "reduced_precision_support" in metadata
    for graph in model.tables(MODEL_SUBGRAPHS):
        tensors = [(type_name(t), storage(t)) for t in graph.tables(SUBGRAPH_TENSORS)]
        tensors.append(("", set()))  # Index -1 is an operand that is left out.
        for node in graph.tables(SUBGRAPH_OPERATORS):
            op, version = opcodes[node.number(OPERATOR_OPCODE_INDEX, "I")]
            inputs, outputs = node.integers(OPERATOR_INPUTS), node.integers(OPERATOR_OUTPUTS)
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
            yield op, version, {*types}.union(*(traits for _, traits in operands)) - {""}
