"""Times an inference."""

import math
import time
from functools import partial
from typing import Any

from .engines.python import PythonSession
from .protocol import Json, Session

_BURST_SECONDS = 0.1


def fastest_call(session: Session, call: Json, values: list[Any]) -> float:
    """Return the seconds of a call that has been made once, at its fastest in a short burst."""
    assert isinstance(session, PythonSession)
    interpreter = session.interpreter
    again = interpreter.invoke
    if call["subgraph"]:
        runner = interpreter.get_signature_runner(call["signature"])
        again = partial(runner, **dict(zip(call["inputs"], values)))
    best, end = math.inf, time.perf_counter() + _BURST_SECONDS
    while (start := time.perf_counter()) < end:
        again()
        best = min(best, time.perf_counter() - start)
    return best
