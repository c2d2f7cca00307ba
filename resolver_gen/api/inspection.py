"""Describes models: their ops, inputs, outputs and signatures. It never reads the weights."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from resolver_gen.model.records import Model, Node, Tensor
from resolver_gen.model.search import Doubt
from resolver_gen.model.sources import (
    Found,
    NoModelError,
    Paths,
    StrPath,
    as_paths,
    find_models,
    is_app,
    open_models,
)

if TYPE_CHECKING:
    from resolver_gen.api.runtimes import RuntimeInfo
    from resolver_gen.api.stored_builds import BuildInfo


@dataclass(frozen=True)
class OpUse:
    """How a model uses one op.

    `kind` is `builtin`, `custom` or `flex`, and `count` the number of nodes.
    """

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
    """A description of one model.

    `unused_ops` are listed in `operator_codes`, but no node uses them.
    """

    model: str
    bytes: int
    subgraphs: int
    ops: tuple[OpUse, ...]
    unused_ops: tuple[str, ...]
    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    signatures: tuple[SignatureInfo, ...]


@dataclass(frozen=True)
class Inspection:
    """All that `inspect` prints. `runtimes` is None unless a path is an app."""

    models: list[ModelInfo]
    builds: "list[BuildInfo]"
    runtimes: "list[RuntimeInfo] | None"
    not_read: list[str]
    excluded: list[str]


def inspect(models: Paths, *, exclude: Collection[str] = ()) -> list[ModelInfo]:
    """Describe every model that the paths hold, but for those that `exclude` leaves out."""
    return [_describe(model) for model in open_models(models, exclude)]


def inspect_all(paths: Paths, exclude: Collection[str] = ()) -> Inspection:
    """Also describe every slim build, and each app's runtimes. A folder may hold all of them."""
    builds = {
        path: inspect_build(path) if path.suffix.lower() != ".tflite" else []
        for path in as_paths(paths)
    }
    found = find_models(
        [path for path in builds if not builds[path] or _may_hold_more(path)], exclude
    )
    if not found.apps:
        found.refuse(Doubt.BROKEN)
        if not any(builds.values()) and not found.models:
            found.all_models()
    return Inspection(
        [*map(_describe, found.models)],
        [build for each in builds.values() for build in each],
        _runtimes(found) if found.apps else None,
        [*found.not_read()],
        [*found.exclusions.labels],
    )


def _runtimes(found: Found) -> "list[RuntimeInfo]":
    from resolver_gen.api.runtimes import runtimes_in  # A model must be quick to inspect.

    return runtimes_in(found)


def inspect_build(path: StrPath) -> "list[BuildInfo]":
    """Describe each slim library or interpreter that a path stands for. It may be none."""
    from resolver_gen.api.stored_builds import builds_in  # A model must be quick to inspect.

    return builds_in(Path(path))


def _may_hold_more(build: Path) -> bool:
    with suppress(NoModelError):
        return is_app(build) or (build.is_dir() and bool(find_models(build)))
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
        bytes=model.size,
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
