"""Finds inputs that a reference runtime accepts, and records its outputs for them.

A runtime does not always agree with itself: some ops are random, and some return uninitialised
memory. So each scenario runs again with the heap filled differently, and what differs is dropped.
"""

from dataclasses import dataclass, replace

from resolver_gen.errors import UnsupportedError
from resolver_gen.model.records import Model
from resolver_gen.text import printable
from resolver_gen.validate import seeded
from resolver_gen.validate.compare import identical
from resolver_gen.validate.probe import attempts, blame
from resolver_gen.validate.process import Worker
from resolver_gen.validate.scenario import Call, Entry, Outcome, Scenario, entries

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
    unstable: set[tuple[int, int]]

    def repeat(self, worker: Worker, perturb: int) -> None:
        again = worker.run(self.scenario, perturb=perturb, patience=3)
        self.unstable |= {
            key
            for key, value in self.outcome.outputs.items()
            if key not in again.outputs or not identical(value, again.outputs[key])
        }

    @property
    def stable(self) -> list[tuple[int, int]]:
        # An output that varied in one call may agree in another by mere chance.
        varying = {(self.scenario.calls[call].entry, index) for call, index in self.unstable}
        keys = self.outcome.outputs
        return [key for key in keys if (self.scenario.calls[key[0]].entry, key[1]) not in varying]


class Reference:
    """A runtime whose outputs count as right. `name` is what messages call it."""

    def __init__(self, worker: Worker, name: str, advice: str) -> None:
        self.worker, self.name, self._advice = worker, name, advice

    def _baseline(self, scenario: Scenario, outcome: Outcome) -> Baseline:
        baseline = Baseline(scenario, outcome, set())
        baseline.repeat(self.worker, 0xAA)
        return baseline

    def _accepted(self, scenarios: list[Scenario]) -> list[Baseline]:
        runs = ((scenario, self.worker.run(scenario)) for scenario in scenarios)
        return [self._baseline(*run) for run in runs if not run[1].failure]

    def baselines(self, model: Model, supplied: list[Scenario]) -> list[Baseline]:
        """Run the user's scenarios and seeded ones. If the runtime cannot, name the nodes."""
        try:
            return self._explore(model, [self._require(scenario) for scenario in supplied])
        except _RefusalError as refusal:
            problems = blame(self.worker, model, refusal.outcome)
            raise UnsupportedError(
                f"{model}: {self.name} {refusal} {self._advice}", problems
            ) from None

    def _require(self, scenario: Scenario) -> Baseline:
        outcome = self.worker.run(scenario)
        if outcome.failure:
            raise _cannot_run(scenario.calls[0].entry, scenario.label, outcome)
        return self._baseline(scenario, outcome)

    def _explore(self, model: Model, covered: list[Baseline]) -> list[Baseline]:
        """Add seeded scenarios for every way in. One that `covered` has may reject them all."""
        found, stuck = list(covered), []
        for entry in entries(model):
            try:
                found += self._explore_entry(model, entry, [])
            except _RefusalError as error:
                stuck.append((entry, error))
        first_calls = {
            b.scenario.calls[0].entry.signature: b.scenario.calls[0] for b in found[::-1]
        }
        for entry, refusal in stuck:
            if entry.signature in first_calls:
                continue
            if not first_calls:
                raise refusal
            # A signature may need the state that another sets up.
            found += self._explore_entry(model, entry, list(first_calls.values()))
        if len(first_calls) > 1:
            found += self._accepted(
                [Scenario(model, "all signatures in turn", [*first_calls.values()] * 2)]
            )
        return found

    def _explore_entry(self, model: Model, entry: Entry, before: list[Call]) -> list[Baseline]:
        """Run the first accepted input, a second kind on two threads, and another size."""
        failures = []
        for kind, size, scenario, outcome in attempts(self.worker, model, entry, before, CALLS):
            if not outcome.failure:
                first = self._baseline(scenario, outcome)
                return [first, *self._variations(scenario, entry, kind, size, before)]
            failures.append(outcome)
        raise _cannot_run(entry, "any generated input", failures[0])

    def _variations(
        self, first: Scenario, entry: Entry, kind: str, size: int | None, before: list[Call]
    ) -> list[Baseline]:
        other = seeded.KINDS[1] if kind == seeded.KINDS[0] else kind
        calls = before + seeded.make_calls(first.model, entry, other, size, 2)
        variations = [replace(first, label=f"{other} inputs, 2 threads", calls=calls, threads=2)]
        for larger in [n for n in seeded.sizes(entry) if (n or 0) > (size or 0)][:1]:
            calls = first.calls[: len(before) + 1] + seeded.make_calls(
                first.model, entry, kind, larger, 1
            )
            variations.append(replace(first, label="resized inputs", calls=calls))
        return self._accepted(variations)


def _cannot_run(entry: Entry, inputs: str, outcome: Outcome) -> _RefusalError:
    if not outcome.loaded:
        return _RefusalError(f"cannot load it: {outcome.failure}.", outcome)
    what = f"its signature '{printable(entry.signature)}'" if entry.signature else "it"
    advice = "If it needs longer, raise --timeout. " if outcome.hung else ""
    return _RefusalError(
        f"cannot run {what} on {inputs}: {outcome.failure}. "
        f"{advice}If it needs particular inputs, give them with --inputs.",
        outcome,
    )
