"""Writes edited graphs as a model, with all else that the original file held."""

import io
import zipfile
from copy import copy
from typing import Any

import flatbuffers
from ai_edge_litert import schema_py_generated as schema

from resolver_gen.errors import ZIP_ERRORS, InputError
from resolver_gen.flex.graph import OMITTED, Graph, Node, Value, reach
from resolver_gen.flex.marker import marked
from resolver_gen.model.reader import IDENTIFIER, read_embedded_model
from resolver_gen.model.records import Model
from resolver_gen.model.tensor_types import TYPES
from resolver_gen.text import printable

# These name nodes or tensors by their number. Without them, a runtime works the same out itself.
_OUTDATED_METADATA = (b"model_control_dependencies", b"OfflineMemoryAllocation")
# The fields of an op's options that name subgraphs, in the order of `Node.callees`.
_CALLEE_FIELDS = (
    "subgraph", "initSubgraphIndex", "thenSubgraphIndex", "elseSubgraphIndex", "condSubgraphIndex",
    "bodySubgraphIndex", "decompositionSubgraphIndex", "updateComputationSubgraphIndex",
    "comparatorSubgraphIndex",
)  # fmt: skip
_COMPILED_FOR_AN_NPU = "DISPATCH_OP"
_CALLEE_LISTS = ("branchSubgraphIndices", "calledComputations")


class _AlignedBuffer:
    """The generated Python ignores the schema's `force_align`, which kernels rely on."""

    def __init__(self, data: Any) -> None:
        self._data = b"" if data is None else bytes(data)

    def Pack(self, builder: Any) -> Any:
        builder.Prep(16, len(self._data))
        data = builder.CreateByteVector(self._data) if self._data else None
        schema.BufferStart(builder)
        if data:
            schema.BufferAddData(builder, data)
        return schema.BufferEnd(builder)


def write_model(model: Model, stored: Any, kept: dict[int, Graph]) -> bytes:
    """Pack the graphs that are `kept`, and those that they now call."""
    packed = _Writer(model, stored, kept).model
    builder = flatbuffers.Builder(model.size + 4096)
    builder.Finish(packed.Pack(builder), IDENTIFIER)
    return _with_appended_files(bytes(builder.Output()), model)


class _Writer:
    def __init__(self, model: Model, stored: Any, kept: dict[int, Graph]) -> None:
        self._label, self._old_buffers = str(model), stored.buffers
        self.model = copy(stored)
        self.model.description = marked(stored.description)
        self.model.buffers = [_AlignedBuffer(None)]
        self._buffers: dict[int | bytes, int] = {0: 0}
        self._codes: dict[tuple[Any, ...], tuple[int, Any]] = {}
        main = kept[0] if 0 in kept else kept[model.signatures[0].subgraph]
        self._numbers = {graph: i for i, graph in enumerate(reach([main, *kept.values()]))}
        self.model.subgraphs = [*map(self._subgraph, self._numbers)]
        self.model.operatorCodes = [code for _, code in self._codes.values()]
        definitions = stored.signatureDefs or []
        left_out = {key.encode() for key in model.other_signatures}
        self.model.signatureDefs = [copy(d) for d in definitions if d.signatureKey not in left_out]
        for definition in self.model.signatureDefs:
            definition.subgraphIndex = self._numbers[kept[definition.subgraphIndex]]
        metadata = stored.metadata or []
        self.model.metadata = [copy(m) for m in metadata if m.name not in _OUTDATED_METADATA]
        for entry in self.model.metadata:
            entry.buffer = self._buffer(entry.buffer)
        if stored.metadataBuffer is not None:
            self.model.metadataBuffer = [self._buffer(int(i)) for i in stored.metadataBuffer]

    def _buffer(self, source: int | bytes) -> int:
        """Return the new index of an old buffer, or of some new data."""
        if source not in self._buffers:
            self._buffers[source] = len(self.model.buffers)
            data = source if isinstance(source, bytes) else self._old_buffers[source].data
            self.model.buffers.append(_AlignedBuffer(data))
        return self._buffers[source]

    def _subgraph(self, graph: Graph) -> Any:
        indices = {value: index for index, value in enumerate(graph.values)} | {OMITTED: -1}
        used = {*graph.inputs, *graph.outputs, *(v for n in graph.nodes for v in n.inputs)}
        replaced = {v for v in graph.values if v.data is not None and v.data.ndim == 4} - used
        table = copy(graph.stored)
        table.tensors = [self._tensor(v, indices[v], v in replaced) for v in graph.values]
        table.inputs = [indices[value] for value in graph.inputs]
        table.outputs = [indices[value] for value in graph.outputs]
        table.operators = [self._operator(node, indices) for node in graph.nodes]
        return table

    def _tensor(self, value: Value, index: int, is_replaced: bool) -> Any:
        """A filter that was replaced by its transpose keeps its index, and loses its data."""
        table = copy(value.stored) or schema.TensorT(name=f"unflex/{index}")
        if value.stored and TYPES.index(value.type) == table.type and not is_replaced:
            table.buffer = self._buffer(table.buffer)
            return table
        shape = (0,) if is_replaced else value.shape or ()
        table.type, table.variantTensors = TYPES.index(value.type), None
        table.shape = [abs(length) for length in shape]
        table.shapeSignature = [*shape] if -1 in shape else None
        table.hasRank = value.shape is not None
        data = b"" if value.data is None or is_replaced else value.data.tobytes()
        table.buffer = self._buffer(data or 0)
        return table

    def _operator(self, node: Node, indices: dict[Value, int]) -> Any:
        table, code = copy(node.stored), node.code
        key = code.builtinCode, code.deprecatedBuiltinCode, code.customCode, code.version
        table.opcodeIndex = self._codes.setdefault(key, (len(self._codes), code))[0]
        table.inputs = [indices[value] for value in node.inputs]
        table.outputs = [indices[value] for value in node.outputs]
        for union in ("builtinOptions", "builtinOptions2"):
            options = copy(getattr(table, union))
            if options is None and getattr(table, f"{union}Type"):
                raise InputError(
                    f"{self._label}: the options of {printable(node.op)} are newer than the "
                    "installed ai-edge-litert, and would be lost. Upgrade that package."
                )
            if options and node.callees:
                numbers = [self._numbers[callee] for callee in node.callees]
                fields = [name for name in _CALLEE_FIELDS if hasattr(options, name)]
                vars(options).update(zip(fields, numbers, strict=False))
                vars(options).update({n: numbers for n in _CALLEE_LISTS if hasattr(options, n)})
                setattr(table, union, options)
        return table


def _with_appended_files(content: bytes, model: Model) -> bytes:
    """Labels and vocabularies are a zip at the end, whose offsets count from the model's start.

    Whatever else follows the model is kept as it is.
    """
    data = memoryview(model.data)[: model.size]
    end = read_embedded_model(data, model.label, model.name).size
    if any(node.opcode.name == _COMPILED_FOR_AN_NPU for node in model.nodes()):
        raise InputError(
            f"{model}: it is compiled for an NPU, whose code must stay at its offset in the file. "
            "Rewrite the model before you compile it."
        )
    if not zipfile.is_zipfile(original := io.BytesIO(data)):
        return content + data[end:]
    try:
        with zipfile.ZipFile(original) as source:
            start = min((each.header_offset for each in source.infolist()), default=end)
            with zipfile.ZipFile(result := io.BytesIO(content + data[end:start]), "a") as target:
                target.comment = source.comment
                for member in source.infolist():
                    target.writestr(copy(member), source.read(member))
    except ZIP_ERRORS as error:
        raise InputError(
            f"{model}: the files that are appended to it are damaged: {printable(error)}. "
            "Download or export it again."
        ) from None
    return result.getvalue()
