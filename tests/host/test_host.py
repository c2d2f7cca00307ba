"""Does resolver-gen work on this machine? These tests need only Python and pip, on any system.

pip install . pytest
pytest tests/host
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "generated/example.tflite"
pytestmark = pytest.mark.slow

SAME_AS_STOCK = """
import sys
import numpy as np
import resolver
from ai_edge_litert import interpreter as stock

def outputs(module, threads):
    interpreter = module.Interpreter(model_path=sys.argv[1], num_threads=threads)
    interpreter.allocate_tensors()
    for each in interpreter.get_input_details():
        values = np.random.default_rng(0).uniform(0, 2, each["shape"])
        interpreter.set_tensor(each["index"], values.astype(each["dtype"]))
    interpreter.invoke()
    return [interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()]

for threads in (1, 2):
    for ours, theirs in zip(outputs(resolver, threads), outputs(stock, threads)):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-6)
try:
    resolver.Interpreter(model_content=b"This is not a model.")
except ValueError:
    print("ok")
"""


def python(*arguments, cwd):
    command, settings = [sys.executable, *arguments], os.environ | {"PYTHONUTF8": "1"}
    done = subprocess.run(command, cwd=cwd, env=settings, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def status_of(*arguments, cwd):
    report = json.loads(python("-m", "resolver_gen", *arguments, "--json", cwd=cwd))
    return report["validation"]["status"]


@pytest.fixture
def folder(tmp_path):
    """Its name has a space, and letters of three scripts."""
    folder = tmp_path / "mes modèles 模型 модели"
    folder.mkdir()
    shutil.copy(EXAMPLE, folder / "model.tflite")
    return folder


@pytest.mark.parametrize("flags", ["", "--no-xnnpack --embed", "--no-fallback"])
def test_the_main_command_passes_and_its_interpreter_runs_beside_stock(folder, flags):
    assert status_of("model.tflite", "-o", "resolver.py", *flags.split(), cwd=folder) == "passed"
    assert python("-c", SAME_AS_STOCK, "model.tflite", cwd=folder).strip() == "ok"


def test_an_sdk_passes_and_so_does_its_self_test(folder):
    flags = "-o", "sdk", "--format", "c", "--self-test"
    assert status_of("model.tflite", *flags, cwd=folder) == "passed"
    (script,) = folder.rglob("*_selftest.py")
    assert "OK: " in python(script, "model.tflite", cwd=folder)


def test_pip_installs_the_wheel(folder):
    assert status_of("model.tflite", "-o", "dist/", cwd=folder) == "passed"
    (wheel,) = (folder / "dist").iterdir()
    python("-m", "pip", "install", "--no-deps", "--no-index", "--target", "site", wheel, cwd=folder)
    code = "import ai_edge_litert.interpreter as i, ai_edge_litert as p; print(p.__version__)"
    assert "+slim." in python("-c", code, cwd=folder / "site")
