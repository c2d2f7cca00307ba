"""The StableHLO ops that have kernels, but for STABLEHLO_CASE, which is with control flow."""

import numpy as np
from flatbuffers import flexbuffers

from .case import EACH_SIZE, INDICES, table
from .graph import Spec

SHAPE = [5, 4]
SIGNED = f"raw_int8 raw_int16 {INDICES}"
INTEGERS = f"{SIGNED} raw_uint8 uint16 uint32 uint64 bool"
EVERY_TYPE = f"float16 float32 float64 {INTEGERS}"


def elementwise(g, op, dtype, shape=SHAPE):
    return g.op(op, [g.input(dtype, shape), g.input(dtype, shape)])


def _region(g, combine, dtype):
    """The subgraph that tells a scatter or a window how to combine two elements."""
    region = g.subgraph()
    if combine is None:
        return region.finish([region.input(dtype), region.input(dtype)][1])
    return region.finish(elementwise(region, f"STABLEHLO_{combine}", dtype, []))


def gather(g, op, dtype, index="int32"):
    return g.op(
        op,
        [g.input(dtype, SHAPE), g.input(index, [3, 1])],
        Spec(dtype, [3, 4]),
        offset_dims=[1],
        collapsed_slice_dims=[0],
        start_index_map=[0],
        index_vector_dim=1,
        slice_sizes=[1, 4],
    )


def scatter(g, op, dtype, index="int32", combine="ADD"):
    return g.op(
        op,
        [g.input(dtype, SHAPE), g.input(index, [3, 1]), g.input(dtype, [3, 4])],
        update_window_dims=[1],
        inserted_window_dims=[0],
        scatter_dims_to_operand_dims=[0],
        index_vector_dim=1,
        update_computation_subgraph_index=_region(g, combine, dtype),
    )


def reduce_window(g, op, dtype, combine="ADD", dilation=1, margin=0):
    rows = (SHAPE[0] - 1) * dilation + 2 * margin
    return g.op(
        op,
        [g.input(dtype, SHAPE), g.constant([combine == "MULTIPLY"], dtype)],
        Spec(dtype, [rows, 2]),
        window_dimensions=[2, 2],
        window_strides=[1, 2],
        base_dilations=[dilation, 1],
        window_dilations=[1, 1],
        padding=[margin, margin, 0, 0],
        body_subgraph_index=_region(g, combine, dtype),
    )


def pad(g, op, dtype):
    return g.op(
        op,
        [g.input(dtype, SHAPE), g.input(dtype, [1])],
        Spec(dtype, [10, 5]),
        edge_padding_low=[1, -1],
        edge_padding_high=[0, 2],
        interior_padding=[1, 0],
    )


def rng_bit_generator(g, op, dtype, algorithm):
    state = g.input("uint64", [2])
    return g.op(op, state, [state, Spec(dtype, SHAPE)], algorithm=algorithm)


def composite(g, op, dtype, name="zoo.negate", shapes=(SHAPE,)):
    """The decomposition negates the first input, whatever the name says."""
    decomposition = g.subgraph()
    first, *_ = (decomposition.input(dtype, shape) for shape in shapes)
    decomposition.finish(decomposition.op("NEG", first))
    return g.op(
        op,
        [g.input(dtype, shape) for shape in shapes],
        option_name=name,
        decomposition_subgraph_index=decomposition.index,
        composite_attributes=np.frombuffer(flexbuffers.Dumps({}), np.uint8),
    )


COMBINERS = {name.lower(): {"combine": name} for name in ("MULTIPLY", "MAXIMUM", "MINIMUM")}
# XNNPACK knows this composite by name, and runs its own code in place of the decomposition.
ATTENTION = {
    "name": "odml.scaled_dot_product_attention",
    "shapes": [[1, 3, 2, 8]] * 3 + [[1, 1, 3, 3]],
}
INT64_INDEX = {"int64_index": {"index": "int64"}}

CASES = [
    *table(
        elementwise,
        {
            "STABLEHLO_ADD STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM STABLEHLO_MINIMUM": EVERY_TYPE,
            "STABLEHLO_AND": INTEGERS,
            "STABLEHLO_SHIFT_LEFT": "raw_int8 raw_int16 int32",
        },
    ),
    *table(gather, {"STABLEHLO_GATHER": f"{EVERY_TYPE} bfloat16 complex64"}),
    *table(gather, {"STABLEHLO_GATHER": "float32"}, **INT64_INDEX),
    *table(scatter, {"STABLEHLO_SCATTER": EVERY_TYPE}),
    *table(
        scatter,
        {"STABLEHLO_SCATTER": "float32"},
        **INT64_INDEX,
        **COMBINERS,
        update={"combine": None},
    ),
    *table(reduce_window, {"STABLEHLO_REDUCE_WINDOW": f"float32 float64 {SIGNED} raw_uint8 bool"}),
    *table(
        reduce_window,
        {"STABLEHLO_REDUCE_WINDOW": "float32"},
        **COMBINERS,
        dilated_padded={"dilation": 2, "margin": 1},
    ),
    *table(pad, {"STABLEHLO_PAD": EACH_SIZE}),
    *table(
        rng_bit_generator,
        {"STABLEHLO_RNG_BIT_GENERATOR": f"{INDICES} uint32 uint64"},
        philox={"algorithm": "PHILOX"},
        threefry={"algorithm": "THREEFRY"},
    ),
    *table(composite, {"STABLEHLO_COMPOSITE": "float32"}, plain={}, attention=ATTENTION),
]
