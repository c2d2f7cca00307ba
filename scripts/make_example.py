"""Makes generated/example.tflite, a small untrained image classifier. It needs TensorFlow."""

from pathlib import Path

import tensorflow as tf

keras = tf.keras
keras.utils.set_random_seed(0)
model = keras.Sequential(
    [
        keras.Input((32, 32, 3), batch_size=1, name="image"),
        keras.layers.Conv2D(8, 3, strides=2, activation="relu"),
        keras.layers.SeparableConv2D(16, 3, activation="relu"),
        keras.layers.MaxPooling2D(4),
        keras.layers.Reshape((144,)),
        keras.layers.Dense(10, activation="softmax"),
    ]
)
content = tf.lite.TFLiteConverter.from_keras_model(model).convert()
(Path(__file__).parents[1] / "generated/example.tflite").write_bytes(content)
