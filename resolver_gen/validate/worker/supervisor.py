"""Reads one JSON request per line, and answers each with one line.

The first request names the engine. Each later one is a job, which runs in a forked child: a crash
or a hang then costs only that job, and no job sees another's state. When the input closes, the
child is killed.
"""

import ctypes
import json
import os
import platform
import select
import signal
import sys
from contextlib import suppress
from functools import partial
from typing import TextIO

from . import without_fork
from .imports import import_engine
from .jobs import attempt
from .protocol import Json
from .scribbling import ScribblingWorker

_M_PERTURB, _PR_SET_PDEATHSIG = -6, 1


def serve() -> None:
    # Runtimes print to standard output, so the answers get a copy of it to themselves.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    if not (line := sys.stdin.readline()):
        return
    engine = json.loads(line)
    if not hasattr(os, "fork"):
        without_fork.set_up()
    import_engine(engine)
    python = "{}.{}".format(*sys.version_info)
    _answer(answers, {"python": python, "machine": platform.machine()})
    scribbling = ScribblingWorker(engine)
    while line := sys.stdin.readline():
        job = json.loads(line)
        if not hasattr(os, "fork"):
            without_fork.run(engine, job, partial(_answer, answers))
        elif scribbling.takes(job):
            _answer(answers, scribbling.run(job))
        else:
            _answer(answers, _supervise(engine, job))


def _answer(answers: TextIO, message: Json) -> None:
    print(json.dumps(message), file=answers, flush=True)


def _supervise(engine: Json, job: Json) -> Json:
    alive, held_by_child = os.pipe()
    if not (child := os.fork()):
        try:
            _confine(job)
            attempt(engine, job, partial(os.write, held_by_child, b"."))
        finally:
            os._exit(0)
    os.close(held_by_child)
    calls_made = 0
    while True:  # Each call that ends starts the time afresh.
        ready, _, _ = select.select([alive, sys.stdin], [], [], job["timeout"])
        if ready != [alive] or not (dots := os.read(alive, 4096)):
            break
        calls_made += len(dots)
    os.close(alive)
    if ready != [alive]:
        os.kill(child, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return {"exit": code if ready == [alive] else None, "calls_made": calls_made}


def _confine(job: Json) -> None:
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):  # A lower limit is already set.
        memory = job["memory"] or os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    if sys.platform == "linux":
        with suppress(AttributeError):  # Only glibc has both.
            libc = ctypes.CDLL(None)
            libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
            # What MALLOC_PERTURB_ sets, but per job: outputs of uninitialised memory then differ.
            libc.mallopt(_M_PERTURB, job["perturb"])
