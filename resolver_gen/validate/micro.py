"""Runs models on the real TFLite Micro interpreter, and compares them with LiteRT."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path

from resolver_gen.errors import Problem, UnsupportedError
from resolver_gen.litert.release import PACKAGE, installed
from resolver_gen.model.records import Model
from resolver_gen.selection import Runtime, objection
from resolver_gen.text import counted, listed
from resolver_gen.validate import compare, probe, seeded
from resolver_gen.validate.options import Validation, ValidationReport, report
from resolver_gen.validate.process import Engine, Worker
from resolver_gen.validate.reference import CALLS
from resolver_gen.validate.scenario import Outcome, Outputs, Scenario, main_entry
from resolver_gen.validate.supplied import supplied_scenarios

ENGINE = Engine("micro", "tflite_micro.python.tflite_micro.runtime")
NO_EXTRA = "no model was run on TFLite Micro: install resolver-gen with its `micro` extra"
STATEFUL_CALLS = 30
_HARDWARE_OPS = {"ethos-u"}
_ARENA_STEP = 16


def has_interpreter() -> bool:
    return find_spec("tflite_micro") is not None


def off_host_ops(model: Model, runtime: Runtime) -> list[str]:
    """The ops of a model that only the device or the application can run."""
    return sorted(
        {node.opcode.name for node in model.nodes()} & {*_HARDWARE_OPS, *runtime.supplied}
    )


def kernel_problems(worker: Worker, model: Model, runtime: Runtime) -> list[Problem]:
    """Probe the nodes that have a kernel, in a model that cannot run as a whole."""
    nodes = (node for node in model.nodes() if not objection(node.opcode, runtime))
    elsewhere = off_host_ops(model, runtime)
    return probe.rejected_nodes(worker, model, (n for n in nodes if n.opcode.name not in elsewhere))


@dataclass
class _Findings:
    outputs: int = 0
    arenas: list[int] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def validate_micro(
    models: Sequence[Model], runtime: Runtime, options: Validation, scratch: Path
) -> tuple[ValidationReport, int | None]:
    """Give the report, and the largest arena that a model needs if all were measured."""
    if not has_interpreter():
        return report(0, [], [NO_EXTRA]), None
    found, release = _Findings(), installed()
    runnable = [model for model in models if not off_host_ops(model, runtime)]
    supplied = supplied_scenarios([(model, main_entry(model)) for model in runnable], options)
    with ExitStack() as stack:
        micro = stack.enter_context(Worker(ENGINE, scratch, timeout=options.timeout))
        litert = None
        if release:
            engine = Engine("stock", f"{PACKAGE}.interpreter", str(release.root), xnnpack=False)
            litert = stack.enter_context(Worker(engine, scratch, timeout=options.timeout))
        for model in models:
            if model not in runnable:
                ops = listed(off_host_ops(model, runtime))
                found.not_checked.append(f"{model} was not run, since this machine has no {ops}")
                continue
            seeded.refuse_huge_tensors(model)
            _check_model(micro, litert, model, [s for s in supplied if s.model is model], found)
    if found.checked:
        found.checked.append(
            "Micro's Python wheel takes no resolver, so those runs check the models, "
            "and the manifest vouches for the header"
        )
    arena = max(found.arenas) if len(found.arenas) == len(models) else None
    return report(found.outputs, found.checked, found.not_checked, found.warnings), arena


def _check_model(
    micro: Worker, litert: Worker | None, model: Model, supplied: list[Scenario], found: _Findings
) -> None:
    runs = [(scenario, micro.run(scenario)) for scenario in supplied] or [
        probe.first_accepted(micro, model, STATEFUL_CALLS if model.is_stateful else CALLS)
    ]
    scenario, outcome = runs[0]
    if outcome.failure and probe.lacks_kernel(outcome):
        found.not_checked.append(f"{model} was not run: in Micro's Python wheel, {outcome.cause}")
        return
    if outcome.failure:
        raise UnsupportedError(
            f"{model}: TFLite Micro cannot run it: {outcome.cause}.",
            probe.blame(micro, model, outcome),
        )
    found.arenas.append(_smallest_arena(micro, scenario))
    found.checked.append(f"{model} runs on TFLite Micro, in an arena of {found.arenas[-1]:,} bytes")
    if scenario.expected:
        found.checked.append(compare.require_expected([(scenario, outcome.outputs)]))
    reference = litert.run(scenario) if litert else Outcome("it is not installed", loaded=False)
    if reference.failure:
        found.not_checked.append(
            f"{model} was not compared, since LiteRT cannot run it: {reference.failure}"
        )
    else:
        _compare(scenario, outcome.outputs, reference.outputs, found)


def _compare(scenario: Scenario, outputs: Outputs, reference: Outputs, found: _Findings) -> None:
    tolerance, model = compare.ACROSS_RUNTIMES, scenario.model
    # Micro keeps the shapes that the file states, where LiteRT works them out.
    wanted = {
        key: value.reshape(outputs[key].shape) if value.size == outputs[key].size else value
        for key, value in reference.items()
    }
    if model.is_stateful and (beyond := compare.beyond(scenario, outputs, wanted, tolerance)):
        gaps = {key: compare.distance(outputs[key], wanted[key]) for key in beyond}
        worst = max(gaps, key=gaps.__getitem__)
        unit = " steps" if scenario.tensor(worst).scale else ""
        found.warnings.append(
            f"{model} is stateful, and drifts from LiteRT by up to {gaps[worst]:.6g}{unit} over "
            f"{counted(len(scenario.calls), 'call')}, beyond the tolerance ({tolerance})"
        )
        return
    excused = compare.require_close(scenario, outputs, wanted, "on Micro what LiteRT gives")
    found.warnings += dict.fromkeys(excused.values())
    count = len(wanted) - len(excused)
    found.outputs += count
    found.checked.append(
        f"{counted(count, 'output')} close to LiteRT without XNNPACK ({tolerance})"
    )


def _smallest_arena(micro: Worker, scenario: Scenario) -> int:
    """Bisect: preparing a model can take more than the arena holds once it is done."""
    one_call = replace(scenario, calls=scenario.calls[:1])
    fails, works = 0, seeded.ample_arena(scenario.model) // _ARENA_STEP
    while works - fails > 1:
        middle = (fails + works) // 2
        if micro.run(one_call, arena=middle * _ARENA_STEP).failure:
            fails = middle
        else:
            works = middle
    return works * _ARENA_STEP
