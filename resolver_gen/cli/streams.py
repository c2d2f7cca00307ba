"""Keeps a closed or full standard stream from ending a command in silence or in a traceback."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any


class _OutputError(Exception):
    """Writing to a standard stream failed.

    It is not an `OSError`, so that no code mistakes it for a fault of its own files.
    """


class _Output(io.FileIO):
    """A standard stream.

    After its first failure it drops everything, so that nothing fails again at exit.
    """

    failed = False

    def write(self, data: Any, /) -> int:
        try:
            return len(data) if self.failed else super().write(data)
        except OSError as error:
            self.failed = True
            if self.fileno() == 2:  # With nowhere to complain, the exit code still tells.
                return len(data)
            raise _OutputError(error) from None


@contextmanager
def guarded_streams() -> Iterator[None]:
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:  # Or the next file that is opened would get its number.
            os.dup2(os.open(os.devnull, os.O_RDWR), number)
            setattr(sys, name, open(number, "r+", closefd=False))  # noqa: SIM115
        if number and not (stream := getattr(sys, name)).isatty():
            raw = io.BufferedWriter(_Output(number, "w", closefd=False))
            text = io.TextIOWrapper(raw, stream.encoding, line_buffering=True)
            setattr(sys, name, text)
        if number:
            getattr(sys, name).reconfigure(errors="backslashreplace")
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except _OutputError as error:
        (cause,) = error.args
        if isinstance(cause, BrokenPipeError):  # The reader has all that it wants.
            sys.exit(1)
        with suppress(OSError):
            print(
                f"error: cannot write to standard output: {cause.strerror}. Any files were "
                "written. Free some space, or redirect it elsewhere.",
                file=sys.stderr,
            )
        sys.exit(2)
