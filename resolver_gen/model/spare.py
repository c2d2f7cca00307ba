"""Reads `--op`: ops that no model uses yet, and the traits that a model which did could have."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from resolver_gen.errors import InputError
from resolver_gen.manifest import manifest
from resolver_gen.model.tensor_types import QUANTIZED, TYPES
from resolver_gen.model.traits import DATA_INPUT, STORAGE
from resolver_gen.text import listed, nearest, printable

# What comes with an op's own types. Any op may also have indices, shapes and conditions, but no
# cut depends on those.
_ALWAYS_WITH = {"DENSIFY": "sparse", "HASHTABLE_LOOKUP": "uint8"}
_WITH_INT16_STATE = ("LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM", "SVDF")


@dataclass(frozen=True)
class SpareOp:
    """An op that `--op` keeps. `key` is an `Opcode`'s. With no `types`, all are kept."""

    name: str
    key: int | str
    types: frozenset[str]

    def traits(self) -> Iterator[str]:
        is_weighted = self.key in DATA_INPUT
        may_be_packed = is_weighted or self.name in ("EMBEDDING_LOOKUP", "DEQUANTIZE", "LSTM")
        words = self.types or {*TYPES, *STORAGE[:2] * may_be_packed}
        yield from (word.replace("-", " ") for word in words)
        if self.name in _ALWAYS_WITH:
            yield _ALWAYS_WITH[self.name]
        if self.name in _WITH_INT16_STATE and not words.isdisjoint(QUANTIZED):
            yield "int16"
        if is_weighted:
            yield from (f"{word} weights" for word in words if word in TYPES)
            yield from ["int8 weights"] * ("int16" in words)
            if any("float" in word for word in words):
                yield from ["plain float", *["hybrid"] * (not words.isdisjoint(QUANTIZED))]


def spare_ops(texts: Collection[str]) -> list[SpareOp]:
    """Parse the values of `--op`.

    Each is `NAME` or `NAME:TYPE,TYPE`. An op may be named more than once.
    """
    if isinstance(texts, str):
        raise InputError("spare_ops is a list. Put the string in one.")
    found: dict[str, SpareOp] = {}
    for new in map(_read, texts):
        old = found.get(new.name, new)
        found[new.name] = SpareOp(
            new.name, new.key, old.types and new.types and old.types | new.types
        )
    return [found[name] for name in sorted(found)]


def _read(text: str) -> SpareOp:
    name, colon, types = (part.strip() for part in text.partition(":"))
    ops = {op.name.lower(): op for op in manifest().ops}
    start = f"--op {printable(text)}"
    if not (op := ops.get(name.lower())):
        names = listed(nearest(name, (op.name for op in ops.values())))
        raise InputError(f"{start}: there is no such op. The nearest are {names}.")
    words = frozenset(types.lower().replace(",", " ").split())
    for word in sorted(words - {*TYPES, *STORAGE}):
        raise InputError(
            f"{start}: '{printable(word)}' is no type. The nearest are "
            f"{listed(nearest(word, (*TYPES, *STORAGE)))}. Give one --op for each op."
        )
    if colon and not words:
        raise InputError(f"{start}: no type follows the colon. Name one, or drop the colon.")
    return SpareOp(op.name, op.name if op.code is None else op.code, words)
