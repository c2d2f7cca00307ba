"""One build runs in every Python, with no package, and gives stock's bits."""

import ast
import sys
from textwrap import dedent

import numpy as np
import pytest
from ai_edge_litert import interpreter as stock
from support.models import add, echo
from support.pythons import BARE, python_of
from support.tool import ROOT, run
from zoo import APPS
from zoo.tensors import random_values

import resolver_gen

pytestmark = pytest.mark.slow
NUMERIC = ["cnn_float", "cnn_int8", "cnn_uint8", "lstm_stateful", "scalar_input", "loop"]
# How a memoryview shows each type: its format, and any axis that it adds.
SHOWN = {
    "float16": ("H", ()),
    "bfloat16": ("H", ()),
    "complex64": ("f", (2,)),
    "complex128": ("d", (2,)),
    "bool": ("?", ()),
    "int4": ("b", ()),
    "int16": ("h", ()),
    "int32": ("i", ()),
    "float64": ("d", ()),
}
MODELS = (
    {name: APPS[name]() for name in [*NUMERIC, "two_signatures", "strings"]}
    | {dtype: echo(dtype, [3, 5]) for dtype in SHOWN}
    | {"add": add(), "word": echo("string", [])}
)
PROGRAM = """
import array, ast, gc, importlib.util, sys
assert not importlib.util.find_spec("numpy")
sys.path.insert(0, "")
from resolver import Interpreter

def ready(name):
    interpreter = Interpreter(model_path=name + ".tflite")
    interpreter.allocate_tensors()
    return interpreter

def outputs(interpreter):
    interpreter.invoke()
    return [interpreter.get_tensor(end["index"]) for end in interpreter.get_output_details()]

def failure(function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except Exception as error:
        return type(error).__name__, str(error)

given = ast.literal_eval(sys.stdin.read())
{body}
print(ascii(answer))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("any_python")
    models = [folder / f"{name}.tflite" for name in MODELS]
    for path in models:
        path.write_bytes(MODELS[path.stem])
    resolver_gen.build(models, folder / "resolver.py", validation=None, self_test=True)
    return folder


@pytest.fixture(params=BARE)
def python(request):
    return python_of(request.param)


@pytest.fixture
def ask(python, folder):
    """Run some code that turns `given` into `answer`. Both are literals."""

    def ask(body, given=None):
        program = PROGRAM.format(body=dedent(body))
        done = run(python, "-I", "-W", "error", "-c", program, input=ascii(given), cwd=folder)
        assert "Exception ignored" not in done.stderr
        return ast.literal_eval(done.stdout)

    return ask


def on_stock(name, inputs=None):
    """Give the inputs, by default random ones, and the outputs."""
    interpreter, rng = stock.Interpreter(model_content=MODELS[name]), np.random.default_rng(0)
    interpreter.allocate_tensors()
    ends = interpreter.get_input_details()
    inputs = inputs or [
        random_values(rng, end["dtype"].__name__, end["shape"], quantized=True) for end in ends
    ]
    for end, value in zip(ends, inputs, strict=True):
        interpreter.set_tensor(end["index"], value)
    interpreter.invoke()
    return inputs, [interpreter.get_tensor(e["index"]) for e in interpreter.get_output_details()]


@pytest.mark.parametrize(
    "form",
    ["data", "array.array(code, data)", "memoryview(data).cast(code, shape)", "lists"],
    ids=["bytes", "array", "memoryview", "lists"],
)
def test_each_form_of_input_gives_stock_s_outputs(ask, form):
    given, wanted = {}, {}
    for name in NUMERIC:
        inputs, outputs = on_stock(name)
        given[name] = [(v.dtype.char, v.shape, v.tobytes(), v.tolist()) for v in inputs]
        wanted[name] = [(v.dtype.char, v.shape, v.tobytes(), v.tolist()) for v in outputs]
    body = f"""
        answer = dict()
        for name, inputs in given.items():
            interpreter = ready(name)
            for end, (code, shape, data, lists) in zip(interpreter.get_input_details(), inputs):
                interpreter.set_tensor(end["index"], {form})
            answer[name] = [
                (v.format, v.shape, v.tobytes(), v.tolist()) for v in outputs(interpreter)
            ]
    """
    assert ask(body, given) == wanted


def test_each_type_comes_out_as_a_typed_view(ask):
    given = {t: random_values(np.random.default_rng(0), t, [3, 5]).tobytes() for t in SHOWN}
    body = """
        answer = {}
        for dtype, data in given.items():
            interpreter = ready(dtype)
            interpreter.set_tensor(0, data)
            (view,) = outputs(interpreter)
            answer[dtype] = view.format, view.shape, view.tobytes()
    """
    wanted = {t: (code, (3, 5, *axis), given[t]) for t, (code, axis) in SHOWN.items()}
    assert ask(body, given) == wanted


def test_a_runner_resizes_to_lists_and_to_a_shaped_view(ask):
    runner = stock.Interpreter(model_content=MODELS["two_signatures"]).get_signature_runner
    rng = np.random.default_rng(0)
    codes = [random_values(rng, "float32", [batch, 4]) for batch in (3, 5, 5)]
    body = """
        (first, _), (_, second), (_, third) = given
        decode = Interpreter(model_path="two_signatures.tflite").get_signature_runner("decode")
        codes = first, memoryview(second).cast("f", (5, 4)), third
        answer = [view.tolist() for view in [decode(code=code)["x"] for code in codes]]
    """
    wanted = [runner("decode")(code=code)["x"].tolist() for code in codes]
    assert ask(body, [(code.tolist(), code.tobytes()) for code in codes]) == wanted


def test_strings_are_lists_of_bytes(ask):
    inputs = [np.array([b"cat", b"\xff\0end\0"], object), np.ones((2, 8), np.float32)]
    body = """
        interpreter = ready("strings")
        for end, value in zip(interpreter.get_input_details(), given):
            interpreter.set_tensor(end["index"], value)
        labels, same, tiled = outputs(interpreter)
        answer = [labels, same.tolist(), tiled, ready("word").get_signature_runner()(x=b"one")]
    """
    wanted = [value.tolist() for value in on_stock("strings", inputs)[1]]
    assert ask(body, [value.tolist() for value in inputs]) == [*wanted, {"x": b"one"}]


def without_numpy(details):
    if isinstance(details, dict):
        return {key: without_numpy(value) for key, value in details.items()}
    if isinstance(details, list):
        return [*map(without_numpy, details)]
    if isinstance(details, type):
        return details.__name__
    return details.tolist() if isinstance(details, np.ndarray) else details


def test_details_hold_lists_and_type_names(ask):
    methods = ["get_input_details", "get_tensor_details", "get_signature_list", "_get_ops_details"]
    interpreter = stock.Interpreter(model_content=MODELS["cnn_int8"])
    interpreter.allocate_tensors()
    wanted = [without_numpy(getattr(interpreter, method)()) for method in methods]
    assert ask('answer = [getattr(ready("cnn_int8"), m)() for m in given]', methods) == wanted


def test_a_view_is_writable_blocks_invoke_and_keeps_its_interpreter(ask):
    body = """
        interpreter = ready("add")
        for index in (0, 1):
            interpreter.set_tensor(index, [[1, 2, 3], [4, 5, 6]])
        view = interpreter.tensor(0)()
        view[1, 2] = 10.0
        blocked = failure(interpreter.invoke)
        del view
        interpreter.invoke()
        total = interpreter.tensor(2)()
        del interpreter
        gc.collect()
        answer = blocked, total.tolist()
    """
    (kind, message), total = ask(body)
    assert (kind, total) == ("RuntimeError", [[2, 4, 6], [8, 10, 16]])
    assert "reference to internal data" in message


def test_a_wrong_size_is_refused_and_changes_nothing(ask):
    body = """
        interpreter = ready("add")
        interpreter.set_tensor(0, [[1, 2, 3], [4, 5, 6]])
        wrong = bytes(20), array.array("d", range(6)), [[0, 0, 0]], [[0, 0], [0, 0, 0, 0]], None
        failures = [failure(interpreter.set_tensor, 0, value) for value in wrong]
        answer = failures, interpreter.get_tensor(0).tolist()
    """
    failures, kept = ask(body)
    assert [failure and failure[0] for failure in failures] == ["ValueError"] * 5
    for (_, message), size in zip(failures, ("20", "48"), strict=False):
        assert size in message
        assert "24" in message
    assert kept == [[1, 2, 3], [4, 5, 6]]


def test_the_self_test_passes(python, folder):
    assert run(python, "-I", folder / "resolver_selftest.py").stdout.startswith("OK")


def test_the_self_test_passes_with_numpy_too(folder):
    command = "import ml_dtypes, runpy; runpy.run_path('resolver_selftest.py', run_name='__main__')"
    assert run(sys.executable, "-c", command, cwd=folder).stdout.startswith("OK")


def test_the_tool_installs_and_does_the_main_job_on_the_newest_python(save, tmp_path):
    newest, environment = python_of("python3.14"), tmp_path / "env"
    run(newest, "-m", "venv", "--without-pip", environment)
    run(newest, "-m", "pip", "--python", environment, "install", "--no-compile", ROOT)
    command = environment / "bin/resolver-gen", save(add()), "-o", "resolver.py", "--self-test"
    assert "bit-identical" in run(*command, cwd=tmp_path, env={"PYTHONPATH": ""}).stdout
    assert run(python_of("bare-3.9"), tmp_path / "resolver_selftest.py").stdout.startswith("OK")
