"""Reads the graph of a `.tflite` flatbuffer, trusting none of its counts or offsets.

The weights are never touched, so time and memory depend on the graph alone.
"""

from __future__ import annotations

import mmap
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from resolver_gen.errors import InputError
from resolver_gen.model.records import Model, Node, Opcode, Signature, Subgraph, Tensor
from resolver_gen.shipped.facts import Table, opcode, storage, type_name
from resolver_gen.text import printable

IDENTIFIER = b"TFL3"
MOST_TABLES = 1_000_000
"""In one list. LiteRT's own verifier stops at a million tables in all."""
MOST_GRAPH_BYTES = 256_000_000
_VAR_HANDLE = 142
_T = TypeVar("_T")


class _DamagedError(Exception):
    pass


class _CheckedTable(Table):
    """Stays inside the file. Offsets can name the same bytes many times, so reading is rationed."""

    def __init__(self, data: bytes | mmap.mmap, link: int, allowance: list[int]) -> None:
        super().__init__(data, link)
        self._allowance = allowance
        if self.vtable < 0:
            raise _DamagedError("a table lies outside the file")

    def extent(self, field: int, width: int) -> range:
        span = super().vector(field, width)
        if span.stop > len(self.data):
            raise _DamagedError("a list runs past the end of the file")
        return span

    def vector(self, field: int, width: int = 4) -> range:
        span = self.extent(field, width)
        self._allowance[0] -= span.stop - span.start
        if width > 1 and len(span) > MOST_TABLES:
            raise _DamagedError(f"a list has more than {MOST_TABLES:,} entries")
        if self._allowance[0] < 0:
            raise _DamagedError("its lists add up to far more than the file holds")
        return span

    def children(self, field: int) -> list[_CheckedTable]:
        return [_CheckedTable(self.data, at, self._allowance) for at in self.vector(field)]

    def child(self, field: int) -> _CheckedTable | None:
        return _CheckedTable(self.data, at, self._allowance) if (at := self.find(field)) else None


def is_model(data: bytes | mmap.mmap) -> bool:
    return data[4:8] == IDENTIFIER


def read_model(data: bytes | mmap.mmap, label: str, name: str, file: Path | None = None) -> Model:
    try:
        root = _CheckedTable(data, 0, [min(4 * len(data) + 100_000, MOST_GRAPH_BYTES)])
        opcodes = tuple(Opcode(*opcode(entry)) for entry in root.children(1))
        filled = [_is_filled(buffer) for buffer in root.children(4)]
        files = _external_files(root)
        graphs = [
            _subgraph(graph, index, opcodes, filled, files)
            for index, graph in enumerate(root.children(2))
        ]
        if not graphs:
            raise _DamagedError("it has no subgraph")
        for entry in root.children(6):
            entry.text(0)  # The facts read these names, unchecked.
        signatures = tuple(_signature(entry, graphs) for entry in root.children(7))
    except (_DamagedError, struct.error) as error:
        cause = error if isinstance(error, _DamagedError) else "an offset leads outside the file"
        raise InputError(
            f"{printable(label)}: the model is damaged or cut short: {cause}. "
            "Download or export it again."
        ) from None
    return Model(label, name, file, data, opcodes, tuple(graphs), signatures)


def _pick(items: Sequence[_T], index: int, what: str) -> _T:
    if not 0 <= index < len(items):
        raise _DamagedError(f"it names {what} {index}, but has only {len(items)}")
    return items[index]


def _is_filled(buffer: _CheckedTable) -> bool:
    # Models over 2 GB keep their weights after the flatbuffer. An offset of 1 is a placeholder.
    offset, size = buffer.number(1, "Q"), buffer.number(2, "Q")
    if offset > 1 and offset + size > len(buffer.data):
        raise _DamagedError("its weights run past the end of the file")
    return offset > 1 or bool(buffer.extent(0, 1))


def _external_files(root: _CheckedTable) -> dict[int, str]:
    """The name of each external buffer's group, by the buffer's id."""
    names = dict(enumerate(group.text(0) for group in root.children(8)))
    return {entry.number(0, "I"): names.get(entry.number(1, "I"), "") for entry in root.children(9)}


def _tensor(table: _CheckedTable, filled: list[bool], files: dict[int, str]) -> Tensor:
    scale, zero_point = 0.0, 0
    if quantization := table.child(4):
        if scales := quantization.extent(2, 4):
            (scale,) = struct.unpack_from("<f", table.data, scales.start)
        if zero_points := quantization.extent(3, 8):
            zero_point = quantization.read("q", zero_points.start)
    storage(table)  # The facts read this, unchecked.
    shape, buffer = tuple(table.integers(0)), table.number(2, "I")
    free = (axis for axis, size in enumerate(table.integers(7)[: len(shape)]) if size < 0)
    external = table.number(10, "I")
    return Tensor(
        name=table.text(3),
        type=type_name(table),
        shape=shape,
        dynamic=tuple(free),
        scale=scale,
        zero_point=zero_point,
        constant=bool(buffer and _pick(filled, buffer, "buffer")),
        variable=bool(table.number(5, "B")),
        external=files.get(external, "") if external else None,
    )


def _subgraph(
    table: _CheckedTable,
    number: int,
    opcodes: tuple[Opcode, ...],
    filled: list[bool],
    files: dict[int, str],
) -> Subgraph:
    tensors = tuple(_tensor(tensor, filled, files) for tensor in table.children(0))

    def operands(owner: Table, field: int) -> tuple[Tensor | None, ...]:
        return tuple(
            None if i == -1 else _pick(tensors, i, "tensor") for i in owner.integers(field)
        )

    def node(index: int, entry: _CheckedTable) -> Node:
        code = _pick(opcodes, entry.number(0, "I"), "operator code")
        options = entry.child(4) if code.key == _VAR_HANDLE else None
        resource = f"{options.text(0)}/{options.text(1)}" if options else None
        return Node(number, index, code, operands(entry, 1), operands(entry, 2), resource)

    return Subgraph(
        tensors,
        tuple(filter(None, operands(table, 1))),
        tuple(filter(None, operands(table, 2))),
        tuple(node(index, entry) for index, entry in enumerate(table.children(3))),
    )


def _signature(table: _CheckedTable, graphs: list[Subgraph]) -> Signature:
    number = table.number(4, "I")
    tensors = _pick(graphs, number, "subgraph").tensors
    inputs, outputs = (
        {entry.text(0): _pick(tensors, entry.number(1, "I"), "tensor") for entry in entries}
        for entries in (table.children(0), table.children(1))
    )
    return Signature(table.text(2), number, inputs, outputs)
