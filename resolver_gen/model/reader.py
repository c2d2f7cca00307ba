"""Reads the graph of a `.tflite` flatbuffer, trusting none of its counts or offsets.

The weights are never touched, so time and memory depend on the graph alone.
"""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from resolver_gen.errors import InputError
from resolver_gen.model import fields
from resolver_gen.model.callees import CALLEES, Callees
from resolver_gen.model.flatbuffer import Bytes, Table
from resolver_gen.model.records import Model, Node, Opcode, Signature, Subgraph, Tensor
from resolver_gen.model.traits import (
    opcode,
    storage,
    type_name,
)
from resolver_gen.text import printable

IDENTIFIER = b"TFL3"
MOST_TABLES = 1_000_000
"""In one list. LiteRT's own verifier stops at a million tables in all."""
MOST_GRAPH_BYTES = 256_000_000
_PLACEHOLDER_OFFSET = 1
_UNREAD_TAIL = 2**20
"""Room for what may follow the last part that is read, such as the options of the first node."""
_T = TypeVar("_T")


class _DamagedError(Exception):
    pass


@dataclass(slots=True)
class _Reading:
    """Offsets can name the same bytes many times, so the bytes that may be read are rationed."""

    allowance: int
    end: int = 0
    """That of the furthest table or list that has been read."""


class _CheckedTable(Table):
    """A table that stays inside the file."""

    def __init__(self, data: Bytes, link: int, reading: _Reading) -> None:
        super().__init__(data, link)
        self._reading = reading
        if self.vtable < 0:
            raise _DamagedError("a table lies outside the file")
        if self.at >= reading.end or self.vtable >= reading.end:
            vtable_size, size = struct.unpack_from("<2H", data, self.vtable)
            reading.end = max(reading.end, self.at + size, self.vtable + vtable_size)

    def extent(self, field: int, width: int) -> range:
        span = super().vector(field, width)
        if span.stop > len(self.data):
            raise _DamagedError("a list runs past the end of the file")
        if span.stop > self._reading.end:
            self._reading.end = span.stop
        return span

    def vector(self, field: int, width: int = 4) -> range:
        span = self.extent(field, width)
        self._reading.allowance -= span.stop - span.start
        if width > 1 and len(span) > MOST_TABLES:
            raise _DamagedError(f"a list has more than {MOST_TABLES:,} entries")
        if self._reading.allowance < 0:
            raise _DamagedError("its lists add up to far more than the file holds")
        return span

    def children(self, field: int) -> list[_CheckedTable]:
        return [_CheckedTable(self.data, at, self._reading) for at in self.vector(field)]

    def child(self, field: int) -> _CheckedTable | None:
        return _CheckedTable(self.data, at, self._reading) if (at := self.find(field)) else None


def is_model(data: Bytes) -> bool:
    return data[4:8] == IDENTIFIER


def read_model(data: Bytes, label: str, name: str, file: Path | None = None) -> Model:
    return _read(data, label, name, file)[0]


def read_embedded_model(data: memoryview, label: str, name: str) -> Model:
    """Read a model that other bytes follow. A flatbuffer does not state its length."""
    model, end = _read(data, label, name, None)
    size = min(end + -end % 4, len(data))
    return replace(model, data=data[: size + _UNREAD_TAIL], size=size)


def _read(data: Bytes, label: str, name: str, file: Path | None) -> tuple[Model, int]:
    reading = _Reading(min(4 * len(data) + 100_000, MOST_GRAPH_BYTES))
    try:
        root = _CheckedTable(data, 0, reading)
        codes = root.children(fields.MODEL_OPERATOR_CODES)
        opcodes = tuple(Opcode(*opcode(entry)) for entry in codes)
        filled = [_is_filled(each, reading) for each in root.children(fields.MODEL_BUFFERS)]
        files = _external_files(root)
        graphs = [
            _subgraph(graph, index, opcodes, filled, files)
            for index, graph in enumerate(root.children(fields.MODEL_SUBGRAPHS))
        ]
        if not graphs:
            raise _DamagedError("it has no subgraph")
        for entry in root.children(fields.MODEL_METADATA):
            entry.text(fields.METADATA_NAME)  # The traits read these names, unchecked.
        definitions = root.children(fields.MODEL_SIGNATURE_DEFS)
        signatures = tuple(_signature(entry, graphs) for entry in definitions)
    except (_DamagedError, struct.error) as error:
        cause = error if isinstance(error, _DamagedError) else "an offset leads outside the file"
        raise InputError(
            f"{printable(label)}: the model is damaged or cut short: {cause}. "
            "Download or export it again."
        ) from None
    model = Model(label, name, file, data, len(data), opcodes, tuple(graphs), signatures)
    return model, reading.end


def _pick(items: Sequence[_T], index: int, what: str) -> _T:
    if not 0 <= index < len(items):
        raise _DamagedError(f"it names {what} {index}, but has only {len(items)}")
    return items[index]


def _is_filled(buffer: _CheckedTable, reading: _Reading) -> bool:
    # Models over 2 GB keep their weights after the flatbuffer.
    offset, size = buffer.number(fields.BUFFER_OFFSET, "Q"), buffer.number(fields.BUFFER_SIZE, "Q")
    appended = offset > _PLACEHOLDER_OFFSET
    if appended and offset + size > len(buffer.data):
        raise _DamagedError("its weights run past the end of the file")
    if appended:
        reading.end = max(reading.end, offset + size)
    return appended or bool(buffer.extent(fields.BUFFER_DATA, width=1))


def _external_files(root: _CheckedTable) -> dict[int, str]:
    """Return the name of each external buffer's group, by the buffer's id."""
    groups = root.children(fields.MODEL_EXTERNAL_BUFFER_GROUPS)
    names = dict(enumerate(group.text(fields.EXTERNAL_BUFFER_GROUP_NAME) for group in groups))
    files = {}
    for buffer in root.children(fields.MODEL_EXTERNAL_BUFFERS):
        group = buffer.number(fields.EXTERNAL_BUFFER_GROUP, "I")
        files[buffer.number(fields.EXTERNAL_BUFFER_ID, "I")] = names.get(group, "")
    return files


def _tensor(table: _CheckedTable, filled: list[bool], files: dict[int, str]) -> Tensor:
    scale, zero_point, scales = 0.0, 0, range(0)
    if quantization := table.child(fields.TENSOR_QUANTIZATION):
        if scales := quantization.extent(fields.QUANTIZATION_SCALE, width=4):
            (scale,) = struct.unpack_from("<f", table.data, scales.start)
        if zero_points := quantization.extent(fields.QUANTIZATION_ZERO_POINT, width=8):
            zero_point = quantization.read("q", zero_points.start)
    storage(table)  # The traits read this, unchecked.
    shape = tuple(table.integers(fields.TENSOR_SHAPE))
    signature = table.integers(fields.TENSOR_SHAPE_SIGNATURE)[: len(shape)]
    buffer = table.number(fields.TENSOR_BUFFER, "I")
    external = table.number(fields.TENSOR_EXTERNAL_BUFFER, "I")
    return Tensor(
        name=table.text(fields.TENSOR_NAME),
        type=type_name(table),
        shape=shape,
        has_rank=bool(shape or table.number(fields.TENSOR_HAS_RANK, "B")),
        dynamic=tuple(axis for axis, size in enumerate(signature) if size < 0),
        scale=scale,
        zero_point=zero_point,
        per_channel=len(scales) > 1,
        constant=bool(buffer and _pick(filled, buffer, "buffer")),
        variable=bool(table.number(fields.TENSOR_IS_VARIABLE, "B")),
        external=files.get(external, "") if external else None,
    )


def _subgraph(
    table: _CheckedTable,
    number: int,
    opcodes: tuple[Opcode, ...],
    filled: list[bool],
    files: dict[int, str],
) -> Subgraph:
    tensors = tuple(_tensor(t, filled, files) for t in table.children(fields.SUBGRAPH_TENSORS))

    def operands(owner: Table, field: int) -> tuple[Tensor | None, ...]:
        return tuple(
            None if i == -1 else _pick(tensors, i, "tensor") for i in owner.integers(field)
        )

    def node(index: int, entry: _CheckedTable) -> Node:
        code = _pick(opcodes, entry.number(fields.OPERATOR_OPCODE_INDEX, "I"), "operator code")
        return Node(
            subgraph=number,
            index=index,
            opcode=code,
            inputs=operands(entry, fields.OPERATOR_INPUTS),
            outputs=operands(entry, fields.OPERATOR_OUTPUTS),
            resource=_resource(entry) if code.key == fields.VAR_HANDLE else None,
            dilated=code.key == fields.CONV_2D and _is_dilated(entry),
            callees=_callees(entry, CALLEES[code.name]) if code.name in CALLEES else (),
        )

    return Subgraph(
        tensors,
        tuple(filter(None, operands(table, fields.SUBGRAPH_INPUTS))),
        tuple(filter(None, operands(table, fields.SUBGRAPH_OUTPUTS))),
        tuple(node(i, entry) for i, entry in enumerate(table.children(fields.SUBGRAPH_OPERATORS))),
    )


def _callees(operator: _CheckedTable, where: Callees) -> tuple[int, ...]:
    is_of_that_kind = operator.number(where.union - 1, "B") == where.kind
    if not (options := is_of_that_kind and operator.child(where.union)):
        return ()
    if where.are_lists:
        return tuple(index for field in where.fields for index in options.integers(field))
    return tuple(options.number(field, "i") for field in where.fields)


def _resource(operator: _CheckedTable) -> str | None:
    if not (options := operator.child(fields.OPERATOR_BUILTIN_OPTIONS)):
        return None
    container = options.text(fields.VAR_HANDLE_OPTIONS_CONTAINER)
    return f"{container}/{options.text(fields.VAR_HANDLE_OPTIONS_SHARED_NAME)}"


def _is_dilated(convolution: _CheckedTable) -> bool:
    options = convolution.child(fields.OPERATOR_BUILTIN_OPTIONS)
    factors = fields.CONV_2D_OPTIONS_DILATION_W_FACTOR, fields.CONV_2D_OPTIONS_DILATION_H_FACTOR
    return options is not None and any(options.number(f, "i", default=1) != 1 for f in factors)


def _signature(table: _CheckedTable, graphs: list[Subgraph]) -> Signature:
    number = table.number(fields.SIGNATURE_DEF_SUBGRAPH_INDEX, "I")
    tensors = _pick(graphs, number, "subgraph").tensors

    def named(field: int) -> dict[str, Tensor]:
        return {
            entry.text(fields.TENSOR_MAP_NAME): _pick(
                tensors, entry.number(fields.TENSOR_MAP_TENSOR_INDEX, "I"), "tensor"
            )
            for entry in table.children(field)
        }

    inputs, outputs = named(fields.SIGNATURE_DEF_INPUTS), named(fields.SIGNATURE_DEF_OUTPUTS)
    return Signature(table.text(fields.SIGNATURE_DEF_SIGNATURE_KEY), number, inputs, outputs)
