# Calls a slim Python interpreter as any program would.

import ctypes
import importlib.machinery
import importlib.util
import sys
from collections.abc import Sequence
from typing import Any, Optional

INSTALLED = "ai_edge_litert.interpreter"  # The module to test, if the build is a wheel.

# numpy's type code, the shape, and the bytes. Strings have the code "S", and a list of bytes.
Tensor = tuple[str, tuple[int, ...], Any]

# A memoryview has no format for the last four, so it shows their parts or their bits.
_FORMATS = {
    "b1": "?", "i1": "b", "u1": "B", "i2": "h", "u2": "H", "i4": "i", "u4": "I", "i8": "q",
    "u8": "Q", "f4": "f", "f8": "d", "f2": "H", "V2": "H", "c8": "f", "c16": "d",
}  # fmt: skip
_CODES_BY_NAME = {"float16": "f2", "bfloat16": "V2", "complex64": "c8", "complex128": "c16"}
_KINDS_BY_FORMAT = {"?": "b", "f": "f", "d": "f"} | dict.fromkeys("bhilq", "i")


def _interpreter_class(resolver: Optional[str]) -> Any:
    if resolver is None:
        top = INSTALLED.partition(".")[0]
        package = importlib.util.find_spec(top) and __import__(top)
        if "+slim." not in getattr(package, "__version__", ""):
            sys.exit("FAIL: this Python does not have the slim wheel. Install it first.")
        return importlib.import_module(INSTALLED).Interpreter
    loader = importlib.machinery.SourceFileLoader("resolver", resolver)
    spec = importlib.machinery.ModuleSpec(loader.name, loader, origin=resolver)
    spec.has_location = True
    loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module.Interpreter


def _nested(items: Sequence[Any], shape: tuple[int, ...]) -> Any:
    if not shape:
        return items[0]
    step = shape[0] and len(items) // shape[0]
    return [_nested(items[row * step : (row + 1) * step], shape[1:]) for row in range(shape[0])]


def _flat(nested: Any) -> list[bytes]:
    return [item for row in nested for item in _flat(row)] if type(nested) is list else [nested]


def _as_array(tensor: Tensor, dtype: Any) -> Any:
    numpy, (code, shape, data) = importlib.import_module("numpy"), tensor
    if code == "S":
        return numpy.array(data, "S").reshape(shape)
    return numpy.frombuffer(data, dtype if code[0] == "V" else code).reshape(shape)


def _as_plain(tensor: Tensor) -> Any:
    code, shape, data = tensor
    if code == "S":
        return _nested(data, shape)
    if not data:  # A cast cannot give an empty shape, and lists lose the axes after an empty one.
        empty: Any = ctypes.c_ubyte
        for length in reversed(shape):
            empty *= length
        return memoryview(empty())
    view: Any = memoryview(data)
    if code[0] == "c":
        parts = view.cast(_FORMATS[code]).tolist()
        return _nested([*map(complex, parts[::2], parts[1::2])], shape)
    return view.cast(_FORMATS[code], shape)


def _to_interpreter(tensor: Tensor, details: dict[str, Any]) -> Any:
    """An interpreter that has no numpy gives its types by name."""
    dtype = details["dtype"]
    return _as_plain(tensor) if isinstance(dtype, str) else _as_array(tensor, dtype)


def _from_interpreter(value: Any, details: dict[str, Any]) -> Tensor:
    if not isinstance(details["dtype"], str):
        if value.dtype.kind == "O":
            return "S", value.shape, [*value.flat]
        return value.dtype.str[1:], value.shape, value.tobytes()
    if not isinstance(value, memoryview):
        return "S", tuple(details["shape"]), _flat(value)
    kind, shape = _KINDS_BY_FORMAT.get(value.format[-1], "u"), tuple(value.shape or ())
    code = _CODES_BY_NAME.get(details["dtype"], f"{kind}{value.itemsize}")
    return code, shape[:-1] if code[0] == "c" else shape, value.tobytes()


class PythonClient:
    """One interpreter, from a `resolver.py` or else from the installed wheel."""

    def __init__(self, resolver: Optional[str], model: str) -> None:
        self._interpreter = _interpreter_class(resolver)(model_path=model)

    def call(
        self,
        signature: Optional[str],
        inputs: Sequence[tuple[str, Tensor]],
        outputs: Sequence[tuple[int, str]],
    ) -> list[Tensor]:
        """Run once. A signature goes by names, and the main subgraph by positions."""
        interpreter = self._interpreter
        if signature is not None:
            runner = interpreter.get_signature_runner(signature)
            ends = runner.get_input_details()
            results = runner(**{name: _to_interpreter(value, ends[name]) for name, value in inputs})
            ends = runner.get_output_details()
            return [_from_interpreter(results[name], ends[name]) for _, name in outputs]
        pairs = list(zip(interpreter.get_input_details(), (value for _, value in inputs)))
        for details, (_, shape, _) in pairs:
            interpreter.resize_tensor_input(details["index"], shape)
        interpreter.allocate_tensors()
        for details, value in pairs:
            interpreter.set_tensor(details["index"], _to_interpreter(value, details))
        interpreter.invoke()
        ends = interpreter.get_output_details()
        chosen = [ends[position] for position, _ in outputs]
        return [_from_interpreter(interpreter.get_tensor(end["index"]), end) for end in chosen]
