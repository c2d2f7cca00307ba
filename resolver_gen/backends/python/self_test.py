"""Writes the script and the data with which a device checks its own build."""

import hashlib
import io
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from resolver_gen.output.render import render
from resolver_gen.validate.compare import ACROSS_RUNTIMES, numbers
from resolver_gen.validate.reference import Baseline
from resolver_gen.validate.rounding import choice_behind

FORMAT_VERSION = 1


def make_self_test(
    baselines: Sequence[Baseline], stem: str, resolver: str | None, *, foreign: bool
) -> dict[str, bytes]:
    """Store one run per way into each model.

    `resolver` is None for an installed wheel. `foreign` baselines are from another kind of machine,
    where a model may rightly make other choices.
    """
    arrays: dict[str, Any] = {}

    def store(array: Any) -> str:
        arrays[name := f"array{len(arrays)}"] = array
        return name

    runs, seen = [], set()
    for baseline in baselines:
        scenario, model, stable = baseline.scenario, baseline.scenario.model, baseline.stable
        if (way_in := (model, scenario.calls[-1].entry.signature)) in seen or not stable:
            continue
        seen.add(way_in)
        calls = []
        for number, call in enumerate(scenario.calls if model.is_stateful else scenario.calls[:1]):
            outputs = []
            for key in (key for key in stable if key[0] == number):
                name, tensor = call.entry.outputs[key[1]]
                if (value := numbers(baseline.outcome.outputs[key])).size:
                    allowed = ACROSS_RUNTIMES.allowed(value, scenario, key)
                    choice = choice_behind(model, tensor) if foreign else None
                    outputs.append([key[1], name, store(value), allowed, choice])
            inputs = [
                [name, store(v)]
                for (name, _), v in zip(call.entry.inputs, call.values, strict=True)
            ]
            calls.append({"signature": call.entry.signature, "inputs": inputs, "outputs": outputs})
        runs.append(
            {"model": model.name, "sha256": hashlib.sha256(model.data).hexdigest(), "calls": calls}
        )
    data = io.BytesIO()
    plan = json.dumps({"format": FORMAT_VERSION, "runs": runs})
    np.savez_compressed(data, plan=np.array(plan), **arrays)
    script = render("self_test.py", resolver=resolver, tolerance=ACROSS_RUNTIMES)
    return {f"{stem}.npz": data.getvalue(), f"{stem}.py": script}
