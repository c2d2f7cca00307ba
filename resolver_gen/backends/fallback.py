"""Finds the ops that can do without their builtin kernel, for `--no-fallback`.

XNNPACK's delegate picks its nodes from the model alone, and never looks at the CPU or at an input.
So stock LiteRT is asked to prepare each model, and to say which ops the delegate left. Nothing is
invoked.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from resolver_gen.backends.workload import Workload
from resolver_gen.errors import InputError
from resolver_gen.litert.cuts import facts_of
from resolver_gen.litert.package import StockPackage, package_here
from resolver_gen.model.records import Model, Opcode
from resolver_gen.model.signatures import as_stock_would_need_it
from resolver_gen.validate.process import Worker
from resolver_gen.validate.scenario import Scenario
from resolver_gen.validate.stock import stock_engine

_HALF = re.compile("b?float16")
_UNPACK_CONSTANTS = ("DEQUANTIZE", "DENSIFY")


@dataclass(frozen=True)
class Delegation:
    ops: frozenset[str]
    """The builtin ops of which XNNPACK takes every node."""
    warnings: tuple[str, ...]


def find_delegation(
    workloads: Sequence[Workload], scratch: Path, timeout: float | None
) -> Delegation:
    """Ask stock which ops XNNPACK takes whole.

    XNNPACK takes the same nodes on every CPU, so any workload that runs will do.
    """
    workload = max(workloads, key=lambda each: (each.package.runs_here, each.can_run))
    command = workload.python_command
    package = (
        workload.reference(scratch) if command else _same_release_here(workload.package, scratch)
    )
    ops, warnings = {entry.name for entry in workload.selection.builtins}, []
    with Worker(stock_engine(package, (), xnnpack=True), scratch, command, timeout) as worker:
        for model in workload.models:
            left = ops_left(worker, model)
            if isinstance(left, str):
                warnings.append(f"--no-fallback keeps every kernel of {model}, since {left}")
                left = {node.opcode.name for node in model.nodes()}
            ops -= left
    if not ops and not warnings:
        warnings.append("--no-fallback saves nothing, since XNNPACK leaves some node of every op")
    return Delegation(frozenset(ops), tuple(warnings))


def ops_left(worker: Worker, model: Model) -> set[str] | str:
    """Return the ops that builtin kernels will run, or why that is not known."""
    for op, traits in facts_of([model]).items():
        if op not in _UNPACK_CONSTANTS and any(map(_HALF.match, traits)):
            return "XNNPACK gives up on half precision where the CPU lacks it"
    outcome = worker.run(Scenario(as_stock_would_need_it(model), "preparing", []), task="prepare")
    if outcome.failure:
        return f"it cannot be prepared as it stands: {outcome.failure}"
    return {Opcode(code, 1).name for code in outcome.builtin_codes}


def _same_release_here(package: StockPackage, scratch: Path) -> StockPackage:
    if here := package if package.runs_here else package_here(package.version, scratch):
        return here
    raise InputError(
        f"--no-fallback needs LiteRT {package.version} on this machine, to see what XNNPACK "
        "takes. Install that release of ai-edge-litert, or use --target-python."
    )
