"""Calls a slim C library, through the client that lies beside it."""

import importlib
import os
from typing import Any

import numpy as np

from ..protocol import Json


class CSession:
    def __init__(self, engine: Json, job: Json) -> None:
        library = os.path.join(engine["root"], "libtensorflowlite_c.so")
        client_class = importlib.import_module(engine["module"]).CClient
        self._client = client_class(library, job["model"], job["threads"])

    def __del__(self) -> None:
        if hasattr(self, "_client"):
            self._client.close()

    def call(self, call: Json, values: list[Any]) -> list[Any]:
        inputs = list(zip(call["inputs"], map(_plain, values)))
        outputs = self._client.call(call["signature"], inputs, list(enumerate(call["outputs"])))
        return [
            (np.array(data, object) if code == "S" else np.frombuffer(data, code)).reshape(shape)
            for code, shape, data in outputs
        ]

    def delegated(self) -> list[list[int]]:
        return list(self._client.delegated())


def _plain(value: Any) -> tuple[str, tuple[int, ...], Any]:
    """Convert an array for the C client.

    The client knows no numpy: its tensors are a type code, a shape and bytes.
    """
    if value.dtype.kind != "S":
        return value.dtype.str[1:], value.shape, value.tobytes()
    # LiteRT's Python strips the padding from the strings of an array, but not a scalar's.
    return "S", value.shape, [*map(bytes, value.flat)] if value.ndim else [value.tobytes()]
