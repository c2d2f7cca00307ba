"""The lines that would mend a resolver, in its own style."""

from collections.abc import Iterator, Sequence

from resolver_gen.existing.entries import Resolver
from resolver_gen.model.records import Opcode
from resolver_gen.selection import version_ranges
from resolver_gen.text import printable


def to_add(resolver: Resolver, opcodes: Sequence[Opcode], slots: int) -> Iterator[str]:
    """Yield the lines that a resolver lacks. `slots` is the room that it needs without them."""
    receiver = printable(resolver.receiver)
    for op in version_ranges(opcodes):
        known, versions = op.opcode.known, f"{op.min_version}, {op.max_version}"
        if not known or not (known.micro if resolver.form == "micro" else known.kernel):
            continue
        slots += op.max_version - op.min_version + 1 if resolver.versioned else 1
        is_builtin = op.opcode.kind == "builtin"
        if resolver.form == "micro" and not resolver.versioned:
            yield f"{receiver}{known.micro}();"
        elif resolver.form == "python":
            call = f"AddBuiltin(Op.{op.name}" if is_builtin else f'AddCustom("{op.name}"'
            yield f"{receiver}{call}, kernels.{known.kernel}(), {versions})"
        else:
            call = (
                f"AddBuiltin(tflite::BuiltinOperator_{op.name}"
                if is_builtin
                else f'AddCustom("{op.name}"'
            )
            space = "micro" if resolver.form == "micro" else "builtin" if is_builtin else "custom"
            yield f"{receiver}{call}, tflite::ops::{space}::{known.kernel}(), {versions});"
    if opcodes and resolver.capacity is not None and resolver.capacity < slots:
        yield f"// and raise the capacity from {resolver.capacity} to {slots}"
