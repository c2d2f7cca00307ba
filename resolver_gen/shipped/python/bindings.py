# Binds native objects and functions to Python's, in the way that CPython or PyPy allows.

from __future__ import annotations

import ctypes
import sys

from resolver_gen.shipped.python.loader import kernels

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PYPY = sys.implementation.name == "pypy"
if _PYPY:
    _ffi = __import__("_cffi_backend").FFI()
else:
    _C_API = (
        "PyCapsule_New", "PyCapsule_GetPointer", "Py_IncRef", "Py_DecRef", "PyCFunction_NewEx",
        "PyObject_GetBuffer", "PyBuffer_Release", "PyLong_AsSsize_t", "PyLong_FromLong",
        "PyErr_NoMemory", "PyErr_Clear", "PyEval_SaveThread", "PyEval_RestoreThread",
    )  # fmt: skip
    _OBJECT, _ADDRESS = ctypes.py_object, ctypes.c_void_p
    _c_api = [ctypes.cast(ctypes.pythonapi[name], _ADDRESS) for name in _C_API]
    kernels.SlimUseCpython((_ADDRESS * len(_c_api))(*_c_api))
    _new_owner = ctypes.PYFUNCTYPE(_OBJECT, _ADDRESS, _ADDRESS, _OBJECT)(("SlimOwner", kernels))
    _new_builtin = ctypes.PYFUNCTYPE(_OBJECT, _OBJECT, ctypes.c_int)(("SlimBuiltin", kernels))


def _owned(address: int | None, release: Any, kept: object = None) -> Any:
    """A pointer that is given to `release` when nothing can reach it. `kept` lives until then.

    `__del__` would not do: it can be interrupted, and runs while other finalizers reach its object.
    """
    if not address:
        raise MemoryError
    pointer: Any = ctypes.c_void_p(address)
    if _PYPY:  # It finalizes an object before those that it refers to.
        keeper = _ffi.gc(_ffi.cast("void *", address), lambda _: (kept, release))
        function = _ffi.cast("void (*)(void *)", ctypes.cast(release, ctypes.c_void_p).value)
        pointer.owner = _ffi.gc(keeper, function)
    else:
        pointer.owner = _new_owner(address, release, kept)
    return pointer


def _unmoving(content: bytes) -> Any:
    """Bytes that stay where they are. PyPy lends its own for one call."""
    return ctypes.create_string_buffer(content) if _PYPY else content


def _lent_memory(address: int, size: int, loan: object) -> memoryview:
    """Native bytes. Every view of them keeps the loan alive."""
    memory: Any
    if _PYPY:  # There, a view does not hold on to a ctypes array.
        memory = _ffi.buffer(_ffi.gc(_ffi.cast("char *", address), lambda _: loan), size)
    else:
        memory = (ctypes.c_char * size).from_address(address)
        memory.loan = loan
    return memoryview(memory).cast("B")


def _quick_calls(session: Any) -> list[Any]:
    """The steps of an inference, without the cost of ctypes. They trust their number of arguments.

    `is_alike`, `copy_in` and `copy_out` take a subgraph, a tensor and an array. They may decline,
    and give whether they did their job. `allocate` and `invoke` take a subgraph, and give a status.
    """
    if not _PYPY:
        return [_new_builtin(session.owner, which) for which in range(5)]
    return [
        *[lambda *_: False] * 3,
        lambda graph: kernels.SlimAllocate(session, graph),
        lambda graph: kernels.SlimInvoke(session, graph),
    ]
