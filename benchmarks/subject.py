"""One runtime under measurement: `subject.py MODULE FOLDER MODEL`.

It prints its start-up time and peak memory. Then, for each line that it reads, it prints the
fastest call of a short burst.
"""

import ctypes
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


def python_runtime():
    """Start up, pause, and then give a function that sets the inputs and one that invokes."""
    interpreter = importlib.import_module(module).Interpreter(model_path=model)
    interpreter.allocate_tensors()
    yield
    inputs = {d["index"]: np.ones(d["shape"], d["dtype"]) for d in interpreter.get_input_details()}
    yield lambda: [interpreter.set_tensor(*pair) for pair in inputs.items()], interpreter.invoke


def c_runtime():
    library, pointer = ctypes.CDLL(str(Path(folder, "libtensorflowlite_c.so"))), ctypes.c_void_p
    for name in ("ModelCreateFromFile", "InterpreterCreate", "InterpreterGetInputTensor"):
        getattr(library, f"TfLite{name}").restype = pointer
    loaded = pointer(library.TfLiteModelCreateFromFile(model.encode()))
    interpreter = pointer(library.TfLiteInterpreterCreate(loaded, None))
    assert library.TfLiteInterpreterAllocateTensors(interpreter) == 0
    yield
    library.TfLiteTypeGetName.restype, inputs = ctypes.c_char_p, []
    for index in range(library.TfLiteInterpreterGetInputTensorCount(interpreter)):
        tensor = pointer(library.TfLiteInterpreterGetInputTensor(interpreter, index))
        one = np.ones(
            1, library.TfLiteTypeGetName(library.TfLiteTensorType(tensor)).decode().lower()
        )
        size = library.TfLiteTensorByteSize(tensor)
        inputs.append((tensor, one.tobytes() * (size // one.nbytes), ctypes.c_size_t(size)))

    def invoke(function=library.TfLiteInterpreterInvoke):
        assert function(interpreter) == 0

    yield lambda: [library.TfLiteTensorCopyFromBuffer(*given) for given in inputs], invoke


start, steps = time.perf_counter(), c_runtime() if module == "c" else python_runtime()
next(steps)
start_up = time.perf_counter() - start
set_inputs, invoke = next(steps)


def call() -> float:
    set_inputs()
    start = time.perf_counter()
    invoke()
    return time.perf_counter() - start


call()
peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
print(json.dumps([start_up, 1024 * int(peak[1])]), flush=True)
for _ in sys.stdin:
    end, fastest = time.perf_counter() + BURST_SECONDS, call()
    while time.perf_counter() < end:
        fastest = min(fastest, call())
    print(fastest, flush=True)
