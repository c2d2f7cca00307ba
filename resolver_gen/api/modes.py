"""Builds each mode, and measures what it costs in bytes and in time."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import mkdtemp

from resolver_gen.backends import named
from resolver_gen.backends.python.api import python_api
from resolver_gen.backends.python.bundle import CLIENT, make_bundle
from resolver_gen.backends.slim import Deployment, SlimBackend
from resolver_gen.backends.workload import LinkedLibrary, Workload
from resolver_gen.errors import InputError, UnsupportedError
from resolver_gen.litert.package import StockPackage
from resolver_gen.model.records import Model
from resolver_gen.reports import Footprint
from resolver_gen.scratch import scratch_folder
from resolver_gen.spec import BuildSpec
from resolver_gen.stages import Progress, stage
from resolver_gen.validate.options import Validation
from resolver_gen.validate.process import Engine, Worker
from resolver_gen.validate.seeded import refuse_huge_tensors
from resolver_gen.validate.stock import extra_imports, stock_engine
from resolver_gen.validate.timing import Timing, Trials


@dataclass(frozen=True)
class Mode:
    """The size and the speed of one mode.

    `seconds` has inference time by model. What could not be had is None, with a `note`.

    For stock, `compared` names what the bytes are those of.
    """

    name: str
    bytes: int | None
    seconds: dict[str, float | None]
    note: str = ""
    compared: str | None = None


def deployed(
    spec: BuildSpec, models: Sequence[Model], stack: ExitStack
) -> tuple[Deployment, Footprint]:
    """Link the library of a build for one platform, without running or writing it."""
    scratch = stack.enter_context(scratch_folder())
    backend: SlimBackend = named(spec.format).load()(spec, models, scratch, stack)
    (deployment,) = backend.link(backend.select()).deployments
    deployment.library.verify()  # That puts it into the cache, for the build that may follow.
    return deployment, backend.footprint(deployment)


def compare_modes(
    spec: BuildSpec, models: Sequence[Model], options: Validation, progress: Progress
) -> tuple[list[Mode], dict[str, dict[str, tuple[int, ...]]]]:
    """Also give, by model, the shape of each input that was timed."""
    if not spec.xnnpack or not spec.fallback:
        raise InputError("--compare builds every mode. Drop --no-xnnpack and --no-fallback.")
    specs = {
        "default": spec,
        "--no-fallback": replace(spec, fallback=False),
        "--no-xnnpack": replace(spec, xnnpack=False),
    }
    trials = Trials(models, options)
    built, refused, labels = {}, [], [model.label for model in models]
    with ExitStack() as stack:
        for name, mode in specs.items():
            try:
                with stage(f"Linking {name}", progress):
                    built[name], footprint = deployed(mode, models, stack)
            except UnsupportedError as error:
                if not built:
                    raise
                cause = error.problems[0] if error.problems else error
                refused.append(Mode(name, None, dict.fromkeys(labels), str(cause)))
        default = built["default"].workload
        sizes = {"stock": footprint.stock_bytes}
        sizes |= {name: deployment.installed_bytes for name, deployment in built.items()}
        timings = [Timing([None] * len(sizes), {})] * len(models)
        note = f"not timed, since {default.platform.name} cannot run here"
        scratch = stack.enter_context(scratch_folder())
        if default.can_run and (stock := default.reference(scratch)).runs_here:
            with stage("Timing", progress):
                workloads = [each.workload for each in built.values()]
                timings = _timings(stock, workloads, trials, stack)
            note = "a model that does not run on generated inputs is not timed"
    times = zip(*(timing.seconds for timing in timings), strict=True)
    modes = [
        Mode(name, size, dict(zip(labels, seconds, strict=True)), "" if all(seconds) else note)
        for (name, size), seconds in zip(sizes.items(), times, strict=True)
    ]
    modes[0] = replace(modes[0], compared=footprint.stock or "the ai-edge-litert package")
    shapes = {
        label: each.shapes for label, each in zip(labels, timings, strict=True) if each.shapes
    }
    return modes + refused, shapes


def _timings(
    stock: StockPackage, workloads: Sequence[Workload], trials: Trials, stack: ExitStack
) -> list[Timing]:
    """Time stock and each build on each model.

    Every format has the same kernels as the Python one.
    """
    models = trials.models
    scratch, imports = stack.enter_context(scratch_folder()), extra_imports(models)
    engines = [stock_engine(stock, models, xnnpack=True)]
    for workload in (replace(each, platform=stock.platform) for each in workloads):
        root = Path(mkdtemp(dir=scratch))
        bundle = make_bundle([LinkedLibrary(workload, workload.link(python_api()).verify())])
        for name, data in bundle.files("resolver.py", workload.platform.name).items():
            (root / name).write_bytes(data)
        kind, modules = CLIENT
        engines.append(Engine(kind, modules[-1], str(root), workload.xnnpack, imports, modules))
    workers = [stack.enter_context(Worker(engine, scratch)) for engine in engines]
    for model in models:
        refuse_huge_tensors(model)
    return [trials.time(workers, model) for model in models]
