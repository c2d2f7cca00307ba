# Calls a slim Python interpreter as any program would.

import importlib.machinery
import importlib.util
import sys
from collections.abc import Sequence
from typing import Any


def _interpreter_class(resolver: str | None) -> Any:
    if resolver is None:
        package = importlib.util.find_spec("ai_edge_litert") and __import__("ai_edge_litert")
        if "+slim." not in getattr(package, "__version__", ""):
            sys.exit("FAIL: this Python does not have the slim wheel. Install it first.")
        return importlib.import_module("ai_edge_litert.interpreter").Interpreter
    loader = importlib.machinery.SourceFileLoader("resolver", resolver)
    spec = importlib.machinery.ModuleSpec(loader.name, loader, origin=resolver)
    spec.has_location = True
    loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module.Interpreter


class PythonClient:
    """One interpreter, from a `resolver.py` or else from the installed wheel."""

    def __init__(self, resolver: str | None, model: str) -> None:
        self._interpreter = _interpreter_class(resolver)(model_path=model)

    def call(
        self,
        signature: str | None,
        inputs: Sequence[tuple[str, Any]],
        outputs: Sequence[tuple[int, str]],
    ) -> list[Any]:
        """Run once. A signature goes by names, and the main subgraph by positions."""
        interpreter = self._interpreter
        values = [v.view("bfloat16") if v.dtype.kind == "V" else v for _, v in inputs]
        if signature is not None:
            named = {name: value for (name, _), value in zip(inputs, values, strict=True)}
            results = interpreter.get_signature_runner(signature)(**named)
            return [results[name] for _, name in outputs]
        pairs = list(zip(interpreter.get_input_details(), values, strict=True))
        for tensor, value in pairs:
            interpreter.resize_tensor_input(tensor["index"], value.shape)
        interpreter.allocate_tensors()
        for tensor, value in pairs:
            interpreter.set_tensor(tensor["index"], value)
        interpreter.invoke()
        details = interpreter.get_output_details()
        return [interpreter.get_tensor(details[position]["index"]) for position, _ in outputs]
