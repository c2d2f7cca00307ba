"""Opens the interpreter of a slim Python build."""

import importlib
import os
import py_compile
import sys
from collections.abc import Callable
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

from ..protocol import Json

_CHECKED_HASH = py_compile.PycInvalidationMode.CHECKED_HASH


def open_slim(engine: Json, job: Json) -> Any:
    _compile_once(engine)
    for name in [name for name in sys.modules if name.partition(".")[0] in engine["allowed"]]:
        del sys.modules[name]  # Without a fork, an earlier job has imported it.
    importlib.invalidate_caches()
    module = importlib.import_module(engine["module"])
    if job["omit"]:
        _leave_out(sys.modules[module.Interpreter.__module__], job["omit"])
    return module.Interpreter(model_path=job["model"], num_threads=job["threads"])


def _compile_once(engine: Json) -> None:
    """Cache compiled code between jobs.

    Each job imports a slim build afresh, and compiling it would take most of a small one.
    """
    for source in Path(engine["root"]).rglob("*.py"):
        if not os.path.exists(cache_from_source(str(source))):
            py_compile.compile(str(source), invalidation_mode=_CHECKED_HASH, quiet=2)


def _leave_out(module: Any, omitted: str) -> None:
    """Make `RegisterSelectedOps` behave as if one op's line were deleted."""
    register = module.RegisterSelectedOps

    class Filter:
        def __init__(self, resolver: Any) -> None:
            self._resolver = resolver

        def __getattr__(self, method: str) -> Callable[..., None]:
            def add(op: Any, *arguments: Any, **keywords: Any) -> None:
                if getattr(op, "name", op) != omitted:
                    getattr(self._resolver, method)(op, *arguments, **keywords)

            return add

    module.RegisterSelectedOps = lambda resolver: register(Filter(resolver))
