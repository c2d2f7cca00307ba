"""Test models, built straight from the schema.

`CASES` holds each op alone, once for every tensor type and code path of its kernel. In a case's
name int8, uint8 and int16 are quantized, and raw_int8 and the like are plain integers.
"""

from . import (
    ops_control,
    ops_conversion,
    ops_custom,
    ops_elementwise,
    ops_indexing,
    ops_layout,
    ops_recurrent,
    ops_reduction,
    ops_stablehlo,
    ops_weighted,
)
from .apps import APPS
from .case import Case
from .graph import Graph, Quant, Spec

__all__ = ["APPS", "CASES", "Case", "Graph", "Quant", "Spec"]

CASES: list[Case] = [
    *ops_control.CASES,
    *ops_conversion.CASES,
    *ops_custom.CASES,
    *ops_elementwise.CASES,
    *ops_indexing.CASES,
    *ops_layout.CASES,
    *ops_recurrent.CASES,
    *ops_reduction.CASES,
    *ops_stablehlo.CASES,
    *ops_weighted.CASES,
]
