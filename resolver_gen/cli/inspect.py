"""`resolver-gen inspect MODEL...`"""

from collections.abc import Iterable
from dataclasses import asdict

from resolver_gen.api.inspection import ModelInfo, TensorInfo, inspect
from resolver_gen.cli import options
from resolver_gen.cli.console import field, print_json, table, working
from resolver_gen.stages import stage
from resolver_gen.text import counted, listed, printable


def command(models: options.Models, console: options.Console) -> None:
    """List each model's ops, inputs, outputs and signatures."""
    with working(console), stage("Reading the models"):
        infos = inspect(models)
    if console.as_json:
        print_json(models=[asdict(info) for info in infos])
        return
    for index, info in enumerate(infos):
        print(end="\n" if index else "")
        _print_model(info)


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
