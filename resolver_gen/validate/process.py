"""Starts a worker and hands it jobs. Whatever happens over there comes back as a message."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Literal, Self

import numpy as np

from resolver_gen.errors import InputError, ValidationError
from resolver_gen.model.records import Model
from resolver_gen.parsing import PARSER
from resolver_gen.text import printable
from resolver_gen.validate.launch import PACKAGE, launch, launch_here
from resolver_gen.validate.scenario import Outcome, Scenario
from resolver_gen.validate.seeded import MOST_ARENA, ample_arena, working_bytes

_START_SECONDS = 300
_GRACE_SECONDS = 30
_MOST_SECONDS = 4_000_000  # What a timer takes on every system.
_EMULATION_FACTOR = 20
_ARENA_GROWTH = 8


@dataclass(frozen=True)
class Engine:
    """A runtime as a worker finds it: `module` is imported from `root`, after `imports`.

    `kind` is stock, slim, c, tensorflow, source or micro. Our own builds, slim and c, may import
    only `allowed` besides. `source` is the Keras model or SavedModel that runs in a model's place.
    """

    kind: str
    module: str
    root: str = ""
    xnnpack: bool = True
    imports: Sequence[str] = ()
    allowed: Sequence[str] = ()
    source: str = ""

    @property
    def resizes(self) -> bool:
        return self.kind != "micro"

    @property
    def option(self) -> tuple[str, str]:
        """The flag that names another Python for it, and what that Python must be."""
        if self.kind == "tensorflow":
            return "--flex-python", "that has tensorflow 2.18"
        return "--target-python", "of the target's version that has numpy"


class Worker:
    """A worker process. `command` starts a Python elsewhere, which sees only `scratch`."""

    def __init__(
        self,
        engine: Engine,
        scratch: Path,
        command: Sequence[str] | None = None,
        timeout: float | None = None,
    ) -> None:
        self.engine, self._command, self._timeout = engine, command, timeout
        self._folder = Path(mkdtemp(dir=scratch))
        self._models: dict[Model, Path] = {}
        self._closed = False
        if command:
            _copy_package(self._folder / PACKAGE.name)
        self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        self._stop()

    def _start(self) -> None:
        self._identity: dict[str, Any] | None = None
        try:
            if self._command:
                self._process, self._log = launch(self._command, self._folder / PACKAGE.name)
            else:
                self._process, self._log = launch_here()
        except OSError as error:
            raise InputError(
                f"{printable((self._command or [sys.executable])[0])}: cannot start it: "
                f"{error.strerror}. Check the {self.engine.option[0]} command."
            ) from None
        self._send(asdict(self.engine))

    def _stop(self) -> None:
        assert self._process.stdin
        assert self._process.stdout
        with suppress(OSError):
            self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):  # A wrapper needs time to clear its container.
            self._process.wait(5 if self._command else 0)
        self._kill()
        self._process.wait()
        self._process.stdout.close()
        self._log.close()

    def _kill(self) -> None:
        if self._process.returncode is None and hasattr(os, "killpg"):
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()

    def _send(self, message: dict[str, Any]) -> None:
        assert self._process.stdin
        with suppress(OSError):  # A worker that has died is noticed by its silence.
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()

    def _receive(self, seconds: float) -> dict[str, Any] | None:
        assert self._process.stdout
        watchdog = threading.Timer(seconds, self._kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            for line in self._process.stdout:
                with suppress(ValueError):  # A wrapper may print a banner of its own.
                    if isinstance(message := json.loads(line), dict):
                        return message
            return None
        finally:
            watchdog.cancel()

    def identity(self) -> tuple[str, str]:
        """Wait until the worker is ready. Give its Python version and its CPU."""
        self._identity = self._identity or self._receive(_START_SECONDS)
        if self._identity is None:
            self._log.seek(0)
            said = _last_words(self._log.read()) or "it printed nothing"
            if self._command:
                flag, need = self.engine.option
                raise InputError(
                    f"The {flag} command could not run a worker: {said}. It must start a "
                    f"Python {need}, pass standard input on, and "
                    f"see the folder {printable(self._folder.parents[1])}."
                )
            raise ValidationError(
                f"{self.engine.module} could not be started: {said}. Reinstall its package."
            )
        return self._identity["python"], self._identity["machine"]

    def _stage(self, model: Model) -> Path:
        if model.file and not self._command and str(model.file.absolute()).isprintable():
            return model.file.absolute()
        if model not in self._models:
            self._models[model] = self._folder / f"{len(self._models)}.tflite"
            self._models[model].write_bytes(model.data)
        return self._models[model]

    def seconds(self, model: Model) -> float:
        """Return how long a call may take: longer for a big model, and for what may be
        an emulator.
        """
        native = 10 + len(model.data) / 1e6 + min(working_bytes(model) / 2e7, 300)
        return self._timeout or native * (_EMULATION_FACTOR if self._command else 1)

    def run(
        self,
        scenario: Scenario,
        *,
        perturb: int = 0x55,
        patience: float = 1,
        omit: str | None = None,
        arena: int = 0,
        memory: int | None = None,
        task: Literal["run", "prepare", "time"] = "run",
        keep_going: bool = False,
    ) -> Outcome:
        """Run a scenario in a fresh process, whose heap is filled with `perturb`.

        `omit` names an op to leave unregistered. `arena` is Micro's, and `memory` a limit on the
        process, both in bytes. To "prepare" gives only the `builtin_codes` that no delegate took,
        and to "time" adds the `seconds` of the last call at its fastest. With `keep_going`, an
        error ends only the calls of its own entry point.
        """
        self.identity()
        files = {name: self._folder / name for name in ("status", "log")}
        files |= {name: self._folder / f"{name}.npz" for name in ("inputs", "outputs")}
        arrays: dict[str, Any] = {
            f"{number}_{index}": value
            for number, call in enumerate(scenario.calls)
            for index, value in enumerate(call.values)
        }
        np.savez(files["inputs"], **arrays)
        calls = [
            {
                "signature": call.entry.signature,
                "subgraph": call.entry.subgraph,
                "inputs": [name for name, _ in call.entry.inputs],
                "outputs": [name for name, _ in call.entry.outputs],
            }
            for call in scenario.calls
        ]
        seconds = patience * self.seconds(scenario.model)
        job = (
            {name: str(path) for name, path in files.items()}
            | {"model": str(self._stage(scenario.model)), "threads": scenario.threads}
            | {"calls": calls, "timeout": seconds, "perturb": perturb, "memory": memory}
            | {"omit": omit, "task": task, "keep_going": keep_going}
        )
        size = arena or ample_arena(scenario.model)
        # A kernel's scratch memory has no bound in the model's tensors.
        while (outcome := self._job(job, files, size)).is_out_of_arena and not arena:
            if size == (size := min(_ARENA_GROWTH * size, MOST_ARENA)):
                break
        return outcome

    def _job(self, job: dict[str, Any], files: dict[str, Path], arena: int) -> Outcome:
        files["status"].write_text("{}", encoding="utf-8")
        files["log"].write_bytes(b"")
        self._send(job | {"arena": arena})
        seconds, calls = job["timeout"], job["calls"]
        answer = self._receive(min(seconds * (1 + len(calls)) + _GRACE_SECONDS, _MOST_SECONDS))
        if (answer is None or answer.get("is_last")) and not self._closed:
            self._stop()
            answer = answer or {"exit": self._process.returncode or 1}
            self._start()
        answer = answer or {"exit": 1}
        outcome = _outcome(files, answer["exit"], seconds)
        return replace(outcome, arena=arena, calls_made=answer.get("calls_made", 0))


def _copy_package(destination: Path) -> None:
    """Copy the worker's code.

    `copytree` would keep the modes of a read-only install, and the copy could not be removed.
    """
    for source in PACKAGE.rglob("*.py"):
        copy = destination / source.relative_to(PACKAGE)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)


def _last_words(log: bytes, count: int = 1) -> str:
    lines = log.decode(errors="replace").splitlines()
    fatal = [line for line in lines if line.startswith("Fatal Python error")]
    said = fatal or [line for line in lines if line.strip() and not line.startswith("INFO:")]
    return printable(" ".join(said[-count:])[:500]).rstrip(".")


def _one_line(message: str) -> str:
    return printable(" ".join(message.split())[:500]).rstrip(".")


def _outcome(files: dict[str, Path], code: int | None, seconds: float) -> Outcome:
    status = json.loads(files["status"].read_text(encoding="utf-8") or "{}")
    reached = partial(
        Outcome, loaded=status.get("stage") in ("run", "done"), prepared="prepared" in status
    )
    if code is None:
        return reached(f"it did not finish in {seconds:.0f} s", hung=True)
    if status.get("stage") == "done":
        with PARSER, np.load(files["outputs"]) as stored:
            keys = {name: name.partition("_") for name in stored}
            outputs = {(int(key[0]), int(key[2])): stored[name] for name, key in keys.items()}
        errors = {call: _one_line(said) for call, said in status.get("errors", ())}
        return reached(None, outputs=outputs, errors=errors, **status["findings"])
    log = _last_words(files["log"].read_bytes(), 3)
    if "error" in status:
        return reached(_one_line(status["error"]), log=log)
    number = f"{code:#x}" if code > 255 else code  # Windows names its faults in hexadecimal.
    how = signal.Signals(-code).name if -code in signal.valid_signals() else f"exit code {number}"
    said = f" after saying: {log}" if log else ""
    return reached(f"it crashed ({how}){said}", crashed=True)
