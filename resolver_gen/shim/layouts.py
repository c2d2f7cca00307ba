"""Confirms that a release lays its objects out as the shim assumes."""

import hashlib
import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from resolver_gen.link import Binary, LinkError, fingerprint
from resolver_gen.manifest import RELEASES

_WORD = 8
_BEFORE_THE_FUNCTIONS = 2 * _WORD  # A virtual table opens with an offset and a type.


@cache
def needs() -> dict[str, Any]:
    """Return the tables of `litert.toml`."""
    return tomllib.loads(files(__package__).joinpath("litert.toml").read_text(encoding="utf-8"))


def spelling(binary: Binary, symbol: str) -> str:
    """Return a symbol of `litert.toml` as a library spells it."""
    other: str = needs()["apple_spellings"].get(symbol, symbol)
    return other if other in binary.addresses and symbol not in binary.addresses else symbol


def witness_digest(binary: Binary) -> str:
    prints = (
        fingerprint(binary, spelling(binary, symbol)) for symbol in needs()["witnesses"].values()
    )
    return hashlib.sha256(b"".join(prints)).hexdigest()[:16]


def confirm_layouts(binary: Binary) -> None:
    for table, wanted in needs()["virtual_functions"].items():
        atom = binary.symbol(table)
        slots = binary.relocations(atom.start + _BEFORE_THE_FUNCTIONS, atom.end)
        found = [" ".join(binary.names.get(pointer.addend, ())) for _, pointer in slots]
        if len(found) != len(wanted) or not all(map(re.search, wanted, found)):
            raise LinkError(f"the C API cannot be served, since its virtual table {table} is new")
    digest = witness_digest(binary)
    if not any(digest in by_source.values() for by_source in RELEASES.values()):
        raise LinkError(
            f"the C API cannot be served, since its object layouts ({digest}) are not confirmed"
        )
