"""Validates a slim interpreter against stock LiteRT.

The reference runs start at once, in a thread, so that they overlap with linking.
"""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from resolver_gen.errors import InputError, UnsupportedError, ValidationError
from resolver_gen.litert.release import PACKAGE, Release
from resolver_gen.model.records import Model
from resolver_gen.text import counted, listed
from resolver_gen.validate import compare
from resolver_gen.validate.options import Validation, ValidationReport, report
from resolver_gen.validate.probe import lacks_kernel
from resolver_gen.validate.process import Engine, Worker
from resolver_gen.validate.reference import Baseline, Reference
from resolver_gen.validate.scenario import Outcome, Outputs, Scenario, entries
from resolver_gen.validate.seeded import refuse_huge_tensors
from resolver_gen.validate.supplied import supplied_scenarios

_MORE_PERTURBATIONS = (0x01, 0x33, 0x7F, 0x99, 0xCC, 0xFE)


@dataclass(frozen=True)
class Setup:
    """What both sides share. `command` starts the target's Python, if that is not this one."""

    models: Sequence[Model]
    release: Release
    xnnpack: bool
    supplied_ops: Collection[str]
    command: Sequence[str] | None
    scratch: Path
    lenient: bool = False
    """Whether a model that stock cannot run is merely left unchecked."""


def extra_imports(models: Sequence[Model]) -> list[str]:
    return ["ml_dtypes"] if any(t.type == "bfloat16" for m in models for t in m.tensors()) else []


class Stock:
    """Stock LiteRT's outputs for some models, worked out in the background."""

    def __init__(self, setup: Setup, options: Validation) -> None:
        self.setup, self.options = setup, options
        self.blocked = {
            model: sorted(needs)
            for model in setup.models
            if (needs := {node.opcode.name for node in model.nodes()} & {*setup.supplied_ops})
        }
        self._runnable = [model for model in setup.models if model not in self.blocked]
        for model in self._runnable:
            refuse_huge_tensors(model)
        ways_in = [(model, entry) for model in self._runnable for entry in entries(model)]
        self._supplied = supplied_scenarios(ways_in, options)
        self.refused: dict[Model, str] = {}
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        release = self.setup.release
        with ExitStack() as stack:
            pool = stack.enter_context(ThreadPoolExecutor(1))
            worker = stack.enter_context(
                self.worker("stock", f"{PACKAGE}.interpreter", release.root)
            )
            advice = "A slim build cannot run what stock LiteRT cannot."
            if self.setup.xnnpack:
                advice = "If XNNPACK is the cause, try --no-xnnpack."
            self.reference = Reference(worker, f"stock LiteRT {release.version}", advice)
            self._baselines = pool.submit(self._record)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def worker(self, kind: str, module: str, root: Path, allowed: Sequence[str] = ()) -> Worker:
        setup = self.setup
        engine = Engine(
            kind, module, str(root), setup.xnnpack, extra_imports(setup.models), allowed
        )
        return Worker(engine, setup.scratch, setup.command, self.options.timeout)

    def _record(self) -> list[Baseline]:
        found = []
        self.reference.worker.identity()
        for model in self._runnable:
            try:
                found += self.reference.baselines(
                    model, [s for s in self._supplied if s.model is model]
                )
            except UnsupportedError as error:
                if not self.setup.lenient:
                    raise
                self.refused[model] = str(error).partition("\n")[0]
        return found

    def baselines(self) -> list[Baseline]:
        return self._baselines.result()


class SlimCheck:
    """Runs the files that will ship, in a process that can import nothing else.

    `modules` are the names by which users import the interpreter.
    """

    def __init__(self, stock: Stock, modules: Sequence[str]) -> None:
        self.stock, self._root = stock, stock.setup.scratch / "slim"
        if stock.options.tensorflow and not find_spec("tensorflow"):
            raise InputError(
                "--reference tensorflow needs TensorFlow. "
                "Install resolver-gen with its `tensorflow` extra."
            )
        self._root.mkdir()
        packages = [module.partition(".")[0] for module in modules]
        self._worker = stock.worker("slim", modules[-1], self._root, packages)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._worker.__exit__()

    def run(self, files: Mapping[str, bytes], registered: Mapping[str, Model]) -> ValidationReport:
        """`registered` has, for each op that must be needed, a model that uses it."""
        for name, content in files.items():
            (self._root / name).parent.mkdir(exist_ok=True, parents=True)
            (self._root / name).write_bytes(content)
        stock = self.stock
        baselines = stock.baselines()
        results = [self._replay(baseline) for baseline in baselines]
        for model in stock.blocked:
            self._run(Scenario(model, "loading", []))
        registered = {op: model for op, model in registered.items() if model not in stock.refused}
        for op, model in registered.items():
            self._check_needed(op, model)

        count = sum(len(baseline.stable) for baseline in baselines)
        calls = sum(len(baseline.scenario.calls) for baseline in baselines)
        mode = "with" if stock.setup.xnnpack else "without"
        checked = [
            f"{counted(count, 'output')} of {counted(calls, 'call')} bit-identical to "
            f"{stock.reference.name} {mode} XNNPACK"
        ] * bool(baselines)
        checked += [f"no spare line among {counted(len(registered), 'registration')}"] * bool(
            registered
        )
        if stock.options.expected and baselines:
            checked.append(
                compare.require_expected(zip((b.scenario for b in baselines), results, strict=True))
            )
        warnings = _instability(baselines)
        if stock.options.tensorflow and baselines:
            warnings += self._check_tensorflow(baselines, results)
            checked.append(f"close to TensorFlow's interpreter ({compare.ACROSS_RUNTIMES})")
        not_checked = [
            f"{model} loads, but was not run, since only your application has {listed(ops)}"
            for model, ops in stock.blocked.items()
        ]
        not_checked += stock.refused.values()
        return report(count, checked, not_checked, warnings)

    def _run(self, scenario: Scenario) -> Outcome:
        outcome = self._worker.run(scenario, patience=3)
        if outcome.failure:
            advice = "" if lacks_kernel(outcome) else f" {_advice()}"
            raise ValidationError(
                f"{scenario.model}: the slim interpreter failed on {scenario.label}: "
                f"{outcome.failure}.{advice}"
            )
        return outcome

    def _replay(self, baseline: Baseline) -> Outputs:
        outcome, wanted = self._run(baseline.scenario), baseline.outcome.outputs

        def differing() -> list[tuple[int, int]]:
            return [
                k for k in baseline.stable if not compare.identical(outcome.outputs[k], wanted[k])
            ]

        # Two runs of a random op can agree by chance, so stock gets more before it is believed.
        for perturb in _MORE_PERTURBATIONS:
            if differing():
                baseline.repeat(self.stock.reference.worker, perturb)
        for key in differing():
            gap = compare.difference(*(compare.numbers(o[key]) for o in (outcome.outputs, wanted)))
            raise ValidationError(
                f"{baseline.scenario.place(key)} is not what stock LiteRT gives: {gap}. {_advice()}"
            )
        if outcome.delegated != baseline.outcome.delegated:
            raise ValidationError(
                f"{baseline.scenario.model}: XNNPACK takes other nodes than in stock LiteRT. "
                f"{_advice()}"
            )
        return outcome.outputs

    def _check_needed(self, op: str, model: Model) -> None:
        if not self._worker.run(Scenario(model, "loading", []), omit=op, allocate=True).failure:
            raise ValidationError(
                f"The resolver is not minimal: {model} runs without its line for {op}. "
                "Regenerate it with resolver-gen."
            )

    def _check_tensorflow(self, baselines: list[Baseline], results: list[Outputs]) -> list[str]:
        """Give the warnings."""
        setup, warnings = self.stock.setup, list[str]()
        engine = Engine("tensorflow", "tensorflow", xnnpack=setup.xnnpack)
        with Worker(engine, setup.scratch, timeout=self.stock.options.timeout) as worker:
            for baseline, outputs in zip(baselines, results, strict=True):
                scenario = baseline.scenario
                outcome = worker.run(scenario, patience=3)
                if outcome.failure:
                    raise UnsupportedError(
                        f"{scenario.model}: TensorFlow's interpreter cannot run it: "
                        f"{outcome.failure}. Upgrade TensorFlow, or drop --reference tensorflow."
                    )
                wanted = {key: compare.numbers(outcome.outputs[key]) for key in baseline.stable}
                excused = compare.require_close(scenario, outputs, wanted, "what TensorFlow gives")
                warnings += excused.values()
        return list(dict.fromkeys(warnings))


def _advice() -> str:
    return (
        "If the files were edited or copied, regenerate them. "
        "Otherwise try --keep-all-types, and report this as a bug."
    )


def _instability(baselines: list[Baseline]) -> list[str]:
    return [
        f"{b.scenario.model}: on {b.scenario.label}, stock LiteRT disagrees with itself on "
        f"{listed(sorted(set(map(b.scenario.output_name, b.unstable))))}, so that was not compared"
        for b in baselines
        if b.unstable
    ]
