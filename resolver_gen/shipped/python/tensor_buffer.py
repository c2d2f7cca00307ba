# The memory that a CompiledModel reads its inputs from, and writes its outputs to.

from __future__ import annotations

import struct
import sys

from resolver_gen.shipped.python.values import np

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The types that LiteRT reads and writes, as `struct` codes. The last three have none: raw bits.
_BUFFER_CODES = {
    "float32": "f", "float16": "e", "int64": "q", "int32": "i", "int8": "b", "uint8": "B",
    "bool": "?", "bfloat16": "H", "float8_e4m3fn": "B", "float8_e5m2": "B",
}  # fmt: skip


def _buffer_type(dtype: Any) -> str:
    try:
        name = dtype if np is None else str(np.dtype(dtype))
        if name in _BUFFER_CODES:
            return str(name)
    except TypeError:
        pass
    raise ValueError(f"Unsupported dtype: {dtype}. Use one of {', '.join(_BUFFER_CODES)}.")


def _buffer_view(data: Any) -> Any:
    """An array or, without numpy, a memoryview. Both have `shape` and `tobytes`."""
    if np is not None:
        if not isinstance(data, np.ndarray):
            raise ValueError("data_array must be a NumPy array.")
        _buffer_type(data.dtype)
        return np.asarray(data)
    try:
        return memoryview(data)
    except TypeError:
        raise ValueError("data_array must be a buffer, such as bytes or array.array.") from None


def _packed_list(items: Any, dtype: str) -> bytes:
    if _buffer_type(dtype).startswith(("bfloat", "float8")):
        raise ValueError(f"A list cannot be converted to {dtype}. Give its bytes.")
    try:
        while items and isinstance(items[0], (list, tuple)):
            items = [item for row in items for item in row]
        return struct.pack(f"{len(items)}{_BUFFER_CODES[dtype]}", *items)
    except (struct.error, TypeError, OverflowError) as error:
        raise ValueError(f"The list does not hold {dtype} values: {error}.") from None


class TensorBuffer:
    """Get one from a CompiledModel, or from `create_from_host_memory`."""

    def __init__(self, memory: memoryview, dtype: str, shape: list[int]) -> None:
        self.__memory: memoryview | None = memory
        self.__dtype, self.__shape = dtype, shape

    @classmethod
    def create_from_host_memory(cls, data_array: Any) -> TensorBuffer:
        """Share the array's memory. It is copied if read-only or, as in LiteRT, misaligned."""
        view = _buffer_view(data_array)
        if not (view if np is None else view.flags).c_contiguous:
            raise ValueError("data_array must be C-contiguous.")
        if np is None:
            code = view.format.lstrip("@=<").replace("l", "q" if view.itemsize == 8 else "i")
            names = (name for name, known in _BUFFER_CODES.items() if known == code != "H")
            dtype, memory = _buffer_type(next(names, code)), view.cast("B")
            shared = not memory.readonly
        else:
            dtype, memory = str(view.dtype), memoryview(view.reshape(-1).view("B"))
            shared = not memory.readonly and view.ctypes.data % 64 == 0
        shape = [len(memory) // view.itemsize]
        return cls(memory if shared else memoryview(bytearray(memory)), dtype, shape)

    def write(self, data_array: Any) -> None:
        """Copy an array in, unconverted. Without numpy, give any buffer, or nested lists."""
        if np is None and isinstance(data_array, (list, tuple)):
            data = _packed_list(data_array, self.__dtype)
        else:
            data = _buffer_view(data_array).tobytes()
        _first_bytes(self, len(data))[:] = data

    def read(self, num_elements: int, output_dtype: Any) -> Any:
        """Copy values out. Without numpy, name the type, as "float32", and get a memoryview."""
        code: Any = _BUFFER_CODES[_buffer_type(output_dtype)]
        if np is not None:
            array = np.empty(num_elements, output_dtype)
            array.reshape(-1).view("B")[:] = _first_bytes(self, array.nbytes)
            return array
        if num_elements < 0:
            raise ValueError("num_elements must not be negative.")
        if code == "e" and sys.version_info < (3, 12):
            code = "H"  # Its memoryview has no float16.
        data = _first_bytes(self, num_elements * struct.calcsize(code))
        return memoryview(bytearray(data)).cast(code)

    def get_tensor_details(self) -> dict[str, Any]:
        _first_bytes(self, 0)
        return {"dtype": self.__dtype, "shape": [*self.__shape]}

    def destroy(self) -> None:
        self.__memory = None

    @property
    def capsule(self) -> memoryview:
        """The bytes themselves: there is no native object behind them."""
        if self.__memory is None:
            raise ValueError("The TensorBuffer has been destroyed.")
        return self.__memory


def _first_bytes(buffer: TensorBuffer, size: int) -> memoryview:
    try:
        memory: memoryview = buffer.capsule
    except ValueError as error:
        raise RuntimeError(str(error)) from None
    if size > len(memory):
        raise RuntimeError(f"The TensorBuffer has {len(memory)} bytes, not {size}.")
    return memory[:size]
