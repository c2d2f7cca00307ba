"""Measures the slim builds beside stock LiteRT and tflite-runtime 2.14, in one run.

    python benchmarks/compare.py FOLDER [--tflite-python PYTHON] [--chart FILE.svg]

Every runtime gets a fresh process. They take turns at short bursts of calls, so that a slow spell
of the machine falls on all of them alike, and each one's fastest call counts.
"""

import argparse
import io
import subprocess
import sys
import tempfile
import time
import venv
import zipfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from statistics import geometric_mean, median

SUBJECT, FIRST_RESULT = (Path(__file__).with_name(f"{n}.py") for n in ("subject", "first_result"))
TOOL = Path(sys.executable).with_name("resolver-gen")
STOCK, SLIM, SMALLEST, TFLITE = "stock LiteRT", "slim", "slim, no XNNPACK", "tflite-runtime 2.14"
C_LIBRARY, NO_FALLBACK = "slim C library", "slim, no fallback"
PROCESSES, BURSTS = 5, 4


@dataclass(frozen=True)
class Runtime:
    python: str
    module: str
    folder: Path
    numpy: int = 0
    """The installed bytes of numpy, if it cannot do without."""


@dataclass
class Result:
    installed: int
    compressed: int
    numpy: int
    start_up: list[float] = field(default_factory=list)
    memory: list[int] = field(default_factory=list)
    rounds: list[float] = field(default_factory=list)
    loads: list[float] = field(default_factory=list)


def package(python: str, name: str) -> Runtime:
    find = f"import importlib.util as u; print(u.find_spec('{name}').submodule_search_locations[0])"
    folder = subprocess.run([python, "-c", find], capture_output=True, text=True, check=True).stdout
    root = Path(folder.strip())
    numpy = sum(sizes(root.with_name(part))[0] for part in ("numpy", "numpy.libs"))
    return Runtime(python, f"{name}.interpreter", root, numpy)


@cache
def sizes(folder: Path) -> tuple[int, int]:
    files = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in files:
            archive.write(path, path.relative_to(folder))
    return sum(path.stat().st_size for path in files), buffer.tell()


def build(*arguments: object) -> None:
    subprocess.run([TOOL, *map(str, arguments)], capture_output=True, check=True)


def take_turns(model: Path, runtimes: dict[str, Runtime], results: dict[str, Result]) -> None:
    with ExitStack() as stack:
        running = {}
        for name, runtime in runtimes.items():
            command = [
                runtime.python,
                str(SUBJECT),
                runtime.module,
                str(runtime.folder),
                str(model),
            ]
            pipes = {
                "stdin": subprocess.PIPE,
                "stdout": subprocess.PIPE,
                "stderr": subprocess.DEVNULL,
            }
            process = stack.enter_context(subprocess.Popen(command, text=True, bufsize=1, **pipes))
            if process.stdout.readline():  # An old runtime may not load the model.
                running[name] = process
        for _ in range(BURSTS):
            for name, process in running.items():
                process.stdin.write("\n")
                one_round, load = map(float, process.stdout.readline().split())
                results[name].rounds.append(one_round)
                results[name].loads.append(load)


def first_result(model: Path, runtime: Runtime, result: Result, python: Path) -> None:
    folder = runtime.folder.parent if runtime.numpy else runtime.folder
    command = [python, "-I", FIRST_RESULT, runtime.module, folder, model]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        result.memory.append(int(process.stdout.readline()))
        result.start_up.append(time.perf_counter() - start)


def measure(model: Path, others: dict[str, Runtime], scratch: Path) -> dict[str, Result]:
    flags = {SLIM: [], NO_FALLBACK: ["--no-fallback"], SMALLEST: ["--no-xnnpack"]}
    folders = {name: scratch / str(number) for number, name in enumerate(flags)}
    for name, folder in folders.items():
        build(model, "-o", folder / "resolver.py", *flags[name])
    runtimes = others | {
        name: Runtime(sys.executable, "resolver", f) for name, f in folders.items()
    }
    build(model, "-o", scratch / "c/libtensorflowlite_c.so")
    runtimes[C_LIBRARY] = Runtime(sys.executable, "c", scratch / "c")
    results = {name: Result(*sizes(r.folder), r.numpy) for name, r in runtimes.items()}
    venv.create(scratch / "bare", symlinks=True)
    for _ in range(PROCESSES):
        take_turns(model, runtimes, results)
        for name, runtime in runtimes.items():
            if name != C_LIBRARY and results[name].rounds:
                first_result(model, runtime, results[name], scratch / "bare/bin/python")
    return {name: r for name, r in results.items() if r.rounds}


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    row(*cells)
    row("---", *["---:"] * (len(cells) - 1))


def ratio(results: dict[str, Result], name: str, of: str = "rounds") -> float:
    return min(getattr(results[name], of)) / min(getattr(results[STOCK], of))


def summarise(everything: dict[str, dict[str, Result]]) -> None:
    header(
        "Runtime",
        "Models",
        "Installed, MB",
        "Zipped, MB",
        "With what it needs, MB",
        "Round",
        "Load",
        "First result, ms",
        "Peak memory, MB",
    )
    for name in (STOCK, TFLITE, SLIM, NO_FALLBACK, SMALLEST, C_LIBRARY):
        if not (runs := [results for results in everything.values() if name in results]):
            continue
        own, in_python = [results[name] for results in runs], ["", "", ""]
        if name != C_LIBRARY:
            in_python = [
                f"{geometric_mean(ratio(results, name, 'loads') for results in runs):.2f}",
                f"{median(min(r.start_up) for r in own) * 1e3:.0f}",
                f"{median(median(r.memory) for r in own) / 1e6:.0f}",
            ]
        row(
            name,
            len(runs),
            f"{median(r.installed for r in own) / 1e6:.2f}",
            f"{median(r.compressed for r in own) / 1e6:.2f}",
            f"{median(r.installed + r.numpy for r in own) / 1e6:.2f}",
            f"{geometric_mean(ratio(results, name) for results in runs):.3f}",
            *in_python,
        )


def draw(everything: dict[str, dict[str, Result]], path: Path) -> None:
    from matplotlib import pyplot, rcParams

    rcParams["svg.fonttype"] = "none"
    models = sorted(everything, key=lambda model: everything[model][SLIM].installed)
    figure, axes = pyplot.subplots(figsize=(8, 1.2 + 0.26 * len(models)), layout="constrained")
    for name in (SLIM, NO_FALLBACK, SMALLEST):
        axes.barh(models, [everything[m][name].installed / 1e6 for m in models], label=name)
    fixed = {
        name: r.installed / 1e6 for results in everything.values() for name, r in results.items()
    }
    if TFLITE in fixed:
        axes.axvline(fixed[TFLITE], color="gray", linestyle="--", label=TFLITE)
    axes.set(xlabel=f"Installed MB (stock LiteRT: {fixed[STOCK]:.0f})")
    axes.margins(y=0.01)
    axes.legend(loc="center")
    figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tflite-python", help="this Python's version, with tflite-runtime 2.14")
    parser.add_argument("--chart", type=Path)
    arguments = parser.parse_args()
    others = {STOCK: package(sys.executable, "ai_edge_litert")}
    if arguments.tflite_python:
        others[TFLITE] = package(arguments.tflite_python, "tflite_runtime")
    if not (models := sorted(arguments.folder.glob("*.tflite"))):
        parser.error(f"{arguments.folder} holds no .tflite file")
    everything = {}
    header(
        "Model",
        "Slim, bytes",
        "No fallback, bytes",
        "No XNNPACK, bytes",
        "C, bytes",
        "Stock, ms",
        "Slim",
        "No fallback",
        "No XNNPACK",
        "C",
        "2.14",
        "First result",
        "Memory",
    )
    for model in models:
        with tempfile.TemporaryDirectory() as scratch:
            results = measure(model, others, Path(scratch))
        everything[model.stem] = results
        row(
            model.stem,
            *(f"{results[name].installed:,}" for name in (SLIM, NO_FALLBACK, SMALLEST, C_LIBRARY)),
            f"{min(results[STOCK].rounds) * 1e3:.3g}",
            *(
                f"{ratio(results, name):.2f}" if name in results else "fails"
                for name in (SLIM, NO_FALLBACK, SMALLEST, C_LIBRARY, TFLITE)
            ),
            *(f"{ratio(results, SLIM, of):.2f}" for of in ("start_up", "memory")),
        )
    print()
    summarise(everything)
    if arguments.chart:
        draw(everything, arguments.chart)


if __name__ == "__main__":
    main()
