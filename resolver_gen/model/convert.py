"""Converts a SavedModel or a `.keras` file with TensorFlow, in a process of its own."""

import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from resolver_gen.errors import InputError
from resolver_gen.text import printable

# Flex ops are allowed so that they are reported node by node, like those of any other model.
_SCRIPT = """
import os, sys, tensorflow as tf
source, output = sys.argv[1:]
try:
    if os.path.isdir(source):
        converter = tf.lite.TFLiteConverter.from_saved_model(source)
    else:
        model = tf.keras.models.load_model(source, compile=False)
        converter = tf.lite.TFLiteConverter.from_keras_model(model)
    converter.target_spec.supported_ops.add(tf.lite.OpsSet.SELECT_TF_OPS)
    converter.allow_custom_ops = True
    try:
        content = converter.convert()
    except Exception as error:
        if "_experimental_lower_tensor_list_ops" not in str(error):
            raise
        converter._experimental_lower_tensor_list_ops = False
        content = converter.convert()
except Exception as error:
    sys.exit(" ".join(str(error).split())[:400])
with open(output, "wb") as file:
    file.write(content)
"""


def needs_conversion(path: Path) -> bool:
    return path.suffix == ".keras" or (path / "saved_model.pb").is_file()


def convert(path: Path) -> bytes:
    if not find_spec("tensorflow"):
        raise InputError(
            f"{printable(path)}: converting this model needs TensorFlow. Install resolver-gen "
            "with its `tensorflow` extra, or give the .tflite file."
        )
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "model.tflite")
        command = [sys.executable, "-P", "-c", _SCRIPT, str(path), str(output)]
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", check=False
        )
        if done.returncode:
            cause = printable(done.stderr.strip().rpartition("\n")[2])
            raise InputError(
                f"{printable(path)}: TensorFlow could not convert it: {cause}. "
                "Convert it yourself, and give the .tflite file."
            )
        return output.read_bytes()
