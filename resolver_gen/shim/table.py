"""Writes the table from which the shim registers kernels and admits models.

`shipped/shim/api/table.h` declares it. The build's record follows it, for resolver-gen.
"""

import struct
from collections.abc import Iterable

from resolver_gen.manifest import manifest
from resolver_gen.model import fields
from resolver_gen.model.callees import CALLEES
from resolver_gen.model.tensor_types import QUANTIZED, TYPES
from resolver_gen.model.traits import (
    DATA_INPUT,
)
from resolver_gen.shim.record import LibraryRecord

OTHER_TRAITS = (
    "hybrid", "plain float", "sparse", "blockwise", "reduced precision",
    "output not as input 0", "output not as input 1", "output not as input 2",
)  # fmt: skip
_HEADER, _OP = struct.Struct("<7I4II"), struct.Struct("<iI4iI4I4B")
_SUPPLIED_ELSEWHERE, _CUT_FROM_XNNPACK, _NO_WEIGHTS = -1, -2, -1
_ANY_VERSION = (0, 0)
# Each trait's word in a `Traits`, and its bit there.
_BITS = {
    form.format(name): (word, 1 << bit)
    for word, (form, names) in enumerate(
        [
            ("{}", TYPES),
            ("{} weights", TYPES),
            ("output not {}", TYPES),
            ("{}", OTHER_TRAITS),
        ]
    )
    for bit, name in enumerate(names)
}


def _traits(names: Iterable[str]) -> list[int]:
    words = [0, 0, 0, 0]
    for word, bit in (_BITS[name] for name in names):
        words[word] |= bit
    return words


def _callees(name: str) -> tuple[int, ...]:
    union, kind, places, are_lists = CALLEES.get(name, (0, 0, (), False))
    return union, kind, sum(1 << place for place in places), are_lists


def build_table(record: LibraryRecord) -> bytes:
    """Return the table that tells the shim its kernels.

    The kernels are numbered in the order of `record.ops`.
    """
    codes = {op.name: code for code, op in manifest().builtins.items()}
    rows = [
        (name, codes.get(name, fields.CUSTOM), kernel, versions)
        for kernel, (name, versions) in enumerate(record.ops.items())
    ]
    for names, why in (
        (record.custom_ops, _SUPPLIED_ELSEWHERE),
        (record.cut_ops, _CUT_FROM_XNNPACK),
    ):
        rows += [(name, fields.CUSTOM, why, [*_ANY_VERSION]) for name in names]
    pool, start = bytearray(), _HEADER.size + _OP.size * len(rows)

    def text(*names: str) -> int:
        offset = start + len(pool)
        pool.extend(b"".join(name.encode() + b"\0" for name in names))
        return offset

    header = _HEADER.pack(
        text(record.litert),
        text(*TYPES),
        text(*OTHER_TRAITS),
        text(*record.signatures, ""),
        _traits(name for name in TYPES if "float" in name)[0],
        _traits(QUANTIZED)[0],
        record.trimmed,
        *_traits(record.left_out.get("*", ())),
        len(rows),
    )
    ops = [
        _OP.pack(
            code,
            text(name),
            kernel,
            *versions,
            DATA_INPUT.get(code, _NO_WEIGHTS),
            name not in record.without_fallback,
            *_traits(record.left_out.get(name, ())),
            *_callees(name),
        )
        for name, code, kernel, versions in rows
    ]
    return b"".join([header, *ops, pool, record.stored()])
