"""The programs in `examples/`, built as their users would, against an SDK that was moved."""

import shlex
import shutil

import numpy as np
import pytest
from support.c_programs import WARNINGS, installed, output_of
from support.static import in_empty_root
from support.tool import ROOT, run
from zoo import stock

pytestmark = pytest.mark.slow
EXAMPLES = ROOT / "examples"
MODEL = ROOT / "generated/example.tflite"


@pytest.fixture(scope="module")
def moved(sdk, tmp_path_factory):
    return shutil.copytree(sdk(MODEL.read_bytes()), tmp_path_factory.mktemp("moved") / "sdk")


@pytest.fixture(scope="module")
def environment(moved):
    return {"PKG_CONFIG_PATH": f"{moved}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{moved}/lib"}


@pytest.fixture(scope="module")
def answer():
    interpreter = stock.load(MODEL.read_bytes(), xnnpack=True)
    (image,), (scores,) = interpreter.get_input_details(), interpreter.get_output_details()
    pattern = np.resize(np.arange(256, dtype=np.float32) / 255, image["shape"])
    interpreter.set_tensor(image["index"], pattern)
    interpreter.invoke()
    return f"class {interpreter.get_tensor(scores['index']).argmax()}\n"


def test_c_with_pkg_config(moved, environment, answer, tmp_path):
    query = [installed("pkg-config"), "--cflags", "--libs", "tensorflowlite_c"]
    flags, program = shlex.split(output_of(*query, env=environment)), tmp_path / "classify"
    assert all(str(moved) in flag for flag in flags if flag.startswith(("-I", "-L")))
    run(installed("gcc"), "-std=c99", *WARNINGS, EXAMPLES / "c/classify.c", *flags, "-o", program)
    assert output_of(program, MODEL, env=environment) == answer
    refusal = run(program, tmp_path / "absent.tflite", env=environment, expect=1)
    assert "cannot load the model" in refusal.stderr


def test_c_with_cmake(moved, answer, tmp_path):
    tools = [f"-DCMAKE_C_COMPILER={installed('gcc')}", f"-DCMAKE_MAKE_PROGRAM={installed('make')}"]
    places = ["-S", EXAMPLES / "c", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={moved}"]
    run(installed("cmake"), "-G", "Unix Makefiles", *tools, *places)
    run("cmake", "--build", tmp_path)
    assert output_of(tmp_path / "classify", MODEL) == answer
    assert output_of(*in_empty_root(tmp_path / "classify_static", MODEL)[0], MODEL.name) == answer


def test_go(environment, answer, tmp_path):
    installed("pkg-config")
    # Go's cache would hand back the flags that pkg-config gave for an earlier SDK.
    settings = {"CC": installed("gcc"), "CGO_ENABLED": "1", "GOCACHE": str(tmp_path / "cache")}
    build = [installed("go"), "build", "-buildvcs=false", "-o", tmp_path / "classify"]
    run(*build, cwd=EXAMPLES / "go", env=environment | settings)
    assert output_of(tmp_path / "classify", MODEL, env=environment) == answer
    static = "-ldflags", '-extldflags "-static -lm"'
    run(*build, *static, cwd=EXAMPLES / "go", env=environment | settings)
    assert output_of(*in_empty_root(tmp_path / "classify", MODEL)[0], MODEL.name) == answer


def test_static_c_with_pkg_config(environment, answer, tmp_path):
    query = [installed("pkg-config"), "--static", "--cflags", "--libs", "tensorflowlite_c"]
    flags, program = shlex.split(output_of(*query, env=environment)), tmp_path / "classify"
    run(installed("gcc"), "-static", EXAMPLES / "c/classify.c", *flags, "-o", program)
    assert output_of(*in_empty_root(program, MODEL)[0], MODEL.name) == answer


def test_the_go_example_is_formatted():
    assert output_of(installed("gofmt"), "-l", EXAMPLES / "go") == ""
