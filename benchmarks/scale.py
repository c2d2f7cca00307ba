"""Measures `inspect` and an unvalidated build at one size of model and at ten times that size."""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.large import cost, long_chain, write_with_weights

COMMANDS = {"inspect": ["inspect"], "build": ["--no-validate"]}

with tempfile.TemporaryDirectory() as folder:
    model = Path(folder, "model.tflite")
    print("| Model | " + " | ".join(COMMANDS) + " |\n| --- | ---: | ---: |")
    for unit, size in (("bytes of weights", 300_000_000), ("nodes", 10_000)):
        for count in (size, 10 * size):
            if unit == "nodes":
                model.write_bytes(long_chain(count))
            else:
                write_with_weights(model, count)
            costs = (cost(*command, model, cwd=folder) for command in COMMANDS.values())
            cells = (f"{seconds:.2f} s, {memory / 1e6:.0f} MB" for seconds, memory in costs)
            print(f"| {count:,} {unit} | {' | '.join(cells)} |")
