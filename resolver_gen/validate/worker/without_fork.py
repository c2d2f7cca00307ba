"""Runs jobs on Windows, which has no fork.

A new process for each job would spend most of its time importing numpy. So jobs share this one,
and it ends after any that hangs or faults. The host then starts another.
"""

import ctypes
import gc
import os
import signal
import sys
import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue

from .jobs import attempt
from .protocol import Json

_NO_DIALOGS = 0x8003
_ACCESS_VIOLATION = 0xC0000005
_SMALLEST_BLOCK, _LARGEST_BLOCK, _BYTES_PER_SIZE = 16, 256 << 10, 64 << 10


def set_up() -> None:
    """A crash must not wait for a click, nor Ctrl-C for a call to end."""
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetErrorMode(_NO_DIALOGS)
        ctypes.cdll.ucrtbase._set_abort_behavior(0, 3)
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def run(engine: Json, job: Json, answer: Callable[[Json], None]) -> None:
    ticks: SimpleQueue[bool] = SimpleQueue()
    progress = {"exit": 0, "calls_made": 0}

    def end(code: "int | None") -> None:
        answer({**progress, "exit": code, "is_last": True})
        os._exit(1)

    def watch() -> None:
        try:
            while ticks.get(timeout=job["timeout"]):  # Each call that ends starts the time afresh.
                progress["calls_made"] += 1
        except Empty:
            end(None)

    watcher = threading.Thread(target=watch, daemon=True)
    _soil_heap(job["perturb"])
    watcher.start()
    has_faulted = attempt(engine, job, lambda: ticks.put(True))
    ticks.put(False)
    watcher.join()
    if has_faulted:
        end(_ACCESS_VIOLATION)
    gc.collect()
    answer(progress)


def _soil_heap(byte: int) -> None:
    """Fill blocks of many sizes and free them, so that an output of uninitialised memory shows."""
    runtime, blocks, size = ctypes.CDLL("ucrtbase"), [], _SMALLEST_BLOCK
    runtime.malloc.restype = ctypes.c_void_p
    while size <= _LARGEST_BLOCK:
        for _ in range(min(64, 1 + _BYTES_PER_SIZE // size)):
            blocks.append(block := ctypes.c_void_p(runtime.malloc(ctypes.c_size_t(size))))
            ctypes.memset(block, byte, size)
        size += max(_SMALLEST_BLOCK, size // 8)
    for block in blocks:
        runtime.free(block)
