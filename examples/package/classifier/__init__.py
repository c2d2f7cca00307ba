"""Classifies images, on a slim interpreter where there is one, and on stock elsewhere."""

import platform
import sys
from array import array
from pathlib import Path

SLIM_SYSTEMS = ("linux-x86_64", "linux-aarch64", "darwin-arm64", "win32-AMD64")

if f"{sys.platform}-{platform.machine()}" in SLIM_SYSTEMS:
    from classifier._resolver import Interpreter
elif sys.platform == "linux":
    from tflite_runtime.interpreter import Interpreter
else:
    from ai_edge_litert.interpreter import Interpreter


def scores(pixels: list[float]) -> list[float]:
    """Return the score of each class, for an image of 32 x 32 x 3 values."""
    interpreter = Interpreter(model_path=str(Path(__file__).with_name("model.tflite")))
    interpreter.allocate_tensors()
    (image,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()
    values = memoryview(array("f", pixels)).cast("B").cast("f", [int(n) for n in image["shape"]])
    interpreter.set_tensor(image["index"], values)
    interpreter.invoke()
    return interpreter.get_tensor(result["index"]).tolist()[0]
