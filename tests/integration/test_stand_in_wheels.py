"""What an application finds in a wheel that stands in for a larger package."""

import sys
import zipfile

import pytest
from support.models import add
from support.tool import run
from zoo import CASES

import resolver_gen
from resolver_gen import InputError

pytestmark = pytest.mark.slow
KV_CACHE = next(case for case in CASES if case.op == "odml.update_kv_cache").build()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("app")
    (folder / "add.tflite").write_bytes(add())
    (folder / "cache.tflite").write_bytes(KV_CACHE)
    for name, output in (("tensorflow==2.15.1", "dist"), ("ai-edge-litert", "other")):
        models = [*folder.glob("*.tflite")]
        report = resolver_gen.build(models, folder / output, format="wheel", wheel_name=name)
        assert report.validation.status == "passed"
        with zipfile.ZipFile(*(folder / output).iterdir()) as wheel:
            wheel.extractall(folder)
    return folder


def python(folder, code, expect=0):
    return run(sys.executable, "-S", "-c", code, cwd=folder, expect=expect)


def test_tensorflow_s_interpreter(folder):
    code = """if True:
        import tensorflow as tf
        from tensorflow import lite
        from tensorflow.lite.python.interpreter import Interpreter, load_delegate
        assert tf.lite.Interpreter is lite.Interpreter is Interpreter
        assert tf.lite.experimental.load_delegate is load_delegate
        kind = tf.lite.experimental.OpResolverType.BUILTIN
        i = Interpreter("add.tflite", experimental_op_resolver_type=kind)
        i.allocate_tensors()
        for index in (0, 1):
            i.set_tensor(index, [[1, 2, 3]] * 2)
        i.invoke()
        print(tf.__version__.split("+")[0], hasattr(tf, "keras"), i.get_tensor(2).tolist()[0])
    """
    assert python(folder, code).stdout == "2.15.1 False [2.0, 4.0, 6.0]\n"


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("import tensorflow as tf; tf.constant", "tensorflow.constant"),
        ("import tensorflow as tf; tf.lite.TFLiteConverter", "tensorflow.lite.TFLiteConverter"),
        ("from tensorflow import keras", "tensorflow.keras"),
        ("import tensorflow.compat.v1", "tensorflow.compat"),
        ("from tensorflow.lite.python import schema_py_generated", "schema_py_generated"),
        ("from tensorflow.lite.python.interpreter import _private", "interpreter._private"),
        ("from ai_edge_litert import schema_py_generated", "schema_py_generated"),
        ("import ai_edge_litert.aot", "ai_edge_litert.aot"),
        ("import tflite_runtime.metrics_portable", "tflite_runtime.metrics_portable"),
    ],
)
def test_any_other_name_says_why_it_is_missing(folder, code, name):
    said = python(folder, code, expect=1).stderr.splitlines()[-1]
    assert f"{name} is not in this slim build, which resolver-gen made" in said


@pytest.mark.parametrize("registerer", ["'GenAIOpsRegisterer'", "ops.GenAIOpsRegisterer"])
def test_the_genai_registerer(folder, registerer):
    code = f"""if True:
        from ai_edge_litert import interpreter, pywrap_genai_ops as ops
        i = interpreter.InterpreterWithCustomOps([{registerer}], model_path="cache.tflite")
        i.allocate_tensors()
        print(i.get_output_details()[0]["shape"])
    """
    assert python(folder, code).stdout == "[1, 8, 2, 4]\n"


def test_the_tensorflow_wheel_owns_only_its_own_folder(folder):
    with zipfile.ZipFile(wheel := next((folder / "dist").iterdir())) as archive:
        tops = {name.partition("/")[0].partition("-")[0] for name in archive.namelist()}
    assert tops == {"tensorflow"}
    assert resolver_gen.verify(wheel, folder / "add.tflite").status == "passed"
    assert not resolver_gen.check(folder / "add.tflite", resolver=wheel).problems


def test_its_self_test_needs_no_other_package(save, tmp_path):
    options = {"format": "wheel", "wheel_name": "tensorflow", "xnnpack": False, "self_test": True}
    resolver_gen.build(save(add()), tmp_path, **options)
    with zipfile.ZipFile(*tmp_path.glob("*.whl")) as wheel:
        wheel.extractall(tmp_path)
    assert run(sys.executable, "-S", "selftest.py", cwd=tmp_path).stdout.startswith("OK")


def test_find_spec_gives_none_for_what_is_missing(folder):
    code = (
        "from importlib.util import find_spec as f; print(f('tensorflow.keras'), "
        "f('ai_edge_litert.aot'))"
    )
    assert python(folder, code).stdout == "None None\n"


def test_pip_takes_it_for_tensorflow(folder, tmp_path):
    offline = "--no-index", "--find-links", folder / "dist", "--target", tmp_path
    run(sys.executable, "-m", "pip", "install", *offline, "tensorflow==2.15.1")
    assert (tmp_path / "tensorflow/lite").is_dir()


@pytest.mark.parametrize("name", ["tensorflow==two", "tflite-runtime==2.9", "torch"])
def test_a_wrong_name(folder, tmp_path, name):
    with pytest.raises(InputError, match="--wheel-name"):
        resolver_gen.build(folder / "add.tflite", tmp_path, format="wheel", wheel_name=name)
