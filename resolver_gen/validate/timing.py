"""Times a model's inference on several runtimes, side by side."""

from collections.abc import Sequence

from resolver_gen.model.records import Model
from resolver_gen.validate.attempts import best_attempt
from resolver_gen.validate.process import Worker
from resolver_gen.validate.scenario import entries

_TURNS = 3


def inference_seconds(workers: Sequence[Worker], model: Model) -> list[float | None]:
    """The fastest call of the model's first way in that runs, on one thread. None if it fails.

    The workers take turns, so that a slow spell of the machine falls on all of them alike.
    """
    attempts = (best_attempt(workers[0], model, entry, any_run=True) for entry in entries(model))
    scenario = next((a.scenario for a in attempts if not a.outcome.failure), None)
    if scenario is None:
        return [None] * len(workers)
    turns = [
        [worker.run(scenario, task="time", perturb=0, patience=3).seconds for worker in workers]
        for _ in range(_TURNS)
    ]
    return [min(filter(None, times), default=None) for times in zip(*turns, strict=True)]
