"""Searches for generated inputs on which a model runs and gives values."""

from collections.abc import Generator, Iterable, Sequence
from typing import NamedTuple

from resolver_gen.model.records import Model
from resolver_gen.text import printable
from resolver_gen.validate import seeded
from resolver_gen.validate.batches import screen
from resolver_gen.validate.process import Worker
from resolver_gen.validate.scenario import Call, EntryPoint, Outcome, Scenario

_MEMORY_FOR_A_GUESS = 2_000_000_000
"""Beyond the model's own needs. Attention grows with the square of a length that we made up."""


class Attempt(NamedTuple):
    kind: str
    size: seeded.Size
    scenario: Scenario
    outcome: Outcome

    @property
    def filled(self) -> set[int]:
        """The outputs that held a value in some call."""
        return {index for (_, index), value in self.outcome.outputs.items() if value.size}


_Search = Generator[tuple[Scenario, seeded.Size], Outcome, Attempt]
"""Yields what to run next, is sent how that went, and returns the best."""


def best_attempt(
    worker: Worker, model: Model, entry: EntryPoint, calls: int = 1, *, any_run: bool = False
) -> Attempt:
    """Return the run that fills the most outputs, or else the first failure.

    Each kind of input grows until every output holds values. A kind that fills none gives way to
    the next. With `any_run`, the first run that succeeds will do.
    """
    return best_attempts(worker, model, [entry], calls, any_run=any_run)[0]


def best_attempts(
    worker: Worker,
    model: Model,
    batch: Sequence[EntryPoint],
    calls: int = 1,
    before: Sequence[Call] = (),
    *,
    any_run: bool = False,
) -> list[Attempt]:
    """Find inputs that run for several entry points.

    They take each step on one interpreter, after `before`.
    """
    resizes = worker.engine.resizes
    searches = {e: _search(model, e, calls, resizes=resizes, any_run=any_run) for e in batch}
    steps = {entry: next(search) for entry, search in searches.items()}
    found: dict[EntryPoint, Attempt] = {}
    while steps:
        scenarios, sizes = zip(*steps.values(), strict=True)
        lead = [*before, *opening_calls(found.values())]
        outcomes = screen(worker, scenarios, lead, _memory_limit(model, sizes))
        for entry, outcome in zip([*steps], outcomes, strict=True):
            try:
                steps[entry] = searches[entry].send(outcome)
            except StopIteration as end:
                found[entry] = end.value
                del steps[entry]
    return [found[entry] for entry in batch]


def opening_calls(attempts: Iterable[Attempt]) -> list[Call]:
    """Return one call of each entry point that ran.

    Another signature may need the state that they set up.
    """
    return [attempt.scenario.calls[0] for attempt in attempts if not attempt.outcome.failure]


def _search(
    model: Model, entry: EntryPoint, calls: int, *, resizes: bool, any_run: bool
) -> _Search:
    wanted = {
        index
        for index, (_, tensor) in enumerate(entry.outputs)
        if tensor.type not in ("resource", "variant") and not any_run
    }
    best: Attempt | None = None
    for kind in seeded.KINDS if entry.inputs else seeded.KINDS[:1]:
        for size in seeded.sizes(entry) if resizes else [seeded.stored_size(entry)]:
            values = seeded.make_calls(model, entry, kind, size, calls)
            scenario = Scenario(model, f"{kind} inputs", values)
            outcome = yield scenario, size
            attempt = Attempt(kind, size, scenario, outcome)
            best = max(best or attempt, attempt, key=_merit)
            if not outcome.loaded or (not outcome.failure and attempt.filled >= wanted):
                return best
            if outcome.hung:
                break
        if best and best.filled:
            break
    assert best
    return best


def _merit(attempt: Attempt) -> int:
    return -1 if attempt.outcome.failure else len(attempt.filled)


def _memory_limit(model: Model, sizes: Sequence[seeded.Size]) -> int | None:
    if max(size.length for size in sizes) <= max(seeded.SHORT_LENGTHS):
        return None
    return _MEMORY_FOR_A_GUESS + 4 * len(model.data) + seeded.working_bytes(model)


def entry_point(entry: EntryPoint) -> str:
    """The entry point's name, for a message that has named the model."""
    return f"its signature '{printable(entry.signature)}'" if entry.signature else "it"


def input_advice(entry: EntryPoint, *, resizes: bool = True) -> str:
    """Say how the user can give the inputs that could not be guessed."""
    advice = "If it needs particular inputs, give them with --inputs"
    for name, tensor in entry.inputs:
        if tensor.dynamic and resizes:
            axes = ",".join("N" if size < 0 else str(size) for size in tensor.shape_signature)
            return f"{advice}, or their shapes with --input-shape {printable(name)}={axes}."
    return f"{advice}."
