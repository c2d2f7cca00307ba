import shutil
from importlib.util import find_spec
from uuid import uuid4

import pytest

pytest.register_assert_rewrite("support")

from support import matrix  # noqa: E402
from support.bench import Bench, workload_of  # noqa: E402
from support.machines import HOST  # noqa: E402
from support.needs import require  # noqa: E402
from support.tool import load  # noqa: E402

from resolver_gen import Target  # noqa: E402
from resolver_gen.litert.linker import LibrarySpec  # noqa: E402
from resolver_gen.litert.package import find_package  # noqa: E402
from resolver_gen.validate.micro import has_interpreter  # noqa: E402


def pytest_collection_modifyitems(config, items):
    if config.option.whole_matrix:
        return
    marks = {item.nodeid: {mark.name for mark in item.iter_markers()} for item in items}
    ports = [name for name, its in marks.items() if "ports" in its]
    cases = [
        name for name, its in marks.items() if {"slow", "matrix"} <= its and "ports" not in its
    ]
    skipped = {*ports} - matrix.sample_of_ports(ports, matrix.commit())
    if matrix.has_passed():
        skipped |= {*cases} - matrix.sample(cases, matrix.commit())
    others = {item for item in items if item.nodeid in skipped}
    config.hook.pytest_deselected(items=[*others])
    items[:] = [item for item in items if item not in others]


def pytest_addoption(parser):
    parser.addoption("--whole-matrix", action="store_true", help="Take no sample of the matrix.")
    parser.addoption("--litert-version", help="Compare the kernels on this LiteRT release.")
    parser.addoption("--resolver", help="Run the parity tests on this one, and link none.")
    parser.addoption("--target-python", help="Compare the kernels in the Python that this starts.")


@pytest.fixture(scope="session")
def bench(tmp_path_factory, pytestconfig):
    scratch, option = tmp_path_factory.mktemp("bench"), pytestconfig.option
    target = Target(litert_version=option.litert_version, python_command=option.target_python)
    release = None if target == Target() else find_package(target, scratch)
    with Bench(scratch, release, target.command()) as bench:
        yield bench


@pytest.fixture(autouse=True)
def planted_faults_stay_out_of_the_cache(request):
    """A test that patches our code must really link, and what it links must not be reused."""
    if "monkeypatch" in request.fixturenames and not request.node.get_closest_marker("real_cache"):
        monkeypatch = request.getfixturevalue("monkeypatch")
        cache_key = LibrarySpec.cache_key
        monkeypatch.setattr(LibrarySpec, "cache_key", lambda spec: (*cache_key(spec), uuid4()))


@pytest.fixture
def tensorflow():
    require(find_spec("tensorflow"), "the tensorflow extra")


@pytest.fixture
def micro_interpreter():
    if HOST != "x86_64":
        pytest.skip("tflite-micro has no wheel for this machine")
    require(has_interpreter(), "the micro extra")


@pytest.fixture
def c_compiler():
    require(shutil.which("cc"), "a C compiler")


@pytest.fixture
def save(tmp_path):
    """Write a file into the test's folder, and give its path."""

    def save(content, name="model.tflite"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def slim_path(tmp_path_factory):
    """Link some models, without validation, and give the resolver's path."""

    def slim_path(*contents, **options):
        folder = tmp_path_factory.mktemp("slim")
        for name, content in workload_of(*contents, **options).files().items():
            (folder / name).write_bytes(content)
        return folder / "resolver.py"

    return slim_path


@pytest.fixture
def slim(slim_path):
    """Link some models, and import the resolver into this process."""
    return lambda *contents, **options: load(slim_path(*contents, **options))
