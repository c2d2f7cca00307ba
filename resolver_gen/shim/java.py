"""The native methods that a library serves to Java, as `java.toml` lists them."""

import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from itertools import groupby
from typing import NamedTuple

from resolver_gen.manifest import manifest

# Classes that are too old start with one of these, and so hear the cause.
_FIRST_CALLS_OF_OLD_CLASSES = ("nativeRuntimeVersion", "runtimeVersion", "schemaVersion")
_ENTRY = "org/tensorflow/lite/TensorFlowLite"


class Native(NamedTuple):
    owner: str
    name: str
    descriptor: str


@cache
def natives() -> list[Native]:
    table = tomllib.loads(files(__package__).joinpath("java.toml").read_text(encoding="utf-8"))
    return [
        Native(owner, name, descriptor)
        for owner, methods in table.items()
        for name, descriptors in methods.items()
        for descriptor in descriptors.split()
    ]


def java_exports() -> dict[str, str]:
    served = [(owner, name, name) for owner, name, _ in natives()]
    served += [(_ENTRY, name, "nativeDoNothing") for name in _FIRST_CALLS_OF_OLD_CLASSES]
    return {
        f"Java_{owner.replace('/', '_')}_{name}": f"java_{owner.rpartition('/')[2]}_{function}"
        for owner, name, function in served
    }


def java_constants() -> dict[str, bytes]:
    """Return the constants that Java's natives read. A library without the natives keeps none."""
    classes = (
        _names([owner, *(text for native in group for text in native[1:])])
        for owner, group in groupby(natives(), key=lambda native: native.owner)
    )
    stock = (op.name for op in manifest().customs.values() if op.kernel or op.xnnpack)
    return {"build_natives": b"".join(classes) + b"\0", "build_stock_customs": _names(stock)}


def _names(names: Iterable[str]) -> bytes:
    return b"".join(name.encode() + b"\0" for name in names) + b"\0"
