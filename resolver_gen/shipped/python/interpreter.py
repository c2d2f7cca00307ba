# LiteRT's Interpreter class.

from __future__ import annotations

import contextlib
import ctypes
import enum
import itertools
import os
import warnings

from resolver_gen.shipped.python.delegates import _LatestXnnpack
from resolver_gen.shipped.python.generated import BUILD, RegisterSelectedOps
from resolver_gen.shipped.python.loader import kernels
from resolver_gen.shipped.python.native import _c_bool, _c_int, _Native
from resolver_gen.shipped.python.op_resolver import _Resolver
from resolver_gen.shipped.python.signature_runner import SignatureRunner
from resolver_gen.shipped.python.values import _Array, _empty, np

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class OpResolverType(enum.Enum):
    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


class Interpreter:
    """A drop-in for `ai_edge_litert.interpreter.Interpreter`."""

    _custom_op_registerers: Any = ()

    def __init__(
        self,
        model_path: Any = None,
        model_content: bytes | None = None,
        experimental_delegates: Any = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: OpResolverType = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
        experimental_compress_quantization_zero_points: bool = False,
        experimental_disable_delegate_node_fusion: bool = False,
        experimental_force_delegate_node_profiling: bool = False,
    ) -> None:
        kind = getattr(experimental_op_resolver_type, "name", None)
        if kind not in ("AUTO", "BUILTIN", "BUILTIN_WITHOUT_DEFAULT_DELEGATES"):
            raise ValueError(f"{experimental_op_resolver_type} is not an op resolver type here.")
        xnnpack = kind != "BUILTIN_WITHOUT_DEFAULT_DELEGATES"
        if experimental_preserve_all_tensors and xnnpack:
            warnings.warn(
                "Warning: Enabling `experimental_preserve_all_tensors` with the BUILTIN or AUTO op "
                "resolver is intended for debugging: it keeps every intermediate tensor in memory.",
                stacklevel=2,
            )
        latest = _c_bool(experimental_default_delegate_latest_features)
        if latest and (BUILD["trimmed"] or not BUILD["xnnpack"]):
            raise ValueError(
                "experimental_default_delegate_latest_features needs the whole of XNNPACK. "
                "Regenerate with resolver-gen --keep-all-types."
            )
        if num_threads is not None and not (isinstance(num_threads, int) and num_threads >= 1):
            raise ValueError("num_threads must be an int of at least 1.")
        if bool(model_path) == bool(model_content):
            raise ValueError("Give exactly one of `model_path` and `model_content`.")
        if model_content and not isinstance(model_content, bytes):
            raise TypeError(f"expected bytes, {type(model_content).__name__} found")
        self.__compress_zero_points = experimental_compress_quantization_zero_points
        switches = (
            experimental_preserve_all_tensors,
            experimental_disable_delegate_clustering,
            experimental_compress_quantization_zero_points,
            experimental_disable_delegate_node_fusion,
            experimental_force_delegate_node_profiling,
        )
        own, delegates = self._custom_op_registerers, list(experimental_delegates or ())
        with _Resolver() as resolver:
            RegisterSelectedOps(resolver)
            for registerer in sorted(own, key=callable):  # As in LiteRT, names go first.
                _register(registerer, resolver.address)
            self._interpreter = native = _Native(
                os.fsencode(model_path) if model_path else None,
                model_content or None,
                resolver.address,
                _c_int(num_threads or 1),
                1 if xnnpack else 0,
                bool(own or delegates),
                bytes(map(_c_bool, switches)),
            )
        self.__state, self.__guesses = native.state, native.guesses[0]
        self.__copy_in, self.__copy_out, self.__invoke = (
            native.copy_in,
            native.copy_out,
            native.invoke,
        )
        self._delegates = delegates
        for delegate in [_LatestXnnpack(num_threads or 1), *delegates] if latest else delegates:
            native.held.append(delegate)
            native.ModifyGraphWithDelegate(delegate._get_native_delegate_pointer())

    @property
    def experimental_compress_quantization_zero_points(self) -> bool:
        return self.__compress_zero_points

    def _ensure_safe(self) -> None:
        self._interpreter.refuse_loans()

    def allocate_tensors(self) -> None:
        self._ensure_safe()
        self._interpreter.AllocateTensors()

    # These three run once per inference, so each does the usual case itself.

    def set_tensor(self, tensor_index: int, value: Any) -> None:
        if not (type(value) is _Array and self.__copy_in(0, tensor_index, value)):
            self._interpreter.SetTensor(tensor_index, value)

    def invoke(self) -> None:
        if self.__state.loans:
            self._ensure_safe()
        if status := self.__invoke(0):
            self._interpreter.recover(status, self.__invoke, 0)

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> Any:
        guess = self.__guesses.get(tensor_index) if type(tensor_index) is int else None
        if guess and self.__copy_out(subgraph_index, tensor_index, value := _empty(*guess)):
            return value if guess[0] else value[()]
        return self._interpreter.GetTensor(tensor_index, subgraph_index)

    def tensor(self, tensor_index: int) -> Callable[[], Any]:
        return lambda: self._interpreter.borrow(tensor_index)

    def resize_tensor_input(self, input_index: int, tensor_size: Any, strict: bool = False) -> None:
        self._ensure_safe()
        shape, strict = np.array(tensor_size, np.int32) if np else tensor_size, _c_bool(strict)
        if np and shape.ndim != 1:
            raise ValueError(f"Shape should be 1D instead of {shape.ndim}.")
        self._interpreter.ResizeInputTensor(input_index, shape, strict)

    def reset_all_variables(self) -> None:
        self._interpreter.ResetVariableTensors()

    def num_subgraphs(self) -> int:
        return self._interpreter.NumSubgraphs()

    def get_input_details(self) -> list[dict[str, Any]]:
        return [self._get_tensor_details(index, 0) for index in self._interpreter.ends("Input")]

    def get_output_details(self) -> list[dict[str, Any]]:
        return [self._get_tensor_details(index, 0) for index in self._interpreter.ends("Output")]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[dict[str, Any]]:
        details = []
        if subgraph_index < 0 or subgraph_index >= self.num_subgraphs():
            raise ValueError(f"subgraph_index is out of range: {subgraph_index}")
        for index in range(self._interpreter.NumTensors(subgraph_index)):
            with contextlib.suppress(ValueError):  # Scratch tensors may have no type.
                details.append(self._get_tensor_details(index, subgraph_index))
        return details

    def _get_tensor_details(self, tensor_index: int, subgraph_index: int) -> dict[str, Any]:
        return self._interpreter.describe(int(tensor_index), int(subgraph_index))

    def _get_op_details(self, op_index: int) -> dict[str, Any]:
        if not (node := self._interpreter.node(op_index)):
            raise ValueError("Invalid node index")
        name, inputs, outputs = node
        details = {"index": int(op_index), "op_name": name, "inputs": inputs, "outputs": outputs}
        for key, tensors in (("operand_types", inputs), ("result_types", outputs)):
            details[key] = [self._get_tensor_details(i, 0)["dtype"] for i in tensors if i != -1]
        return details

    def _get_ops_details(self) -> list[dict[str, Any]]:
        indices = itertools.takewhile(self._interpreter.node, itertools.count())
        return [*map(self._get_op_details, indices)]

    def _native_handle(self) -> int:
        return int(kernels.SlimNativeHandle(self._interpreter.session))

    def _get_full_signature_list(self) -> dict[str, dict[str, dict[str, int]]]:
        signatures = self._interpreter.signatures().items()
        return {key: {"inputs": {**ins}, "outputs": {**outs}} for key, (_, ins, outs) in signatures}

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        signatures = self._get_full_signature_list().items()
        return {key: {side: [*names] for side, names in ends.items()} for key, ends in signatures}

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        keys = self._interpreter.signatures()
        if signature_key is None and len(keys) != 1:
            raise ValueError(f"The model has {len(keys)} signatures, so give a signature_key.")
        return SignatureRunner(self, next(iter(keys)) if signature_key is None else signature_key)


class InterpreterWithCustomOps(Interpreter):
    """Also calls each registerer, a function or a C symbol's name, with the resolver's address."""

    def __init__(self, custom_op_registerers: Any = None, **kwargs: Any) -> None:
        # RegisterSelectedOps has whichever of LiteRT's GenAI kernels the models use.
        self._custom_op_registerers = [
            each
            for each in custom_op_registerers or ()
            if getattr(each, "stands_for", each) != "GenAIOpsRegisterer"
        ]
        super().__init__(**kwargs)


def _register(registerer: Any, resolver: ctypes.c_void_p) -> None:
    if not isinstance(registerer, str):
        registerer(resolver.value)
    elif os.name != "nt" and hasattr(process := ctypes.CDLL(None), registerer):
        getattr(process, registerer)(resolver)
    else:
        raise ValueError(f"Looking up symbol '{registerer}' failed.")
