"""Times a model's inference on several runtimes, side by side."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from resolver_gen.errors import InputError
from resolver_gen.model.records import Model
from resolver_gen.validate.attempts import best_attempt
from resolver_gen.validate.options import Validation
from resolver_gen.validate.process import Worker
from resolver_gen.validate.scenario import Scenario, entries
from resolver_gen.validate.shapes import shaped_entries
from resolver_gen.validate.user_inputs import user_scenarios

_TURNS = 3


class Timing(NamedTuple):
    """The fastest call on each runtime, or None where it fails, and the shapes of its inputs."""

    seconds: list[float | None]
    shapes: dict[str, tuple[int, ...]]


class Trials:
    """Chooses the call to time: the first on the user's inputs, or else one on generated ones."""

    def __init__(self, models: Sequence[Model], options: Validation) -> None:
        self.models = models
        self._entry_points = shaped_entries(models, options.input_shapes)
        self._supplied = user_scenarios([(m, e) for m in models for e in entries(m)], options)

    def time(self, workers: Sequence[Worker], model: Model) -> Timing:
        """Time a model on each worker.

        The workers take turns, so that a slow spell of the machine falls on all alike.
        """
        if not (scenario := self._scenario(workers[0], model)):
            return Timing([None] * len(workers), {})
        turns = [
            [worker.run(scenario, task="time", perturb=0, patience=3).seconds for worker in workers]
            for _ in range(_TURNS)
        ]
        seconds = [min(filter(None, times), default=None) for times in zip(*turns, strict=True)]
        return Timing(seconds, scenario.calls[0].shapes)

    def _scenario(self, stock: Worker, model: Model) -> Scenario | None:
        for given in (scenario for scenario in self._supplied if scenario.model is model):
            if failure := stock.run(first := replace(given, calls=given.calls[:1])).failure:
                raise InputError(
                    f"{model}: stock LiteRT cannot run it on your inputs: {failure}. Check "
                    "--inputs against what the model was made for."
                )
            return first
        # A signature whose shape the user has given is the one that they want timed.
        plain = {entry.signature: entry.inputs for entry in entries(model)}
        entry_points = sorted(
            self._entry_points[model], key=lambda e: e.inputs == plain[e.signature]
        )
        attempts = (best_attempt(stock, model, entry, any_run=True) for entry in entry_points)
        return next((each.scenario for each in attempts if not each.outcome.failure), None)
