"""What a caller asks of a link."""

import hashlib
import string
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from enum import Enum


class Cut(Enum):
    """Where a reference to a function leads instead."""

    SKIP = "skip"
    """To a stub that returns zero."""
    TRAP = "trap"
    """To a stub that reports an error, unless something else keeps the function."""


CutPolicy = Callable[[list[str], list[str]], Cut | None]
"""Given the names of a referring atom and of the function that it refers to, how to cut."""


@dataclass(frozen=True)
class Request:
    """What to link.

    `exports` maps each new public name to the input's symbol. A trapped reference leads to a call
    of the imported `trap_function` with `trap_message`. The output does not need the libraries in
    `private_libraries`, which came with the input. Wherever its constants hold one of
    `unique_strings`, they get that string's `unique_name` instead.
    """

    exports: Mapping[str, str]
    policy: CutPolicy
    trap_function: str
    trap_message: str
    private_libraries: Collection[str] = ()
    unique_strings: Collection[bytes] = ()


def unique_name(original: bytes, library: bytes) -> bytes:
    """As many letters as `original` has bytes, hashed from it and the library that holds it."""
    digest = hashlib.shake_256(hashlib.sha256(library).digest() + original).digest(len(original))
    letters = string.ascii_lowercase.encode()
    return bytes(letters[byte % len(letters)] for byte in digest)
