"""One runtime under measurement: `subject.py MODULE FOLDER MODEL`.

It prints its start-up time and peak memory. Then, for each line that it reads, it prints the
fastest call of a short burst.
"""

import importlib
import json
import re
import sys
import time
from pathlib import Path

import numpy as np

BURST_SECONDS = 0.03

module, folder, model = sys.argv[1:]
if module == "resolver":
    sys.path.insert(0, folder)
sys.dont_write_bytecode = False  # Installed packages have theirs.

start = time.perf_counter()
interpreter = importlib.import_module(module).Interpreter(model_path=model)
interpreter.allocate_tensors()
start_up = time.perf_counter() - start
inputs = {d["index"]: np.ones(d["shape"], d["dtype"]) for d in interpreter.get_input_details()}


def call() -> float:
    for index, value in inputs.items():
        interpreter.set_tensor(index, value)
    start = time.perf_counter()
    interpreter.invoke()
    return time.perf_counter() - start


call()
peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
print(json.dumps([start_up, 1024 * int(peak[1])]), flush=True)
for _ in sys.stdin:
    end, fastest = time.perf_counter() + BURST_SECONDS, call()
    while time.perf_counter() < end:
        fastest = min(fastest, call())
    print(fastest, flush=True)
