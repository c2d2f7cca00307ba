"""The facts about a model that a slim library depends on.

Everything below the imports is copied into each generated resolver, so that the build and the
check at load time cannot disagree. It may use only what that file imports too.
"""

from __future__ import annotations

import mmap
import struct
from collections.abc import Iterator

CUSTOM = 32
TYPES = (
    "float32", "float16", "int32", "uint8", "int64", "string", "bool", "int16", "complex64", "int8",
    "float64", "complex128", "uint64", "resource", "variant", "uint32", "uint16", "int4",
    "bfloat16", "int2", "uint4", "float8_e4m3fn", "float8_e5m2",
)  # fmt: skip
QUANTIZED = ("int8", "uint8", "int4", "uint4", "int2")
# The convolutions and matrix products, whose second input is weights: which input is their data.
DATA_INPUT: dict[int | str, int] = {3: 0, 4: 0, 9: 0, 67: 2, 126: 0}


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

    def tables(self, field: int) -> list[Table]:
        return [Table(self.data, at) for at in self.vector(field)]


def opcode(entry: Table) -> tuple[int | str, int]:
    """An op's number, or its name if it is custom, and its version."""
    code = max(entry.number(0, "b"), entry.number(3, "i"))
    return entry.text(1) if code == CUSTOM else code, entry.number(2, "i", 1)


def type_name(tensor: Table) -> str:
    return TYPES[code] if (code := tensor.number(1, "B")) < len(TYPES) else f"type {code}"


def storage(tensor: Table) -> set[str]:
    blockwise = tensor.find(4) and Table(tensor.data, tensor.find(4)).number(4, "B")
    return {trait for trait, has in (("sparse", tensor.find(6)), ("blockwise", blockwise)) if has}


def node_traits(model: Table) -> Iterator[tuple[int | str, int, set[str]]]:
    """Each node's op and version, with the traits that decide which code it can reach."""
    opcodes = [opcode(entry) for entry in model.tables(1)]
    reduced = any(entry.text(0) == "reduced_precision_support" for entry in model.tables(6))
    for graph in model.tables(2):
        # The last entry is for index -1, an operand that is left out.
        tensors = [*((type_name(t), storage(t)) for t in graph.tables(0)), ("", set())]
        for node in graph.tables(3):
            op, version = opcodes[node.number(0, "I")]
            operands = [tensors[index] for index in node.integers(1) + node.integers(2)]
            types = [name for name, _ in operands]
            if op in DATA_INPUT and len(types) > 2:
                if "float" in types[DATA_INPUT[op]]:
                    types.append("hybrid" if types[1] in QUANTIZED else "plain float")
                types[1] += " weights"
            types += ["reduced precision"] * reduced
            yield op, version, {*types}.union(*(traits for _, traits in operands)) - {""}
