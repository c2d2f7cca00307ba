"""Every output and command, for macOS and on it."""

import json
import zipfile

import pytest
from support import mac
from support.machines import HOST, official_wheel
from support.models import add, chain
from support.tool import ROOT, run, snapshot, tool, tool_json

from resolver_gen.litert.cache import CACHE_VARIABLE

pytestmark = pytest.mark.slow
FOR_MACOS = "--target", "macos"


@pytest.fixture
def model(save):
    return save(add())


def test_a_cross_build_does_not_pass_until_its_self_test_has_run_there(model, tmp_path):
    flags = *FOR_MACOS, "--target", f"linux-{HOST}", "--self-test", "--embed"
    report = tool_json(model, *flags, "-o", tmp_path / "resolver.py")
    assert report["validation"]["status"] == "partial"
    assert "but not the library for macos-arm64" in report["validation"]["coverage"]
    assert report["footprints"][1]["needs"] == ["macOS 11.0 or later"]
    assert "OK: " in run(mac.python(), "resolver_selftest.py", model, cwd=tmp_path).stdout


@pytest.mark.parametrize(
    "output", ["dist/", "sdk --format c", "libtensorflowlite_jni.dylib --self-test"]
)
@pytest.mark.ports
def test_each_output_is_validated_and_verified(model, tmp_path, output):
    flags, (name, *others) = ("--target-python", mac.python()), output.split()
    report = tool_json(model, *flags, "-o", name, *others, cwd=tmp_path)
    assert report["validation"]["status"] == "passed"
    built = next((tmp_path / name).glob("*.whl")) if name == "dist/" else tmp_path / name
    assert "passed" in tool("verify", built, model, *flags).stdout


def test_a_wheel_has_apple_s_tag(model, tmp_path):
    tool(model, *FOR_MACOS, "-o", "dist/", "--no-validate", cwd=tmp_path)
    (wheel,) = (tmp_path / "dist").iterdir()
    assert wheel.name.endswith("-py3-none-macosx_11_0_arm64.whl")
    assert any("libslim_" in name for name in zipfile.ZipFile(wheel).namelist())


@pytest.mark.parametrize("name", ["resolver.py", mac.DYLIB, mac.ARCHIVE])
def test_a_stored_build_is_read_on_any_system(model, save, name):
    built = mac.built(name, add())
    assert "macos-arm64" in tool("inspect", built).stdout
    tool("check", model, "--resolver", built, "--strict")
    other = save(chain("ABS"), "abs.tflite")
    assert "ABS" in tool("check", other, "--resolver", built, expect=1).stdout
    assert "--target-python" in tool("verify", built, model, expect=2).stderr
    if name != "resolver.py":
        assert "code" in tool("size", built).stdout.lower()


def test_size_compares_the_modes(model):
    assert "--no-xnnpack" in tool("size", model, *FOR_MACOS, "--compare").stdout


@pytest.mark.ports
def test_on_a_mac_the_main_command_passes_and_writes_the_same_bytes(model, tmp_path):
    settings = {"PYTHONPATH": str(ROOT), CACHE_VARIABLE: str(tmp_path / "cache")}
    command = mac.python(), "-m", "resolver_gen", model, "--no-xnnpack", "--json"
    done = run(*command, "-o", tmp_path / "mac/resolver.py", env=settings)
    assert json.loads(done.stdout)["validation"]["status"] == "passed"
    tool(model, *FOR_MACOS, "--no-xnnpack", "--no-validate", "-o", tmp_path / "here/resolver.py")
    assert snapshot(tmp_path / "mac") == snapshot(tmp_path / "here")


def test_a_linux_wheel_is_no_source(model, tmp_path):
    wheel = official_wheel("2.4.1", "3.11", "aarch64")
    done = tool(model, *FOR_MACOS, "--litert-wheel", wheel, "-o", tmp_path / "a.dylib", expect=2)
    assert "the wheel is for linux-aarch64, but --target asks for macos-arm64" in done.stderr


def test_an_intel_mac_is_refused_with_the_cause(model):
    assert "Intel Macs" in tool(model, "--target", "macos-x86_64", expect=2).stderr
