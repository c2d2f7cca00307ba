"""The output keeps its library when an application is packed up."""

import shutil
import sys
import venv
import zipapp

import pytest
from support.models import add
from support.tool import run, tool

pytestmark = pytest.mark.slow
MAIN = """
import array
from {module} import Interpreter

interpreter = Interpreter(model_content={model!r})
interpreter.allocate_tensors()
values = memoryview(array.array("f", range(6))).cast("B").cast("f", (2, 3))
for index in (0, 1):
    interpreter.set_tensor(index, values)
interpreter.invoke()
print(interpreter.get_tensor(2).tolist())
"""
PRINTED = "[[0.0, 2.0, 4.0], [6.0, 8.0, 10.0]]\n"
PROJECT = """
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"

[project]
name = "application"
version = "1"
"""
PACKAGE_DATA = """
[tool.setuptools.package-data]
application = ["*.so"]
"""
PLACES = pytest.mark.parametrize("package", ["", "application"], ids=["top_level", "in_a_package"])


def built(factory, *flags):
    folder = factory.mktemp("built")
    (model := folder / "model.tflite").write_bytes(add())
    tool(model, "-o", folder / "out/resolver.py", "--no-validate", *flags)
    return folder / "out"


@pytest.fixture(scope="module")
def default(tmp_path_factory):
    return built(tmp_path_factory)


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    return built(tmp_path_factory, "--embed")


def main_for(package):
    return MAIN.format(module=f"{package}.resolver".lstrip("."), model=add())


def lay_out(output, source, package):
    shutil.copytree(output, source / package)
    if package:
        (source / package / "__init__.py").touch()


@PLACES
@pytest.mark.parametrize("output", ["default", "embedded"])
def test_from_a_zipapp(request, tmp_path, output, package):
    source, archive = tmp_path / "source", tmp_path / "application.pyz"
    lay_out(request.getfixturevalue(output), source, package)
    (source / "__main__.py").write_text(main_for(package))
    zipapp.create_archive(source, archive, compressed=True)
    shutil.rmtree(source)
    assert run(sys.executable, "-I", "-S", archive).stdout == PRINTED


TYPED_MAIN = """
from {module} import Interpreter

interpreter = Interpreter(model_path="model.tflite")
interpreter.allocate_tensors()
interpreter.invoke()
"""


@PLACES
@pytest.mark.parametrize("output", ["default", "embedded"])
def test_an_application_passes_mypy_and_has_its_calls_checked(request, tmp_path, output, package):
    source = tmp_path / "source"
    lay_out(request.getfixturevalue(output), source, package)
    main = TYPED_MAIN.format(module=f"{package}.resolver".lstrip("."))
    (source / "main.py").write_text(main)
    mypy = sys.executable, "-m", "mypy", "--no-site-packages"
    run(*mypy, "main.py", cwd=source)
    run(*mypy, "--strict", ".", cwd=source)
    (source / "main.py").write_text(main + "interpreter.invokes()\n")
    assert '"invokes"' in run(*mypy, "--strict", ".", cwd=source, expect=1).stdout


@PLACES
def test_under_pyinstaller_with_no_option_or_hook(default, tmp_path, package):
    source = tmp_path / "source"
    lay_out(default, source, package)
    (source / "main.py").write_text(main_for(package))
    cache = {"PYINSTALLER_CONFIG_DIR": str(tmp_path / "cache")}
    run(sys.executable, "-m", "PyInstaller", "main.py", cwd=source, env=cache)
    shipped = (source / "dist/main").rename(tmp_path / "shipped")
    shutil.rmtree(source)
    assert run(shipped / "main").stdout == PRINTED


@pytest.mark.parametrize(
    ("output", "settings"), [("default", PACKAGE_DATA), ("embedded", "")], ids=["data", "embedded"]
)
def test_inside_an_installed_wheel(request, tmp_path, output, settings):
    source, environment = tmp_path / "source", tmp_path / "env"
    lay_out(request.getfixturevalue(output), source, "application")
    (source / "pyproject.toml").write_text(PROJECT + settings)
    pip = sys.executable, "-m", "pip"
    run(*pip, "wheel", "--wheel-dir", tmp_path, source)
    shutil.rmtree(source)
    venv.create(environment)
    run(*pip, "--python", environment, "install", "--no-index", *tmp_path.glob("*.whl"))
    done = run(environment / "bin/python", "-I", "-c", main_for("application"))
    assert done.stdout == PRINTED
