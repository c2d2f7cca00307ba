"""Records a reference runtime's outputs for a model, in several kinds of run.

A runtime does not always agree with itself: some ops are random, and some return uninitialised
memory. So each scenario runs again with the heap filled differently, and what differs is dropped.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from resolver_gen.errors import UnsupportedError
from resolver_gen.model.records import Model
from resolver_gen.selection import external_weights
from resolver_gen.validate import seeded
from resolver_gen.validate.attempts import Attempt, best_attempt, input_advice, way_in
from resolver_gen.validate.compare import identical
from resolver_gen.validate.probe import blame
from resolver_gen.validate.process import Worker
from resolver_gen.validate.scenario import Call, Entry, Key, Outcome, Scenario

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
    def telling(self) -> list[Key]:
        """The stable outputs that hold a value. Only these can show that something is right."""
        return [key for key in self.stable if self.outcome.outputs[key].size]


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
        self, model: Model, ways_in: Sequence[Entry], supplied: Sequence[Scenario] = ()
    ) -> Record:
        """Run the user's scenarios and seeded ones. If the runtime cannot, name the nodes."""
        record = Record(model)
        try:
            for scenario in supplied:
                if (outcome := self.worker.run(scenario)).failure:
                    raise _cannot_run(scenario.calls[0].entry, scenario.label, outcome)
                self._keep(record, scenario, outcome)
            self._explore(record, ways_in)
        except _RefusalError as refusal:
            if outside := external_weights(model):
                message = (
                    f"{model}: {self.name} cannot run it: its weights are in an external buffer."
                )
                raise UnsupportedError(message, outside) from None
            problems = blame(self.worker, model, refusal.outcome)
            message = f"{model}: {self.name} {refusal} {self._advice}"
            raise UnsupportedError(message, problems) from None
        return record

    def _keep(self, record: Record, scenario: Scenario, outcome: Outcome) -> None:
        record.baselines.append(Baseline(scenario, outcome))
        record.baselines[-1].repeat(self.worker, 0xAA)

    def _try(self, record: Record, scenario: Scenario) -> bool:
        outcome = self.worker.run(scenario)
        if outcome.failure:
            record.failed_runs.append(
                f"{record.model} was not compared on {scenario.label}, since {self.name} failed "
                f"there: {outcome.failure}"
            )
        else:
            self._keep(record, scenario, outcome)
        return not outcome.failure

    def _explore(self, record: Record, ways_in: Sequence[Entry]) -> None:
        """Add seeded scenarios for every way in. One with supplied inputs may reject them all."""
        stuck = []
        for entry in ways_in:
            try:
                self._explore_entry(record, entry, [])
            except _RefusalError as error:
                stuck.append((entry, error))
        starts = (baseline.scenario.calls[0] for baseline in reversed(record.baselines))
        first_calls = {call.entry.signature: call for call in starts}
        for entry, refusal in stuck:
            if own := first_calls.get(entry.signature):
                self._try(record, Scenario(record.model, "your inputs, 2 threads", [own], 2))
            elif first_calls:  # A signature may need the state that another sets up.
                self._explore_entry(record, entry, list(first_calls.values()))
            else:
                raise refusal
        if len(first_calls) > 1:
            calls = [*first_calls.values()] * 2
            self._try(record, Scenario(record.model, "all signatures in turn", calls))

    def _explore_entry(self, record: Record, entry: Entry, before: list[Call]) -> None:
        """Run the best input that is found, a second kind on two threads, and another size."""
        first = best_attempt(self.worker, record.model, entry, CALLS, before)
        if first.outcome.failure:
            raise _cannot_run(entry, "any generated input", first.outcome)
        self._keep(record, first.scenario, first.outcome)
        other = seeded.KINDS[1] if first.kind == seeded.KINDS[0] else first.kind
        calls = before + seeded.make_calls(record.model, entry, other, first.size, 2)
        self._try(record, Scenario(record.model, f"{other} inputs, 2 threads", calls, threads=2))
        self._resize(record, entry, first, len(before))

    def _resize(self, record: Record, entry: Entry, first: Attempt, lead: int) -> None:
        for size in seeded.doubled(entry, first.size):
            label = f"inputs resized to {size}"
            if not seeded.fits(entry, size):
                record.failed_runs.append(f"{record.model} was not compared on {label}: too large")
                continue
            resized = seeded.make_calls(record.model, entry, first.kind, size, 1)
            calls = first.scenario.calls[: lead + 1] + resized
            if self._try(record, Scenario(record.model, label, calls)):
                return


def _cannot_run(entry: Entry, inputs: str, outcome: Outcome) -> _RefusalError:
    if not outcome.loaded:
        return _RefusalError(f"cannot load it: {outcome.failure}.", outcome)
    patience = "If it needs longer, raise --timeout. " if outcome.hung else ""
    return _RefusalError(
        f"cannot run {way_in(entry)} on {inputs}: {outcome.failure}. "
        f"{patience}{input_advice(entry)}",
        outcome,
    )
