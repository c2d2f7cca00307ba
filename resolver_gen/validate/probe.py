"""Finds every node that a runtime's kernels reject, where the runtime would stop at the first.

Each node runs alone, as a model of its own, on the real kernels.
"""

import re
from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import NamedTuple

from resolver_gen.errors import InputError, Problem
from resolver_gen.model.micro_types import CONVERT, needs_int8
from resolver_gen.model.reader import read_model
from resolver_gen.model.records import Model, Node, Opcode
from resolver_gen.model.unknown_shapes import calls_subgraphs, unknown_shapes
from resolver_gen.selection import problem
from resolver_gen.validate import seeded
from resolver_gen.validate.attempts import best_attempt
from resolver_gen.validate.process import Worker
from resolver_gen.validate.scenario import EntryPoint, Outcome, main_entry

MOST_PROBES = 2000
_PLAIN_SHAPES = [(2,) * rank for rank in range(1, 6)]
_ADVICE = "Export the model with operand types and shapes that this runtime's kernels accept."
_ABOUT_OPERANDS = re.compile(
    r"type|support|constant|Num(In|Out)puts|(in|out)puts->size|num_(in|out)puts",
    re.IGNORECASE,
)
_ABOUT_SHAPES = re.compile(r"\brank|dim(s|ension)|\bshape|\baxis|\b\d-?D\b", re.IGNORECASE)
_NO_KERNEL = re.compile(r"Didn't find op|Failed to get registration")


def lacks_kernel(outcome: Outcome) -> bool:
    """Return whether the runtime's Python build has no kernel for an op that the runtime itself
    has.
    """
    return bool(_NO_KERNEL.search(outcome.cause))


def is_about_operands(outcome: Outcome) -> bool:
    """Return whether a failure names types or counts, which no other input could change."""
    return bool(_ABOUT_OPERANDS.search(outcome.cause))


@dataclass
class Findings:
    problems: list[Problem] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)

    def add(self, other: "Findings") -> None:
        self.problems += other.problems
        self.not_checked += other.not_checked


class _Rejection(NamedTuple):
    """What a kernel said. Unless it `stands`, a shape that was made up may be the cause."""

    said: str
    stands: bool = True


def probe_nodes(
    worker: Worker,
    model: Model,
    nodes: Iterable[Node],
    *,
    absent: Collection[Opcode] = (),
    strict: bool = False,
) -> Findings:
    """Run each node alone, to find those that a runtime rejects.

    `absent` ops cannot run here. With `strict`, blame only what no other input could mend.
    """
    unknown = unknown_shapes(model, absent, resizes=worker.engine.resizes)
    verdicts: dict[Hashable, _Rejection | None] = {}
    found = Findings()
    for node in filter(_can_stand_alone, nodes):
        shapeless = tuple(t.name for t in node.inputs if t and id(t) in unknown)
        key = _likeness(node), *(id(tensor) in unknown for tensor in node.inputs)
        if key not in verdicts and len(verdicts) < MOST_PROBES:
            verdicts[key] = _rejection(worker, model, node, shapeless, strict=strict)
        if not (rejection := verdicts.get(key)):
            continue
        if rejection.stands:
            reason = f"{_operands(node)}: {rejection.said}"
            found.problems.append(problem(model, node, (reason, _advice(worker, node))))
        else:
            reason = (
                f"the shape of '{shapeless[0]}' is known only in a run, and the kernel rejects "
                f"the stored one ({rejection.said})"
            )
            found.not_checked.append(str(problem(model, node, (reason, ""))))
    return found


def blame(worker: Worker, model: Model, failure: Outcome) -> list[Problem]:
    """Return the nodes behind a failure of the whole model."""
    if failure.hung or failure.is_out_of_arena:
        return []
    if problems := probe_nodes(worker, model, model.nodes()).problems:
        return problems
    named = set(re.findall(r"Node number (\d+) \((\w+)\)", failure.cause))
    named |= {(index, op) for op, index in re.findall(r"Node (\w+) \(number (\d+)", failure.cause)}
    quoted = {
        op.replace(".", "_").upper() for op in re.findall(r"'(stablehlo\.\w+)'", failure.cause)
    }
    return [
        problem(model, node, (f"the runtime stopped here: {failure.cause}", _advice(worker, node)))
        for node in model.nodes()
        if (str(node.index), node.opcode.name) in named or node.opcode.name in quoted
    ]


def _advice(worker: Worker, node: Node) -> str:
    return CONVERT if worker.engine.kind == "micro" and needs_int8(node) else _ADVICE


def _can_stand_alone(node: Node) -> bool:
    known = node.opcode.known
    return bool(
        known
        and (known.kernel or not known.xnnpack)
        and not calls_subgraphs(node)
        and node.types.isdisjoint({"resource", "variant"})
        and find_spec("ai_edge_litert")
    )


def _likeness(node: Node) -> Hashable:
    operands = (*node.inputs, None, *node.outputs)
    return node.opcode, *(t and (t.type, t.shape, t.constant, t.scale > 0) for t in operands)


def _operands(node: Node) -> str:
    inputs, outputs = (
        ", ".join(tensor.type for tensor in side if tensor) for side in (node.inputs, node.outputs)
    )
    return f"the kernel rejects ({inputs}) -> ({outputs})"


def _rejection(
    worker: Worker, model: Model, node: Node, shapeless: Collection[str], *, strict: bool
) -> _Rejection | None:
    """Run one node alone, and return why it is rejected, if it is.

    `shapeless` names the inputs whose shapes the file does not know.
    """
    from resolver_gen.model.isolate import isolate  # The schema is slow to import.

    if (content := isolate(model, node)) is None:
        return None
    try:
        alone = read_model(content, model.label, model.name)
        seeded.refuse_huge_tensors(alone)
    except InputError:
        return None
    outcome = best_attempt(worker, alone, main_entry(alone), any_run=True).outcome
    if not outcome.failure or lacks_kernel(outcome) or outcome.is_out_of_arena:
        return None
    unconverted = worker.engine.kind == "micro" and needs_int8(node)
    met_shapes = outcome.loaded or worker.engine.kind == "micro"  # Micro prepares as it loads.
    if shapeless and met_shapes and not (unconverted or _holds_for_any_shape(outcome)):
        # A kernel may look at shapes first, and so has yet to see the types.
        for entry in _with_other_shapes(worker, alone, shapeless):
            other = best_attempt(worker, alone, entry, any_run=True).outcome
            if not other.failure:
                break
            if _holds_for_any_shape(other):
                return _Rejection(_said(other))
        return _Rejection(_said(outcome) or outcome.cause, stands=False)
    # Alone, a node gets made-up sizes and indices. Only a complaint about its operands counts then.
    computed = [tensor for tensor in node.inputs if tensor and not tensor.constant]
    guessed = any(tensor.dynamic or tensor.type in ("int32", "int64") for tensor in computed)
    doubtful = (guessed and strict) if outcome.crashed else (guessed or strict)
    if doubtful and outcome.loaded and not (unconverted or is_about_operands(outcome)):
        return None
    silent = "it fails on them, and gives no message" if unconverted else outcome.cause
    return _Rejection(_said(outcome) or silent)


def _said(outcome: Outcome) -> str:
    return re.sub(r" ?Node (number 0 \(.*?\)|\S+ \(number 0\w?\)) failed.*", "", outcome.cause)


def _holds_for_any_shape(outcome: Outcome) -> bool:
    """Return whether a kernel's refusal holds for inputs of any shape.

    A kernel also says of a rank that it does not "support" it.
    """
    said = _said(outcome)
    return bool(_ABOUT_OPERANDS.search(said)) and (
        "type" in said.lower() or not _ABOUT_SHAPES.search(said)
    )


def _with_other_shapes(
    worker: Worker, alone: Model, shapeless: Collection[str]
) -> Iterator[EntryPoint]:
    """Yield other input shapes to try a node with.

    Most kernels take an input that is shaped like their output, or like their weights.
    """
    entry = main_entry(alone)
    shapes = (*(tensor.shape for tensor in alone.tensors()), *_PLAIN_SHAPES)
    for shape in filter(None, dict.fromkeys(shapes)) if worker.engine.resizes else ():
        inputs = [
            (name, replace(tensor, shape=shape, dynamic=()) if name in shapeless else tensor)
            for name, tensor in entry.inputs
        ]
        shaped = replace(entry, inputs=inputs)
        if seeded.fits(shaped, seeded.stored_size(shaped)):
            yield shaped
