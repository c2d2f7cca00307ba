# Runs one signature of a model.

from __future__ import annotations

from resolver_gen.shipped.python.values import _Array, _flattened, np

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class SignatureRunner:
    """Called with a signature's inputs by name, it returns its outputs by name."""

    def __init__(self, interpreter: Any = None, signature_key: str | None = None) -> None:
        if not (interpreter and signature_key):
            raise ValueError("Give an interpreter and a signature_key.")
        self.__owner, self.__native = interpreter, interpreter._interpreter
        if signature_key not in (signatures := self.__native.signatures()):
            raise ValueError(f'Invalid signature_key provided: "{signature_key}".')
        self.__graph, self._inputs, self._outputs = signatures[signature_key]
        self.__loan = self.__native.lend()

    def __call__(self, /, **inputs: Any) -> dict[str, Any]:
        if inputs.keys() != self._inputs.keys():
            raise ValueError(f"Invalid inputs {[*inputs]}: the signature takes {[*self._inputs]}.")
        native, graph, indices = self.__native, self.__graph, self._inputs
        for name, value in inputs.items():
            if not (type(value) is _Array and native.is_alike(graph, indices[name], value)):
                shape = value.shape if np else self.__plain_shape(indices[name], value)
                native.ResizeInputTensor(indices[name], shape, False, graph)
        if status := native.allocate(graph):
            native.recover(status, native.allocate, graph)
        for name, value in inputs.items():
            if not (type(value) is _Array and native.copy_in(graph, indices[name], value)):
                native.SetTensor(indices[name], value, graph)
        if status := native.invoke(graph):
            native.recover(status, native.invoke, graph)
        return {name: native.read(index, graph) for name, index in self._outputs.items()}

    def __plain_shape(self, index: int, value: Any) -> Any:
        """Lists have a shape, and so has a memoryview of the input's rank. Mere bytes have none."""
        current = self.__native.TensorSize(index, self.__graph)
        if isinstance(value, (list, tuple)):
            return _flattened(value)[1]
        if not isinstance(value, memoryview) or value.shape is None:
            return current
        name = self.__native.type_name(index, self.__graph)
        shape = value.shape[:-1] if name.startswith("complex") else value.shape
        raw = value.ndim == 1 and value.nbytes == self.__native.byte_size(index, self.__graph)
        return shape if len(shape) == len(current) and not raw else current

    def get_input_details(self) -> dict[str, Any]:
        return {name: self.__native.describe(i, self.__graph) for name, i in self._inputs.items()}

    def get_output_details(self) -> dict[str, Any]:
        return {name: self.__native.describe(i, self.__graph) for name, i in self._outputs.items()}
