"""Converts a model for each piece of advice, before and after following it.

advised.py FOLDER
"""

import sys
from pathlib import Path

import tensorflow as tf
from conversions import convert, filled, keras, layers, sequences

WEIGHTS = tf.random.stateless_normal([3, 3, 4, 8], [0, 0])
IMAGE = 1, 8, 8, 4


def convolved(type="float32"):
    def layer(x):
        y = tf.nn.conv2d(tf.cast(x, type), tf.cast(WEIGHTS, type), 1, "SAME")
        return tf.cast(y, "float32")

    return layer


def of_an_old_converter(x):
    """Each of these stayed Flex once."""
    boxes = tf.image.non_max_suppression(x[:, :4], x[:, 4], 2)
    return (
        tf.einsum("ij,kj->ik", x, x), tf.abs(tf.signal.rfft(x)), boxes,
        tf.linalg.band_part(x, 0, -1), tf.scatter_nd([[1], [0], [3], [2]], x, [5, 8]),
    )  # fmt: skip


def ragged(x):
    return filled(x, lambda _, i: x[0, : i + 1], infer_shape=False).read(0)


def padded(x):
    def element(_, i):
        return tf.reshape(tf.pad(x[0, : i + 1], [[0, 99 - i], [0, 0]]), [100, 3])

    return filled(x, element, element_shape=[100, 3]).read(0)


def pairs():
    lstm, fixed = keras(sequences(layers.LSTM)), (1, 10, 3)
    at_batch_one = convert(lstm, fixed, lower=True)
    smaller = {"optimizations": [tf.lite.Optimize.DEFAULT], "supported_types": [tf.float16]}
    return {
        "dynamic": (convert(lstm, (None, 10, 3)), at_batch_one),
        "needless": (convert(lstm, fixed), at_batch_one),
        "select_only": (convert(tf.square, flex="only"), convert(tf.square)),
        "channels": (convert(convolved(), [None] * 4), convert(convolved(), [None] * 3 + [4])),
        "float16": (convert(convolved("float16"), IMAGE), convert(convolved(), IMAGE, **smaller)),
        "float64": (convert(convolved("float64"), IMAGE), convert(convolved(), IMAGE)),
        "erf": (convert(tf.math.erf), convert(tf.nn.gelu)),
        "old": (b"", convert(of_an_old_converter, (4, 8))),
        "ragged": (convert(ragged), convert(padded)),
        "training": (
            convert(lambda x: tf.raw_ops.ReluGrad(gradients=x, features=x)),
            convert(tf.nn.relu),
        ),
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for name, (before, after) in pairs().items():
        (folder / f"{name}.tflite").write_bytes(before)
        (folder / f"{name}_followed.tflite").write_bytes(after)
    for name in ("lstm", "other"):
        model = tf.keras.Sequential([layers.Input((None, 3)), sequences(layers.LSTM)])
        model.save(folder / f"{name}.keras")
    model.export(folder / "other", verbose=False)
    tf.saved_model.save(model, folder / "weightless")
