"""Each piece of advice about the converter is followed, with TensorFlow."""

import re
import shlex
import sys

import pytest
from support.flex import flex_python, generate
from support.models import chain
from support.tool import tool, tool_json

import resolver_gen
from resolver_gen import UnsupportedError, ValidationError

pytestmark = pytest.mark.slow
ADVICE = {
    "dynamic": "fixed shape, such as a batch of 1",
    "needless": "is needless here",
    "select_only": "Add tf.lite.OpsSet.TFLITE_BUILTINS",
    "channels": "last axis a fixed length",
    "float16": "computes in float16",
    "float64": "computes in float64",
    "erf": "within a GELU",
    "old": "An old converter",
    "ragged": "an element_shape",
    "training": "inference function alone",
}


def test_the_advice_for_a_keras_model_works(tensorflow, tmp_path, subtests):
    """One test, since TensorFlow takes seconds to start."""
    generate(sys.executable, "advised.py", tmp_path)
    (tmp_path / "old.tflite").write_bytes(chain("ABS", "FlexEinsum"))
    for name, words in ADVICE.items():
        with subtests.test(name):
            follow(tmp_path, name, words)

    said = tool("lstm.keras", cwd=tmp_path, expect=1).stderr
    command = shlex.split(re.search("with: resolver-gen (.*)", said)[1])
    report = tool_json(*command, "--flex-python", flex_python(), "--strict", cwd=tmp_path)
    assert "as TensorFlow on lstm.keras gives" in report["validation"]["checked"][1]
    assert "as TensorFlow's Flex delegate gives" in report["validation"]["checked"][2]
    assert tool_json("builtin.tflite", cwd=tmp_path)["validation"]["status"] == "passed"

    again = "unflex", "builtin.tflite", "-o", "again.tflite"
    assert "Give --source" in tool(*again, "--strict", cwd=tmp_path, expect=1).stderr
    with pytest.raises(ValidationError, match="is not what TensorFlow on"):
        resolver_gen.unflex(tmp_path / again[1], tmp_path / again[3], source=tmp_path / "other")
    assert not (tmp_path / "again.tflite").exists()

    with pytest.raises(UnsupportedError, match=r"from_keras_model, or .* model\.export"):
        resolver_gen.unflex(tmp_path / "weightless", tmp_path / again[3])
    exported = resolver_gen.unflex(tmp_path / "other", tmp_path / again[3])
    assert exported.validation.status == "passed"


def follow(folder, name, words):
    with pytest.raises(UnsupportedError, match=re.escape(words)):
        resolver_gen.build(folder / f"{name}.tflite", folder / "resolver.py")
    model = folder / f"{name}_followed.tflite"
    if name == "ragged":  # Its loop is of a dynamic length, so unflex is the second step.
        resolver_gen.unflex(model, model := folder / "padded.tflite")
    assert b"Flex" not in model.read_bytes().replace(b"Flex ops rewritten", b"")
