"""Calls LiteRT's Python API, as stock, TensorFlow and every release's slim builds serve it."""

import itertools
from typing import Any

import numpy as np

from ..protocol import Json, Notify
from .slim import open_slim
from .stock import open_stock


def open_interpreter(engine: Json, job: Json) -> Any:
    return open_slim(engine, job) if engine["kind"] == "slim" else open_stock(engine, job)


class PythonSession:
    def __init__(self, interpreter: Any, prepared: Notify) -> None:
        self.interpreter, self._prepared = interpreter, prepared

    def call(self, call: Json, values: list[Any]) -> list[Any]:
        if call["signature"] is None:
            return self._call_main(values)
        return self._call_signature(call, values)

    def _call_main(self, values: list[Any]) -> list[Any]:
        interpreter = self.interpreter
        pairs = list(zip(interpreter.get_input_details(), values))
        for tensor, value in pairs:
            if tuple(tensor["shape"]) != value.shape:
                interpreter.resize_tensor_input(tensor["index"], value.shape)
        interpreter.allocate_tensors()
        self._prepared()
        for tensor, value in pairs:
            if value.size:
                interpreter.set_tensor(tensor["index"], _typed(value, tensor))
        interpreter.invoke()
        return [self._read(tensor, 0) for tensor in interpreter.get_output_details()]

    def _call_signature(self, call: Json, values: list[Any]) -> list[Any]:
        runner = self.interpreter.get_signature_runner(call["signature"])
        if hasattr(runner, "_interpreter_wrapper"):
            runner._interpreter_wrapper = _RunnerGuard(runner._interpreter_wrapper, self._prepared)
        details = runner.get_input_details()
        inputs = {n: _typed(v, details[n]) for n, v in zip(call["inputs"], values)}
        try:
            runner(**inputs)
        except ValueError as error:
            if not str(error).startswith(("Invalid tensor size", "Tensor data is null")):
                raise
        outputs = runner.get_output_details()
        return [self._read(outputs[name], call["subgraph"]) for name in call["outputs"]]

    def _read(self, details: Json, subgraph: int) -> Any:
        try:
            return np.asarray(self.interpreter.get_tensor(details["index"], subgraph))
        except ValueError:  # LiteRT cannot return an empty tensor or a resource.
            return np.empty(0)

    def delegated(self) -> list[list[int]]:
        native = self.interpreter._interpreter
        if hasattr(native, "node"):  # Ours, since build format 2.
            found = itertools.takewhile(bool, map(native.node, itertools.count()))
            return [
                [*map(int, ins), *map(int, outs)] for name, ins, outs in found if name == "DELEGATE"
            ]
        nodes = [n for n in range(native.NumNodes()) if native.NodeName(n) == "DELEGATE"]
        return [[*map(int, native.NodeInputs(n)), *map(int, native.NodeOutputs(n))] for n in nodes]


class _RunnerGuard:
    """Stands between a stock signature runner and the native interpreter."""

    def __init__(self, native: Any, prepared: Notify) -> None:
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


def _typed(value: Any, details: Json) -> Any:
    """Give an array from a file its real type. Files hold bfloat16 as raw pairs of bytes."""
    return value.view(details["dtype"]) if value.dtype.kind == "V" else value
