"""The drop-in wheel, and resolver-gen's own."""

import shutil
import sys
import tomllib
import venv

import pytest
from packaging.requirements import Requirement
from support.bench import stock_release
from support.models import add
from support.tool import ROOT, run, tool, tool_json
from zoo import APPS

import resolver_gen

STOCK_SCRIPT = """
import importlib, sys
import numpy as np
module = importlib.import_module(sys.argv[1])
assert callable(module.load_delegate)
interpreter = module.Interpreter(model_path=sys.argv[2])
interpreter.allocate_tensors()
(tensor,) = interpreter.get_input_details()
interpreter.set_tensor(tensor["index"], np.full(tensor["shape"], 0.5, np.float32))
interpreter.invoke()
print(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]).tobytes().hex())
"""


@pytest.fixture
def environment(tmp_path):
    """An empty environment: its Python, and a function that runs pip on it."""
    venv.create(tmp_path / "env")
    python = tmp_path / "env/bin/python"
    return (
        python,
        lambda *arguments: run(sys.executable, "-m", "pip", "--python", python, *arguments).stdout,
    )


def test_the_wheel_stands_in_for_stock(save, tmp_path, environment):
    (python, pip), model = environment, save(APPS["cnn_float"]())
    report = tool_json(model, "--format", "wheel", "-o", tmp_path / "dist", "--self-test")
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    assert report["validation"]["status"] == "passed"
    pip("install", wheel)
    installed = dict(line.split("==") for line in pip("list", "--format=freeze").split())
    assert installed.keys() == {"ai-edge-litert", "numpy"}
    assert installed["ai-edge-litert"].startswith(f"{stock_release().version}+slim.")
    wanted = run(sys.executable, "-c", STOCK_SCRIPT, "ai_edge_litert.interpreter", model).stdout
    for module in ("ai_edge_litert.interpreter", "tflite_runtime.interpreter"):
        assert run(python, "-c", STOCK_SCRIPT, module, model).stdout == wanted
    assert run(python, tmp_path / "dist/selftest.py", model).stdout.startswith("OK")

    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    for flags, env in (([], {"PYTHONPATH": str(packages)}), (["--litert-wheel", wheel], {})):
        assert "is a slim build" in tool(model, *flags, env=env, cwd=tmp_path, expect=2).stderr
    pip("uninstall", "--yes", "ai-edge-litert")
    assert not [*packages.glob("ai_edge_litert*"), *packages.glob("tflite_runtime*")]


@pytest.mark.parametrize(("machine", "tag"), [("x86_64", "2_27"), ("aarch64", "2_35")])
def test_the_wheel_is_tagged_by_the_symbols_that_it_needs(save, tmp_path, machine, tag):
    target = resolver_gen.Target(f"linux-{machine}", "3.11", "2.4.1")
    (file,) = resolver_gen.build(
        save(APPS["cnn_float"]()), tmp_path, wheel=True, target=target, validation=None
    ).files
    assert file.path.endswith(f"-cp311-cp311-manylinux_{tag}_{machine}.whl")


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout_it_does_the_main_job(save, tmp_path, environment, source):
    python, pip = environment
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", ROOT)
        pip("install", *tmp_path.glob("dist/*.whl"))
    elif shutil.which("git") and (ROOT / ".git").exists():
        pip("install", f"git+{ROOT.as_uri()}")
    else:
        pytest.skip("needs a git checkout")
    assert "tensorflow" not in pip("list").lower()
    summary = run(
        python.with_name("resolver-gen"), save(add()), "-o", "resolver.py", cwd=tmp_path
    ).stdout
    assert "bit-identical" in summary


@pytest.mark.slow
@pytest.mark.parametrize(
    ("system", "machine", "tags"),
    [
        ("linux", "aarch64", ["manylinux2014_aarch64", "manylinux_2_27_aarch64"]),
        ("darwin", "arm64", ["macosx_14_0_arm64"]),
        ("darwin", "x86_64", ["macosx_14_0_x86_64"]),
        ("win32", "AMD64", ["win_amd64"]),
    ],
)
def test_no_dependency_needs_a_compiler(tmp_path, system, machine, tags):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    there = {"sys_platform": system, "platform_machine": machine}
    wanted = [
        f"{requirement.name}{requirement.specifier}"
        for requirement in map(Requirement, project["dependencies"])
        if not requirement.marker or requirement.marker.evaluate(there)
    ]
    options = ["--only-binary=:all:", "--python-version=3.12", *(f"--platform={t}" for t in tags)]
    run(sys.executable, "-m", "pip", "download", "--dest", tmp_path, *options, *wanted)
    assert len(list(tmp_path.glob("*.whl"))) >= len(wanted)
