"""Checks that `RegisterSelectedOps` has only the lines that it needs.

Two things must hold. Read as text, its lines are a set: each covers an op and a version that some
node has, and no two cover the same. And when it runs without an op's lines, a model then lacks
that kernel, which shows that nothing else registers it.
"""

from collections.abc import Collection, Sequence
from itertools import combinations

from resolver_gen.errors import ValidationError
from resolver_gen.existing.entries import Entry
from resolver_gen.model.records import Model
from resolver_gen.text import listed, printable
from resolver_gen.validate.probe import lacks_kernel
from resolver_gen.validate.process import Worker
from resolver_gen.validate.scenario import Scenario
from resolver_gen.validate.verdict import Evidence


def check_lines(
    lines: Sequence[Entry],
    worker: Worker,
    evidence: Evidence,
    spare: Collection[str],
    *,
    all_models: bool,
) -> None:
    """Raise if the resolver has a line that it does not need.

    A line that no model uses is a fault only if these are `all_models` of the build.

    The `spare` ops are there for models to come.
    """
    for first, second in combinations(lines, 2):
        if first.op == second.op and _overlap(first, second):
            raise _not_minimal(f"line {second.place.line} repeats {printable(first.op)}")
    by_size = sorted(evidence.models, key=lambda model: len(model.data))
    opcodes = {model: {node.opcode for node in model.nodes()} for model in by_size}
    users: dict[str, Model] = {}
    unused = []
    for line in lines:
        versions = line.versions or ()
        for model, used in opcodes.items():
            if any(code.name == line.op and code.version in versions for code in used):
                users[line.op] = model
                break
        else:
            unused += [line.op] * (line.op not in spare)
    if unused and all_models:
        raise _not_minimal(f"no model uses {listed(unused)}")
    for op, model in users.items():
        outcome = worker.run(Scenario(model, "loading", []), omit=op, patience=3)
        if not outcome.failure:
            raise _not_minimal(f"{model} loads without its line for {printable(op)}")
        if not lacks_kernel(outcome):
            gap = f"whether {model} needs the line for {printable(op)}: {outcome.failure}"
            evidence.gaps.append((model, gap))
            return
    if unused:
        evidence.warnings.append(f"these models do not use {listed(sorted({*unused}))}")
    elif users:
        evidence.checked.insert(
            1,
            f"all {len(users)} registrations are needed"
            if len(users) > 1
            else "the one registration is needed",
        )


def _overlap(first: Entry, second: Entry) -> bool:
    old, new = first.versions, second.versions
    return bool(old and new and new.start < old.stop and old.start < new.stop)


def _not_minimal(cause: str) -> ValidationError:
    return ValidationError(
        f"The resolver is not minimal: {cause}. Regenerate it with resolver-gen."
    )
