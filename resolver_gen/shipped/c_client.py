# Calls our C library as any client would, with values as LiteRT's Python has them.

import ctypes
import itertools
import math
import os
import struct
from collections.abc import Sequence
from typing import Any, Optional, Union

# numpy's type code, the shape, and the bytes. Strings have the code "S", and a list of bytes.
Tensor = tuple[str, tuple[int, ...], Any]

_STRING, _INT4, _INT2, _UINT4 = 5, 18, 20, 21
# By TfLiteType. numpy has no bfloat16, so that is two raw bytes.
_TYPE_CODES = dict(enumerate((
    None, "f4", "i4", "u1", "i8", "S", "b1", "i2", "c8", "i1", "f2", "f8", "c16", "u8", None, None,
    "u4", "u2", "i1", "V2", "i1", "u1", "u1", "u1",
)))  # fmt: skip
_PACKED_BITS = {_INT4: 4, _UINT4: 4, _INT2: 2}
_POINTER = ctypes.c_void_p
# Positions in words, which the C API fixes.
_CONTEXT_GET_NODE, _REGISTRATION_CODE = 7, 5
_DELEGATE_OP, _ALLOWS_DYNAMIC_TENSORS = 51, 1


def packed(values: bytes, bits: int) -> bytes:
    """From one value in each byte to several, lowest bits first."""
    per_byte, whole = 8 // bits, 0
    for place in range(per_byte):
        shifted = bytes(byte % 2**bits << place * bits for byte in range(256))
        whole |= int.from_bytes(values[place::per_byte].translate(shifted), "little")
    return whole.to_bytes(math.ceil(len(values) / per_byte), "little")


def unpacked(data: bytes, bits: int, signed: bool) -> bytes:
    per_byte, sign = 8 // bits, 2 ** (bits - 1) if signed else 0
    values = bytearray(len(data) * per_byte)
    for place in range(per_byte):
        fields = ((byte >> place * bits) % 2**bits for byte in range(256))
        values[place::per_byte] = data.translate(bytes(((f ^ sign) - sign) % 256 for f in fields))
    return bytes(values)


class _Library:
    """Passes every integer as a word, so that a pointer can be one."""

    def __init__(self, path: str) -> None:
        self._library = ctypes.CDLL(path)

    def __call__(self, name: str, *arguments: Any, result: Any = _POINTER) -> Any:
        function = self._library[f"TfLite{name}"]
        function.restype = result
        return function(*(_POINTER(a) if isinstance(a, int) else a for a in arguments))

    def number(self, name: str, *arguments: Any) -> int:
        return int(self(name, *arguments, result=ctypes.c_int32))


class CClient:
    """One interpreter."""

    def __init__(self, library: str, model: str, threads: int = 1) -> None:
        self._c = c = _Library(library)
        self._said: list[str] = []
        self._reporter = ctypes.CFUNCTYPE(None, _POINTER, ctypes.c_char_p, _POINTER)(
            self._on_message
        )
        options = c("InterpreterOptionsCreate")
        c("InterpreterOptionsSetNumThreads", options, threads)
        c("InterpreterOptionsSetErrorReporter", options, self._reporter, None)
        loaded = c("ModelCreateFromFileWithErrorReporter", os.fsencode(model), self._reporter, None)
        self._interpreter = self._made(c("InterpreterCreate", self._made(loaded), options))
        c("ModelDelete", loaded)
        c("InterpreterOptionsDelete", options)

    def close(self) -> None:
        self._c("InterpreterDelete", self._interpreter)

    def _on_message(self, _: int, text: bytes, __: int) -> None:
        # The format takes no arguments.
        self._said.append(text.replace(b"%%", b"%").decode(errors="replace"))

    def _made(self, pointer: Optional[int]) -> int:
        if not pointer:
            raise RuntimeError(" ".join(self._said) or "a call gave NULL")
        return pointer

    def _do(self, name: str, *arguments: Any) -> None:
        self._said.clear()
        if status := self._c.number(name, *arguments):
            raise RuntimeError(" ".join(self._said) or f"TfLite{name} gave the status {status}")

    def call(
        self,
        signature: Optional[str],
        inputs: Sequence[tuple[str, Tensor]],
        outputs: Sequence[tuple[int, str]],
    ) -> list[Tensor]:
        """Run once. A signature goes by names, and the main subgraph by positions."""
        c, owner, kind = self._c, self._interpreter, "Interpreter"
        if signature is not None:
            owner = self._made(c("InterpreterGetSignatureRunner", owner, signature.encode()))
            kind = "SignatureRunner"

        def key(position: int, name: str) -> Union[int, bytes]:
            return position if signature is None else name.encode()

        values = {key(position, name): value for position, (name, value) in enumerate(inputs)}
        for at, (_, shape, _) in values.items():
            if self._shape(self._made(c(f"{kind}GetInputTensor", owner, at))) != shape:
                lengths = (ctypes.c_int * len(shape))(*shape)
                self._do(f"{kind}ResizeInputTensor", owner, at, lengths, len(shape))
        self._do(f"{kind}AllocateTensors", owner)
        for at, (_, _, data) in values.items():
            if data:
                self._write(c(f"{kind}GetInputTensor", owner, at), data)
        self._do(f"{kind}Invoke", owner)
        tensors = [self._made(c(f"{kind}GetOutputTensor", owner, key(*end))) for end in outputs]
        if signature is not None:
            c("SignatureRunnerDelete", owner)
        return [*map(self._read, tensors)]

    def _shape(self, tensor: int) -> tuple[int, ...]:
        axes = range(self._c.number("TensorNumDims", tensor))
        return tuple(self._c.number("TensorDim", tensor, axis) for axis in axes)

    def _write(self, tensor: int, data: Any) -> None:
        kind = self._c.number("TensorType", tensor)
        if kind == _STRING:
            offsets = itertools.accumulate(map(len, data), initial=4 * (len(data) + 2))
            data = struct.pack(f"<{len(data) + 2}i", len(data), *offsets) + b"".join(data)
            self._do("TensorRealloc", len(data), tensor)
        elif bits := _PACKED_BITS.get(kind):
            data = packed(data, bits)
        self._do("TensorCopyFromBuffer", tensor, data, len(data))

    def _read(self, tensor: int) -> Tensor:
        kind, shape = self._c.number("TensorType", tensor), self._shape(tensor)
        code, size = _TYPE_CODES[kind], self._c("TensorByteSize", tensor) or 0
        if not code or bool(size) != bool(self._c("TensorData", tensor)):
            return "f8", (0,), b""  # LiteRT's Python cannot return these.
        buffer = ctypes.create_string_buffer(size)
        self._do("TensorCopyToBuffer", tensor, buffer, size)
        data = buffer.raw
        if kind == _STRING:
            count = struct.unpack_from("<i", data)[0] if size else 0
            edges = struct.unpack_from(f"<{count + 1}i", data, 4) if size else ()
            return code, shape, [data[edges[index] : edges[index + 1]] for index in range(count)]
        if bits := _PACKED_BITS.get(kind):
            data = unpacked(data, bits, signed=kind != _UINT4)[: math.prod(shape)]
        return code, shape, data

    def delegated(self) -> list[list[int]]:
        """The tensors at the edge of each part that a delegate took. No call may follow this one.

        Only a delegate is shown the graph, so one that takes nothing is applied.
        """
        graphs: list[list[list[int]]] = []

        def look(context: Any, _: int) -> int:
            get = ctypes.CFUNCTYPE(ctypes.c_int, _POINTER, ctypes.c_int, _POINTER, _POINTER)
            node, registration = ctypes.POINTER(_POINTER)(), ctypes.POINTER(ctypes.c_int32)()
            graphs.append([])
            for index in itertools.count():
                found = (ctypes.byref(node), ctypes.byref(registration))
                if get(context[_CONTEXT_GET_NODE])(context, index, *found):
                    break
                if registration[2 * _REGISTRATION_CODE] == _DELEGATE_OP:
                    lists = (
                        ctypes.cast(node[side], ctypes.POINTER(ctypes.c_int)) for side in (0, 1)
                    )
                    graphs[-1].append([i for ends in lists for i in ends[1 : 1 + ends[0]]])
            return 0

        prepare = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(_POINTER), _POINTER)(look)
        words = (None, ctypes.cast(prepare, _POINTER), None, None, None, _ALLOWS_DYNAMIC_TENSORS)
        self._graph_probe = (_POINTER * 8)(*words)
        self._c("InterpreterModifyGraphWithDelegate", self._interpreter, self._graph_probe)
        return graphs[0]
