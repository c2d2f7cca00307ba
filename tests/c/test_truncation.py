"""Once XNNPACK has taken every node, a model's file is no longer read."""

import sys

import pytest
from support.c_programs import OUR_HEADERS, output_of, program, sdk_library
from zoo import Graph, layers

pytestmark = pytest.mark.slow


def dense(signature):
    g = Graph()
    y = layers.dense(g, g.input("float32", [1, 64], name="x"), 64, name="y")
    return g.build(y, signature=signature)


ROUNDS = """
import importlib, os, sys
import numpy as np
module, path = sys.argv[1:]
interpreter = importlib.import_module(module).Interpreter(path)
interpreter.allocate_tensors()
x, y = interpreter.get_input_details()[0]["index"], interpreter.get_output_details()[0]["index"]
value = np.linspace(-1, 1, 64, dtype="f4")[None]
os.truncate(path, 0)
interpreter.set_tensor(x, value)
interpreter.invoke()
print(interpreter.get_tensor(y).tolist(), interpreter.get_signature_list())
print(interpreter.get_signature_runner("run")(x=-value)["y"].tolist())
"""


@pytest.mark.parametrize("signature", [None, "run"])
def test_rounds_in_c(sdk, save, signature):
    content = dense(signature)
    client = program("truncated", OUR_HEADERS, sdk_library(sdk(content)))
    before, *after = output_of(client, save(content)).splitlines()
    assert after == [before] * 2
    assert " x y " in before


def test_rounds_in_python_give_stock_s_outputs(slim_path, save):
    content = dense("run")
    folder = slim_path(content).parent
    stock, ours = (
        output_of(sys.executable, "-c", ROUNDS, module, save(content), cwd=folder)
        for module in ("ai_edge_litert.interpreter", "resolver")
    )
    assert ours == stock
