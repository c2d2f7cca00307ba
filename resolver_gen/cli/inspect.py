"""`resolver-gen inspect MODEL...`"""

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from resolver_gen.api.inspection import ModelInfo, TensorInfo, inspect_all
from resolver_gen.cli import options
from resolver_gen.cli.console import field, print_json, table, working
from resolver_gen.cli.summary import print_excluded, print_runtimes
from resolver_gen.stages import stage
from resolver_gen.text import counted, listed, printable

if TYPE_CHECKING:
    from resolver_gen.api.stored_builds import BuildInfo


def command(
    models: options.Models, console: options.Console, exclude: options.Exclusions = None
) -> None:
    """List the ops, inputs and outputs of a model, or what a slim build or an app holds."""
    with working(console), stage("Reading the models"):
        found = inspect_all(models, exclude or ())
    if console.as_json:
        print_json(**asdict(replace(found, runtimes=found.runtimes or [])))
        return
    for index, info in enumerate(found.models):
        print(end="\n" if index else "")
        _print_model(info)
    for index, build in enumerate(found.builds, len(found.models)):
        print(end="\n" if index else "")
        _print_build(build)
    if found.runtimes is not None:
        print(end="\n" if found.models or found.builds else "")
        print_runtimes(found.runtimes)
    print_excluded(found.excluded)
    field("Not read", found.not_read)


def _print_build(info: "BuildInfo") -> None:
    print(printable(f"{info.build}: a slim build of LiteRT {info.litert} for {info.platform}"))
    field("Library", [printable(info.library)])
    field("Mode", [info.mode + ", --keep-all-types" * info.keep_all_types])
    rows = [
        (
            printable(op.name),
            f"{op.versions[0]} to {op.versions[-1]}" if op.versions else "-",
            listed(op.types) or "not recorded",
            "spare" * op.spare + ("no kernel of its own" if not op.fallback else ""),
        )
        for op in info.ops
    ]
    field("Ops", table([("name", "versions", "types", ""), *rows]) if rows else ["none"])
    field("Signatures", map(printable, info.signatures))


def _print_model(info: ModelInfo) -> None:
    nodes = counted(sum(op.count for op in info.ops), "node")
    print(
        f"{printable(info.model)}: {info.bytes:,} bytes, {counted(info.subgraphs, 'subgraph')}, "
        f"{nodes}"
    )
    rows = [
        (
            printable(op.name),
            op.kind.replace("flex", "Flex"),
            listed(op.versions),
            f"{op.count:,}",
            listed(op.types),
        )
        for op in info.ops
    ]
    field(
        "Ops",
        table([("name", "kind", "versions", "nodes", "types"), *rows], right=[3])
        if rows
        else ["none"],
    )
    field("Unused", map(printable, info.unused_ops))
    field("Inputs", table(_rows(info.inputs)))
    field("Outputs", table(_rows(info.outputs)))
    for signature in info.signatures:
        ends = [("in", *row) for row in _rows(signature.inputs)] + [
            ("out", *row) for row in _rows(signature.outputs)
        ]
        field(
            "Signature",
            [f"{printable(signature.key)} (subgraph {signature.subgraph})", *table(ends)],
        )


def _rows(tensors: Iterable[TensorInfo]) -> list[tuple[str, ...]]:
    return [
        (
            printable(tensor.name),
            tensor.type,
            str(list(tensor.shape)),
            f"scale {tensor.scale:.6g}, zero point {tensor.zero_point}" if tensor.scale else "",
        )
        for tensor in tensors
    ]
