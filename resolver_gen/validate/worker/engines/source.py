"""Runs the Keras model or the SavedModel from which a model was converted, in TensorFlow."""

import importlib
import os
from typing import Any

import numpy as np

from ..protocol import Json


class SourceSession:
    def __init__(self, engine: Json) -> None:
        self._tf = tf = importlib.import_module("tensorflow")
        path = engine["source"]
        self._is_keras = not os.path.isdir(path)
        if self._is_keras:
            self._model = tf.keras.models.load_model(path, compile=False)
        else:
            self._model = tf.saved_model.load(path)

    def call(self, call: Json, values: list[Any]) -> list[Any]:
        inputs = dict(zip(call["inputs"], map(self._tf.constant, values)))
        outputs = self._call_keras(inputs) if self._is_keras else self._call_saved(call, inputs)
        return [np.asarray(value) for value in _arranged(outputs, call["outputs"], "outputs")]

    def _call_saved(self, call: Json, inputs: Json) -> Json:
        signatures, key = self._model.signatures, call["signature"] or "serving_default"
        if key not in signatures:
            raise ValueError(f"it has no signature {key!r}")
        names = [*signatures[key].structured_input_signature[1]]
        return dict(signatures[key](**dict(zip(names, _arranged(inputs, names, "inputs")))))

    def _call_keras(self, inputs: Json) -> Json:
        nest, expected = self._tf.nest, getattr(self._model, "inputs", None)
        names = [each.name for each in expected] if expected else sorted(inputs)
        values = _arranged(inputs, names, "inputs")
        given = values[0] if len(values) == 1 else values
        if isinstance(getattr(self._model, "_inputs_struct", None), dict):
            given = nest.pack_sequence_as(self._model._inputs_struct, values)
        results = self._model(given, training=False)
        if isinstance(results, dict):
            return results
        return {f"output_{index}": value for index, value in enumerate(nest.flatten(results))}

    def delegated(self) -> list[list[int]]:
        return []


def _arranged(values: Json, names: list[str], what: str) -> list[Any]:
    """Match values by name. A single one needs none."""
    if len(values) == len(names) == 1:
        return [*values.values()]
    if not {*names} <= values.keys():
        raise ValueError(f"the {what} {sorted(names)} cannot be matched with {sorted(values)}")
    return [values[name] for name in names]
