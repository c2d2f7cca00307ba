"""Calls TFLite Micro's Python wheel."""

import sys
from typing import Any

import numpy as np

from ..protocol import Json, Notify


class MicroSession:
    def __init__(self, engine: Json, job: Json, prepared: Notify) -> None:
        module = sys.modules[engine["module"]]
        self._interpreter = module.Interpreter.from_file(job["model"], arena_size=job["arena"])
        self._prepared = prepared

    def call(self, call: Json, values: list[Any]) -> list[Any]:
        interpreter = self._interpreter
        self._prepared()
        for index, value in enumerate(values):
            interpreter.set_input(value, index)
        interpreter.invoke()
        return [np.array(interpreter.get_output(index)) for index in range(len(call["outputs"]))]

    def delegated(self) -> list[list[int]]:
        return []
