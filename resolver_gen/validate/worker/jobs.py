"""Does one job, and keeps its status file up to date, so that a crash shows how far it came."""

import json
import os
import zipfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, Optional

import numpy as np

from .engines import open_session
from .engines.python import open_interpreter
from .graph_probe import builtin_codes
from .protocol import Json, Notify
from .timer import fastest_call


def attempt(engine: Json, job: Json, tick: Notify) -> bool:
    """Return whether native code faulted. On Windows, ctypes makes an exception of that."""
    status: Json = {}

    def report(news: Json) -> None:
        status.update(news)
        Path(job["status"]).write_text(json.dumps(status), encoding="utf-8")

    with open(job["log"], "wb") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    try:
        _run(engine, job, report, tick)
    except Exception as error:
        if _is_a_fault(error):
            return True
        report({"error": _message(error)})
    return False


def _is_a_fault(error: Exception) -> bool:
    return isinstance(error, OSError) and str(error).startswith("exception: ")


def _message(error: Exception) -> str:
    return str(error) or type(error).__name__


def _run(engine: Json, job: Json, report: Callable[[Json], None], tick: Notify) -> None:
    report({"stage": "load"})
    if job["task"] == "prepare":
        findings: Json = {"builtin_codes": builtin_codes(open_interpreter(engine, job))}
        np.savez(job["outputs"])
        report({"stage": "done", "findings": findings})
        return
    session = open_session(engine, job, cache(lambda: report({"prepared": True})))
    report({"stage": "run"})
    errors: dict[Optional[str], tuple[int, str]] = {}
    said = ""
    with np.load(job["inputs"]) as inputs, zipfile.ZipFile(job["outputs"], "w") as outputs:
        for number, call in enumerate(job["calls"]):
            values = [inputs[f"{number}_{index}"] for index in range(len(call["inputs"]))]
            try:
                results = [] if call["signature"] in errors else session.call(call, values)
            except Exception as error:
                if not job["keep_going"] or _is_a_fault(error):
                    raise
                # Stock starts each message with all the earlier ones.
                own, said = _message(error).removeprefix(said), _message(error)
                results, errors[call["signature"]] = [], (number, own or said)
            for index, value in enumerate(results):
                with outputs.open(f"{number}_{index}.npy", "w", force_zip64=True) as file:
                    np.save(file, _storable(value))
            tick()
    findings = {"delegated": session.delegated() if job["calls"] else []}
    if job["task"] == "time":
        findings["seconds"] = fastest_call(session, call, values)
    report({"stage": "done", "findings": findings, "errors": [*errors.values()]})


def _storable(value: Any) -> Any:
    """Convert an output so that numpy can store it.

    Strings come as objects. A final marker keeps their trailing NULs through numpy.
    """
    if value.dtype.kind == "O":
        return np.array([item + b"$" for item in value.flat], "S").reshape(value.shape)
    return value.view(f"V{value.itemsize}") if value.dtype.kind == "V" else value
