"""A DLL gives Linux's bits, with guard-page stacks and with the bytes below rsp overwritten."""

import pytest
from support import windows
from support.bench import MODES
from support.c_programs import RUNNER, compare_with, new_folder
from support.tool import CORPUS
from zoo import APPS, CASES

import resolver_gen
from resolver_gen import Target
from resolver_gen.manifest import LITERT_RELEASES
from resolver_gen.shim.api import c_api

pytestmark = pytest.mark.slow
PUBLIC = [*sorted(CORPUS.glob("apps/*.tflite")), *sorted(CORPUS.glob("ops/*.tflite"))]


@pytest.fixture(scope="module")
def windows_bench(tmp_path_factory):
    with windows.WindowsBench(tmp_path_factory.mktemp("windows")) as bench:
        yield bench


def compare_both_clients(bench, path):
    """Give the number of outputs that held values."""
    compared = 0
    for mode in MODES:
        if not bench.stock_runs(path.read_bytes(), mode != "no-xnnpack"):
            continue
        compared += bench.compare_in_each_mode(path.read_bytes(), [mode])
        workload, baselines = bench.last_run
        (dll := new_folder() / windows.DLL).write_bytes(workload.link(c_api(dll.name)).content)
        runner = windows.command(windows.harsh(RUNNER), dll)
        compare_with(baselines, runner, path, windows.is_close)
        dll.unlink()
    return compared


@pytest.mark.ports
@pytest.mark.parametrize("name", APPS)
def test_zoo_apps(windows_bench, save, name):
    assert compare_both_clients(windows_bench, save(APPS[name]())) > 0


@pytest.mark.ports
@pytest.mark.parametrize("path", PUBLIC, ids=lambda path: path.stem)
def test_public_models(windows_bench, path):
    if not compare_both_clients(windows_bench, path):
        pytest.skip("Stock cannot run it, or gives no value.")


@pytest.mark.ports
@pytest.mark.parametrize("op", sorted({case.op for case in CASES}))
def test_every_kernel_in_every_type(windows_bench, subtests, op):
    for index, case in enumerate(case for case in CASES if case.op == op):
        for xnnpack in [True] if case.xnnpack_only else [True, False]:
            with subtests.test(case.name, xnnpack=xnnpack):
                windows_bench.compare_once(case.build(), xnnpack, xnnpack and index > 0)


@pytest.mark.ports
@pytest.mark.parametrize("version", LITERT_RELEASES[:-1])
def test_older_releases(save, tmp_path, version):
    target = Target(litert_version=version, python_command=windows.python())
    report = resolver_gen.build(save(APPS["cnn_int8"]()), tmp_path / "resolver.py", target=target)
    assert report.validation.status == "passed"


@pytest.mark.skipif(not CORPUS.is_dir(), reason="no public models")
def test_mobilenet_is_within_its_budget(tmp_path):
    model, target = CORPUS / "apps/mobilenet_v1_025_float.tflite", Target("windows")
    report = resolver_gen.build(model, tmp_path / "resolver.py", target=target, validation=None)
    assert report.footprint.bytes <= 1_150_000
