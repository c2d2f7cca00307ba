"""Ops that look elements up, or put them in place, by index."""

from . import layers
from .case import COMMON, FIXED_SIZE, HALVES, INDICES, table
from .graph import Spec
from .layers import Weights

# Index inputs hold 1..3, so every indexed axis has at least 4 entries.
ROWS = [5, 4]


def gather(g, op, dtype, index="int32", axis=0):
    shape = [5] if dtype == "string" else ROWS
    output = Spec(dtype, [*shape[:axis], 2, *shape[axis + 1 :]])
    return g.op(op, [g.input(dtype, shape), g.input(index, [2])], output, axis=axis)


def gather_nd(g, op, dtype, index="int32"):
    return g.op(op, [g.input(dtype, ROWS), g.input(index, [3, 1])], Spec(dtype, [3, 4]))


def scatter_nd(g, op, dtype):
    inputs = [g.input("int32", [3, 1]), g.input(dtype, [3, 4]), g.constant(ROWS)]
    return g.op(op, inputs, Spec(dtype, ROWS))


def sparse_to_dense(g, op, dtype, index="int32"):
    inputs = [g.input(index, [3, 2]), g.constant(ROWS, index), g.input(dtype, [3]), g.input(dtype)]
    return g.op(op, inputs, Spec(dtype, ROWS))


def dynamic_update_slice(g, op, dtype, index="int32"):
    return g.op(op, [g.input(dtype, ROWS), g.input(dtype, [2, 2]), g.input(index, [2])])


def one_hot(g, op, dtype, index="int32"):
    inputs = [g.input(index, [5]), g.constant(4), g.constant(1, dtype), g.constant(0, dtype)]
    return g.op(op, inputs, Spec(dtype, ROWS), axis=-1)


def where(g, op, dtype):
    return g.op(op, g.input(dtype, ROWS), Spec("int64", [1, 2], dynamic=(0,)))


def unique(g, op, dtype, index="int32"):
    outputs = [Spec(dtype, [1], dynamic=(0,)), Spec(index, [8])]
    return g.op(op, g.input(dtype, [8]), outputs, idx_out_type=index)


def embedding_lookup(g, op, dtype, to=None, **style):
    rows = layers.weights(g, dtype, [5, 64], Weights(**style))
    output = Spec(to, [3, 64]) if to else rows.like([3, 64])
    return g.op(op, [g.input("int32", [3]), rows], output)


def embedding_lookup_sparse(g, op, dtype, combiner):
    positions = g.constant([[0, 0], [0, 1], [1, 0]])
    inputs = [g.input("int32", [3]), positions, g.constant([2, 2]), g.input(dtype, [3])]
    return g.op(
        op, [*inputs, g.constant(Spec(dtype, ROWS))], Spec(dtype, [2, 4]), combiner=combiner
    )


def hashtable_lookup(g, op, dtype):
    row = [] if dtype == "string" else [4]
    inputs = [g.input("int32", [4]), g.constant([1, 3, 5]), g.constant(Spec(dtype, [3, *row]))]
    return g.op(op, inputs, [Spec(dtype, [4, *row]), Spec("raw_uint8", [4])])


def lsh_projection(g, op, dtype, kind):
    inputs = [g.constant(Spec("float32", [3, 2])), g.input(dtype, ROWS), g.input("float32", [5])]
    return g.op(op, inputs, Spec("int32", [3 if kind == "SPARSE" else 6]), type=kind)


def skip_gram(g, op, dtype):
    output = Spec(dtype, [1], dynamic=(0,))
    options = {"ngram_size": 2, "max_skip_size": 1, "include_all_ngrams": True}
    return g.op(op, g.input(dtype, [1]), output, **options)


def non_max_suppression(g, op, dtype):
    inputs = [g.input(dtype, [6, 4]), g.input(dtype, [6]), *map(g.constant, [3, 0.5, -0.5])]
    if op.endswith("V4"):
        return g.op(op, inputs, [Spec("int32", [3]), Spec("int32")])
    outputs = [Spec("int32", [3]), Spec(dtype, [3]), Spec("int32")]
    return g.op(op, [*inputs, g.constant(0.5)], outputs)


INT64_INDEX = {"int64_index": {"index": "int64"}}
INT16_INDEX = {"int16_index": {"index": "raw_int16"}}
PLAIN_COMMON = f"float32 raw_int8 raw_uint8 {INDICES}"

CASES = [
    *table(gather, {"GATHER": f"{COMMON} {HALVES} int4 bool string"}),
    *table(gather, {"GATHER": "float32 int8 string"}, **INT64_INDEX, **INT16_INDEX),
    *table(gather, {"GATHER": "float32"}, last_axis={"axis": 1}),
    *table(gather_nd, {"GATHER_ND": f"{COMMON} {HALVES} bool string"}),
    *table(gather_nd, {"GATHER_ND": "float32 int8 string"}, **INT64_INDEX, **INT16_INDEX),
    *table(scatter_nd, {"SCATTER_ND": f"{PLAIN_COMMON} bool"}),
    *table(sparse_to_dense, {"SPARSE_TO_DENSE": PLAIN_COMMON}, plain={}, **INT64_INDEX),
    *table(dynamic_update_slice, {"DYNAMIC_UPDATE_SLICE": f"{FIXED_SIZE} int4"}),
    *table(dynamic_update_slice, {"DYNAMIC_UPDATE_SLICE": "float32"}, **INT64_INDEX),
    *table(one_hot, {"ONE_HOT": f"{PLAIN_COMMON} bool"}),
    *table(one_hot, {"ONE_HOT": "float32"}, **INT64_INDEX),
    *table(where, {"WHERE": f"{PLAIN_COMMON} uint32 bool"}),
    *table(unique, {"UNIQUE": COMMON}),
    *table(unique, {"UNIQUE": "float32"}, **INT64_INDEX),
    *table(embedding_lookup, {"EMBEDDING_LOOKUP": "float32 float16 int8 uint8"}),
    *table(
        embedding_lookup,
        {"EMBEDDING_LOOKUP": "int8 int4 int2"},
        hybrid={"to": "float32"},
        per_channel={"to": "float32", "per_channel": True},
        to_float16={"to": "float16", "per_channel": True},
    ),
    *table(
        embedding_lookup,
        {"EMBEDDING_LOOKUP": "int4 int2"},
        blockwise={"to": "float32", "block_size": 32},
        blockwise_to_float16={"to": "float16", "block_size": 32},
    ),
    *table(
        embedding_lookup_sparse,
        {"EMBEDDING_LOOKUP_SPARSE": "float32"},
        plain={"combiner": "SUM"},
        sqrtn={"combiner": "SQRTN"},
    ),
    *table(hashtable_lookup, {"HASHTABLE_LOOKUP": "float32 string"}),
    *table(
        lsh_projection,
        {"LSH_PROJECTION": "int32"},
        dense={"kind": "DENSE"},
        sparse={"kind": "SPARSE"},
    ),
    *table(skip_gram, {"SKIP_GRAM": "string"}),
    *table(non_max_suppression, {"NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5": "float32"}),
]
