# The CPU path of LiteRT's CompiledModel, over the Interpreter.

from __future__ import annotations

import itertools
import operator
import struct

from resolver_gen.shipped.python.compiled_signatures import _compiled_signatures, _CompiledSignature
from resolver_gen.shipped.python.interpreter import Interpreter, OpResolverType
from resolver_gen.shipped.python.options import CpuKernelMode, Environment, Options, _cpu_options
from resolver_gen.shipped.python.tensor_buffer import _BUFFER_CODES, TensorBuffer, _first_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

_INPUT_SIDE, _OUTPUT_SIDE = 0, 1
_COMPILED_TYPES = {*_BUFFER_CODES, "int16", "uint16", "uint32", "float64"}


def _compiled_item(items: Sequence[Any], index: int, what: str) -> Any:
    if not 0 <= operator.index(index) < len(items):
        raise RuntimeError(f"There is no {what} {index}: the model has {len(items)}.")
    return items[index]


class CompiledModel:
    """A drop-in for LiteRT's, on the CPU. Get one with `from_file` or `from_buffer`."""

    def __init__(
        self, model: Any, hardware_accel: int | None, environment: Any, options: Options | None
    ) -> None:
        self.environment = environment or Environment.create()
        _ = self.environment.capsule  # It raises if the environment is closed.
        cpu, kinds = _cpu_options(options, hardware_accel), OpResolverType
        plain = cpu.kernel_mode == CpuKernelMode.BUILTIN
        kind = kinds.BUILTIN_WITHOUT_DEFAULT_DELEGATES if plain else kinds.AUTO
        path = model if isinstance(model, str) else None
        try:
            self.__owner: Any = Interpreter(
                model_path=path,
                model_content=None if path else model,
                num_threads=max(operator.index(cpu.num_threads), 1),
                experimental_op_resolver_type=kind,
            )
            if path:
                import mmap

                with open(path, "rb") as file:
                    model = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            self.__signatures = _compiled_signatures(model)
            self.__indices = {s.key: at for at, s in reversed([*enumerate(self.__signatures)])}
        except (ValueError, OSError, IndexError, struct.error) as error:
            raise RuntimeError(f"Failed to load the model: {error}") from None

    @classmethod
    def from_file(
        cls,
        model_path: str,
        hardware_accel: int | None = None,
        environment: Environment | None = None,
        options: Options | None = None,
    ) -> CompiledModel:
        if not isinstance(model_path, (str, bytes)):
            raise TypeError("model_path must be a str.")
        path = model_path if isinstance(model_path, str) else model_path.decode()
        return cls(path, hardware_accel, environment, options)

    @classmethod
    def from_buffer(
        cls,
        model_data: bytes,
        hardware_accel: int | None = None,
        environment: Environment | None = None,
        options: Options | None = None,
    ) -> CompiledModel:
        if not isinstance(model_data, bytes):
            raise TypeError("model_data must be bytes.")
        return cls(model_data, hardware_accel, environment, options)

    def close(self) -> None:
        self.__owner = None

    def __enter__(self) -> CompiledModel:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __open_signatures(self) -> list[_CompiledSignature]:
        if self.__owner is None:
            raise AttributeError("The CompiledModel is closed.")  # The type that LiteRT raises.
        return self.__signatures

    def __at(self, index: int) -> Any:
        return _compiled_item(self.__open_signatures(), index, "signature")

    def __named(self, key: str) -> Any:
        if (index := self.get_signature_index(key)) < 0:
            raise RuntimeError(f"The model has no signature {key!r}.")
        return self.__at(index)

    def get_num_signatures(self) -> int:
        return len(self.__open_signatures())

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {signature.key: signature.listing() for signature in self.__open_signatures()}

    def get_signature_by_index(self, index: int) -> dict[str, Any]:
        signature = self.__at(index)
        return {"key": signature.key, **signature.listing()}

    def get_signature_index(self, key: str) -> int:
        """-1 for an unknown key. An empty one stands for the first signature."""
        if not isinstance(key, str):
            raise TypeError("A signature's key is a str.")
        self.__open_signatures()
        return self.__indices.get(key, -1) if key else 0

    def __shape(self, index: int, graph: int) -> list[int]:
        return [*map(int, self.__owner._interpreter.TensorSize(index, graph))]

    def __sized(self, signature: _CompiledSignature, side: int) -> Any:
        """The native interpreter. An output's size follows from the inputs' only on allocation."""
        if side == _OUTPUT_SIDE:
            self.__owner._interpreter.AllocateTensors(signature.graph)
        return self.__owner._interpreter

    def __details(self, signature: _CompiledSignature, side: int) -> dict[str, Any]:
        native, details = self.__sized(signature, side), {}
        for alias, index, name in signature.sides[side]:
            dtype = native.type_name(index, signature.graph)
            details[alias] = {
                "name": name,
                "index": index,
                "dtype": dtype if dtype in _COMPILED_TYPES else "unknown",
                "shape": self.__shape(index, signature.graph),
            }
        return details

    def get_input_tensor_details(self, signature_key: str) -> dict[str, Any]:
        return self.__details(self.__named(signature_key), _INPUT_SIDE)

    def get_output_tensor_details(self, signature_key: str) -> dict[str, Any]:
        return self.__details(self.__named(signature_key), _OUTPUT_SIDE)

    def __requirements(self, signature: Any, side: int, position: int) -> dict[str, Any]:
        _, index, _ = _compiled_item(signature.sides[side], position, ("input", "output")[side])
        size = self.__sized(signature, side).byte_size(index, signature.graph)
        return {"buffer_size": size, "supported_types": [1]}  # 1 is host memory.

    def get_input_buffer_requirements(
        self, input_index: int, signature_index: int = 0
    ) -> dict[str, Any]:
        return self.__requirements(self.__at(signature_index), _INPUT_SIDE, input_index)

    def get_output_buffer_requirements(
        self, output_index: int, signature_index: int = 0
    ) -> dict[str, Any]:
        return self.__requirements(self.__at(signature_index), _OUTPUT_SIDE, output_index)

    def __buffer(self, signature: _CompiledSignature, side: int, index: int) -> TensorBuffer:
        native, at = self.__sized(signature, side), (index, signature.graph)
        if (dtype := native.type_name(*at)) in ("string", "resource", "variant"):
            raise RuntimeError(f"A TensorBuffer cannot hold a {dtype}. Use Interpreter.")
        memory = memoryview(bytearray(native.byte_size(*at)))
        return TensorBuffer(
            memory, dtype if dtype in _COMPILED_TYPES else "unknown", self.__shape(*at)
        )

    def __buffers(self, signature: _CompiledSignature, side: int) -> list[TensorBuffer]:
        return [self.__buffer(signature, side, index) for _, index, _ in signature.sides[side]]

    def __named_buffer(self, signature: _CompiledSignature, side: int, name: str) -> TensorBuffer:
        for alias, index, _ in signature.sides[side]:
            if alias == name:
                return self.__buffer(signature, side, index)
        raise RuntimeError(f"{name!r} is not one of {signature.names(side)}.")

    def create_input_buffers(self, signature_index: int) -> list[TensorBuffer]:
        return self.__buffers(self.__at(signature_index), _INPUT_SIDE)

    def create_output_buffers(self, signature_index: int) -> list[TensorBuffer]:
        return self.__buffers(self.__at(signature_index), _OUTPUT_SIDE)

    def create_input_buffer_by_name(self, signature_key: str, input_name: str) -> TensorBuffer:
        return self.__named_buffer(self.__named(signature_key), _INPUT_SIDE, input_name)

    def create_output_buffer_by_name(self, signature_key: str, output_name: str) -> TensorBuffer:
        return self.__named_buffer(self.__named(signature_key), _OUTPUT_SIDE, output_name)

    def __resize(self, index: int, graph: int, shape: list[int], strict: bool) -> None:
        if shape == self.__shape(index, graph):
            return
        native = self.__owner._interpreter
        allowed = [*map(int, native.TensorSizeSignature(index, graph))]
        if strict and (
            len(allowed) != len(shape)
            or any(size not in (-1, shape[axis]) for axis, size in enumerate(allowed))
        ):
            raise RuntimeError(f"The shape {shape} does not fit an input of shape {allowed}.")
        native.ResizeInputTensor(index, shape, False, graph)

    def resize_input_tensor(
        self, input_index: int, dims: Sequence[int], signature_index: int = 0, strict: bool = True
    ) -> None:
        signature, shape = self.__at(signature_index), [*map(operator.index, dims)]
        _, index, _ = _compiled_item(signature.sides[_INPUT_SIDE], input_index, "input")
        if not shape or min(shape) < 0:
            raise RuntimeError(f"{shape} is not a shape to resize to.")
        self.__resize(index, signature.graph, shape, strict)

    def resize_input_tensor_by_name(
        self, signature_key: str, input_name: str, dims: Sequence[int], strict: bool = True
    ) -> None:
        at = self.get_signature_index(signature_key)
        names = self.__at(at).names(_INPUT_SIDE) if signature_key in self.__indices else []
        if input_name not in names:
            raise ValueError(f"There is no input {input_name!r} in signature {signature_key!r}.")
        self.resize_input_tensor(names.index(input_name), dims, at, strict)

    def __run(self, signature: Any, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        native, graph, (sources, results) = (
            self.__owner._interpreter,
            signature.graph,
            signature.sides,
        )
        for buffer in filter(None, (*inputs, *outputs)):
            _ = buffer.capsule  # It raises if the buffer is destroyed.
        if len(inputs) != len(sources) or len(outputs) != len(results) or None in outputs:
            names = signature.names(_INPUT_SIDE), signature.names(_OUTPUT_SIDE)
            raise RuntimeError("Give buffers for the inputs {} and the outputs {}.".format(*names))
        given = [(sources[at][1], buffer) for at, buffer in enumerate(inputs) if buffer]
        for index, buffer in given:
            shape = buffer.get_tensor_details()["shape"]
            if shape and self.__shape(index, graph) not in ([], shape):
                self.__resize(index, graph, shape, True)
        native.AllocateTensors(graph)
        for index, buffer in given:
            native.write_bytes(index, _first_bytes(buffer, native.byte_size(index, graph)), graph)
        native.Invoke(graph)
        for at, buffer in enumerate(outputs):
            data = native.read_bytes(results[at][1], graph)
            _first_bytes(buffer, len(data))[:] = data

    def run_by_index(
        self,
        signature_index: int,
        input_buffers: Sequence[TensorBuffer],
        output_buffers: Sequence[TensorBuffer],
    ) -> None:
        self.__run(self.__at(signature_index), [*input_buffers], [*output_buffers])

    def run_by_name(
        self,
        signature_key: str,
        input_map: Mapping[str, TensorBuffer],
        output_map: Mapping[str, TensorBuffer],
    ) -> None:
        """An input that is left out keeps its value."""
        signature = self.__named(signature_key)
        inputs = [*map(input_map.get, signature.names(_INPUT_SIDE))]
        self.__run(signature, inputs, [*map(output_map.get, signature.names(_OUTPUT_SIDE))])

    def is_fully_accelerated(self) -> bool:
        """Whether XNNPACK took every node of the main subgraph."""
        native = self.__sized(self.__at(0), _OUTPUT_SIDE)
        nodes = [*itertools.takewhile(bool, map(native.node, itertools.count()))]
        own = [node for node in nodes if node[0] != "DELEGATE"]
        maker = {int(t): at for at, (_, _, outputs) in enumerate(own) for t in outputs}
        taken = set()
        # The nodes that a delegate replaced are still listed, between its inputs and its outputs.
        for _, inputs, outputs in nodes[len(own) :]:
            given, pending = {*map(int, inputs)}, [*map(int, outputs)]
            while pending:
                if (at := maker.get(pending.pop())) is not None and at not in taken:
                    taken.add(at)
                    pending += {*map(int, own[at][1])} - given
        return len(taken) == len(own)
