"""Describes models: their ops, inputs, outputs and signatures. It never reads the weights."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from resolver_gen.model.records import Model, Node, Tensor
from resolver_gen.model.sources import NoModelError, Paths, StrPath, as_paths, is_app, open_models

if TYPE_CHECKING:
    from resolver_gen.api.stored_builds import BuildInfo


@dataclass(frozen=True)
class OpUse:
    """`kind` is `builtin`, `custom` or `flex`, and `count` the number of nodes."""

    name: str
    kind: str
    versions: tuple[int, ...]
    count: int
    types: tuple[str, ...]


@dataclass(frozen=True)
class TensorInfo:
    """An axis that may be resized is -1 in `shape`. `scale` is 0 unless it is quantized."""

    name: str
    type: str
    shape: tuple[int, ...]
    scale: float
    zero_point: int


@dataclass(frozen=True)
class SignatureInfo:
    key: str
    subgraph: int
    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]


@dataclass(frozen=True)
class ModelInfo:
    """`unused_ops` are listed in `operator_codes`, but no node uses them."""

    model: str
    bytes: int
    subgraphs: int
    ops: tuple[OpUse, ...]
    unused_ops: tuple[str, ...]
    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    signatures: tuple[SignatureInfo, ...]


def inspect(models: Paths) -> list[ModelInfo]:
    """Describe every model that the paths hold."""
    return [_describe(model) for model in open_models(models)]


def inspect_all(paths: Paths) -> "tuple[list[ModelInfo], list[BuildInfo]]":
    """The same, and every slim build. An app or a folder may hold both."""
    with_models, builds = [], []
    for path in as_paths(paths):
        found = inspect_build(path) if path.suffix.lower() != ".tflite" else []
        builds += found
        if not found or _also_holds_a_model(path):
            with_models.append(path)
    return inspect(with_models) if with_models or not builds else [], builds


def inspect_build(path: StrPath) -> "list[BuildInfo]":
    """Describe each slim library or interpreter that a path stands for. It may be none."""
    from resolver_gen.api.stored_builds import builds_in  # A model must be quick to inspect.

    return builds_in(Path(path))


def _also_holds_a_model(path: Path) -> bool:
    with suppress(NoModelError):
        return (is_app(path) or path.is_dir()) and bool(open_models(path))
    return False


def _tensors(named: Iterable[tuple[str, Tensor]]) -> tuple[TensorInfo, ...]:
    return tuple(
        TensorInfo(name, tensor.type, tensor.shape_signature, tensor.scale, tensor.zero_point)
        for name, tensor in named
    )


def _describe(model: Model) -> ModelInfo:
    nodes: dict[tuple[str, str], list[Node]] = defaultdict(list)
    for node in model.nodes():
        nodes[node.opcode.name, node.opcode.kind].append(node)
    ops = tuple(
        OpUse(
            name,
            kind,
            versions=tuple(sorted({node.opcode.version for node in group})),
            count=len(group),
            types=tuple(sorted({kind for node in group for kind in node.types})),
        )
        for (name, kind), group in sorted(nodes.items())
    )
    main = model.subgraphs[0]
    return ModelInfo(
        model=model.label,
        bytes=len(model.data),
        subgraphs=len(model.subgraphs),
        ops=ops,
        unused_ops=tuple(sorted({code.name for code in model.opcodes} - {op.name for op in ops})),
        inputs=_tensors((tensor.name, tensor) for tensor in main.inputs),
        outputs=_tensors((tensor.name, tensor) for tensor in main.outputs),
        signatures=tuple(
            SignatureInfo(
                s.key, s.subgraph, _tensors(s.inputs.items()), _tensors(s.outputs.items())
            )
            for s in model.signatures
        ),
    )
