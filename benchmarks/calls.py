"""Times a round and a signature runner's call beside stock LiteRT's: `calls.py MODEL...`.

With a tiny model, most of either is the cost of the calls themselves. Both runtimes are in this
process and take turns at short bursts. Each gets several interpreters, since where its memory
happens to lie changes the speed of one, and its fastest burst counts.
"""

import importlib.util
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from ai_edge_litert import interpreter as stock
from compare import build, header, row

INTERPRETERS, BURSTS, BURST_SECONDS = 8, 100, 0.0003


def slim_runtime(model, folder):
    build(model, "-o", folder / "resolver.py", "--no-validate")
    spec = importlib.util.spec_from_file_location("resolver", folder / "resolver.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def ones(details):
    return np.ones(details["shape"], details["dtype"])


def one_round(interpreter):
    interpreter.allocate_tensors()
    inputs = [(details["index"], ones(details)) for details in interpreter.get_input_details()]
    outputs = [details["index"] for details in interpreter.get_output_details()]

    def call():
        for index, value in inputs:
            interpreter.set_tensor(index, value)
        interpreter.invoke()
        for index in outputs:
            interpreter.get_tensor(index)

    return call


def runner_call(interpreter):
    runner = interpreter.get_signature_runner(min(interpreter.get_signature_list()))
    return partial(runner, **{name: ones(d) for name, d in runner.get_input_details().items()})


def compared(prepare, runtimes, model):
    """Stock's microseconds, and ours as a share of that."""
    calls = [
        (runtime, prepare(runtime.Interpreter(model_path=model)))
        for _ in range(INTERPRETERS)
        for runtime in runtimes
    ]
    count = 1 + int(BURST_SECONDS / min(timeit.repeat(calls[0][1], number=1, repeat=20)))
    times = {runtime: [] for runtime in runtimes}
    for _ in range(BURSTS):
        for runtime, call in calls:
            call()
            times[runtime].append(timeit.timeit(call, number=count) / count)
    theirs, ours = map(min, times.values())
    return f"{theirs * 1e6:.1f}", f"{ours / theirs:.2f}"


def main():
    header("Model", "Stock's round, µs", "Slim", "Stock's runner, µs", "Slim")
    for model in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            runtimes = stock, slim_runtime(model, Path(scratch))
        cells = compared(one_round, runtimes, model)
        has_runner = stock.Interpreter(model_path=model).get_signature_list()
        cells += compared(runner_call, runtimes, model) if has_runner else ("", "")
        row(Path(model).stem, *cells)


if __name__ == "__main__":
    main()
