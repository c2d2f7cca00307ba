"""Compares a slim build with stock LiteRT."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple, Self

from resolver_gen.errors import InputError, UnsupportedError, ValidationError
from resolver_gen.text import counted, listed, listed_shapes
from resolver_gen.validate import compare
from resolver_gen.validate.attempts import input_advice
from resolver_gen.validate.probe import lacks_kernel
from resolver_gen.validate.process import Engine, Worker
from resolver_gen.validate.reference import Baseline, Record
from resolver_gen.validate.scenario import Key, Outcome, Outputs, Scenario, entries
from resolver_gen.validate.stock import Stock, extra_imports
from resolver_gen.validate.verdict import Evidence

_MORE_PERTURBATIONS = (0x01, 0x33, 0x7F, 0x99, 0xCC, 0xFE)
_ADVICE = (
    "If the files were edited or copied, regenerate them. Otherwise try --keep-all-types, and "
    "report this as a bug."
)


class Client(NamedTuple):
    """How a worker calls a build. `kind` is an `Engine`'s.

    `modules` are those that the build's files provide. The last is the one that is called.
    """

    kind: str
    modules: Sequence[str]


def start_worker(stock: Stock, client: Client) -> Worker:
    """Start a worker for a build whose files are yet to be installed."""
    setup, (kind, modules) = stock.setup, client
    root, imports = mkdtemp(prefix="slim", dir=setup.scratch), extra_imports(setup.models)
    packages = [module.partition(".")[0] for module in modules]
    return stock.worker(Engine(kind, modules[-1], root, setup.xnnpack, imports, packages))


def install(files: Mapping[str, bytes], worker: Worker) -> None:
    for name, content in files.items():
        path = Path(worker.engine.root, name)
        path.parent.mkdir(exist_ok=True, parents=True)
        path.write_bytes(content)


class SlimCheck:
    """Runs the files that will ship, in a process that can import nothing else."""

    def __init__(self, stock: Stock, client: Client) -> None:
        self.stock = stock
        if stock.options.tensorflow and not find_spec("tensorflow"):
            raise InputError(
                "--reference tensorflow needs TensorFlow. Install resolver-gen with its "
                "`tensorflow` extra."
            )
        self.worker = start_worker(stock, client)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.worker.__exit__()

    def run(self, files: Mapping[str, bytes]) -> Evidence:
        """Raise `ValidationError` at the first difference."""
        install(files, self.worker)
        stock = self.stock
        runs = [(b, self._replay(b)) for record in stock.records() for b in record.baselines]
        evidence = limits_of_stock(stock)
        for model, ops in stock.blocked.items():
            self._run(Scenario(model, "loading", []))
            gap = f"{model} loads, but was not run, since only your application has {listed(ops)}"
            evidence.gaps.append((model, gap))
        self._count(runs, evidence)
        evidence.checked += _largest_shapes(stock.records())
        if count := sum(len(compare.require_expected(b.scenario, found)) for b, found in runs):
            evidence.checked.append(compare.as_expected(count))
        if stock.options.tensorflow and runs:
            self._check_tensorflow(runs, evidence)
        return evidence

    def _count(self, runs: Sequence[tuple[Baseline, Outputs]], evidence: Evidence) -> None:
        stock = self.stock
        for record in stock.records():
            evidence.agreed[record.model] = sum(len(b.comparable) for b in record.baselines)
        evidence.checked += self._identical_to(stock.reference.name, [b for b, _ in runs])

    def _identical_to(self, name: str, baselines: Sequence[Baseline]) -> list[str]:
        count = sum(len(baseline.comparable) for baseline in baselines)
        calls = sum(len({call for call, _ in baseline.comparable}) for baseline in baselines)
        line = (
            f"{counted(count, 'output')} of {counted(calls, 'call')} bit-identical to {name} "
            f"{'with' if self.stock.setup.xnnpack else 'without'} XNNPACK"
        )
        return [line] if count else []

    def _run(self, scenario: Scenario, worker: Worker | None = None) -> Outcome:
        outcome = (worker or self.worker).run(scenario, patience=3)
        if outcome.failure:
            has_advice = lacks_kernel(outcome) or "--no-fallback" in outcome.failure
            advice = "" if has_advice else f" {_ADVICE}"
            raise ValidationError(
                f"{scenario.model}: the slim interpreter failed on "
                f"{scenario.stopping_point(outcome)}: {outcome.failure}.{advice}"
            )
        return outcome

    def _replay(self, baseline: Baseline) -> Outputs:
        return self._require_identical(baseline, self.stock.reference.worker, "stock LiteRT")

    def _require_identical(self, baseline: Baseline, reference: Worker, name: str) -> Outputs:
        outcome, wanted = self._run(baseline.scenario), baseline.outcome.outputs

        def differing() -> list[Key]:
            return [
                k for k in baseline.stable if not compare.identical(outcome.outputs[k], wanted[k])
            ]

        # Two runs of a random op can agree by chance, so stock gets more before it is believed.
        for perturb in _MORE_PERTURBATIONS:
            if differing():
                baseline.repeat(reference, perturb)
        for key in differing():
            gap = compare.difference(*(compare.numbers(o[key]) for o in (outcome.outputs, wanted)))
            raise ValidationError(
                f"{baseline.scenario.place(key)} is not what {name} gives: {gap}. {_ADVICE}"
            )
        is_main_kept = 0 not in baseline.scenario.model.left_out
        if is_main_kept and outcome.delegated != baseline.outcome.delegated:
            raise ValidationError(
                f"{baseline.scenario.model}: XNNPACK takes other nodes than in {name}. {_ADVICE}"
            )
        return outcome.outputs

    def _check_tensorflow(self, runs: list[tuple[Baseline, Outputs]], evidence: Evidence) -> None:
        setup, count = self.stock.setup, 0
        engine = Engine("tensorflow", "tensorflow", xnnpack=setup.xnnpack)
        with Worker(engine, setup.scratch, timeout=self.stock.options.timeout) as worker:
            for baseline, outputs in runs:
                scenario = baseline.scenario
                outcome = worker.run(scenario, patience=3)
                if outcome.failure:
                    raise UnsupportedError(
                        f"{scenario.model}: TensorFlow's interpreter cannot run it: "
                        f"{outcome.failure}. Upgrade TensorFlow, or drop --reference tensorflow."
                    )
                wanted = {key: compare.numbers(outcome.outputs[key]) for key in baseline.stable}
                excused = compare.require_close(scenario, outputs, wanted, "what TensorFlow gives")
                evidence.warnings += excused.values()
                evidence.gaps += compare.unconfirmed(scenario, excused, "TensorFlow's differs")
                count += len({*baseline.comparable} - {*excused})
        if count:
            evidence.checked.append(
                f"{counted(count, 'output')} close to TensorFlow's interpreter "
                f"({compare.ACROSS_RUNTIMES})"
            )


def limits_of_stock(stock: Stock) -> Evidence:
    """Return the evidence of what stock gave nothing to compare with."""
    evidence = Evidence(stock.setup.models)
    if not stock.setup.package.suits_the_target:
        evidence.limits.append("stock ran in this Python, since it has no wheel for the target's")
    for record in stock.records():
        gaps = [*record.failed_runs, *_outputs_never_compared(record)]
        evidence.gaps += [(record.model, gap) for gap in gaps]
        evidence.warnings += _doubts_about_stock(record)
    return evidence


def _largest_shapes(records: Sequence[Record]) -> Iterator[str]:
    """Name the largest inputs that ran, for each model with a dynamic axis.

    A short input reaches less code than a long one.
    """
    for record in records:
        calls = [call for baseline in record.baselines for call in baseline.scenario.calls]
        if calls and any(entry.is_dynamic for entry in entries(record.model)):
            largest = max(calls, key=lambda call: sum(value.size for value in call.values))
            where = largest.entry.suffix(record.model)
            yield (
                f"{record.model}: the largest inputs that ran{where} were "
                f"{listed_shapes(largest.shapes)}"
            )


def _outputs_never_compared(record: Record) -> Iterator[str]:
    reasons: dict[tuple[str | None, int], str] = {}
    compared = set()
    for baseline in record.baselines:
        scenario, stable = baseline.scenario, {*baseline.stable}
        for key, value in baseline.outcome.outputs.items():
            entry = scenario.calls[key[0]].entry
            output = entry.signature, key[1]
            start = f"{record.model}: output '{scenario.output_name(key)}' was not compared, since"
            if key not in stable:
                reasons[output] = f"{start} stock LiteRT gives other values each time"
            elif value.size:
                compared.add(output)
            else:
                advice = f". {input_advice(entry).removesuffix('.')}" if entry.inputs else ""
                reasons.setdefault(output, f"{start} it was empty on every input{advice}")
    return (reason for output, reason in reasons.items() if output not in compared)


def _doubts_about_stock(record: Record) -> Iterator[str]:
    for baseline in record.baselines:
        start = f"{record.model}: on {baseline.scenario.label}, stock LiteRT"
        if baseline.unstable:
            names = listed(sorted(set(map(baseline.scenario.output_name, baseline.unstable))))
            yield f"{start} disagrees with itself on {names}, so that was not compared"
        if baseline.failed_repeat:
            yield f"{start} ran once, but not again: {baseline.failed_repeat}"
