"""Runs a model that `unflex` rewrote, and compares it with each reference that there is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path

from resolver_gen.errors import ValidationError
from resolver_gen.litert.package import StockPackage
from resolver_gen.model.records import Model
from resolver_gen.text import counted, printable
from resolver_gen.validate import compare
from resolver_gen.validate.options import Validation
from resolver_gen.validate.process import Engine, Worker
from resolver_gen.validate.reference import Baseline, Reference
from resolver_gen.validate.scenario import Key, entries
from resolver_gen.validate.seeded import refuse_huge_tensors
from resolver_gen.validate.shapes import shaped_entries
from resolver_gen.validate.stock import stock_engine
from resolver_gen.validate.user_inputs import user_scenarios
from resolver_gen.validate.verdict import Evidence

_LAST_WITH_FLEX = 2, 18
_TENSORFLOW_PATIENCE = 12
_FLOAT_MODELS = compare.Tolerance(share=0.001, steps=0)
_HOW_TO_COMPARE = (
    "no reference confirmed its outputs. Give --source with the Keras model or SavedModel, "
    "--inputs with --expected, or --flex-python with a Python that has tensorflow 2.18"
)


@dataclass(frozen=True)
class _Judge:
    """A runtime that gives the right outputs for the original model."""

    name: str
    engine: Engine
    command: Sequence[str] | None = None


@dataclass(frozen=True)
class References:
    """`source` is a Keras model or a SavedModel. `flex_python` has the Flex delegate."""

    source: Path | None
    flex_python: Sequence[str]

    def judges(self) -> Iterator[_Judge]:
        if self.source:
            engine = Engine("source", "tensorflow", source=str(self.source.absolute()))
            yield _Judge(f"TensorFlow on {printable(self.source)}", engine)
        if self.flex_python or _has_the_flex_delegate():
            engine = Engine("tensorflow", "tensorflow", xnnpack=False)
            yield _Judge("TensorFlow's Flex delegate", engine, self.flex_python)


def _has_the_flex_delegate() -> bool:
    found = (
        d for name in ("tensorflow", "tensorflow-cpu") for d in metadata.distributions(name=name)
    )
    return any((*map(int, each.version.split(".")[:2]),) <= _LAST_WITH_FLEX for each in found)


def validate_rewrite(
    original: Model,
    result: Model,
    package: StockPackage,
    references: References,
    options: Validation,
    scratch: Path,
) -> Evidence:
    evidence = Evidence([result])
    baselines = _run(result, package, options, scratch, evidence)
    confirmed = {id(b): compare.require_expected(b.scenario, b.outcome.outputs) for b in baselines}
    if count := sum(map(len, confirmed.values())):
        evidence.checked.append(compare.as_expected(count))
    for judge in references.judges():
        with Worker(judge.engine, scratch, judge.command, options.timeout) as worker:
            agreed = {id(b): _compare(b, original, judge, worker, evidence) for b in baselines}
        for key, outputs in agreed.items():
            confirmed[key] |= outputs
        if count := sum(map(len, agreed.values())):
            tolerance = _tolerance(original)
            evidence.checked.append(
                f"{counted(count, 'output')} as {judge.name} gives ({tolerance})"
            )
    evidence.agreed[result] = sum(map(len, confirmed.values()))
    if not evidence.agreed[result]:
        evidence.gaps.append((result, f"{result}: {_HOW_TO_COMPARE}"))
        return evidence
    names = {b.scenario.output_name(key) for b in baselines for key in confirmed[id(b)]}
    for baseline in baselines:
        others = [
            k for k in baseline.outcome.outputs if baseline.scenario.output_name(k) not in names
        ]
        evidence.gaps += compare.unconfirmed(baseline.scenario, others, "no reference gave it")
    return evidence


def _run(
    model: Model, package: StockPackage, options: Validation, scratch: Path, evidence: Evidence
) -> list[Baseline]:
    """Run the model with XNNPACK, as most applications will, and without it."""
    refuse_huge_tensors(model)
    entry_points = shaped_entries([model], options.input_shapes)[model]
    supplied = user_scenarios([(model, entry) for entry in entries(model)], options)
    name, baselines = f"stock LiteRT {package.version}", []
    advice = "If the original runs on those inputs, report this as a bug."
    for xnnpack in (True, False):
        engine = stock_engine(package, [model], xnnpack=xnnpack)
        with Worker(engine, scratch, timeout=options.timeout) as worker:
            reference = Reference(worker, name if xnnpack else f"{name} without XNNPACK", advice)
            record = reference.record(model, entry_points, supplied)
        evidence.gaps += [(model, text) for text in record.failed_runs]
        baselines += record.baselines
    calls = sum(len(baseline.scenario.calls) for baseline in baselines)
    evidence.checked.append(f"{counted(calls, 'call')} ran on {name}, with and without XNNPACK")
    return baselines


def _is_lossy(model: Model) -> bool:
    """Return whether quantization or random ops may part it from a reference, by any amount."""
    is_random = model.keeps_state and not model.is_stateful
    return is_random or any(t.scale or t.type == "float16" for t in model.tensors())


def _tolerance(model: Model) -> compare.Tolerance:
    return compare.ACROSS_RUNTIMES if _is_lossy(model) else _FLOAT_MODELS


def _compare(
    baseline: Baseline, original: Model, judge: _Judge, worker: Worker, evidence: Evidence
) -> set[Key]:
    """Return the outputs that hold values, and agree with a judge's."""
    scenario = baseline.scenario
    outcome = worker.run(replace(scenario, model=original), patience=_TENSORFLOW_PATIENCE)
    if outcome.failure:
        where = scenario.stopping_point(outcome)
        text = (
            f"{original} was not compared on {where}, since {judge.name} failed: {outcome.failure}"
        )
        evidence.gaps.append((scenario.model, text))
        return set()
    outputs = baseline.outcome.outputs
    keys = [key for key in baseline.stable if outputs[key].size or outcome.outputs[key].size]
    wanted = {key: compare.numbers(outcome.outputs[key]) for key in keys}
    differing = compare.beyond(scenario, outputs, wanted, _tolerance(original))
    for key, gap in differing.items():
        if not _is_lossy(original):
            raise ValidationError(
                f"{scenario.place(key)} is not what {judge.name} gives: {gap}. If that is the "
                "same model, report this as a bug."
            )
    why = f"that of {judge.name} differs, which quantization or a random op may explain"
    evidence.gaps += compare.unconfirmed(scenario, differing, why)
    return {*keys} - {*differing}
