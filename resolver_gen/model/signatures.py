"""Narrows models to what some of their signatures reach, as the shim does at load."""

import struct
from collections.abc import Collection, Sequence
from dataclasses import replace

from resolver_gen.errors import InputError
from resolver_gen.model import fields
from resolver_gen.model.flatbuffer import Table
from resolver_gen.model.records import Model, Subgraph
from resolver_gen.text import listed, nearest, printable

_NOTHING = Subgraph((), (), (), ())


def chosen(models: Sequence[Model], keys: Collection[str]) -> list[Model]:
    """Narrow the models to the signatures that `--signature` names.

    Some model must have each key.
    """
    if isinstance(keys, str):
        raise InputError("signatures is a list. Put the string in one.")
    known = {signature.key for model in models for signature in model.signatures} - {""}
    for key in keys:
        if key not in known:
            advice = f"The nearest are {listed(nearest(key, known))}" if known else "Drop it"
            raise InputError(f"--signature {printable(key)}: no model has it. {advice}.")
    return [narrowed(model, keys) for model in models]


def narrowed(model: Model, keys: Collection[str]) -> Model:
    """Narrow a model to some signatures.

    One that has none of the keys stays whole, and one that is narrowed already as it is.
    """
    kept = tuple(signature for signature in model.signatures if signature.key in keys)
    if not kept or model.other_signatures:
        return model
    reached = {index for signature in kept for index in model.reach(signature.subgraph)}
    return replace(
        model,
        subgraphs=tuple(g if i in reached else _NOTHING for i, g in enumerate(model.subgraphs)),
        signatures=kept,
        left_out=frozenset(range(len(model.subgraphs))) - reached,
        other_signatures=tuple(s.key for s in model.signatures if s.key not in keys),
    )


def as_stock_would_need_it(model: Model) -> Model:
    """Return a copy whose very bytes have none of the nodes that are left out."""
    if not model.left_out:
        return model
    data, root = bytearray(model.data), Table(model.data)
    graphs = root.tables(fields.MODEL_SUBGRAPHS)
    for index in model.left_out:
        if nodes := graphs[index].vector(fields.SUBGRAPH_OPERATORS):
            struct.pack_into("<I", data, nodes.start - nodes.step, 0)
    if 0 in model.left_out:  # With an empty main subgraph, LiteRT would apply no delegate.
        link = root.vector(fields.MODEL_SUBGRAPHS).start
        struct.pack_into("<I", data, link, graphs[model.signatures[0].subgraph].at - link)
    return replace(model, data=bytes(data), file=None)
