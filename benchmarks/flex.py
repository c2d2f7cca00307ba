"""Times a rewritten LSTM of 128 units beside the original on TensorFlow's Flex delegate.

    python benchmarks/flex.py

It needs the `tensorflow` extra and `scripts/make_flex.sh`. Both models run in TensorFlow 2.18.1's
Python, the rewritten one on its slim build, and they take turns.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
FEATURES, BATCHES, LENGTHS, TURNS = 32, (1, 8), (100, 200, 500, 1000), 15


def prepare(folder):
    import tensorflow as tf

    import resolver_gen
    from resolver_gen.model.convert import convert

    layers = tf.keras.layers
    stack = [layers.Input((None, FEATURES)), layers.LSTM(128, return_sequences=True)]
    tf.keras.Sequential(stack).save(folder / "lstm.keras")
    (folder / "flex.tflite").write_bytes(convert(folder / "lstm.keras"))
    resolver_gen.unflex(folder / "flex.tflite", folder / "builtin.tflite")
    resolver_gen.build(folder / "builtin.tflite", folder / "resolver.py")


def measure(folder):
    sys.path.append(str(folder))
    import resolver
    import tensorflow as tf

    print("| Batch | Steps | Flex, µs per step | Rewritten, µs per step | Ratio |")
    print("| --- | --- | --- | --- | --- |")
    for batch, steps in ((batch, steps) for batch in BATCHES for steps in LENGTHS):
        x = np.random.default_rng(0).uniform(-1, 1, (batch, steps, FEATURES)).astype("f4")
        kinds = {"flex.tflite": tf.lite.Interpreter, "builtin.tflite": resolver.Interpreter}
        pair = [kind(str(folder / name), num_threads=1) for name, kind in kinds.items()]
        for interpreter in pair:
            interpreter.resize_tensor_input(0, x.shape)
            interpreter.allocate_tensors()
            interpreter.set_tensor(0, x)
        turns = [[seconds(interpreter) for interpreter in pair] for _ in range(TURNS)]
        flex, ours = np.min(turns, axis=0) * 1e6 / steps
        print(f"| {batch} | {steps:,} | {flex:.1f} | {ours:.1f} | {ours / flex:.2f} |")


def seconds(interpreter):
    start = time.perf_counter()
    interpreter.invoke()
    return time.perf_counter() - start


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            prepare(Path(scratch))
            subprocess.run([ROOT / "build/flex/bin/python", __file__, scratch], check=True)
