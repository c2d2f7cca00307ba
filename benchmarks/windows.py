"""Times a DLL under Wine, beside the library for Linux and beside the stock wheel for Windows.

    python benchmarks/windows.py MODEL...

It needs `scripts/make_windows.sh`, and MinGW.
"""

import sys
from contextlib import suppress
from pathlib import Path
from statistics import geometric_mean

from compare import header, row
from hosts import HERE, SHORTEST_SECONDS, built, c_program, seconds
from support import windows

import resolver_gen

# Both interpreters are in one process, and take turns.
BESIDE_STOCK = """
import sys, time
import numpy as np
import resolver
from ai_edge_litert import interpreter as stock

def shortest_round(interpreter, inputs, outputs):
    times = []
    while sum(times) < 0.03:
        start = time.perf_counter()
        for index, value in inputs:
            interpreter.set_tensor(index, value)
        interpreter.invoke()
        for index in outputs:
            interpreter.get_tensor(index)
        times.append(time.perf_counter() - start)
    return min(times)

pair = []
for module in (resolver, stock):
    each = module.Interpreter(model_path=sys.argv[1], num_threads=1)
    each.allocate_tensors()
    inputs = [(d["index"], np.zeros(d["shape"], d["dtype"])) for d in each.get_input_details()]
    pair.append((each, inputs, [d["index"] for d in each.get_output_details()]))
ours, theirs = np.min([[shortest_round(*each) for each in pair] for _ in range(6)], axis=0)
print(ours / theirs)
"""


def beside_linux(model):
    shared, dll = (
        built(model, "libtensorflowlite_c.so", "linux-x86_64"),
        built(model, windows.DLL, "windows"),
    )
    hosts = {
        "linux": ([c_program("x86_64", shared, f"-Wl,-rpath,{shared.parent}"), model], shared),
        "windows": ([*windows.command(windows.program(HERE / "round.c"), dll), model], dll),
    }
    times = seconds(hosts, "1")
    return times["linux"], times["windows"] / times["linux"]


def beside_stock(model):
    folder = built(model, "resolver.py", "windows").parent
    return float(windows.run_python("-c", BESIDE_STOCK, model, cwd=folder, expect=None).stdout)


def is_quantized(model):
    (found,) = resolver_gen.inspect(model)
    return any({"int8", "uint8"} & {*op.types} for op in found.ops)


def main():
    ratios = {"All": [], "Float": [], "Quantized": []}
    for model in (Path(name).resolve() for name in sys.argv[1:]):
        with suppress(ValueError, BrokenPipeError):  # A model may refuse inputs of zeros.
            time, to_linux = beside_linux(model)
            if time >= SHORTEST_SECONDS:
                both = to_linux, beside_stock(model)
                print(model.stem, *(f"{each:.3f}" for each in both), file=sys.stderr)
                for kind in ("All", "Quantized" if is_quantized(model) else "Float"):
                    ratios[kind].append(both)
    header("Models", "Count", "Relative to Linux", "Relative to the stock Windows wheel")
    for kind, pairs in ratios.items():
        row(kind, len(pairs), *(f"{geometric_mean(each):.3f}" for each in zip(*pairs, strict=True)))


if __name__ == "__main__":
    main()
