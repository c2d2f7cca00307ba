"""A dylib, driven by `resolver.py`, gives the bytes of the stock Apple code."""

import pytest
from support import mac
from support.bench import Bench, workload_of
from support.tool import CORPUS, ROOT, run
from zoo import APPS

import resolver_gen
from resolver_gen import Target, UnsupportedError
from resolver_gen.litert.package import find_package
from resolver_gen.manifest import RELEASES

pytestmark = pytest.mark.slow
OLDER = [version for version, sources in RELEASES.items() if "macos-arm64" in sources][:-1]


def public(folder):
    paths = sorted(CORPUS.glob(f"{folder}/*.tflite"))
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


def compare_in_each_mode(mac_bench, bench, content):
    # A cross build asks this machine's stock which kernels --no-fallback may drop.
    assert mac_bench.ops_left(content) == bench.ops_left(content)
    assert mac_bench.compare_in_each_mode(content) > 0


@pytest.mark.ports
@pytest.mark.parametrize("name", APPS)
def test_zoo_apps(mac_bench, bench, name):
    compare_in_each_mode(mac_bench, bench, APPS[name]())


@pytest.mark.ports
@public("apps")
def test_public_apps(mac_bench, bench, path):
    compare_in_each_mode(mac_bench, bench, path.read_bytes())


@pytest.mark.ports
@public("ops")
def test_public_ops(mac_bench, path):
    try:
        workload_of(path.read_bytes()).selection  # noqa: B018
    except UnsupportedError as error:
        pytest.skip(str(error))
    if not mac_bench.compare(path.read_bytes(), xnnpack=True):
        pytest.skip("It ran, but stock gave no repeatable value.")


@pytest.mark.ports
@pytest.mark.parametrize("version", OLDER)
def test_older_releases(tmp_path, version):
    target = mac.target(litert_version=version)
    with Bench(tmp_path, find_package(target, tmp_path), target.command()) as bench:
        assert bench.compare_in_each_mode(APPS["cnn_int8"](), ["default", "no-xnnpack"]) > 0


def test_a_release_that_was_not_qualified_names_those_that_were(save, tmp_path):
    target = Target("macos", litert_version="2.1.2")
    with pytest.raises(UnsupportedError, match=f"These releases work: {OLDER[0]},"):
        resolver_gen.build(save(APPS["cnn_float"]()), tmp_path / "a.dylib", target=target)


@pytest.mark.skipif(not CORPUS.is_dir(), reason="no public models")
def test_mobilenet_is_within_its_budget(tmp_path):
    model, target = CORPUS / "apps/mobilenet_v1_025_float.tflite", Target("macos")
    report = resolver_gen.build(model, tmp_path / "resolver.py", target=target, validation=None)
    assert report.footprint.bytes <= 850_000


@pytest.mark.ports
def test_parity(tmp_path):
    from integration.test_parity import MODELS, SPECIAL

    resolver = mac.built("resolver.py", *MODELS.values(), *SPECIAL, keep_all_types=True)
    options = "-q", "-p", "no:cacheprovider", "--basetemp", tmp_path / "t", "--resolver", resolver
    done = run(mac.python(), "-m", "pytest", *options, "tests/integration/test_parity.py", cwd=ROOT)
    assert " passed" in done.stdout
