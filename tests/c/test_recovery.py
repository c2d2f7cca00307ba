"""XNNPACK still runs after a delegate has failed, or after a first call at odd shapes."""

import numpy as np
import pytest
from support.android import library_for
from support.c_cases import lines_by_case
from support.c_programs import OUR_HEADERS, program
from support.machines import HOST
from support.tool import load, run
from zoo import APPS, Graph, layers

import resolver_gen

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("fallback", [True, False], ids=["default", "no-fallback"])
def test_after_a_delegate_fails(save, fallback):
    model = APPS["cnn_float"]()
    library = library_for(f"linux-{HOST}", model, fallback=fallback)
    built = program("failing_delegate", OUR_HEADERS, (library, f"-Wl,-rpath,{library.parent}"))
    usual, *others = lines_by_case(run(built, save(model))).values()
    assert usual[0].endswith("by XNNPACK")
    assert others == [usual] * 4


def two_layers():
    main = Graph()
    for g, key in ((main.subgraph(), "second"), (main, "first")):
        x = g.input("float32", [1, 4], "x", dynamic=(0,))
        y = g.op("ADD", [layers.dense(g, x, 4), x], name="y")
        content = g.build(y, key) if g is main else g.finish(y, key)
    return content


@pytest.fixture(scope="module")
def interpreter(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recovery")
    (folder / "model.tflite").write_bytes(content := two_layers())
    report = resolver_gen.build(folder, folder / "resolver.py", fallback=False, validation=None)
    assert report.footprint.without_fallback == ("ADD", "FULLY_CONNECTED")
    module = load(folder / "resolver.py")
    return lambda: module.Interpreter(model_content=content)


def call(interpreter, key, shape):
    try:
        values = np.arange(np.prod(shape), dtype="f4").reshape(shape)
        return interpreter.get_signature_runner(key)(x=values)["y"].tobytes()
    except (RuntimeError, ValueError):
        return None


@pytest.mark.parametrize("odd", [(0, 4), (1, 1, 1, 1, 1, 1, 1, 4), (4,), (3,), ()], ids=str)
@pytest.mark.parametrize("keys", [("first", "second"), ("second", "first")], ids="-".join)
@pytest.mark.parametrize("order", [1, -1], ids=["same next", "other next"])
def test_after_an_odd_first_call(interpreter, odd, keys, order):
    wanted = {key: call(interpreter(), key, (2, 4)) for key in keys}
    assert all(wanted.values())
    tried = interpreter()
    for _ in range(2):
        call(tried, keys[0], odd)
        assert {key: call(tried, key, (2, 4)) for key in keys[::order]} == wanted
