"""Writes the data with which `shipped/self_test.py` checks a build on its device."""

import hashlib
import io
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from resolver_gen.model.records import Model
from resolver_gen.parsing import PARSER
from resolver_gen.validate.compare import ACROSS_RUNTIMES, numbers
from resolver_gen.validate.reference import Baseline
from resolver_gen.validate.rounding import magnifier_behind

FORMAT_VERSION = 1


def self_test_data(baselines: Sequence[Baseline], *, foreign: bool) -> bytes:
    """Store one run per entry point of each model.

    `foreign` baselines are from another kind of machine, whose rounding a model may magnify.
    """
    arrays: dict[str, Any] = {}

    def store(array: Any) -> str:
        arrays[name := f"array{len(arrays)}"] = array
        return name

    runs, seen = [], set()
    for baseline in baselines:
        scenario, model, comparable = (
            baseline.scenario,
            baseline.scenario.model,
            baseline.comparable,
        )
        if (entry_point := (model, scenario.calls[-1].entry.signature)) in seen:
            continue
        seen.add(entry_point)
        calls = []
        for number in range(len(scenario.calls)) if model.is_stateful else [comparable[0][0]]:
            call, outputs = scenario.calls[number], []
            for key in (key for key in comparable if key[0] == number):
                name, tensor = call.entry.outputs[key[1]]
                value = numbers(baseline.outcome.outputs[key])
                allowed = ACROSS_RUNTIMES.allowed(value, scenario, key)
                choice = magnifier_behind(model, tensor) if foreign else None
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
    return data.getvalue()


def is_self_test_of(path: Path, models: Sequence[Model]) -> bool:
    """Return whether it was made from these very files.

    Its outputs depend on the CPU, so cannot tell.
    """
    try:
        with PARSER, np.load(path) as arrays:
            stored = {run["sha256"] for run in json.loads(str(arrays["plan"]))["runs"]}
    except Exception:  # Whatever is wrong with it, a build mends it.
        return False
    return bool(stored) and stored <= {hashlib.sha256(model.data).hexdigest() for model in models}


def is_self_test_data(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()[:1] == ["plan.npy"]
    except zipfile.BadZipFile:
        return False
