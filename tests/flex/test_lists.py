"""Models that TensorFlow converts give its own outputs once rewritten, at several sizes."""

import pickle
import sys

import pytest
from support.flex import assert_same, flex_python, generate, interpreters, rewrite, rewritten

from resolver_gen.model.reader import read_model

pytestmark = pytest.mark.slow


def run_main(interpreter, x):
    (given,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()
    interpreter.resize_tensor_input(given["index"], x.shape, strict=True)
    interpreter.allocate_tensors()
    interpreter.set_tensor(given["index"], x)
    interpreter.invoke()
    return interpreter.get_tensor(result["index"])


@pytest.mark.parametrize(("group", "count"), [("recurrent", 10), ("loops", 27)])
def test_each_is_rewritten_correctly_or_refused(tensorflow, tmp_path, subtests, group, count):
    paths = sorted(generate(sys.executable, "conversions.py", tmp_path, group).iterdir())
    assert len(paths) == count
    for path in paths:
        with subtests.test(path.name):
            content, calls = pickle.loads(path.read_bytes())
            assert b"FlexTensorList" in content
            if path.name.startswith("refused"):
                cause = "strings" if "strings" in path.name else "may differ in shape"
                assert {cause in str(why) for why in rewrite(content).refusals.values()} == {True}
                continue
            for interpreter in interpreters(rewritten(content)):
                for x, wanted in calls:
                    tolerance = 0.02 if path.name == "quantized" else 1e-5
                    assert_same(run_main(interpreter, x), wanted, tolerance)


def test_a_model_that_computes_in_int8(tmp_path):
    (path,) = generate(flex_python(), "conversions.py", tmp_path, "calibrated").iterdir()
    content, calls = pickle.loads(path.read_bytes())
    nodes = [*read_model(content, "model.tflite", "model.tflite").nodes()]
    assert {n.outputs[0].type for n in nodes if n.opcode.name == "FULLY_CONNECTED"} == {"int8"}
    assert b"FlexTensorList" in content
    for interpreter in interpreters(rewritten(content)):
        for x, wanted in calls:
            assert_same(run_main(interpreter, x), wanted, 0.02)
