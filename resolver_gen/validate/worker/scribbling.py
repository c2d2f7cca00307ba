"""Fills a job's heap on macOS, so that an output of uninitialised memory shows.

Apple's allocator fills new memory with one fixed byte, and only if `MallocScribble` was set when
the process started. So the jobs that ask for that byte go to a second worker, which has it set.
"""

import json
import os
import subprocess
import sys
from functools import cached_property

from .protocol import Json

_VARIABLE, _BYTE = "MallocScribble", 0xAA


class ScribblingWorker:
    """It starts with its first job, and ends when this process does."""

    def __init__(self, engine: Json) -> None:
        self._engine = engine

    def takes(self, job: Json) -> bool:
        return sys.platform == "darwin" and job["perturb"] == _BYTE and _VARIABLE not in os.environ

    def run(self, job: Json) -> Json:
        return _ask(self._process, job)

    @cached_property
    def _process(self) -> "subprocess.Popen[str]":
        process = subprocess.Popen(
            [sys.executable, "-B", os.path.join(os.path.dirname(__file__), "__main__.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, _VARIABLE: "1"},
            text=True,
        )
        _ask(process, self._engine)
        return process


def _ask(process: "subprocess.Popen[str]", request: Json) -> Json:
    assert process.stdout
    print(json.dumps(request), file=process.stdin, flush=True)
    answer: Json = json.loads(process.stdout.readline())
    return answer
