"""The process in which a runtime runs models. It is a script that needs only numpy.

It reads one JSON request per line and answers each with one line. The first request names the
engine. Each later one is a job, which runs in a forked child: a crash or a hang then costs only
that job, and no job sees another's state. When its input closes, it kills its child and exits.
"""

import ctypes
import importlib
import itertools
import json
import math
import os
import platform
import py_compile
import select
import signal
import sys
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any, TextIO

import numpy as np

Json = dict[str, Any]
Tick = Callable[[], object]
_M_PERTURB, _PR_SET_PDEATHSIG = -6, 1
# Positions in words, which the C API fixes.
_CONTEXT_GET_PLAN, _CONTEXT_GET_NODE, _REGISTRATION_CODE = 1, 7, 5
_ALLOWS_DYNAMIC_TENSORS = 1
_BURST_SECONDS = 0.1
_CHECKED_HASH = py_compile.PycInvalidationMode.CHECKED_HASH


class _ImportGuard:
    """Hides every package that a deployed resolver may not count on."""

    def __init__(self, allowed: list[str]) -> None:
        self._allowed = {*allowed, *sys.stdlib_module_names}

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name.partition(".")[0] not in self._allowed and not name.startswith("_sysconfigdata"):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)


class _RunnerGuard:
    """Stands between a stock signature runner and the native interpreter."""

    def __init__(self, native: Any, prepared: Callable[[], None]) -> None:
        self._native, self._prepared = native, prepared

    def __getattr__(self, method: str) -> Any:
        return getattr(self._native, method)

    def ResizeInputTensor(self, index: int, shape: Any, strict: bool, subgraph: int) -> None:
        # Resizing a scalar crashes LiteRT on aarch64.
        if shape.size or self._native.TensorSize(index, subgraph).size:
            self._native.ResizeInputTensor(index, shape, strict, subgraph)

    def Invoke(self, subgraph: int) -> None:
        self._prepared()
        self._native.Invoke(subgraph)


def _set_up(engine: Json) -> Json:
    for name in engine["imports"]:
        importlib.import_module(name)
    if engine["root"]:
        sys.path.insert(0, engine["root"])
    if engine["kind"] in ("slim", "c"):
        sys.meta_path.insert(0, _ImportGuard(["numpy", *engine["imports"], *engine["allowed"]]))
    else:
        importlib.import_module(engine["module"])
    return {"python": "{}.{}".format(*sys.version_info), "machine": platform.machine()}


def _compile_once(engine: Json) -> None:
    """Each job imports a slim build afresh, and compiling it would take most of a small one."""
    for source in Path(engine["root"]).rglob("*.py"):
        if not os.path.exists(cache_from_source(str(source))):
            py_compile.compile(str(source), invalidation_mode=_CHECKED_HASH, quiet=2)


def _open_interpreter(engine: Json, job: Json) -> Any:
    if engine["kind"] == "slim":
        _compile_once(engine)
    module: Any = importlib.import_module(engine["module"])
    options = {"model_path": job["model"], "num_threads": job["threads"]}
    if engine["kind"] == "slim":
        if job["omit"]:
            _leave_out(sys.modules[module.Interpreter.__module__], job["omit"])
        return module.Interpreter(**options)
    if engine["kind"] == "tensorflow":
        module = importlib.import_module("tensorflow.lite.python.interpreter")
    kind = "AUTO" if engine["xnnpack"] else "BUILTIN_WITHOUT_DEFAULT_DELEGATES"
    return module.Interpreter(**options, experimental_op_resolver_type=module.OpResolverType[kind])


def _leave_out(module: Any, omitted: str) -> None:
    """Make `RegisterSelectedOps` behave as if one op's line were deleted."""
    register = module.RegisterSelectedOps

    class Filter:
        def __init__(self, resolver: Any) -> None:
            self._resolver = resolver

        def __getattr__(self, method: str) -> Callable[..., None]:
            def add(op: Any, *arguments: Any, **keywords: Any) -> None:
                if getattr(op, "name", op) != omitted:
                    getattr(self._resolver, method)(op, *arguments, **keywords)

            return add

    module.RegisterSelectedOps = lambda resolver: register(Filter(resolver))


def _typed(value: Any, details: Json) -> Any:
    """Files hold bfloat16 as raw pairs of bytes."""
    return value.view(details["dtype"]) if value.dtype.kind == "V" else value


def _read(interpreter: Any, details: Json, subgraph: int) -> Any:
    try:
        return np.asarray(interpreter.get_tensor(details["index"], subgraph))
    except ValueError:  # LiteRT cannot return an empty tensor or a resource.
        return np.empty(0)


def _call(
    interpreter: Any, call: Json, values: list[Any], prepared: Callable[[], None]
) -> list[Any]:
    if call["signature"] is not None:
        runner = interpreter.get_signature_runner(call["signature"])
        if hasattr(runner, "_interpreter_wrapper"):
            runner._interpreter_wrapper = _RunnerGuard(runner._interpreter_wrapper, prepared)
        details = runner.get_input_details()
        inputs = {n: _typed(v, details[n]) for n, v in zip(call["inputs"], values, strict=True)}
        try:
            runner(**inputs)
        except ValueError as error:
            if not str(error).startswith(("Invalid tensor size", "Tensor data is null")):
                raise
        outputs = runner.get_output_details()
        return [_read(interpreter, outputs[name], call["subgraph"]) for name in call["outputs"]]
    pairs = list(zip(interpreter.get_input_details(), values, strict=True))
    for tensor, value in pairs:
        if tuple(tensor["shape"]) != value.shape:
            interpreter.resize_tensor_input(tensor["index"], value.shape)
    interpreter.allocate_tensors()
    prepared()
    for tensor, value in pairs:
        if value.size:
            interpreter.set_tensor(tensor["index"], _typed(value, tensor))
    interpreter.invoke()
    return [_read(interpreter, tensor, 0) for tensor in interpreter.get_output_details()]


def _call_micro(
    interpreter: Any, call: Json, values: list[Any], prepared: Callable[[], None]
) -> list[Any]:
    prepared()
    for index, value in enumerate(values):
        interpreter.set_input(value, index)
    interpreter.invoke()
    return [np.array(interpreter.get_output(index)) for index in range(len(call["outputs"]))]


def _call_c(client: Any, call: Json, values: list[Any]) -> list[Any]:
    """The client knows no numpy: its tensors are a type code, a shape and bytes."""

    def plain(value: Any) -> tuple[str, tuple[int, ...], Any]:
        if value.dtype.kind != "S":
            return value.dtype.str[1:], value.shape, value.tobytes()
        # LiteRT's Python strips the padding from the strings of an array, but not a scalar's.
        return "S", value.shape, [*map(bytes, value.flat)] if value.ndim else [value.tobytes()]

    inputs = list(zip(call["inputs"], map(plain, values), strict=True))
    outputs = client.call(call["signature"], inputs, list(enumerate(call["outputs"])))
    return [
        (np.array(data, object) if code == "S" else np.frombuffer(data, code)).reshape(shape)
        for code, shape, data in outputs
    ]


def _storable(value: Any) -> Any:
    """Strings come as objects. A final marker keeps their trailing NULs through numpy."""
    if value.dtype.kind == "O":
        return np.array([item + b"$" for item in value.flat], "S").reshape(value.shape)
    return value.view(f"V{value.itemsize}") if value.dtype.kind == "V" else value


def _delegated(interpreter: Any) -> list[list[int]]:
    """The tensors at the edge of each part of the graph that a delegate took."""
    native = interpreter._interpreter
    if hasattr(native, "node"):  # Ours, since build format 2.
        found = itertools.takewhile(bool, map(native.node, itertools.count()))
        return [
            [*map(int, ins), *map(int, outs)] for name, ins, outs in found if name == "DELEGATE"
        ]
    nodes = [index for index in range(native.NumNodes()) if native.NodeName(index) == "DELEGATE"]
    return [[*map(int, native.NodeInputs(n)), *map(int, native.NodeOutputs(n))] for n in nodes]


def _builtin_codes(interpreter: Any) -> list[int]:
    """The op of each node that will run, in any subgraph.

    Only a delegate is shown those, so one that takes nothing is applied.
    """
    pointer, numbers, codes = ctypes.c_void_p, ctypes.POINTER(ctypes.c_int), set()
    get_plan = ctypes.CFUNCTYPE(ctypes.c_int, pointer, pointer)
    get_node = ctypes.CFUNCTYPE(ctypes.c_int, pointer, ctypes.c_int, pointer, pointer)

    def look(context: Any, _: int) -> int:
        plan, node, registration = numbers(), pointer(), numbers()
        get_plan(context[_CONTEXT_GET_PLAN])(context, ctypes.byref(plan))
        for index in plan[1 : 1 + plan[0]]:
            found = ctypes.byref(node), ctypes.byref(registration)
            get_node(context[_CONTEXT_GET_NODE])(context, index, *found)
            codes.add(registration[2 * _REGISTRATION_CODE])
        return 0

    prepare = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(pointer), pointer)(look)
    words = (None, ctypes.cast(prepare, pointer), None, None, None, _ALLOWS_DYNAMIC_TENSORS)
    interpreter.onlooker = (pointer * 8)(*words)
    interpreter.allocate_tensors()
    interpreter._interpreter.ModifyGraphWithDelegate(ctypes.addressof(interpreter.onlooker))
    return sorted(codes)


def _open(
    engine: Json, job: Json, prepared: Callable[[], None]
) -> "tuple[partial[list[Any]], Callable[[], list[list[int]]]]":
    """Load the model. Give a function that makes a call, and one that says what was delegated."""
    if engine["kind"] == "micro":
        module = sys.modules[engine["module"]]
        micro = module.Interpreter.from_file(job["model"], arena_size=job["arena"])
        return partial(_call_micro, micro, prepared=prepared), list
    if engine["kind"] == "c":
        library = os.path.join(engine["root"], "libtensorflowlite_c.so")
        client_class = importlib.import_module(engine["module"]).CClient
        client = client_class(library, job["model"], job["threads"])
        return partial(_call_c, client), client.delegated
    interpreter = _open_interpreter(engine, job)
    return partial(_call, interpreter, prepared=prepared), partial(_delegated, interpreter)


def _fastest(interpreter: Any, call: Json, values: list[Any]) -> float:
    """The seconds of a call that has been made once, at its fastest in a short burst."""
    again = interpreter.invoke
    if call["subgraph"]:
        runner = interpreter.get_signature_runner(call["signature"])
        again = partial(runner, **dict(zip(call["inputs"], values, strict=True)))
    best, end = math.inf, time.perf_counter() + _BURST_SECONDS
    while (start := time.perf_counter()) < end:
        again()
        best = min(best, time.perf_counter() - start)
    return best


def _run(engine: Json, job: Json, report: Callable[[Json], None], tick: Tick) -> None:
    report({"stage": "load"})
    if job["task"] == "prepare":
        findings: Json = {"builtin_codes": _builtin_codes(_open_interpreter(engine, job))}
        np.savez(job["outputs"])
        report({"stage": "done", "findings": findings})
        return
    invoke, delegated = _open(engine, job, cache(lambda: report({"prepared": True})))
    report({"stage": "run"})
    with np.load(job["inputs"]) as inputs, zipfile.ZipFile(job["outputs"], "w") as outputs:
        for number, call in enumerate(job["calls"]):
            values = [inputs[f"{number}_{index}"] for index in range(len(call["inputs"]))]
            for index, value in enumerate(invoke(call, values)):
                with outputs.open(f"{number}_{index}.npy", "w", force_zip64=True) as file:
                    np.save(file, _storable(value))
            tick()
    findings = {"delegated": delegated() if job["calls"] else []}
    if job["task"] == "time":
        findings["seconds"] = _fastest(invoke.args[0], call, values)
    report({"stage": "done", "findings": findings})


def _attempt(engine: Json, job: Json, tick: Tick) -> None:
    status: Json = {}

    def report(news: Json) -> None:
        status.update(news)
        Path(job["status"]).write_text(json.dumps(status), encoding="utf-8")

    with open(job["log"], "wb") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    try:
        _run(engine, job, report, tick)
    except Exception as error:
        report({"error": str(error) or type(error).__name__})


def _confine(job: Json) -> None:
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):  # A lower limit is already set.
        memory = job["memory"] or os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    with suppress(AttributeError):  # Only glibc has these.
        libc = ctypes.CDLL(None)
        libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        # What MALLOC_PERTURB_ sets, but per job: outputs of uninitialised memory then differ.
        libc.mallopt(_M_PERTURB, job["perturb"])


def _supervise(engine: Json, job: Json) -> Json:
    if not hasattr(os, "fork"):
        _attempt(engine, job, lambda: None)
        return {"exit": 0}
    alive, held_by_child = os.pipe()
    if not (child := os.fork()):
        try:
            _confine(job)
            _attempt(engine, job, partial(os.write, held_by_child, b"."))
        finally:
            os._exit(0)
    os.close(held_by_child)
    while True:  # Each call that ends starts the time afresh.
        ready, _, _ = select.select([alive, sys.stdin], [], [], job["timeout"])
        if ready != [alive] or not os.read(alive, 4096):
            break
    os.close(alive)
    if ready != [alive]:
        os.kill(child, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return {"exit": code if ready == [alive] else None}


def _answer(answers: TextIO, message: Json) -> None:
    print(json.dumps(message), file=answers, flush=True)


def main() -> None:
    # Runtimes print to standard output, so the answers get a copy of it to themselves.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    if not (line := sys.stdin.readline()):
        return
    engine = json.loads(line)
    _answer(answers, _set_up(engine))
    while line := sys.stdin.readline():
        _answer(answers, _supervise(engine, json.loads(line)))


if __name__ == "__main__":
    main()
    os._exit(0)
