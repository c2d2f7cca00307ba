"""Other CPUs, Pythons and LiteRT releases. These download official wheels."""

import shlex
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from support.bench import Bench, stock_release
from support.machines import CPUS, HOST, OTHER, each_release, emulator, official_wheel
from support.models import add, chain
from support.pythons import python_of
from support.tool import run, snapshot, tool, tool_json
from zoo import APPS, Graph

import resolver_gen
from resolver_gen import InputError, Target, UnsupportedError
from resolver_gen.link import MACHINES
from resolver_gen.litert.download import CACHE_VARIABLE
from resolver_gen.litert.package import find_package
from resolver_gen.litert.target import host_python
from resolver_gen.manifest import LITERT_RELEASES

pytestmark = pytest.mark.slow
NEWEST = LITERT_RELEASES[-1]


@pytest.mark.matrix
@pytest.mark.parametrize("third", range(3))
@pytest.mark.parametrize("xnnpack", [True, False])
@pytest.mark.parametrize("machine", MACHINES)
def test_apps_match_stock_on_each_emulated_cpu(tmp_path, subtests, machine, xnnpack, third):
    release = find_package(Target(python_command=shlex.join(emulator(machine))), tmp_path)
    with ExitStack() as stack:
        benches = {
            cpu: stack.enter_context(Bench(tmp_path, release, emulator(machine, cpu)))
            for cpu in CPUS[machine]
        }
        # The CPUs take turns on each app, so that it is linked only once.
        for (name, app), cpu in product([*APPS.items()][third::3], benches):
            with subtests.test(name, cpu=cpu):
                benches[cpu].compare_once(app(), xnnpack, threaded=True)


@pytest.mark.parametrize("version", LITERT_RELEASES[:-1])
@pytest.mark.matrix
def test_older_releases_run_every_app(tmp_path, subtests, version):
    with Bench(tmp_path, find_package(Target(litert_version=version), tmp_path)) as bench:
        for (name, app), xnnpack in product(APPS.items(), (True, False)):
            with subtests.test(name, xnnpack=xnnpack):
                bench.compare_once(app(), xnnpack, threaded=True)


@each_release
def test_each_release_builds_validates_and_verifies(save, tmp_path, version):
    model, output = save(APPS["cnn_float"]()), tmp_path / "resolver.py"
    report = tool_json(model, "-o", output, "--litert-version", version)
    assert (report["footprint"]["litert"], report["validation"]["status"]) == (version, "passed")
    assert version in resolver_gen.verify(output, model).checked[0]


@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13"])
def test_each_python(save, tmp_path, version):
    python = python_of(f"python{version}")
    report = tool_json(save(APPS["cnn_int8"]()), "-o", tmp_path / "r.py", "--target-python", python)
    assert (report["footprint"]["python"], report["validation"]["status"]) == ("3.9", "passed")


def test_a_cross_build_is_validated_on_the_target(save, tmp_path):
    command = shlex.join(emulator(OTHER))
    report = tool_json(
        save(add()),
        "-o",
        tmp_path / "r.py",
        "--target",
        f"linux-{OTHER}",
        "--target-python",
        command,
    )
    assert report["validation"]["status"] == "passed"
    assert report["footprint"]["wheel_sha256"] == official_wheel(NEWEST, "3.11", OTHER).stem
    assert f"built for linux-{OTHER}" in run(sys.executable, tmp_path / "r.py", expect=1).stderr
    error = tool(
        save(add()), "--target", f"linux-{HOST}", "--target-python", command, cwd=tmp_path, expect=2
    )
    assert "not the target" in error.stderr


@pytest.mark.parametrize("flags", [[], ["--no-validate"]], ids=str)
def test_a_cross_build_checks_itself_on_the_device(save, tmp_path, flags):
    model = save(APPS["lstm_stateful"]())
    said = tool(model, "-o", tmp_path / "r.py", "--target", f"linux-{OTHER}", "--self-test", *flags)
    assert ("NOT VALIDATED" if flags else "passed in part") in said.stdout
    assert run(*emulator(OTHER), tmp_path / "r_selftest.py").stdout.startswith("OK: 3 of 3")


def test_scalar_inputs_do_not_crash_on_aarch64_as_stock_s_runner_does(save, tmp_path):
    g, command = Graph(), emulator("aarch64")
    bare = save(g.build(g.op("NEG", g.input("float32", []))), "bare.tflite")
    models, target = (
        [bare, save(APPS["scalar_input"]())],
        Target(python_command=shlex.join(command)),
    )
    resolver_gen.build(models, tmp_path / "r.py", xnnpack=False, target=target, self_test=True)
    assert run(*command, tmp_path / "r_selftest.py").stdout.startswith("OK: 2 of 2")


@pytest.mark.parametrize(("machine", "verdict"), [(HOST, "FAIL"), (OTHER, "WARNING")])
def test_other_detections_fail_a_self_test_only_on_the_same_machine(
    save, tmp_path, machine, verdict
):
    target = Target(f"linux-{machine}")
    python = emulator(OTHER) if machine == OTHER else [sys.executable]
    model, output = save(APPS["detection"]()), tmp_path / "r.py"
    resolver_gen.build(model, output, xnnpack=False, target=target, validation=None, self_test=True)
    arrays = dict(np.load(tmp_path / "r_selftest.npz"))
    np.savez(tmp_path / "r_selftest.npz", **arrays | {"array0": arrays["array0"] + 1})
    done = run(*python, tmp_path / "r_selftest.py", expect=int(verdict == "FAIL"))
    assert done.stdout.startswith(verdict)
    assert "3 of 4 outputs agree" in done.stdout


@pytest.mark.parametrize("mode", [{}, {"xnnpack": False}, {"fallback": False}], ids=str)
def test_arm_without_the_list_of_cpus_as_on_lambda(save, tmp_path, mode):
    model, target = save(APPS["cnn_float"]()), Target("linux-aarch64")
    resolver_gen.build(
        model, tmp_path / "r.py", target=target, validation=None, self_test=True, **mode
    )
    done = run("env", "VIEW=no-sysfs", *emulator("aarch64"), tmp_path / "r_selftest.py")
    assert done.stdout.startswith("OK")
    assert "failed" not in done.stderr


def test_the_self_test_can_fail(save, tmp_path):
    models = [
        save(chain("SIN"), "sin.tflite"),
        save(chain("COS"), "cos.tflite"),
        save(APPS["strings"]()),
    ]
    output, script = tmp_path / "out/resolver.py", tmp_path / "out/resolver_selftest.py"
    resolver_gen.build(models, output, xnnpack=False, self_test=True)
    assert run(sys.executable, "-B", script, *models).stdout.startswith("OK")
    assert "is missing or has changed" in run(sys.executable, script, expect=1).stderr
    output.write_text(output.read_text().replace("kernels.Register_SIN", "kernels.Register_COS"))
    assert "FAIL: 'sin.tflite'" in run(sys.executable, script, *models, expect=1).stdout


@pytest.mark.parametrize("system", ["darwin", "win32"])
def test_other_systems_are_pointed_to_target_and_can_do_the_rest(
    save, tmp_path, monkeypatch, system
):
    model, wheel = save(add()), official_wheel(NEWEST, host_python(), OTHER)
    build, write_cpp = resolver_gen.build, resolver_gen.write_cpp
    monkeypatch.setattr("resolver_gen.platforms.linux.sys", SimpleNamespace(platform=system))
    with pytest.raises(InputError, match=r"--target .*linux-x86_64"):
        build(model, tmp_path / "r.py")
    report = build(model, tmp_path / "r.py", target=Target(litert_wheel=wheel)).validation
    assert (report.status, report.outputs) == ("skipped", 0)
    assert report.coverage.startswith(f"this machine cannot run the library for linux-{OTHER}")
    assert write_cpp(model, tmp_path / "ops.cc").validation.status == "skipped"


def test_a_wheel_file_works_offline_and_gives_the_installed_package_s_bytes(save, tmp_path):
    model, wheel = save(add()), official_wheel(stock_release().version, host_python(), HOST)
    offline = {"PIP_NO_INDEX": "1", CACHE_VARIABLE: str(tmp_path / "empty")}
    tool(model, "-o", tmp_path / "a/r.py", "--litert-wheel", wheel, env=offline)
    tool(model, "-o", tmp_path / "b/r.py", "--no-validate")
    assert snapshot(tmp_path / "a") == snapshot(tmp_path / "b")
    error = tool(model, "--litert-version", "2.3.0", env=offline, cwd=tmp_path, expect=2).stderr
    assert "pip could not get ai-edge-litert 2.3.0" in error


def test_parallel_builds_share_a_cache_that_heals_itself(tmp_path, monkeypatch):
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path))
    with ThreadPoolExecutor(3) as pool:
        (wheel,) = set(pool.map(lambda _: official_wheel(NEWEST, "3.11", OTHER), range(3)))
    content = wheel.read_bytes()
    wheel.write_bytes(content[:1000])
    assert official_wheel(NEWEST, "3.11", OTHER).read_bytes() == content
    assert list(wheel.parent.iterdir()) == [wheel]


def test_a_stripped_library_is_refused_with_the_releases_that_work(save, tmp_path):
    stripped = tmp_path / "stripped.whl"
    with (
        zipfile.ZipFile(official_wheel(NEWEST, "3.11", OTHER)) as source,
        zipfile.ZipFile(stripped, "w") as copy,
    ):
        for name in source.namelist():
            if name.endswith(("libpywrap_litert_common.so", "WHEEL", ".py")):
                copy.writestr(name, source.read(name).replace(b"\0.symtab\0", b"\0.nothin\0"))
    advice = f"stripped.*{', '.join(LITERT_RELEASES)}. Choose one with --litert-version"
    with pytest.raises(UnsupportedError, match=advice):
        resolver_gen.build(
            save(add()), tmp_path / "r.py", target=Target(litert_wheel=stripped), validation=None
        )
    tool(save(add()), "--litert-version", NEWEST, "--no-validate", "--no-xnnpack", cwd=tmp_path)


@pytest.mark.parametrize("version", ["3.9", "3.10"])
def test_an_old_target_python(save, tmp_path, version):
    target = Target(python_command=str(python_of(f"python{version}")))
    for name in ("resolver.py", "libtensorflowlite_c.so"):
        report = resolver_gen.build(save(add()), tmp_path / name, target=target, xnnpack=False)
        assert report.validation.status == "passed"
