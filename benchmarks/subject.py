"""One runtime under measurement: `subject.py MODULE FOLDER MODEL`.

For each line that it reads, it prints the fastest round (set, invoke, get) of a short burst, and
the fastest load of the model.
"""

import ctypes
import importlib
import math
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

BURST_SECONDS = 0.03

module, folder, model = sys.argv[1:]
if module == "resolver":
    sys.path.insert(0, folder)
sys.dont_write_bytecode = False  # Installed packages have theirs.


def python_runtime():
    """A function that makes a round, and one that loads the model."""
    load = partial(importlib.import_module(module).Interpreter, model_path=model)
    interpreter = load()
    interpreter.allocate_tensors()
    inputs = {d["index"]: np.ones(d["shape"], d["dtype"]) for d in interpreter.get_input_details()}
    outputs = [details["index"] for details in interpreter.get_output_details()]

    def one_round():
        for index, value in inputs.items():
            interpreter.set_tensor(index, value)
        interpreter.invoke()
        for index in outputs:
            interpreter.get_tensor(index)

    return one_round, load


def c_runtime():
    library, pointer = ctypes.CDLL(str(Path(folder, "libtensorflowlite_c.so"))), ctypes.c_void_p
    for name in ("ModelCreateFromFile", "InterpreterCreate"):
        getattr(library, f"TfLite{name}").restype = pointer
    library.TfLiteTypeGetName.restype = ctypes.c_char_p
    loaded = pointer(library.TfLiteModelCreateFromFile(model.encode()))
    interpreter = pointer(library.TfLiteInterpreterCreate(loaded, None))
    assert library.TfLiteInterpreterAllocateTensors(interpreter) == 0
    invoke = partial(library.TfLiteInterpreterInvoke, interpreter)

    def copies(side, copy):
        get = getattr(library, f"TfLiteInterpreterGet{side}Tensor")
        get.restype = pointer
        for index in range(getattr(library, f"TfLiteInterpreterGet{side}TensorCount")(interpreter)):
            tensor = pointer(get(interpreter, index))
            name = library.TfLiteTypeGetName(library.TfLiteTensorType(tensor)).decode().lower()
            one, size = np.ones(1, name).tobytes(), library.TfLiteTensorByteSize(tensor)
            buffer = ctypes.create_string_buffer(one * (size // len(one)), size)
            yield partial(copy, tensor, buffer, ctypes.c_size_t(size))

    def set_and_invoke():
        return [*copies("Input", library.TfLiteTensorCopyFromBuffer), invoke]

    # The first call may move the tensors, and an output may have no size until then.
    assert not any(step() for step in set_and_invoke())
    steps = [*set_and_invoke(), *copies("Output", library.TfLiteTensorCopyToBuffer)]

    def one_round():
        for step in steps:
            assert not step()

    return one_round, None


def fastest(function, seconds):
    best, end = math.inf, time.perf_counter() + seconds
    while function and (start := time.perf_counter()) < end:
        result = function()
        best = min(best, time.perf_counter() - start)
        del result  # Freeing an interpreter is no part of loading one.
    return best


one_round, load = c_runtime() if module == "c" else python_runtime()
one_round()
print("ready", flush=True)
for _ in sys.stdin:
    print(fastest(one_round, BURST_SECONDS), fastest(load, BURST_SECONDS / 5), flush=True)
