"""The drop-in wheel, and resolver-gen's own."""

import json
import shutil
import sys
import tomllib
import venv
import zipfile
from email import message_from_string
from pathlib import Path

import pytest
from packaging.metadata import Metadata
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name, parse_wheel_filename
from support.bench import stock_release
from support.machines import HOST, OTHER
from support.models import add
from support.needs import require
from support.tool import ROOT, run, snapshot, tool, tool_json
from zoo import APPS

import resolver_gen

pytestmark = pytest.mark.slow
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
COMPILED_SCRIPT = """
import sys
import numpy as np
from ai_edge_litert.compiled_model import CompiledModel, GpuOptions
from ai_edge_litert.cpu_kernel_mode import CpuKernelMode
from ai_edge_litert.cpu_options import CpuOptions
from ai_edge_litert.environment import Environment, EnvironmentOptions
from ai_edge_litert.hardware_accelerator import HardwareAccelerator
from ai_edge_litert.options import Options
from ai_edge_litert.tensor_buffer import TensorBuffer
options = Options(HardwareAccelerator.CPU, CpuOptions(1, CpuKernelMode.XNNPACK))
environment = Environment.create(EnvironmentOptions())
model = CompiledModel.from_file(sys.argv[1], environment=environment, options=options)
(image,), (scores,) = model.create_input_buffers(0), model.create_output_buffers(0)
assert isinstance(image, TensorBuffer)
image.write(np.full(image.get_tensor_details()["shape"], 0.5, np.float32))
model.run_by_index(0, [image], [scores])
print(scores.read(10, np.float32).tobytes().hex())
"""


@pytest.fixture
def environment(tmp_path):
    """An empty environment: its Python, and a function that runs pip on it."""
    venv.create(tmp_path / "env")
    python = tmp_path / "env/bin/python"
    pip, quickly = (sys.executable, "-m", "pip", "--python", python), {"PIP_COMPILE": "false"}
    return python, lambda *arguments: run(*pip, *arguments, env=quickly).stdout


def build_wheel(model, folder, **options):
    (file,) = resolver_gen.build(model, folder, format="wheel", validation=None, **options).files
    return Path(file.path)


@pytest.mark.parametrize("name", ["ai-edge-litert", "tflite-runtime"])
def test_the_wheel_stands_in_for_stock(save, tmp_path, environment, name):
    (python, pip), model = environment, save(APPS["cnn_float"]())
    flags = ["--wheel-name", name] if name == "tflite-runtime" else []
    report = tool_json(model, "--format", "wheel", "-o", tmp_path / "dist", "--self-test", *flags)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    assert report["validation"]["status"] == "passed"
    pip("install", wheel)
    installed = dict(line.split("==") for line in pip("list", "--format=freeze").split())
    assert installed.keys() == {name}
    assert installed[name].startswith(f"{'2.14.0' if flags else stock_release().version}+slim.")
    pip("install", f"{wheel}[numpy]")
    wanted = run(sys.executable, "-c", STOCK_SCRIPT, "ai_edge_litert.interpreter", model).stdout
    for module in ("ai_edge_litert.interpreter", "tflite_runtime.interpreter"):
        assert run(python, "-c", STOCK_SCRIPT, module, model).stdout == wanted
    assert run(sys.executable, "-c", COMPILED_SCRIPT, model).stdout == wanted
    assert run(python, "-c", COMPILED_SCRIPT, model).stdout == wanted
    assert run(python, tmp_path / "dist/selftest.py", model).stdout.startswith("OK")

    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    shadowing = {"PYTHONPATH": f"{ROOT}:{packages}"}
    for flags, env in (([], shadowing), (["--litert-wheel", wheel], {})):
        assert "is a slim build" in tool(model, *flags, env=env, cwd=tmp_path, expect=2).stderr
    pip("uninstall", "--yes", name)
    assert not [*packages.glob("ai_edge_litert*"), *packages.glob("tflite_runtime*")]


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_the_wheel_is_for_any_python_and_either_libc(save, tmp_path, machine):
    target = resolver_gen.Target(f"linux-{machine}", litert_version="2.4.1")
    wheel = build_wheel(save(APPS["cnn_float"]()), tmp_path, target=target)
    tags = set(map(str, parse_wheel_filename(wheel.name)[3]))
    platforms = ("manylinux_2_17", "manylinux2014", "musllinux_1_1")
    assert tags == {f"py3-none-{platform}_{machine}" for platform in platforms}
    (info,) = (p for p in zipfile.Path(wheel).iterdir() if p.name.endswith(".dist-info"))
    assert set(message_from_string((info / "WHEEL").read_text()).get_all("Tag")) == tags
    metadata = Metadata.from_email((info / "METADATA").read_text())
    assert metadata.requires_python == ">=3.9"
    assert metadata.provides_extra == ["numpy", "ml-dtypes"]
    assert not any(needed.marker.evaluate({"extra": ""}) for needed in metadata.requires_dist)


def test_a_tflite_runtime_wheel_meets_common_requirements_and_is_ours_to_replace(save, tmp_path):
    model = save(add())
    wheel = build_wheel(model, tmp_path, wheel_name="tflite_runtime")
    name, version, *_ = parse_wheel_filename(wheel.name)
    assert name == "tflite-runtime"
    for wanted in (">=2.8.0,<3", "==2.14.0", ">=2.14.0", "~=2.13"):
        assert version in SpecifierSet(wanted)
    content = wheel.read_bytes()
    wheel.write_bytes(content[:100])
    assert build_wheel(model, tmp_path, wheel_name="tflite-runtime").read_bytes() == content


def test_a_tflite_runtime_wheel_says_what_it_computes_as(save, tmp_path):
    flags = "-o", "dist/", "--no-xnnpack", "--wheel-name", "tflite-runtime"
    summary = " ".join(tool(save(add()), *flags, cwd=tmp_path).stdout.split())
    assert f"computes as LiteRT {stock_release().version} does" in summary


def test_an_earlier_wheel_is_named_and_only_clean_removes_it(save, tmp_path):
    def build(model, *flags):
        flags = "-o", "dist/", "--no-xnnpack", "--no-validate", *flags
        report = tool_json(save(model), *flags, cwd=tmp_path)
        return Path(report["files"][-1]["path"]).name, report["warnings"]

    earlier, _ = build(add())
    others = {
        build(add(), "--target", f"linux-{OTHER}")[0],
        build(add(), "--wheel-name", "tflite-runtime")[0],
        save("stock", f"dist/ai_edge_litert-2.4.1-py3-none-manylinux_2_27_{HOST}.whl").name,
    }
    assert build(add()) == (earlier, [])
    later, (warning,) = build(add(op="SUB"))
    assert earlier in warning
    assert snapshot(tmp_path / "dist").keys() == {earlier, later, *others}
    tool(save(add(op="MUL")), "-o", "dist/", "--clean", "--max-bytes=1", cwd=tmp_path, expect=1)
    assert snapshot(tmp_path / "dist").keys() == {earlier, later, *others}
    assert build(add(op="SUB"), "--clean") == (later, [])
    assert snapshot(tmp_path / "dist").keys() == {later, *others}


def test_builds_of_one_config_file_do_not_clean_each_other_away(save, tmp_path):
    save(add())
    build = 'models = ["model.tflite"]\noutput = "dist/"\nxnnpack = false\nvalidate = false\n'
    save(f"[builds.a]\n{build}[builds.b]\n{build}", "resolver-gen.toml")
    assert "--clean would remove one of the two" in tool("--clean", cwd=tmp_path, expect=2).stderr
    save(f'[builds.a]\n{build}[builds.b]\n{build}target = "linux-{OTHER}"', "resolver-gen.toml")
    save("old", f"dist/ai_edge_litert-2.1.2+slim.h0-py3-none-linux_{HOST}.whl")
    tool("--clean", cwd=tmp_path)
    assert [path.read_bytes()[:2] for path in tmp_path.glob("dist/*")] == [b"PK", b"PK"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--clean"], "--clean has no meaning"),
        (["-o", "dist/", "--wheel-name", "torch"], "ai-edge-litert, tflite-runtime, tensorflow"),
        (["--wheel-name", "tflite-runtime"], "--wheel-name has no meaning"),
    ],
)
def test_a_wrong_wheel_name_exits_2(save, tmp_path, flags, message):
    assert message in tool(save(add()), *flags, cwd=tmp_path, expect=2).stderr


def test_an_application_that_requires_tflite_runtime_keeps_ours(save, tmp_path, environment):
    _, pip = environment
    pip("install", build_wheel(save(add()), tmp_path, wheel_name="tflite-runtime"))
    pip("install", "--dry-run", "--report", tmp_path / "report.json", "openwakeword")
    selected = {
        canonicalize_name(item["metadata"]["name"]): item["metadata"]
        for item in json.loads((tmp_path / "report.json").read_text())["install"]
    }
    runtimes = {"tflite-runtime", "ai-edge-litert", "tensorflow"}
    required = {Requirement(line).name for line in selected["openwakeword"]["requires_dist"]}
    assert "tflite-runtime" in required
    assert not runtimes & selected.keys()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout_it_does_the_main_job(save, tmp_path, environment, source):
    python, pip = environment
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", ROOT)
        pip("install", *tmp_path.glob("dist/*.whl"))
    else:
        require(shutil.which("git") and (ROOT / ".git").exists(), "a git checkout")
        pip("install", f"git+{ROOT.as_uri()}")
    assert "tensorflow" not in pip("list").lower()
    summary = run(
        python.with_name("resolver-gen"), save(add()), "-o", "resolver.py", cwd=tmp_path
    ).stdout
    assert "bit-identical" in summary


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
