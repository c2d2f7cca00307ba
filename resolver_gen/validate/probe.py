"""Finds every node that a runtime's kernels reject, where the runtime would stop at the first.

Each node runs alone, as a model of its own, on the real kernels.
"""

import re
from collections.abc import Hashable, Iterable
from importlib.util import find_spec

from resolver_gen.errors import InputError, Problem
from resolver_gen.model.micro_types import CONVERT, needs_int8
from resolver_gen.model.reader import read_model
from resolver_gen.model.records import Model, Node
from resolver_gen.selection import problem
from resolver_gen.validate import seeded
from resolver_gen.validate.attempts import best_attempt
from resolver_gen.validate.process import Worker
from resolver_gen.validate.scenario import Outcome, main_entry

MOST_PROBES = 2000
_ADVICE = "Export the model with operand types and shapes that this runtime's kernels accept."
_CONTROL_FLOW = re.compile(
    r"IF|WHILE|CALL_ONCE|STABLEHLO_(WHILE|CASE|COMPOSITE|REDUCE|REDUCE_WINDOW|SCATTER|SORT)"
)
_ABOUT_OPERANDS = re.compile(
    r"type|support|constant|Num(In|Out)puts|(in|out)puts->size|num_(in|out)puts",
    re.IGNORECASE,
)
_NO_KERNEL = re.compile(r"Didn't find op|Failed to get registration")


def lacks_kernel(outcome: Outcome) -> bool:
    """Whether the runtime's Python build has no kernel for an op that the runtime itself has."""
    return bool(_NO_KERNEL.search(outcome.cause))


def is_about_operands(outcome: Outcome) -> bool:
    """Whether a failure names types or counts, which no other input could change."""
    return bool(_ABOUT_OPERANDS.search(outcome.cause))


def rejected_nodes(
    worker: Worker, model: Model, nodes: Iterable[Node], *, strict: bool = False
) -> list[Problem]:
    """With `strict`, give only the nodes that no other input could make work."""
    verdicts: dict[Hashable, str | None] = {}
    problems = []
    for node in filter(_can_stand_alone, nodes):
        key = _likeness(node)
        if key not in verdicts and len(verdicts) < MOST_PROBES:
            verdicts[key] = _rejection(worker, model, node, strict=strict)
        if reason := verdicts.get(key):
            problems.append(
                problem(model, node, (f"{_operands(node)}: {reason}", _advice(worker, node)))
            )
    return problems


def blame(worker: Worker, model: Model, failure: Outcome) -> list[Problem]:
    """The nodes behind a failure of the whole model."""
    if failure.hung or failure.is_out_of_arena:
        return []
    if problems := rejected_nodes(worker, model, model.nodes()):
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
        and not known.xnnpack
        and not _CONTROL_FLOW.fullmatch(known.name)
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


def _rejection(worker: Worker, model: Model, node: Node, *, strict: bool) -> str | None:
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
    # Alone, a node gets made-up sizes and indices. Only a complaint about its operands counts then.
    computed = [tensor for tensor in node.inputs if tensor and not tensor.constant]
    guessed = any(tensor.dynamic or tensor.type in ("int32", "int64") for tensor in computed)
    doubtful = (guessed and strict) if outcome.crashed else (guessed or strict)
    unconverted = worker.engine.kind == "micro" and needs_int8(node)
    if doubtful and outcome.loaded and not (unconverted or is_about_operands(outcome)):
        return None
    said = re.sub(r" ?Node (number 0 \(.*?\)|\S+ \(number 0\w?\)) failed.*", "", outcome.cause)
    return said or ("it fails on them, and gives no message" if unconverted else outcome.cause)
