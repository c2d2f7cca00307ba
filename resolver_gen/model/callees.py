"""Which subgraphs a node calls. The shim reads the same from its table."""

from typing import NamedTuple

from resolver_gen.model.fields import OPERATOR_BUILTIN_OPTIONS as _FIRST
from resolver_gen.model.fields import OPERATOR_BUILTIN_OPTIONS_2 as _SECOND


class Callees(NamedTuple):
    """The node's field `union` holds options of that `kind`, whose `fields` name subgraphs."""

    union: int
    kind: int
    fields: tuple[int, ...]
    are_lists: bool = False


CALLEES = {
    "CALL": Callees(_FIRST, 16, (0,)),
    "CALL_ONCE": Callees(_FIRST, 103, (0,)),
    "IF": Callees(_FIRST, 92, (0, 1)),
    "WHILE": Callees(_FIRST, 93, (0, 1)),
    "STABLEHLO_CASE": Callees(_SECOND, 23, (0,), are_lists=True),
    "STABLEHLO_COMPOSITE": Callees(_SECOND, 21, (1,)),
    "STABLEHLO_CUSTOM_CALL": Callees(_SECOND, 5, (4,), are_lists=True),
    "STABLEHLO_REDUCE": Callees(_SECOND, 6, (1,)),
    "STABLEHLO_REDUCE_WINDOW": Callees(_SECOND, 13, (5,)),
    "STABLEHLO_SCATTER": Callees(_SECOND, 7, (6,)),
    "STABLEHLO_SORT": Callees(_SECOND, 14, (2,)),
    "STABLEHLO_WHILE": Callees(_SECOND, 15, (0, 1)),
}
