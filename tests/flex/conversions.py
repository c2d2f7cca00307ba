"""Converts small models with TensorLists, and stores TensorFlow's own outputs beside each.

    conversions.py FOLDER GROUP

A model's input `x` has the shape [batch, steps, 3], where both of the first are dynamic.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

SIZES = [(1, 1), (3, 7), (2, 70), (1, 16), (4, 33), (3, 7)]
layers = tf.keras.layers


def convert(function, shape=(None, None, 3), dtype="float32", flex=True, lower=False, **settings):
    concrete = tf.function(function).get_concrete_function(tf.TensorSpec(shape, dtype, "x"))
    holder = tf.Module()
    if any(
        not variable.trainable and variable.dtype == "float32" for variable in concrete.variables
    ):
        holder.state = [*concrete.variables]
    else:
        concrete = convert_variables_to_constants_v2(concrete, lower_control_flow=False)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([concrete], holder)
    sets = tf.lite.OpsSet
    both = {sets.TFLITE_BUILTINS, sets.SELECT_TF_OPS}
    converter.target_spec.supported_ops = {sets.SELECT_TF_OPS} if flex == "only" else both
    converter.target_spec.supported_types = settings.pop("supported_types", [])
    converter._experimental_lower_tensor_list_ops = lower
    vars(converter).update(settings)
    return converter.convert()


def keras(*stack, batch=None):
    model = tf.keras.Sequential([layers.Input((None, 3), batch), *stack])
    return lambda x: model(x)


def sequences(layer, units=5, **options):
    return layer(units, return_sequences=True, **options)


def masked():
    model = keras(layers.Masking(), sequences(layers.LSTM), layers.GRU(4))
    return lambda x: model(x * tf.cast(x[..., :1] > -0.5, x.dtype))


def convolutional():
    shaped = layers.Lambda(lambda x: tf.tile(x[:, :, None, :, None], [1, 1, 4, 1, 2]))
    return keras(shaped, layers.ConvLSTM2D(2, 2, padding="same", return_sequences=True))


OPTIMIZED = {"optimizations": [tf.lite.Optimize.DEFAULT]}
RECURRENT = {
    "lstm": lambda: keras(layers.LSTM(5)),
    "gru": lambda: keras(sequences(layers.GRU)),
    "simple_rnn": lambda: keras(sequences(layers.SimpleRNN)),
    "bidirectional": lambda: keras(layers.Bidirectional(sequences(layers.LSTM))),
    "stacked": lambda: keras(sequences(layers.LSTM), sequences(layers.LSTM), layers.Dense(2)),
    "masked": masked,
    "backwards": lambda: keras(sequences(layers.GRU, go_backwards=True)),
    "stateful": lambda: keras(sequences(layers.LSTM, stateful=True), batch=2),
    "conv_lstm": convolutional,
    "quantized": lambda: keras(sequences(layers.LSTM, 32)),
}


def steps_of(x):
    return tf.transpose(x, [1, 0, 2])


def filled(x, element, dtype=tf.float32, index=lambda i, n: i, size=lambda n: n, **options):
    """Return a TensorArray that a loop has written `element(step, i)` to."""
    steps, count = steps_of(x), tf.shape(x)[1]
    array = tf.TensorArray(dtype, size(count), **options)
    for i in tf.range(count):
        array = array.write(index(i, count), element(steps[i], i))
    return array


def first_row(step, _):
    return step[0]


def copied(x):
    """No rule slices complex128."""
    array = tf.TensorArray(x.dtype, tf.shape(x)[1])
    for i in tf.range(tf.shape(x)[1]):
        array = array.write(i, x if x.dtype == tf.complex128 else steps_of(x)[i])
    return array.stack()


def nested_counter(x):
    array, at = tf.TensorArray(tf.float32, 2 * tf.shape(x)[1]), 0
    for step in steps_of(x):
        for factor in tf.range(2.0):
            array, at = array.write(at, step + factor), at + 1
    return array.stack()


def reads_its_own(x):
    array = tf.TensorArray(
        tf.float32, tf.shape(x)[1] + 1, element_shape=[3], clear_after_read=False
    )
    for i in tf.range(tf.shape(x)[1]):
        array = array.write(i + 1, array.read(i) * 0.5 + x[0, i])
    return array.stack()


def filtered(x):
    array, at = tf.TensorArray(tf.float32, tf.shape(x)[1] + 1).write(0, x[:, 0]), 1
    for step in steps_of(x):
        if step[0, 0] > 0:
            array, at = array.write(at, step), at + 1
    return array.stack()


def scattered(x):
    count = tf.shape(x)[1]
    array = tf.TensorArray(tf.float32, count, dynamic_size=True)
    array = array.scatter(tf.range(count)[::-1] * 2, steps_of(x))
    return array.gather([0, 2 * count - 2, count - 1]) + tf.cast(array.size(), tf.float32)


TYPES = "bool int8 uint8 int16 int32 int64 uint32 float16 float64 complex64 complex128".split()  # noqa: SIM905
LOOPS = {
    "scan": lambda x: tf.scan(lambda total, step: total * 0.5 + step, steps_of(x)),
    "scan_backwards": lambda x: tf.scan(tf.maximum, steps_of(x), reverse=True),
    "two_lists": lambda x: tf.add_n(
        tf.map_fn(lambda step: (step[0] + 1, step[1] * 2), (x[0], x[0]))
    ),
    "nested": lambda x: tf.map_fn(lambda rows: tf.scan(tf.add, rows), x),
    "nested_counter": nested_counter,
    "growing": lambda x: filled(x, lambda s, _: s, size=lambda n: 0, dynamic_size=True).stack(),
    "gaps": lambda x: filled(x, first_row, index=lambda i, n: 2 * i, size=lambda n: 2 * n).stack(),
    "overwritten": lambda x: filled(x, first_row, index=lambda i, n: i * i % n).stack(),
    "concatenated": lambda x: filled(x, lambda s, _: s[:1, :2] * tf.ones([2, 2])).concat(),
    "reads_its_own": reads_its_own,
    "filtered": filtered,
    "scattered": scattered,
    "refused_ragged": lambda x: filled(x, lambda _, i: x[0, : i + 1], infer_shape=False).concat(),
    "refused_ragged_read": lambda x: filled(x, lambda _, i: x[0, : i + 1], infer_shape=False).read(
        0
    ),
    "refused_overwritten": lambda x: filled(
        x, lambda _, i: x[0, : i + 1], index=lambda i, n: 0, infer_shape=False
    ).stack(),
    "refused_strings": lambda x: filled(x, lambda *_: "a", tf.string).stack(),
    **{f"of_{name}": copied for name in TYPES},
}


def store(path, function):
    shape = (2 if path.name == "stateful" else None), None, 3
    dtype = path.name.removeprefix("of_") if function is copied else "float32"
    settings = OPTIMIZED if path.name == "quantized" else {}
    content, rng, calls = convert(function, shape, dtype, **settings), np.random.default_rng(0), []
    traced = tf.function(function, input_signature=[tf.TensorSpec(shape, dtype)])
    for batch, steps in SIZES:
        x = rng.uniform(-1, 1, (shape[0] or batch, steps, 3))
        x = (np.floor(60 * abs(x)) % 7 if function is copied else x).astype(dtype)
        calls.append((x, traced(x).numpy()))
    path.write_bytes(pickle.dumps((content, calls)))


def store_calibrated(path, function):
    """Only a TensorFlow with the Flex delegate can calibrate it, and that gives its outputs too."""
    rng, calls = np.random.default_rng(0), []
    inputs = [rng.uniform(-1, 1, (*size, 3)).astype("float32") for size in SIZES]
    content = convert(function, representative_dataset=lambda: ([x] for x in inputs), **OPTIMIZED)
    for x in inputs:
        runner = tf.lite.Interpreter(model_content=content).get_signature_runner()
        calls.append((x, *runner(x=x).values()))
    path.write_bytes(pickle.dumps((content, calls)))


if __name__ == "__main__":
    tf.keras.utils.set_random_seed(0)
    folder, group = Path(sys.argv[1]), sys.argv[2]
    if group == "calibrated":
        store_calibrated(folder / "int8", RECURRENT["bidirectional"]())
    else:
        for name, each in (RECURRENT if group == "recurrent" else LOOPS).items():
            store(folder / name, each() if group == "recurrent" else each)
