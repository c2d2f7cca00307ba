"""Says whether models will run on a runtime, or with an existing resolver."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from resolver_gen.errors import InputError, Problem
from resolver_gen.existing.compare import compare_resolver
from resolver_gen.existing.read import read_resolver
from resolver_gen.litert.release import PACKAGE, installed
from resolver_gen.manifest import LITERT_RELEASES
from resolver_gen.model.records import Model
from resolver_gen.model.sources import Paths, StrPath, open_models
from resolver_gen.output.publish import scratch_folder
from resolver_gen.selection import MICRO, TFLITE, Runtime, find_problems, objection
from resolver_gen.text import listed, printable
from resolver_gen.validate import micro, probe
from resolver_gen.validate.process import Engine, Worker
from resolver_gen.validate.scenario import entries
from resolver_gen.validate.seeded import refuse_huge_tensors
from resolver_gen.validate.session import extra_imports

RUNTIMES = ("litert", MICRO, TFLITE)


@dataclass(frozen=True)
class CheckReport:
    """The models pass if there are no `problems`. `against` names what they were held against."""

    against: tuple[str, ...]
    problems: tuple[Problem, ...]
    warnings: tuple[str, ...] = ()
    not_checked: tuple[str, ...] = ()


def check(
    models: Paths,
    *,
    runtime: str | None = None,
    resolver: StrPath | None = None,
    xnnpack: bool = True,
    custom_ops: Collection[str] = (),
) -> CheckReport:
    """Hold models against a runtime, a resolver file, or both. With neither, against LiteRT.

    `runtime` is `litert`, `micro` or `tflite-2.14`. The resolver file is read, never run.
    """
    if runtime not in (None, *RUNTIMES):
        raise InputError(
            f"--runtime {printable(runtime)} is unknown. Use one of {listed(RUNTIMES)}."
        )
    loaded = open_models(models)
    report = CheckReport((), ())
    if runtime or not resolver:
        if runtime in (None, "litert"):
            local = installed()
            runtime = local.manifest_key if local else LITERT_RELEASES[-1]
        report = runtime_problems(loaded, Runtime(str(runtime), xnnpack, custom_ops))
    if not resolver:
        return report
    problems, warnings = compare_resolver(loaded, read_resolver(Path(resolver)), custom_ops)
    against = (*report.against, str(resolver))
    return CheckReport(against, (*report.problems, *problems), tuple(warnings), report.not_checked)


def runtime_problems(models: Sequence[Model], runtime: Runtime) -> CheckReport:
    """Look each op up in the manifest, then let the real kernels judge the operands."""
    lacking = {m: find_problems([m], lambda opcode: objection(opcode, runtime)) for m in models}
    problems = [problem for found in lacking.values() for problem in found]
    not_checked = []
    if engine := _engine(models, runtime):
        with scratch_folder() as scratch, Worker(engine, scratch) as worker:
            for model in models:
                refuse_huge_tensors(model)
                if elsewhere := micro.off_host_ops(model, runtime):
                    not_checked.append(
                        f"{model} was not run whole: this machine has no {listed(elsewhere)}"
                    )
                if elsewhere or lacking[model]:
                    problems += micro.kernel_problems(worker, model, runtime)
                else:
                    problems += _run_whole(worker, model, runtime, not_checked)
    else:
        why = micro.NO_EXTRA if runtime.key == MICRO else f"the kernels of {runtime} are not here"
        not_checked.append(f"operand types and counts, since {why}")
    order = {model.label: index for index, model in enumerate(models)}
    problems.sort(key=lambda p: (order[p.model], p.subgraph or 0, p.node or 0))
    return CheckReport((str(runtime),), tuple(problems), not_checked=tuple(not_checked))


def _engine(models: Sequence[Model], runtime: Runtime) -> Engine | None:
    if runtime.key == MICRO:
        return micro.ENGINE if micro.has_interpreter() else None
    if runtime.key == TFLITE or not (release := installed()):
        return None
    return Engine(
        "stock", f"{PACKAGE}.interpreter", str(release.root), runtime.xnnpack, extra_imports(models)
    )


def _run_whole(
    worker: Worker, model: Model, runtime: Runtime, not_checked: list[str]
) -> list[Problem]:
    for entry in [None] if runtime.key == MICRO else entries(model):
        _, outcome = probe.first_accepted(worker, model, entry=entry)
        if outcome.failure and probe.lacks_kernel(outcome):
            not_checked.append(f"{model} was not run whole: in the Python wheel, {outcome.cause}")
            return probe.rejected_nodes(worker, model, model.nodes())
        if outcome.failure:
            advice = "Export the model again, or choose another runtime."
            whole = Problem(
                model.label, None, None, "", "", f"{runtime} cannot run it: {outcome.cause}", advice
            )
            return probe.blame(worker, model, outcome) or [whole]
    # A branch that this run did not take has not met its kernels yet.
    return probe.rejected_nodes(worker, model, (node for node in model.nodes() if node.subgraph))
