"""Builds the tree of prefixes by which the loader finds an export.

A node has its export's flags and address, if it ends a name, and then an edge for each way on.

    "" --"_TfLite"--> . --"Version"--> 0x4010
                        --"Model"----> . --"Create"--> 0x4100
                                         --"Delete"--> 0x4180
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate, groupby
from os.path import commonprefix

from resolver_gen.link.formats.macho.structures.commands import padded
from resolver_gen.link.leb128 import leb128

_REGULAR = b"\0"


@dataclass
class _Node:
    terminal: bytes
    edges: dict[str, int] = field(default_factory=dict)
    """Each with the number of the node that it leads to."""

    def content(self, offsets: list[int]) -> bytes:
        edges = (
            f"{edge}\0".encode("latin-1") + leb128(offsets[to]) for edge, to in self.edges.items()
        )
        return b"".join(
            [leb128(len(self.terminal)), self.terminal, bytes([len(self.edges)]), *edges]
        )


def export_trie(exports: Mapping[str, int]) -> bytes:
    nodes: list[_Node] = []

    def add(rests: dict[str, int]) -> int:
        number, node = len(nodes), _Node(_REGULAR + leb128(rests.pop("")) if "" in rests else b"")
        nodes.append(node)
        for _, group in groupby(sorted(rests), lambda rest: rest[0]):
            edge = commonprefix(names := [*group])  # noqa: RUF071 (these are no paths)
            node.edges[edge] = add({name.removeprefix(edge): rests[name] for name in names})
        return number

    add({f"_{name}": address for name, address in exports.items()})
    # An offset's own length depends on the offsets, so they grow until they settle.
    offsets = [0] * (len(nodes) + 1)
    while True:
        contents = [node.content(offsets) for node in nodes]
        if offsets == (offsets := [*accumulate(map(len, contents), initial=0)]):
            return padded(b"".join(contents))
