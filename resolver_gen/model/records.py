"""A model as plain frozen records. They describe its graph, and hold none of its weights."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from resolver_gen.manifest import Op, manifest
from resolver_gen.model.flatbuffer import Bytes
from resolver_gen.text import printable

Kind = Literal["builtin", "custom", "flex"]
_RANDOM_OPS = ("MULTINOMIAL", "RANDOM_STANDARD_NORMAL", "RANDOM_UNIFORM")


@dataclass(frozen=True, slots=True)
class Opcode:
    """An entry of `operator_codes`. `key` is a builtin's number or a custom op's name."""

    key: int | str
    version: int

    @property
    def known(self) -> Op | None:
        if isinstance(self.key, int):
            return manifest().builtins.get(self.key)
        return manifest().customs.get(self.key)

    @property
    def name(self) -> str:
        if isinstance(self.key, str):
            return self.key
        return self.known.name if self.known else f"BUILTIN_{self.key}"

    @property
    def kind(self) -> Kind:
        if isinstance(self.key, int):
            return "builtin"
        return "flex" if self.key.startswith("Flex") else "custom"


@dataclass(frozen=True, slots=True)
class Tensor:
    """A tensor as the model declares it.

    `dynamic` lists the axes that may be resized. `scale` is 0 unless it is quantized.
    """

    name: str
    type: str
    shape: tuple[int, ...]
    has_rank: bool
    """If not, its shape is empty and says nothing. Old converters wrote scalars that way too."""
    dynamic: tuple[int, ...]
    scale: float
    zero_point: int
    per_channel: bool
    constant: bool
    variable: bool
    external: str | None
    """The file that holds its data, if the model does not. It is empty if no file is named."""

    @property
    def shape_signature(self) -> tuple[int, ...]:
        return tuple(-1 if axis in self.dynamic else size for axis, size in enumerate(self.shape))


@dataclass(frozen=True, slots=True)
class Node:
    """One operator. An optional operand that is left out is None."""

    subgraph: int
    index: int
    opcode: Opcode
    inputs: tuple[Tensor | None, ...]
    outputs: tuple[Tensor | None, ...]
    resource: str | None
    """The variable that a VAR_HANDLE names."""
    dilated: bool
    """Whether it is a CONV_2D with dilation."""
    callees: tuple[int, ...] = ()
    """The subgraphs that it runs."""

    @property
    def name(self) -> str:
        """Nodes have no names of their own, so tools show that of the first output."""
        return next((tensor.name for tensor in self.outputs if tensor), "")

    @property
    def types(self) -> set[str]:
        return {tensor.type for tensor in (*self.inputs, *self.outputs) if tensor}


@dataclass(frozen=True, slots=True)
class Subgraph:
    tensors: tuple[Tensor, ...]
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    nodes: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class Signature:
    key: str
    subgraph: int
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]


@dataclass(frozen=True, eq=False)
class Model:
    """One model.

    `label` says where it came from. `file` is None unless the model is a whole file.
    """

    label: str
    name: str
    file: Path | None
    data: Bytes = field(repr=False)
    size: int
    """Inside another file, `data` may run on beyond this many bytes."""
    opcodes: tuple[Opcode, ...]
    subgraphs: tuple[Subgraph, ...]
    signatures: tuple[Signature, ...]
    left_out: frozenset[int] = frozenset()
    """The subgraphs that the chosen signatures do not reach. Their records are empty."""
    other_signatures: tuple[str, ...] = ()
    found_at: str | None = None
    """Its path within the folder or the archive that was searched, if it was not named itself."""
    is_embedded: bool = False
    """Whether a search found it inside another file, where it may be another runtime's."""

    def __str__(self) -> str:
        return printable(self.label)

    def nodes(self) -> Iterator[Node]:
        return (node for graph in self.subgraphs for node in graph.nodes)

    def tensors(self) -> Iterator[Tensor]:
        return (tensor for graph in self.subgraphs for tensor in graph.tensors)

    def reach(self, subgraph: int) -> set[int]:
        """Return a subgraph, and all that it calls in turn."""
        found, pending = set(), [subgraph]
        while pending:
            if (index := pending.pop()) not in found and 0 <= index < len(self.subgraphs):
                found.add(index)
                pending += (callee for n in self.subgraphs[index].nodes for callee in n.callees)
        return found

    @cached_property
    def signatures_reaching(self) -> dict[int, list[str]]:
        """Return, for each subgraph, the keys of the signatures that reach it."""
        keys: dict[int, list[str]] = {}
        for signature in self.signatures:
            for index in self.reach(signature.subgraph):
                keys.setdefault(index, []).append(signature.key)
        return keys

    @property
    def is_stateful(self) -> bool:
        has_cache = any(code.name == "odml.update_kv_cache" for code in self.opcodes)
        return has_cache or any(
            tensor.variable or tensor.type == "resource" for tensor in self.tensors()
        )

    @property
    def keeps_state(self) -> bool:
        """Whether one call can change what a later one gives. A seeded random op does so too."""
        return self.is_stateful or any(code.name in _RANDOM_OPS for code in self.opcodes)
