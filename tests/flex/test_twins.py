"""Every rule agrees with TensorFlow's real Flex delegate, in each type that it takes."""

import json
import pickle

import pytest
from support.flex import assert_same, flex_python, generate, interpreters, rewritten

from resolver_gen.flex.twins import TWINS

pytestmark = pytest.mark.slow


def test_every_rule_in_every_type(tmp_path, subtests):
    types = {op: twin.types for op, twin in TWINS.items()}
    generate(flex_python(), "samples.py", tmp_path, json.dumps(types))
    samples = pickle.loads((tmp_path / "samples.pickle").read_bytes())
    assert len(samples) == sum(map(len, types.values()))
    for op, type in samples:
        with subtests.test(op, type=type):
            assert samples[op, type]
            for content, inputs, calls in samples[op, type]:
                for interpreter in interpreters(rewritten(content)):
                    compare(interpreter, inputs, calls)


def compare(interpreter, inputs, calls):
    interpreter.allocate_tensors()
    for outputs in calls:
        for details, value in zip(interpreter.get_input_details(), inputs, strict=True):
            interpreter.set_tensor(details["index"], value)
        interpreter.invoke()
        for details, wanted in zip(interpreter.get_output_details(), outputs, strict=True):
            assert_same(interpreter.get_tensor(details["index"]), wanted)
