"""Records a reference runtime's outputs for a model, in several kinds of run.

A runtime does not always agree with itself: some ops are random, and some return uninitialised
memory. So each scenario runs again with the heap filled differently, and what differs is dropped.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from resolver_gen.errors import UnsupportedError
from resolver_gen.model.records import Model
from resolver_gen.selection import missing_weights
from resolver_gen.validate import seeded
from resolver_gen.validate.attempts import (
    Attempt,
    best_attempts,
    entry_point,
    input_advice,
    opening_calls,
)
from resolver_gen.validate.batches import batches, joined, outputs_of, screen
from resolver_gen.validate.compare import identical
from resolver_gen.validate.probe import blame
from resolver_gen.validate.process import Worker
from resolver_gen.validate.scenario import Call, EntryPoint, Key, Outcome, Scenario

CALLS = 3


class _RefusalError(Exception):
    def __init__(self, message: str, outcome: Outcome) -> None:
        super().__init__(message)
        self.outcome = outcome


@dataclass
class Baseline:
    """The reference's outcome for one scenario. `unstable` holds the outputs that it varies on."""

    scenario: Scenario
    outcome: Outcome
    unstable: set[Key] = field(default_factory=set)
    failed_repeat: str | None = None

    def repeat(self, worker: Worker, perturb: int) -> None:
        again = worker.run(self.scenario, perturb=perturb, patience=3)
        if again.failure:  # It gave no other values, so the first ones stand.
            self.failed_repeat = again.failure
            return
        first = self.outcome.outputs
        self.unstable |= {key for key in first if not identical(first[key], again.outputs[key])}

    @property
    def stable(self) -> list[Key]:
        # An output that varied in one call may agree in another by mere chance.
        varying = {(self.scenario.calls[call].entry, index) for call, index in self.unstable}
        keys = self.outcome.outputs
        return [key for key in keys if (self.scenario.calls[key[0]].entry, key[1]) not in varying]

    @property
    def comparable(self) -> list[Key]:
        """The stable outputs that hold a value. Only these can show that something is right."""
        return [key for key in self.stable if self.outcome.outputs[key].size]

    def by_entry(self) -> Iterator["Baseline"]:
        """Split a baseline into one for each entry point that it calls.

        Each holds alone only if the model is not stateful.
        """
        calls, keeps_state = self.scenario.calls, self.scenario.model.keeps_state
        callers: dict[int, EntryPoint] = {}
        for entry, group in groupby(range(len(calls)), lambda number: calls[number].entry):
            if callers.setdefault(entry.subgraph, entry) is not entry and keeps_state:
                continue  # Another signature has drawn this subgraph's first random numbers.
            numbers = [*group]
            span = range(numbers[0], numbers[-1] + 1)
            label = self.scenario.label_of(span.start)
            scenario = Scenario(
                self.scenario.model, label, calls[span.start : span.stop], self.scenario.threads
            )
            outcome = replace(self.outcome, outputs=outputs_of(self.outcome, span))
            varying = {(0, index) for call, index in self.unstable if calls[call].entry is entry}
            yield Baseline(scenario, outcome, varying)


@dataclass
class Record:
    """A model's baselines, and a sentence on each kind of run that the reference failed."""

    model: Model
    baselines: list[Baseline] = field(default_factory=list)
    failed_runs: list[str] = field(default_factory=list)


class Reference:
    """A runtime whose outputs count as right. `name` is what messages call it."""

    def __init__(self, worker: Worker, name: str, advice: str) -> None:
        self.worker, self.name, self._advice = worker, name, advice

    def record(
        self, model: Model, entry_points: Sequence[EntryPoint], supplied: Sequence[Scenario] = ()
    ) -> Record:
        """Run the user's scenarios and seeded ones. If the runtime cannot, name the nodes."""
        record = Record(model)
        try:
            self._run_supplied(record, supplied)
            self._explore(record, entry_points)
        except _RefusalError as refusal:
            if missing := missing_weights(model):
                message = f"{model}: {self.name} cannot run it: its weights are not in its file."
                raise UnsupportedError(message, missing) from None
            problems = blame(self.worker, model, refusal.outcome)
            message = f"{model}: {self.name} {refusal} {self._advice}"
            raise UnsupportedError(message, problems) from None
        return record

    def _run_supplied(self, record: Record, supplied: Sequence[Scenario]) -> None:
        # Stored outputs are those of a new interpreter, whose state nothing else has touched.
        needs_new = any(s.expected for s in supplied) and record.model.keeps_state
        for batch in [[s] for s in supplied] if needs_new else batches(supplied):
            for scenario, outcome in self._run(record, batch).items():
                raise _cannot_run(scenario.calls[0].entry, scenario.label, outcome)

    def _run(
        self, record: Record, parts: Sequence[Scenario], before: Sequence[Call] = ()
    ) -> dict[Scenario, Outcome]:
        """Keep baselines for the parts that run, on one interpreter if it can.

        Return the others.
        """
        if not parts:
            return {}
        scenario = joined(parts, before)
        if not (outcome := self.worker.run(scenario)).failure:
            baseline = self._keep(record, scenario, outcome)
            if len(parts) > 1 and baseline.unstable and record.model.keeps_state:
                # One signature may have left random values where another reads.
                varying = {scenario.calls[call].entry for call, _ in baseline.unstable}
                self._run_each(record, [p for p in parts if p.calls[0].entry in varying], before)
            return {}
        if len(parts) == 1:
            return {parts[0]: outcome}
        outcomes = zip(parts, screen(self.worker, parts, before), strict=True)
        if not (failed := {part: outcome for part, outcome in outcomes if outcome.failure}):
            return self._run_each(record, parts, before)
        return failed | self._run(record, [part for part in parts if part not in failed], before)

    def _run_each(
        self, record: Record, parts: Sequence[Scenario], before: Sequence[Call]
    ) -> dict[Scenario, Outcome]:
        return dict(item for part in parts for item in self._run(record, [part], before).items())

    def _keep(self, record: Record, scenario: Scenario, outcome: Outcome) -> Baseline:
        record.baselines.append(baseline := Baseline(scenario, outcome))
        baseline.repeat(self.worker, 0xAA)
        return baseline

    def _try(
        self, record: Record, parts: Sequence[Scenario], before: Sequence[Call] = ()
    ) -> list[EntryPoint]:
        """Return the entry points on which the reference failed, and say so in the record."""
        failed = self._run(record, parts, before)
        for part, outcome in failed.items():
            self._note(record, part.label + part.calls[0].entry.suffix(record.model), outcome)
        return [part.calls[0].entry for part in failed]

    def _note(self, record: Record, where: str, outcome: Outcome) -> None:
        record.failed_runs.append(
            f"{record.model} was not compared on {where}, since {self.name} failed there: "
            f"{outcome.failure}"
        )

    def _explore(self, record: Record, entry_points: Sequence[EntryPoint]) -> None:
        """Add seeded scenarios for every entry point.

        One with supplied inputs may reject them all.
        """
        model, stuck = record.model, dict[EntryPoint, Outcome]()
        for batch in batches(entry_points):
            stuck |= self._explore_batch(record, batch, [])
        first_calls: dict[str | None, Call] = {}  # In an order in which they have run.
        for call in (call for baseline in record.baselines for call in baseline.scenario.calls):
            first_calls.setdefault(call.entry.signature, call)
        own = [first_calls[entry.signature] for entry in stuck if entry.signature in first_calls]
        for starts in batches(own):
            self._try(record, [Scenario(model, "your inputs, 2 threads", [c], 2) for c in starts])
        for batch in batches([entry for entry in stuck if entry.signature not in first_calls]):
            # A signature may need the state that another sets up.
            before = [*first_calls.values()]
            refused = self._explore_batch(record, batch, before) if before else stuck
            for entry, outcome in refused.items():
                raise _cannot_run(entry, "any generated input", outcome)
        if len(first_calls) > 1:
            in_turn = Scenario(model, "all signatures in turn", [*first_calls.values()] * 2)
            if (outcome := self.worker.run(in_turn)).failure:
                self._note(record, in_turn.stopping_point(outcome), outcome)
            else:
                self._keep(record, in_turn, outcome)

    def _explore_batch(
        self, record: Record, batch: Sequence[EntryPoint], before: list[Call]
    ) -> dict[EntryPoint, Outcome]:
        """Run the best input that is found, a second kind on two threads, and another size.

        Give the entry points that took no input.
        """
        attempts = best_attempts(self.worker, record.model, batch, CALLS, before)
        failed = {found.scenario: found.outcome for found in attempts if found.outcome.failure}
        if len(batch) == 1 and not (before or failed):  # The search has made this very run.
            self._keep(record, attempts[0].scenario, attempts[0].outcome)
        else:
            scenarios = [found.scenario for found in attempts if found.scenario not in failed]
            failed |= self._run(record, scenarios, before)
        pairs = zip(batch, attempts, strict=True)
        firsts = {entry: found for entry, found in pairs if found.scenario not in failed}
        self._try(record, [_threaded(entry, first) for entry, first in firsts.items()], before)
        resizings = {entry: _resizings(record, entry, first) for entry, first in firsts.items()}
        lead = before + opening_calls(firsts.values()) if len(batch) > 1 else before
        pending = [*firsts]
        while parts := [part for entry in pending if (part := next(resizings[entry], None))]:
            pending = self._try(record, parts, lead)
        return {scenario.calls[0].entry: outcome for scenario, outcome in failed.items()}


def _threaded(entry: EntryPoint, first: Attempt) -> Scenario:
    model = first.scenario.model
    other = seeded.KINDS[1] if first.kind == seeded.KINDS[0] else first.kind
    calls = seeded.make_calls(model, entry, other, first.size, 2)
    return Scenario(model, f"{other} inputs, 2 threads", calls, threads=2)


def _resizings(record: Record, entry: EntryPoint, first: Attempt) -> Iterator[Scenario]:
    """Yield the scenarios to try until one runs."""
    model = record.model
    for size in seeded.doubled(entry, first.size):
        label = f"inputs resized to {size}"
        if seeded.fits(entry, size):
            resized = seeded.make_calls(model, entry, first.kind, size, 1)
            yield Scenario(model, label, first.scenario.calls[:1] + resized)
        else:
            where = label + entry.suffix(model)
            record.failed_runs.append(f"{model} was not compared on {where}: too large")


def _cannot_run(entry: EntryPoint, inputs: str, outcome: Outcome) -> _RefusalError:
    patience = "If it needs longer, raise --timeout. " if outcome.hung else ""
    if not outcome.loaded:
        return _RefusalError(f"cannot load it: {outcome.failure}. {patience}".rstrip(), outcome)
    return _RefusalError(
        f"cannot run {entry_point(entry)} on {inputs}: {outcome.failure}. "
        f"{patience}{input_advice(entry)}",
        outcome,
    )
