"""A small builder of .tflite models.

g = Graph()
x = g.input("float32", [1, 4])
y = g.op("ADD", [x, g.constant([1.0, 2.0, 3.0, 4.0])], activation="RELU")
model = g.build(y)
"""

from dataclasses import replace

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from .options import options_fields
from .tensors import (
    Blockwise,
    Quant,
    Spec,
    compress,
    encode,
    numpy_type,
    quantization_table,
    random_values,
    type_code,
)

__all__ = ["Blockwise", "Graph", "Quant", "Spec"]

_LITERAL_TYPES = {"f": "float32", "i": "int32", "b": "bool", "U": "string", "S": "string"}


class _AlignedBuffer(schema.BufferT):
    """The generated Python ignores the schema's force_align, which kernels rely on."""

    def Pack(self, builder):
        builder.Prep(16, len(self.data))
        return super().Pack(builder)


def _listed(tensors):
    return [tensors] if isinstance(tensors, Spec) else list(tensors)


def _indices(tensors):
    return [-1 if tensor is None else tensor.index for tensor in _listed(tensors)]


class Graph:
    """One subgraph. Those made by `subgraph` share its `model` and its `rng`."""

    def __init__(self, seed=0, name="main", parent=None):
        self.rng = parent.rng if parent else np.random.default_rng(seed)
        self.model = (
            parent.model
            if parent
            else schema.ModelT(
                version=3,
                operatorCodes=[],
                subgraphs=[],
                buffers=[schema.BufferT()],
                signatureDefs=[],
            )
        )
        self.index = len(self.model.subgraphs)
        self.table = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[], name=name)
        self.model.subgraphs.append(self.table)

    def subgraph(self, name=None):
        return Graph(name=name or f"subgraph{len(self.model.subgraphs)}", parent=self)

    def tensor(self, spec, **fields):
        """Add a tensor that looks like `spec`. `fields` go to its `TensorT`."""
        index = len(self.table.tensors)
        name = f"t{index}" if spec.name is None else spec.name
        signature = [-1 if axis in spec.dynamic else size for axis, size in enumerate(spec.shape)]
        self.table.tensors.append(
            schema.TensorT(
                shape=list(spec.shape),
                shapeSignature=signature if spec.dynamic else None,
                hasRank=True,
                type=type_code(spec.dtype),
                name=name,
                quantization=quantization_table(spec.quant),
                **fields,
            )
        )
        return replace(spec, index=index, name=name)

    def input(self, dtype, shape=(), name=None, dynamic=(), quant=None):
        """Add an input. `dtype` may be a whole `Spec`."""
        spec = dtype if isinstance(dtype, Spec) else Spec(dtype, shape, quant, name, dynamic)
        tensor = self.tensor(spec)
        self.table.inputs.append(tensor.index)
        return tensor

    def variable(self, spec):
        return self.tensor(spec, isVariable=True)

    def external(self, spec, file_name):
        """Add a tensor whose data is the start of another file."""
        groups = self.model.externalBufferGroups = self.model.externalBufferGroups or []
        buffers = self.model.externalBuffers = self.model.externalBuffers or []
        length = len(encode(np.zeros(spec.shape, numpy_type(spec.dtype)), spec.dtype))
        buffers.append(schema.ExternalBufferT(len(buffers) + 1, len(groups), length=length))
        groups.append(schema.ExternalBufferGroupT(file_name))
        return self.tensor(spec, externalBuffer=buffers[-1].id)

    def constant(self, values, dtype=None, quant=None, name=None, sparse_block=None):
        """Add a constant from an array, from Python values, or at random from a `Spec`.

        With `sparse_block`, zero runs of that length along the last axis are not stored.
        """
        if isinstance(values, Spec):
            dtype, quant, name = values.dtype, values.quant, values.name
            values = random_values(self.rng, dtype, values.shape, quantized=bool(quant))
        elif dtype is None and isinstance(values, np.ndarray | np.generic):
            dtype = "string" if values.dtype.kind in "OSU" else values.dtype.name
        dtype = dtype or _LITERAL_TYPES[np.asarray(values).dtype.kind]
        values = np.asarray(values).astype(numpy_type(dtype))
        stored, sparsity = compress(values, sparse_block) if sparse_block else (values, None)
        self.model.buffers.append(_AlignedBuffer(np.frombuffer(encode(stored, dtype), np.uint8)))
        spec = Spec(dtype, values.shape, quant, name)
        return self.tensor(spec, buffer=len(self.model.buffers) - 1, sparsity=sparsity)

    def opcode(self, op, version=1, custom=False):
        """The index of an operator code, added if new. Call it alone for an unused code."""
        builtin = getattr(schema.BuiltinOperator, "CUSTOM" if custom else op)
        code = schema.OperatorCodeT(
            deprecatedBuiltinCode=min(builtin, 127),
            builtinCode=builtin,
            customCode=op if custom else None,
            version=version,
        )
        known = [vars(other) for other in self.model.operatorCodes]
        if vars(code) in known:
            return known.index(vars(code))
        self.model.operatorCodes.append(code)
        return len(known)

    def op(self, op, inputs, outputs=None, *, version=1, name=None, intermediates=(), **options):
        """Add a builtin op and return its output, or its list of outputs.

        An input of None is an omitted one. `outputs` is a `Spec` or a list of them, by default
        one like the first input. `name` names the first output.
        """
        fields = options_fields(op, options)
        fields["intermediates"] = [self.tensor(spec).index for spec in intermediates] or None
        return self._node(self.opcode(op, version), inputs, outputs, name, fields)

    def custom(self, op, inputs, outputs=None, *, version=1, name=None, raw=None, **options):
        """Add a custom op. Its options are a flexbuffer map, or the bytes in `raw`."""
        data = bytes(flexbuffers.Dumps(options)) if raw is None else raw
        fields = {"customOptions": np.frombuffer(data, np.uint8)}
        return self._node(self.opcode(op, version, custom=True), inputs, outputs, name, fields)

    def _node(self, opcode, inputs, outputs, name, fields):
        outputs = _listed(inputs)[0].like() if outputs is None else outputs
        specs = [spec if spec.index is None else spec.like() for spec in _listed(outputs)]
        if name is not None:
            specs[0] = replace(specs[0], name=name)
        tensors = [self.tensor(spec) for spec in specs]
        self.table.operators.append(
            schema.OperatorT(
                opcodeIndex=opcode, inputs=_indices(inputs), outputs=_indices(tensors), **fields
            )
        )
        return tensors[0] if isinstance(outputs, Spec) else tensors

    def finish(self, outputs, signature=None):
        """Set this subgraph's outputs, export it under a signature key if given, and
        return its index."""
        self.table.outputs = _indices(outputs)
        if signature is not None:
            inputs, results = (
                [schema.TensorMapT(self.table.tensors[index].name, index) for index in indices]
                for indices in (self.table.inputs, self.table.outputs)
            )
            self.model.signatureDefs.append(
                schema.SignatureDefT(inputs, results, signature, self.index)
            )
            self.model.signatureDefs.sort(key=lambda definition: definition.subgraphIndex)
        return self.index

    def build(self, outputs, signature=None):
        """Finish this subgraph and return the bytes of the whole model."""
        self.finish(outputs, signature)
        builder = flatbuffers.Builder(1024)
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())
