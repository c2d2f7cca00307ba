"""`--device`, through a stand-in for adb."""

import json
import os
import sys
from pathlib import Path

import pytest
from support.android import ANDROID, HERE, System, each_system, library_for
from support.machines import HOST, OTHER
from support.models import add, chain
from support.tool import tool, tool_json
from zoo import APPS

import resolver_gen
from resolver_gen import InputError, Target, Validation, ValidationError
from resolver_gen.platforms.java import JNI_LIBRARY

OURS = ANDROID[HOST]
NO_JAVA = "Java's natives were not called: models run through the C API"


@pytest.fixture
def attach(monkeypatch, tmp_path_factory):
    """Attach a device. Afterwards, it must hold nothing."""
    folder = tmp_path_factory.mktemp("device")
    (folder / "storage").mkdir()
    (folder / "adb").write_text(f'#!/bin/sh\nexec {sys.executable} -S {HERE}/stand_in_adb.py "$@"')
    (folder / "adb").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("DEVICE", str(folder))
    monkeypatch.delenv("ANDROID_SERIAL", raising=False)

    def attach(system=None, abi=None, api="28", **changes):
        system = system or System(HOST)
        runner = system.command(system.platform.stored_runner, Path(JNI_LIBRARY))
        properties = {"cpu.abi": abi or system.platform.abi, "model": "Pixel 2"}
        device = {
            "attached": {"A1": "device"},
            "properties": {f"ro.product.{name}": value for name, value in properties.items()}
            | {"ro.build.version.sdk": api},
            "runner": [*map(str, runner)],
            "after_a_run": "",
            "is_full": False,
        }
        (folder / "device.json").write_text(json.dumps(device | changes))

    yield attach
    assert [*(folder / "storage").iterdir()] == []


pytestmark = [pytest.mark.slow, pytest.mark.real_cache]


def build(model, folder, device=True, target=OURS.name, **options):
    validation = Validation(device=device, **options)
    return resolver_gen.build(model, folder / "out", target=Target(target), validation=validation)


@each_system()
def test_the_shipped_library_runs_there(attach, system, save, tmp_path):
    attach(system)
    names = "cnn_int8", "strings", "two_signatures"
    models = [save(APPS[name](), f"{name}.tflite") for name in names]
    flags = "--target", system.platform.name, "-o", tmp_path / "jniLibs", "--device"
    report = tool_json(*models, *flags)["validation"]
    assert (report["status"], report["not_checked"]) == ("passed", [NO_JAVA])
    assert any("on Pixel 2 (A1), API 28" in line for line in report["checked"])
    assert len(report["device_seconds"]) == 3
    assert all(0 < seconds < 10 for seconds in report["device_seconds"].values())


def test_the_advice_to_give_a_device_works(attach, save, tmp_path):
    attach()
    command = save(add()), "--target", OURS.name, "-o", tmp_path / "jniLibs", "--no-xnnpack"
    assert "Use --device" in tool(*command, "--self-test", expect=2).stderr
    assert "give --device" in tool(*command).stdout
    assert "--device" not in tool(*command, "--device", "--strict").stdout


def test_the_other_abi_is_said_not_to_have_run(attach, save, tmp_path):
    attach()
    report = build(save(add()), tmp_path, target="android").validation
    assert report.status == "partial"
    assert report.not_checked == (report.coverage, NO_JAVA)
    assert f"ran, but not the library for {ANDROID[OTHER].name}" in report.coverage


def test_a_serial_picks_one_of_several(attach, save, tmp_path, monkeypatch):
    attach(attached={"A1": "unauthorized", "10.0.0.2:5555": "device"})
    flags = save(add()), "--target", OURS.abi, "-o", tmp_path / "a.so"
    assert "(10.0.0.2:5555)" in tool(*flags, "--device", "10.0.0.2:5555").stdout
    monkeypatch.setenv("ANDROID_SERIAL", "10.0.0.2:5555")
    assert "ms there" in tool("--device", *flags[1:], flags[0]).stdout


def test_verify_runs_the_stored_file(attach, save):
    attach()
    library, on_device = library_for(OURS.name, add()), Validation(device=True)
    assert resolver_gen.verify(library, save(add()), validation=on_device).status == "passed"
    assert resolver_gen.verify(library, save(add())).status == "skipped"


@pytest.mark.parametrize(
    ("device", "serial", "message"),
    [
        ({"attached": {}}, True, "no device is attached"),
        ({"attached": {"A1": "device", "B2": "device"}}, True, "several are attached: A1, B2"),
        ({}, "B2", "B2 is not attached. These are: A1"),
        ({"attached": {"A1": "unauthorized"}}, True, "allow USB debugging"),
        ({"attached": {"A1": "offline"}}, True, "'offline'. Reconnect it"),
        ({"attached": {"A1": "no permissions (user in plugdev group); see"}}, True, "udev"),
        ({"abi": ANDROID[OTHER].abi}, True, f"Build with --target {ANDROID[OTHER].name}"),
        ({"abi": "armeabi-v7a"}, True, "armeabi-v7a, which is 32-bit"),
        ({"api": "22"}, True, "it has API 22, and the library needs 23"),
        ({"is_full": True}, True, "No space left on device"),
    ],
)
def test_a_device_that_cannot_serve(attach, save, tmp_path, device, serial, message):
    attach(**device)
    with pytest.raises(InputError, match=message):
        build(save(add()), tmp_path, serial)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("after_a_run", "message"),
    [
        ("; echo Segmentation fault; (exit 139)", "failed on .*Segmentation fault status 139"),
        (" && truncate -s 9 results", "results are cut short"),
        (" && truncate -s -4 results && printf zzzz >> results", "not on Pixel 2 .* what stock"),
    ],
)
def test_a_wrong_result_fails_the_build(attach, save, tmp_path, after_a_run, message):
    attach(after_a_run=after_a_run)
    with pytest.raises(ValidationError, match=message):
        build(save(add()), tmp_path)
    assert not (tmp_path / "out").exists()


def test_without_adb(monkeypatch, save, tmp_path):
    for name in ("PATH", "ANDROID_HOME", "ANDROID_SDK_ROOT"):
        monkeypatch.setenv(name, str(tmp_path))
    with pytest.raises(InputError, match="needs adb"):
        build(save(chain("ABS")), tmp_path)
