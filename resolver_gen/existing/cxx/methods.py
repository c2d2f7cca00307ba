"""The names of the methods that register an op."""

import re
from functools import cache

from resolver_gen.manifest import manifest

ADD = re.compile(r"\bAdd[A-Z]\w*")
ONE_OP = ("AddBuiltin", "AddCustom")
ANOTHER_RESOLVER = ("AddAll", "ChainOpResolver")


@cache
def micro_methods() -> dict[str, str]:
    """Return upstream's Add methods, each with its op."""
    return {op.micro: op.name for op in manifest().ops if op.micro}


def op_of(method: str) -> str | None:
    """Return the op that an Add method registers.

    Vendors' copies of Micro have more ops, and name their methods as upstream does.
    """
    spelled = method.removeprefix("Add").upper()
    builtins = (op.name for op in manifest().builtins.values() if not op.micro)
    return micro_methods().get(method) or next(
        (name for name in builtins if name.replace("_", "") == spelled), None
    )


def registers(method: str) -> bool:
    """Return whether the name alone shows that it is a resolver's."""
    return method in micro_methods() or method in ONE_OP


def has_add_call(code: str) -> bool:
    return any(map(registers, ADD.findall(code)))
