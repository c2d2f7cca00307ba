# One interpreter in the library. Methods in capitals are as on LiteRT's own native wrapper.

from __future__ import annotations

import ctypes
import itertools
import operator
import weakref

from resolver_gen.shipped.python.loader import kernels
from resolver_gen.shipped.python.structs import _Context, _integers, _owned_memory, _Tensor
from resolver_gen.shipped.python.tensors import (
    _data,
    _describe,
    _read,
    _write_array,
    _write_bytes,
    _write_plain,
)
from resolver_gen.shipped.python.values import _PACKED_BITS, _TYPES, _shaped, _vector, np

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOVED, _IN_THE_MODEL = -1, 1
for _function in (
    "Invoke",
    "InvokeGraph",
    "Allocate",
    "Resize",
    "ResetVariables",
    "Delegate",
    "Watch",
):
    getattr(kernels, f"Slim{_function}").restype = ctypes.c_int
for _function in ("Node", "Signature", "SignatureEnd"):
    getattr(kernels, f"Slim{_function}").restype = ctypes.c_char_p


def _c_int(value: Any) -> int:
    """ctypes would drop the high bits."""
    if not -(2**31) <= (number := operator.index(value)) < 2**31:
        raise TypeError(f"{number} does not fit a 32-bit integer.")
    return number


def _c_bool(value: Any) -> bool:
    if not hasattr(value, "__bool__"):
        raise TypeError(f"expected a bool, {type(value).__name__} found")
    return bool(value)


class _Native:
    """`views` has arrays over the main subgraph's tensors, for as long as those stay in place.

    `loans` counts what the application holds that would be left dangling if they moved.
    """

    _close = kernels.SlimClose
    session = None

    def __init__(self, path: bytes | None, content: bytes | None, *options: Any) -> None:
        self.views: dict[Any, Any] = {}
        self.loans: dict[int, Any] = {}
        self.held: list[Any] = [content]  # LiteRT reads the model, and calls delegates, in place.
        self._mapped = path is not None
        size = ctypes.c_size_t(len(content or b""))
        if not (address := kernels.SlimOpen(path, content, size, *options)):
            raise MemoryError
        self.session = ctypes.c_void_p(address)
        self._handle = ctypes.c_void_p(ctypes.c_void_p.from_address(address).value)
        self._message = address + ctypes.sizeof(ctypes.c_void_p)
        if not self._handle:
            raise ValueError(self._said())

    def __del__(self) -> None:
        if self.session:
            self._close(self.session)

    def _said(self) -> str:
        return ctypes.string_at(self._message).decode(errors="replace").strip()

    def settle(self, status: int) -> None:
        """Act on the result of a call that may move tensors."""
        if status:
            self.views.clear()
            if status != _MOVED:
                raise RuntimeError(self._said() or f"LiteRT failed with the status {status}.")

    def lend(self, borrower: Any) -> None:
        loans, key = self.loans, id(borrower)
        loans[key] = weakref.ref(borrower, lambda _: loans.pop(key, None))

    def _context(self, graph: int) -> _Context:
        if not (address := kernels.SlimContext(self.session, _c_int(graph))):
            raise ValueError(f"Invalid subgraph index {graph}.")
        return _Context.from_address(address)

    def _tensor(self, index: int, graph: int) -> _Tensor:
        context, index = self._context(graph), _c_int(index)
        if not 0 <= index < context.tensors_size:
            raise ValueError(
                f"Invalid tensor index {index} exceeds max tensor index {context.tensors_size}"
            )
        return _Tensor.from_address(context.tensors + index * ctypes.sizeof(_Tensor))

    def _used(self, index: int, graph: int) -> _Tensor:
        """The same. Where a plain array can stand for the tensor, keep one for next time."""
        tensor = self._tensor(index, graph)
        if np and not graph and int(index) not in self.views and tensor.data and tensor.bytes:
            (name, _, code), shape = _TYPES[tensor.type], _integers(tensor.dims)
            plain = code and name not in _PACKED_BITS and tensor.allocation_type != _IN_THE_MODEL
            if plain and shape and kernels.SlimWatch(self.session, 0, int(index)):
                self.views[int(index)] = _shaped(_data(tensor), tensor.type, shape)
        return tensor

    def _writable(self, index: int, graph: int) -> _Tensor:
        tensor = self._used(index, graph)
        if self._mapped and tensor.allocation_type == _IN_THE_MODEL:
            raise ValueError(f"Cannot set tensor: {index} is a constant in the model's file.")
        return tensor

    def NumSubgraphs(self) -> int:
        return next(n for n in itertools.count() if not kernels.SlimContext(self.session, n))

    def NumTensors(self, graph: int) -> int:
        return int(self._context(graph).tensors_size)

    def AllocateTensors(self, graph: int = 0) -> None:
        self._context(graph)
        self.settle(kernels.SlimAllocate(self.session, int(graph)))

    def Invoke(self, graph: int = 0) -> None:
        self._context(graph)
        self.settle(kernels.SlimInvokeGraph(self.session, int(graph)))

    def ResizeInputTensor(self, index: int, shape: Any, strict: bool, graph: int = 0) -> None:
        self._context(graph)
        dims, index = (ctypes.c_int * len(shape))(*shape), _c_int(index)
        self.settle(kernels.SlimResize(self.session, int(graph), index, dims, len(dims), strict))

    def ResetVariableTensors(self) -> None:
        self.settle(kernels.SlimResetVariables(self.session))

    def ModifyGraphWithDelegate(self, address: int | None) -> None:
        self.settle(kernels.SlimDelegate(self.session, ctypes.c_void_p(address)))

    def SetTensor(self, index: int, value: Any, graph: int = 0) -> None:
        (_write_array if np else _write_plain)(self._writable(index, graph), index, value)

    def GetTensor(self, index: int, graph: int = 0) -> Any:
        return _read(self._used(index, graph))

    def TensorSize(self, index: int, graph: int = 0) -> Any:
        return _vector(_integers(self._tensor(index, graph).dims), "i4")

    def TensorSizeSignature(self, index: int, graph: int = 0) -> Any:
        return self.describe(index, graph)["shape_signature"]

    def describe(self, index: int, graph: int) -> dict[str, Any]:
        return _describe(self._tensor(index, graph), index, lambda at: self._tensor(at, graph))

    def write_bytes(self, index: int, data: Any, graph: int = 0) -> None:
        _write_bytes(self._writable(index, graph), data)

    def read_bytes(self, index: int, graph: int = 0) -> bytes:
        tensor = self._tensor(index, graph)
        return bytes(_data(tensor)) if tensor.bytes else b""

    def byte_size(self, index: int, graph: int = 0) -> int:
        return int(self._tensor(index, graph).bytes)

    def type_name(self, index: int, graph: int = 0) -> str:
        return str(_TYPES[self._tensor(index, graph).type][0])

    def borrow(self, index: int) -> Any:
        """A tensor's own memory. It keeps the interpreter alive."""
        tensor = self._tensor(index, 0)
        size, shape, (name, _, code) = (
            len(_data(tensor)),
            _integers(tensor.dims),
            _TYPES[tensor.type],
        )
        if not code or name in _PACKED_BITS:
            raise ValueError(f"A tensor of {name} has no view. Use get_tensor and set_tensor.")
        if not size or (np and not shape):
            return _read(tensor)
        memory = _owned_memory(tensor.data, size, self)
        self.lend(memory)
        return _shaped(memoryview(memory).cast("B"), tensor.type, shape)

    def ends(self, side: str) -> list[int]:
        """The main subgraph's `Input` or `Output` tensors."""
        count = getattr(kernels, f"TfLiteInterpreterGet{side}TensorCount")(self._handle) or 0
        first = getattr(kernels, f"TfLiteInterpreter{side}TensorIndices")(self._handle)
        return list((ctypes.c_int * ctypes.c_int(count).value).from_address(first)) if first else []

    def node(self, index: int) -> tuple[str, Any, Any] | None:
        ends = (ctypes.c_void_p * 2)()
        if (name := kernels.SlimNode(self.session, _c_int(index), ends)) is None:
            return None
        inputs, outputs = (_vector(_integers(side), "i4") for side in ends)
        return name.decode(errors="replace"), inputs, outputs

    def signatures(self) -> dict[str, tuple[int, dict[str, int], dict[str, int]]]:
        """Each one's subgraph, and its inputs and outputs in the order of their names."""
        number = ctypes.c_int()

        def listing(function: Any, *arguments: int) -> list[tuple[str, int]]:
            found: list[tuple[str, int]] = []
            while True:
                name = function(self.session, *arguments, len(found), ctypes.byref(number))
                if name is None:
                    return found
                found.append((name.decode(errors="replace"), number.value))

        def ends(signature: int, side: int) -> dict[str, int]:
            return dict(sorted(listing(kernels.SlimSignatureEnd, signature, side)))

        keys = enumerate(listing(kernels.SlimSignature))
        return {key: (graph, ends(at, 0), ends(at, 1)) for at, (key, graph) in keys}

    def GetSubgraphIndexFromSignature(self, key: str) -> int:
        if key not in (signatures := self.signatures()):
            raise ValueError("No matching signature.")
        return signatures[key][0]
