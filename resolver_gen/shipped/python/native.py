# One interpreter in the library. Methods in capitals are as on LiteRT's own native wrapper.

from __future__ import annotations

import ctypes
import gc
import operator
import os
import struct

from resolver_gen.shipped.python.bindings import (
    _PYPY,
    _lent_memory,
    _owned,
    _quick_calls,
    _unmoving,
)
from resolver_gen.shipped.python.loader import kernels
from resolver_gen.shipped.python.structs import (
    _copied,
    _integers,
    _Node,
    _pointer,
    _Session,
    _Tensor,
)
from resolver_gen.shipped.python.tensors import (
    _array_bytes,
    _decoded,
    _describe,
    _guess,
    _plain_bytes,
    _require_data,
)
from resolver_gen.shipped.python.values import _PACKED_BITS, _TYPES, _empty, _shaped, _vector, np

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ON_LOAN, _IN_THE_MODEL = -1, 1
for _function in (
    "Invoke", "Allocate", "Resize", "ResetVariables", "Delegate", "LoanStart",
    "GraphCount", "TensorCount", "Read", "Write", "Node",
):  # fmt: skip
    getattr(kernels, f"Slim{_function}").restype = ctypes.c_int
for _function in ("Signature", "SignatureEnd"):
    getattr(kernels, f"Slim{_function}").restype = ctypes.c_char_p
if os.name != "nt":
    os.register_at_fork(after_in_child=kernels.SlimAfterFork)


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
    """Nothing here holds an address that could go stale, so any line may be interrupted.

    Each call of the library finds its tensor afresh and copies, while other threads wait. Only a
    loan shares memory, and until it ends the library refuses every call that could move a tensor.
    """

    def __init__(self, path: bytes | None, content: bytes | None, *options: Any) -> None:
        size, model = ctypes.c_size_t(len(content or b"")), content and _unmoving(content)
        self.held: list[Any] = [model]  # LiteRT reads the model, and calls delegates, in place.
        self.session = _owned(kernels.SlimCreate(), kernels.SlimClose, self.held)
        kernels.SlimOpen(self.session, path, model, size, *options)
        self.state = _Session.from_address(self.session.value)
        if not self.state.interpreter:
            raise ValueError(self._said())
        self._mapped, self._graphs = path is not None, int(kernels.SlimGraphCount(self.session))
        calls = _quick_calls(self.session)
        self.is_alike, self.copy_in, self.copy_out, self.allocate, self.invoke = calls
        # Each tensor's shape and dtype when it was last read. `copy_out` refuses a wrong guess.
        self.guesses: list[dict[int, Any]] = [{} for _ in range(self._graphs)]
        self._signatures = self._read_signatures()

    def _said(self) -> str:
        return str(self.state.message.decode(errors="replace").strip())

    def recover(self, status: int, function: Any, *arguments: Any) -> None:
        """Raise for a call that failed, unless all that it lacked was a collection."""
        if status == _ON_LOAN and _PYPY:
            # One collection finds a view that was dropped, and the next one its loan.
            for _ in range(2):
                gc.collect()
                if (status := function(*arguments)) != _ON_LOAN:
                    break
        if status == _ON_LOAN:
            raise RuntimeError(
                "There is at least 1 reference to internal data in the interpreter. "
                "Drop the arrays that tensor() gave, and any signature runner, first."
            )
        if status:
            raise RuntimeError(self._said() or f"LiteRT failed with the status {status}.")

    def _call(self, function: Any, *arguments: Any) -> None:
        if status := function(self.session, *arguments):
            self.recover(status, function, self.session, *arguments)

    def refuse_loans(self) -> None:
        """As in LiteRT, any view or runner is in the way, whether or not a tensor would move."""
        if self.state.loans:
            self.recover(_ON_LOAN, lambda: self.state.loans and _ON_LOAN)

    def lend(self, index: int = -1) -> Any:
        """A loan. It keeps the interpreter alive and, given a tensor, the tensors in place."""
        loan = _owned(kernels.SlimLoanCreate(), kernels.SlimLoanDelete, self.session)
        self._call(kernels.SlimLoanStart, loan, index)
        return loan

    def _graph(self, graph: int) -> int:
        if type(graph) is int and 0 <= graph < self._graphs:
            return graph
        if not 0 <= _c_int(graph) < self._graphs:
            raise ValueError(f"Invalid subgraph index {graph}.")
        return int(graph)

    def _tensor(self, index: int, graph: int, data: bytearray | None = None) -> Any:
        """A copy of the struct. The tensor's bytes go to `data`, if they fit."""
        at = self.session, self._graph(graph), _c_int(index)
        into = _pointer(data) if data else None, ctypes.c_size_t(len(data or b""))
        if (tensor := _copied(_Tensor, lambda *room: kernels.SlimRead(*at, *room, *into))) is None:
            raise ValueError(
                f"Invalid tensor index {index} exceeds max tensor index {self.NumTensors(graph)}"
            )
        return tensor

    def _contents(self, index: int, graph: int) -> tuple[_Tensor, memoryview]:
        """Copies of the struct and of the bytes, from one moment."""
        data = bytearray(256)
        while (tensor := self._tensor(index, graph, data)).data and tensor.bytes > len(data):
            data = bytearray(tensor.bytes)
        _require_data(tensor)
        return tensor, memoryview(data)[: tensor.bytes]

    def _write(self, tensor: _Tensor, index: int, graph: int, data: Any) -> None:
        if self._mapped and tensor.allocation_type == _IN_THE_MODEL:
            raise ValueError(f"Cannot set tensor: {index} is a constant in the model's file.")
        size, at = memoryview(data).nbytes, (int(graph), int(index))
        if kernels.SlimWrite(self.session, *at, _pointer(data), ctypes.c_size_t(size)):
            return
        if not (tensor := self._tensor(index, graph)).data and tensor.bytes:
            raise ValueError(
                "Cannot set tensor: Tensor is unallocated. Try calling allocate_tensors() first"
            )
        raise ValueError(f"Cannot set tensor: Got {size} bytes but expected {tensor.bytes}.")

    def NumSubgraphs(self) -> int:
        return self._graphs

    def NumTensors(self, graph: int) -> int:
        return int(kernels.SlimTensorCount(self.session, self._graph(graph)))

    def AllocateTensors(self, graph: int = 0) -> None:
        self._call(kernels.SlimAllocate, self._graph(graph))

    def Invoke(self, graph: int = 0) -> None:
        self._call(kernels.SlimInvoke, self._graph(graph))

    def ResizeInputTensor(self, index: int, shape: Any, strict: bool, graph: int = 0) -> None:
        try:
            dims = struct.pack(f"{len(shape)}i", *shape)
        except struct.error:
            raise TypeError(f"The shape {shape} does not hold 32-bit integers.") from None
        self._call(kernels.SlimResize, self._graph(graph), _c_int(index), dims, len(shape), strict)

    def ResetVariableTensors(self) -> None:
        self._call(kernels.SlimResetVariables)

    def ModifyGraphWithDelegate(self, address: int | None) -> None:
        self._call(kernels.SlimDelegate, ctypes.c_void_p(address))

    def SetTensor(self, index: int, value: Any, graph: int = 0) -> None:
        if np and self.copy_in(graph, _c_int(index), np.asarray(value, order="C")):
            return
        tensor = self._tensor(index, graph)
        data = (_array_bytes if np else _plain_bytes)(tensor, index, value)
        self._write(tensor, index, graph, data)

    def GetTensor(self, index: int, graph: int = 0) -> Any:
        return self.read(graph=self._graph(graph), index=_c_int(index))

    def read(self, index: int, graph: int) -> Any:
        guess = self.guesses[graph].get(index)
        if not (guess and self.copy_out(graph, index, value := _empty(*guess))):
            guess = self.guesses[graph][index] = not _PYPY and _guess(self._tensor(index, graph))
            if not (guess and self.copy_out(graph, index, value := _empty(*guess))):
                return _decoded(*self._contents(index, graph))
        return value if guess[0] else value[()]

    def TensorSize(self, index: int, graph: int = 0) -> Any:
        return _vector(self._tensor(index, graph).shape(), "i4")

    def TensorSizeSignature(self, index: int, graph: int = 0) -> Any:
        return self.describe(index, graph)["shape_signature"]

    def describe(self, index: int, graph: int) -> dict[str, Any]:
        return _describe(self._tensor(index, graph), index, lambda at: self.read_bytes(at, graph))

    def write_bytes(self, index: int, data: Any, graph: int = 0) -> None:
        self._write(self._tensor(index, graph), index, graph, data)

    def read_bytes(self, index: int, graph: int = 0) -> memoryview:
        return self._contents(index, graph)[1]

    def byte_size(self, index: int, graph: int = 0) -> int:
        return int(self._tensor(index, graph).bytes)

    def type_name(self, index: int, graph: int = 0) -> str:
        return str(_TYPES[self._tensor(index, graph).type][0])

    def borrow(self, index: int) -> Any:
        """A tensor's own memory."""
        self._viewable(index)  # A refusal then has no loan for an interrupt to strand.
        try:
            return self._view(index, self.lend(_c_int(index)))
        except BaseException as error:  # Its frames would keep the loan going.
            raise error.with_traceback(None)  # noqa: B904

    def _viewable(self, index: int) -> Any:
        _require_data(tensor := self._tensor(index, 0))
        name, _, code = _TYPES[tensor.type]
        if not code or name in _PACKED_BITS:
            raise ValueError(f"A tensor of {name} has no view. Use get_tensor and set_tensor.")
        return tensor

    def _view(self, index: int, loan: Any) -> Any:
        shape = (tensor := self._viewable(index)).shape()
        if not tensor.bytes or (np and not shape):
            return self.GetTensor(index)
        memory = _lent_memory(tensor.data, tensor.bytes, loan)
        constant = tensor.allocation_type == _IN_THE_MODEL
        return _shaped(memory.toreadonly() if constant else memory, tensor.type, shape)

    def ends(self, side: str) -> list[int]:
        """The main subgraph's `Input` or `Output` tensors."""
        handle = ctypes.c_void_p(self.state.interpreter)
        count = getattr(kernels, f"TfLiteInterpreterGet{side}TensorCount")(handle) or 0
        first = getattr(kernels, f"TfLiteInterpreter{side}TensorIndices")(handle)
        return list((ctypes.c_int * ctypes.c_int(count).value).from_address(first)) if first else []

    def node(self, index: int) -> tuple[str, Any, Any] | None:
        at = self.session, _c_int(index)
        if (node := _copied(_Node, lambda *room: kernels.SlimNode(*at, *room))) is None:
            return None
        inputs, outputs = (_vector(_integers(side), "i4") for side in (node.inputs, node.outputs))
        return node.name.decode(errors="replace"), inputs, outputs

    def signatures(self) -> dict[str, tuple[int, dict[str, int], dict[str, int]]]:
        """Each one's subgraph, and its inputs and outputs in the order of their names."""
        return self._signatures

    def _read_signatures(self) -> dict[str, Any]:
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
