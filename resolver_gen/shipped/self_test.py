# Replays the stored calls on a client, and compares.

import hashlib
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

HERE = Path(__file__).resolve()


def find_model(run: dict[str, Any]) -> str:
    for path in [*map(Path, sys.argv[1:]), HERE.parent / run["model"], Path(run["model"])]:
        if path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == run["sha256"]:
            return str(path)
    sys.exit(f"FAIL: {run['model']!r} is missing or has changed. Give its path as an argument.")


def beside(name: str) -> str:
    if not HERE.with_name(name).is_file():
        sys.exit(f"FAIL: {name!r} is missing. Copy it along with this file.")
    return str(HERE.with_name(name))


def agrees(found: Any, wanted: Any, allowed: float) -> bool:
    if found.dtype == "V2":  # A bfloat16 is the top of a float32.
        found = (found.view("u2").astype("u4") << np.uint32(16)).view("f4")
    if found.shape != wanted.shape or wanted.dtype.kind in "Sb":
        return np.array_equal(found.astype(wanted.dtype.kind.replace("b", "?")), wanted)
    return np.allclose(found.astype(complex), wanted, rtol=0, atol=allowed, equal_nan=True)


def self_test(new_client: Callable[[Any, str], Any], subject: str | None) -> int:
    """`subject` names the file under test, unless that is installed. Give the exit code."""
    arrays = dict(np.load(beside(f"{HERE.stem}.npz")))
    compared, agreed, failed = 0, 0, False
    for run in json.loads(str(arrays["plan"]))["runs"]:
        client = new_client(subject and beside(subject), find_model(run))
        for call in run["calls"]:
            inputs = [(name, arrays[key]) for name, key in call["inputs"]]
            found = client.call(call["signature"], inputs, [end[:2] for end in call["outputs"]])
            for value, (_, name, key, allowed, choice) in zip(found, call["outputs"], strict=True):
                compared += 1
                gap = f"{run['model']!r}: {name!r} is off by more than {allowed:.3g}"
                if agrees(np.asarray(value), arrays[key], allowed):
                    agreed += 1
                elif choice:
                    print(f"WARNING: {gap}, but on this kind of CPU {choice} may choose otherwise")
                else:
                    failed = True
                    print(f"FAIL: {gap}")
    failed = failed or not agreed
    print(f"{'FAIL' if failed else 'OK'}: {agreed} of {compared} outputs agree")
    return 1 if failed else 0
