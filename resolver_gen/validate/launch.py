"""Starts worker processes. It imports little, so a command can have them ready early."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

PACKAGE = Path(__file__).with_name("worker")
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    # On a Mac, stock LiteRT loads Foundation, which otherwise may end the child of a fork.
    "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",
    "TF_CPP_MIN_LOG_LEVEL": "2",
    # glibc's thread cache hands memory back without perturbing it.
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0",
}


class Launched(NamedTuple):
    """A process that waits for its engine's name. `log` has its standard error."""

    process: subprocess.Popen[bytes]
    log: IO[bytes]


_spares: list[Launched] = []


def launch(python: Sequence[str], package: Path) -> Launched:
    log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the process)
    process = subprocess.Popen(
        [*python, "-B", str(package / "__main__.py")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=log,
        env=os.environ | _ENVIRONMENT,
        start_new_session=True,
    )
    return Launched(process, log)


def launch_here() -> Launched:
    with suppress(IndexError):
        return _spares.pop(0)
    return launch([sys.executable], PACKAGE)


@contextmanager
def spare_workers(count: int) -> Iterator[None]:
    """Start some workers early.

    They import numpy on an idle core, while this process does its own imports.
    """
    try:
        with suppress(OSError):  # Whoever needs one then fails too, and says why.
            _spares.extend(launch([sys.executable], PACKAGE) for _ in range(count))
        yield
    finally:
        while _spares:
            process, log = _spares.pop()
            with process, log:
                process.kill()
