"""Lets the scenarios of several signatures share an interpreter.

Loading a model takes time in line with its signatures. So with an interpreter for each, validation
would take time in line with their square.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from resolver_gen.validate.process import Worker
from resolver_gen.validate.scenario import Call, Outcome, Outputs, Scenario

MOST_BATCHES = 8
"""Up to this many signatures, each has its interpreters to itself."""
_T = TypeVar("_T")


def batches(items: Sequence[_T]) -> list[Sequence[_T]]:
    count = min(len(items), MOST_BATCHES)
    return [items[n * len(items) // count : (n + 1) * len(items) // count] for n in range(count)]


def joined(parts: Sequence[Scenario], before: Sequence[Call] = ()) -> Scenario:
    """Return one scenario that makes the calls of `before`, and then those of each part."""
    expected = {
        (span[call], index): value
        for part, span in _spans(parts, before)
        for (call, index), value in part.expected.items()
    }
    calls = [*before, *(call for part in parts for call in part.calls)]
    labels = {part.calls[0].entry: part.label for part in parts}
    label = parts[0].label if len({*labels.values()}) == 1 else "generated inputs"
    return replace(parts[0], label=label, calls=calls, expected=expected, entry_labels=labels)


def outputs_of(outcome: Outcome, calls: range) -> Outputs:
    """Return the outputs of some calls, numbered from the first of those."""
    items = outcome.outputs.items()
    return {(call - calls.start, index): value for (call, index), value in items if call in calls}


def screen(
    worker: Worker,
    parts: Sequence[Scenario],
    before: Sequence[Call] = (),
    memory: int | None = None,
) -> list[Outcome]:
    """Find which parts run and what they give, with few loads. Each calls one entry point.

    A failure may be the after-effect of another part. So it is believed only once a part has
    failed in the same words, but for their numbers, on an interpreter of its own.
    """

    def alone(part: Scenario) -> Outcome:
        outcome = worker.run(joined([part], before), memory=memory)
        span = range(len(before), len(before) + len(part.calls))
        return replace(outcome, outputs=outputs_of(outcome, span))

    if len(parts) <= 1:
        return [*map(alone, parts)]
    whole = worker.run(joined(parts, before), memory=memory, keep_going=True)
    if not whole.loaded:
        return [whole] * len(parts)
    if whole.failure:  # A crash or a hang, which took the others' results with it.
        ends = (
            n for n, (_, span) in enumerate(_spans(parts, before)) if whole.calls_made < span.stop
        )
        at = next(ends, len(parts) - 1)
        earlier, later = (screen(worker, p, before, memory) for p in (parts[:at], parts[at + 1 :]))
        return [*earlier, alone(parts[at]), *later]
    if any(call < len(before) for call in whole.errors):
        return [*map(alone, parts)]
    outcomes: list[Outcome] = []
    believed: dict[str, Outcome] = {}
    for part, span in _spans(parts, before):
        error = next((whole.errors[call] for call in span if call in whole.errors), None)
        if error is None:
            outcomes.append(replace(whole, outputs=outputs_of(whole, span), errors={}))
        elif like := believed.get(_wording(error)):
            outcomes.append(replace(like, failure=error))
        else:
            outcomes.append(outcome := alone(part))
            if outcome.failure:
                believed[_wording(outcome.failure)] = outcome
    return outcomes


def _wording(failure: str) -> str:
    return re.sub(r"\d+", "0", failure)


def _spans(parts: Sequence[Scenario], before: Sequence[Call]) -> Iterator[tuple[Scenario, range]]:
    """Yield each part, with the numbers that its calls have once they are joined."""
    start = len(before)
    for part in parts:
        yield part, range(start, start := start + len(part.calls))
