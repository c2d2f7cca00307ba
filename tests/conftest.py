from uuid import uuid4

import pytest

pytest.register_assert_rewrite("support")

from support.bench import Bench, plan_of  # noqa: E402
from support.tool import load  # noqa: E402

from resolver_gen import Target  # noqa: E402
from resolver_gen.litert.linker import Order  # noqa: E402
from resolver_gen.litert.package import find_package  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--litert-version", help="Compare the kernels on this LiteRT release.")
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
    if "monkeypatch" in request.fixturenames:
        monkeypatch = request.getfixturevalue("monkeypatch")
        described = Order.described
        monkeypatch.setattr(Order, "described", lambda order: (*described(order), uuid4()))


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
        for name, content in plan_of(*contents, **options).bundle().files("resolver.py").items():
            (folder / name).write_bytes(content)
        return folder / "resolver.py"

    return slim_path


@pytest.fixture
def slim(slim_path):
    """Link some models, and import the resolver into this process."""
    return lambda *contents, **options: load(slim_path(*contents, **options))
