"""Announces each stage of a command as it starts, and logs its time when it ends."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOG = logging.getLogger("resolver_gen")
Progress = Callable[[str], None]


def quiet(_: str) -> None:
    """Report no progress."""


@contextmanager
def stage(name: str, progress: Progress = quiet) -> Iterator[None]:
    progress(name)
    start = time.perf_counter()
    try:
        yield
    finally:
        LOG.info("%6.2f s  %s", time.perf_counter() - start, name)
