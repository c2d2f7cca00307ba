"""A program built on upstream's headers gets stock LiteRT's outputs, bit for bit."""

import pytest
from support.android import library_for
from support.c_programs import (
    OUR_HEADERS,
    compare_with_stock,
    launcher,
    program,
    replay,
    stock_baselines,
)
from support.machines import HOST, OTHER
from support.models import always_empty, front_end
from support.tool import CORPUS
from zoo import APPS, CASES, Graph, Quant, Spec

from resolver_gen import Target

both_modes = pytest.mark.parametrize("xnnpack", [True, False], ids=["xnnpack", "builtin"])


def odd_number_of_int4():
    g = Graph()
    packed = Spec("int4", [1, 5], Quant(1 / 8))
    return g.build(g.op("QUANTIZE", [g.input("float32", [1, 5])], packed))


QUICK = ["cnn_float", "cnn_int8", "lstm_stateful", "counter", "two_signatures", "strings"]
MODELS = {name: APPS[name]() for name in QUICK} | {
    "int4": odd_number_of_int4(),
    "any_length": front_end(),
}
_SCALAR_OPS = (
    "ADD MUL RELU DEPTHWISE_CONV_2D AVERAGE_POOL_2D MAX_POOL_2D SOFTMAX SUM REDUCE_MAX REDUCE_MIN"
)
IN_XNNPACK = [case for case in CASES if case.op in _SCALAR_OPS.split() and "float32" in case.name]


@both_modes
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.slow
@pytest.mark.matrix
def test_zoo_models(sdk, save, name, xnnpack):
    folder = sdk(*MODELS.values(), xnnpack=xnnpack)
    assert compare_with_stock(save(MODELS[name]), folder, xnnpack) > 0


def test_an_empty_output_is_empty(sdk, save):
    model = always_empty()
    assert compare_with_stock(save(model), sdk(model)) == 0


@pytest.mark.slow
@both_modes
@pytest.mark.parametrize("path", sorted(CORPUS.glob("apps/*.tflite")), ids=lambda path: path.stem)
@pytest.mark.matrix
def test_public_apps(sdk, path, xnnpack):
    assert compare_with_stock(path, sdk(path.read_bytes(), xnnpack=xnnpack), xnnpack) > 0


@pytest.mark.slow
@both_modes
@pytest.mark.parametrize("name", APPS)
@pytest.mark.matrix
def test_zoo_apps_on_the_other_cpu(sdk, save, name, xnnpack):
    models = {name: app() for name, app in APPS.items()}
    folder = sdk(*models.values(), xnnpack=xnnpack, target=Target(f"linux-{OTHER}"))
    assert compare_with_stock(save(models[name]), folder, xnnpack, OTHER) > 0


@pytest.mark.slow
@pytest.mark.matrix
@pytest.mark.parametrize("op", sorted({case.op for case in IN_XNNPACK}))
def test_the_oldest_x86_64_chooses_nothing_that_was_cut(op, save, tmp_path):
    """It has the SSE4.1 that LiteRT was compiled for. That is too little for numpy."""
    contents = [case.build() for case in IN_XNNPACK if case.op == op]
    cut, whole = (
        linux_runner(library_for("linux-x86_64", *contents, keep_all_types=everything))
        for everything in (False, True)
    )
    for content in contents:
        path = save(content)
        baseline = stock_baselines(path, True, HOST, tmp_path)[0]
        assert replay(cut, path, baseline) == replay(whole, path, baseline)


def linux_runner(library):
    runner = program("runner", OUR_HEADERS, (library, f"-Wl,-rpath,{library.parent}"), "x86_64")
    return [*launcher("x86_64", "Penryn"), runner]
