"""One-op models, and the tables that list them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from .graph import Graph

QUANTIZED = "int8 uint8 int16"
HALVES = "float16 bfloat16"
INDICES = "int32 int64"
COMMON = f"float32 {QUANTIZED} {INDICES}"
# For kernels that pick their code by an element's size, and so take any of these.
FIXED_SIZE = f"{COMMON} {HALVES} float64 uint32 bool complex64"
# For kernels that only copy bytes, and have no code for any one type.
EACH_SIZE = "int8 int16 float32 int64"


@dataclass(frozen=True)
class Case:
    name: str
    op: str
    build: Callable[[], bytes]
    xnnpack_only: bool = False


def _build(recipe, op, dtype, arguments):
    g = Graph()
    return g.build(recipe(g, op, dtype, **arguments))


def table(recipe, types_by_op, /, *, xnnpack_only=False, **variants):
    """One case for each op, type and variant.

    `types_by_op` maps ops to types, both separated by spaces. `recipe(g, op, dtype, **arguments)`
    adds the op to `g` and returns the outputs. `variants` maps a suffix of the case's name to
    those arguments, and the variant `plain` has no suffix.
    """
    return [
        Case(
            f"{op}-{dtype}" + ("" if variant == "plain" else f"-{variant}"),
            op,
            partial(_build, recipe, op, dtype, arguments),
            xnnpack_only,
        )
        for ops, dtypes in types_by_op.items()
        for op in ops.split()
        for dtype in dtypes.split()
        for variant, arguments in (variants or {"plain": {}}).items()
    ]
