# A model's signatures with tensors in their subgraph's order, which the Interpreter does not give.

from __future__ import annotations

import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _CompiledSignature:
    """Each of `sides`, the inputs and the outputs, lists (name, tensor index, tensor name)."""

    def __init__(self, key: str, graph: int, sides: list[list[tuple[str, int, str]]]) -> None:
        self.key, self.graph, self.sides = key, graph, sides

    def names(self, side: int) -> list[str]:
        return [name for name, _, _ in self.sides[side]]

    def listing(self) -> dict[str, list[str]]:
        return {"inputs": self.names(0), "outputs": self.names(1)}


def _compiled_signatures(model: Any) -> list[_CompiledSignature]:
    """`model` is a flatbuffer that the Interpreter has accepted. Fields go by schema position."""

    def number(at: int, code: str = "<i") -> int:
        return int(struct.unpack_from(code, model, at)[0])

    def field(table: int, position: int) -> int:
        vtable, slot = table - number(table), 4 + 2 * position
        offset = number(vtable + slot, "<H") if slot < number(vtable, "<H") else 0
        return offset and table + offset

    def index(table: int, position: int) -> int:
        return (at := field(table, position)) and number(at)

    def vector(table: int, position: int, width: int = 4) -> range:
        if not (at := field(table, position)):
            return range(0)
        start = at + number(at) + 4
        return range(start, start + width * number(start - 4), width)

    def text(table: int, position: int) -> str:
        span = vector(table, position, 1)
        return str(model[span.start : span.stop], "utf-8", "replace")

    def follow(at: int) -> int:
        return at + number(at)

    def ends(graph: int, side: int, signature: int = 0) -> list[tuple[str, int, str]]:
        order, tensors = [*map(number, vector(graphs[graph], 1 + side))], vector(graphs[graph], 0)
        names = {at: text(follow(tensors[at]), 3) for at in order}
        if not signature:
            return [(names[at], at, names[at]) for at in order]
        aliases = [(text(m, 0), index(m, 1)) for m in map(follow, vector(signature, side))]
        aliases.sort(key=lambda alias: order.index(alias[1]))
        return [(alias, at, names[at]) for alias, at in aliases]

    graphs, signatures = [*map(follow, vector(follow(0), 2))], []
    for table in map(follow, vector(follow(0), 7)):
        graph = index(table, 4)
        sides = [ends(graph, side, table) for side in (0, 1)]
        signatures.append(_CompiledSignature(text(table, 2), graph, sides))
    return signatures or [
        _CompiledSignature("<placeholder signature>", 0, [ends(0, 0), ends(0, 1)])
    ]
