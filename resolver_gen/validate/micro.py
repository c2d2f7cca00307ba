"""Runs models on the real TFLite Micro interpreter, and compares them with LiteRT."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from resolver_gen.errors import UnsupportedError
from resolver_gen.litert.package import installed
from resolver_gen.model.records import Model
from resolver_gen.selection import Runtime, missing_weights, objection
from resolver_gen.text import counted, listed
from resolver_gen.validate import compare, probe, seeded
from resolver_gen.validate.attempts import best_attempt
from resolver_gen.validate.options import Validation
from resolver_gen.validate.process import Engine, Worker
from resolver_gen.validate.reference import CALLS
from resolver_gen.validate.rounding import magnifier_behind
from resolver_gen.validate.scenario import Key, Outcome, Outputs, Scenario, main_entry
from resolver_gen.validate.stock import stock_engine
from resolver_gen.validate.user_inputs import user_scenarios
from resolver_gen.validate.verdict import Evidence, nothing_run

ENGINE = Engine("micro", "tflite_micro.python.tflite_micro.runtime")
NO_EXTRA = "no model was run on TFLite Micro: install resolver-gen with its `micro` extra"
STATEFUL_CALLS = 30
_HARDWARE_OPS = {"ethos-u"}
_ARENA_STEP = 16


def has_interpreter() -> bool:
    return find_spec("tflite_micro") is not None


def off_host_ops(model: Model, runtime: Runtime) -> list[str]:
    """Return the ops of a model that only the device or the application can run."""
    return sorted(
        {node.opcode.name for node in model.nodes()} & {*_HARDWARE_OPS, *runtime.supplied}
    )


def kernel_problems(worker: Worker, model: Model, runtime: Runtime) -> probe.Findings:
    """Probe the nodes that have a kernel, in a model that cannot run as a whole."""
    elsewhere = off_host_ops(model, runtime)
    absent = {code for code in model.opcodes if code.name in elsewhere or objection(code, runtime)}
    nodes = (node for node in model.nodes() if node.opcode not in absent)
    return probe.probe_nodes(worker, model, nodes, absent=absent)


def validate_micro(
    models: Sequence[Model], runtime: Runtime, options: Validation, scratch: Path
) -> tuple[Evidence, int | None]:
    """Return the evidence, and the largest arena that a model needs if all were measured."""
    if not has_interpreter():
        return nothing_run(models, NO_EXTRA), None
    evidence, package, arenas = Evidence(models), installed(), []
    runnable = [model for model in models if not off_host_ops(model, runtime)]
    supplied = user_scenarios([(model, main_entry(model)) for model in runnable], options)
    with ExitStack() as stack:
        micro = stack.enter_context(Worker(ENGINE, scratch, timeout=options.timeout))
        litert = None
        if package:
            engine = stock_engine(package, models, xnnpack=False)
            litert = stack.enter_context(Worker(engine, scratch, timeout=options.timeout))
        for model in models:
            if ops := listed(off_host_ops(model, runtime)):
                evidence.gaps.append(
                    (model, f"{model} was not run, since this machine has no {ops}")
                )
                continue
            seeded.refuse_huge_tensors(model)
            own = next((scenario for scenario in supplied if scenario.model is model), None)
            if arena := _check_model(micro, litert, model, own, evidence):
                arenas.append(arena)
    if arenas:
        evidence.checked.append(
            "Micro's Python wheel takes no resolver, so those runs check the models, "
            "and the manifest vouches for the header"
        )
    return evidence, max(arenas) if len(arenas) == len(models) else None


def _check_model(
    micro: Worker, litert: Worker | None, model: Model, own: Scenario | None, evidence: Evidence
) -> int | None:
    """Return the model's arena, if it ran."""
    if own:
        scenario, outcome = own, micro.run(own)
    else:
        calls = STATEFUL_CALLS if model.is_stateful else CALLS
        *_, scenario, outcome = best_attempt(micro, model, main_entry(model), calls)
    if outcome.failure and probe.lacks_kernel(outcome):
        gap = f"{model} was not run: in Micro's Python wheel, {outcome.cause}"
        evidence.gaps.append((model, gap))
        return None
    if outcome.is_out_of_arena:
        evidence.gaps.append((model, f"{model} was not run: {outcome.cause}"))
        return None
    if missing := missing_weights(model):  # Micro would run on whatever its arena holds.
        raise UnsupportedError(f"{model}: TFLite Micro cannot run it.", missing)
    if outcome.failure:
        raise UnsupportedError(
            f"{model}: TFLite Micro cannot run it: {outcome.cause}.",
            probe.blame(micro, model, outcome),
        )
    arena = _smallest_arena(micro, scenario, outcome.arena)
    evidence.checked.append(f"{model} runs on TFLite Micro, in an arena of {arena:,} bytes")
    if agreed := compare.require_expected(scenario, outcome.outputs):
        evidence.checked.append(compare.as_expected(len(agreed)))
    reference = litert.run(scenario) if litert else Outcome("it is not installed", loaded=False)
    if reference.failure:
        gap = f"{model} was not compared, since LiteRT cannot run it: {reference.failure}"
        evidence.gaps.append((model, gap))
    else:
        agreed |= _compare(scenario, outcome.outputs, reference.outputs, evidence)
    evidence.agreed[model] = len(agreed)
    return arena


def _compare(
    scenario: Scenario, outputs: Outputs, reference: Outputs, evidence: Evidence
) -> set[Key]:
    """Return the outputs that held values and agreed."""
    tolerance, model = compare.ACROSS_RUNTIMES, scenario.model
    # Micro keeps the shapes that the file states, where LiteRT works them out.
    wanted = {
        key: value.reshape(outputs[key].shape) if value.size == outputs[key].size else value
        for key, value in reference.items()
    }
    beyond = compare.beyond(scenario, outputs, wanted, tolerance)
    if beyond:  # The header only names kernels, so no difference is a fault of its own.
        gaps = {key: compare.distance(outputs[key], wanted[key]) for key in beyond}
        worst = max(gaps, key=gaps.__getitem__)
        unit = " steps" if scenario.tensor(worst).scale else ""
        how = "is stateful, and drifts" if model.is_stateful else "differs on Micro"
        cause = magnifier_behind(model, scenario.tensor(worst))
        evidence.warnings.append(
            f"{model} {how} from LiteRT by up to {gaps[worst]:.6g}{unit} over "
            f"{counted(len(scenario.calls), 'call')}, beyond the tolerance ({tolerance}). "
            + (
                f"The output follows {cause}, which can magnify rounding"
                if cause
                else "Rounding may not explain that, so test the model's accuracy on Micro"
            )
        )
    agreed = {key for key, value in wanted.items() if value.size and key not in beyond}
    empty = {key for key in wanted if key[1] not in {index for _, index in (*agreed, *beyond)}}
    evidence.gaps += compare.unconfirmed(scenario, beyond, "it is beyond the tolerance")
    evidence.gaps += compare.unconfirmed(scenario, empty, "it was empty")
    if agreed:
        evidence.checked.append(
            f"{counted(len(agreed), 'output')} close to LiteRT without XNNPACK ({tolerance})"
        )
    return agreed


def _smallest_arena(micro: Worker, scenario: Scenario, enough: int) -> int:
    """Find the smallest arena by bisection, since preparing a model can take more than the arena
    holds once it is done.
    """
    one_call = replace(scenario, calls=scenario.calls[:1])
    fails, works = 0, enough // _ARENA_STEP
    while works - fails > 1:
        middle = (fails + works) // 2
        if micro.run(one_call, arena=middle * _ARENA_STEP).failure:
            fails = middle
        else:
            works = middle
    return works * _ARENA_STEP
