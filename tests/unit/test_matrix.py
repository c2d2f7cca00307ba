"""How CI chooses between the whole matrix and a sample."""

import shutil
import sys
from pathlib import Path

import pytest
from support import matrix
from support.models import add
from support.needs import require
from support.tool import run

from resolver_gen.litert.cache import CACHE_VARIABLE

NAMES = [f"kernels[{number}]" for number in range(96)] + ["cpus[old]", "cpus[new]"]


def test_a_sample_is_seeded_and_leaves_no_test_out():
    chosen = matrix.sample(NAMES, "a commit")
    assert chosen == matrix.sample(NAMES, "a commit") != matrix.sample(NAMES, "another")
    assert sorted(name.partition("[")[0] for name in chosen) == ["cpus"] + ["kernels"] * 3


def test_each_case_of_a_port_has_its_turn():
    samples = [matrix.sample_of_ports(NAMES, f"commit {number}") for number in range(800)]
    assert {*map(len, samples)} == {2}
    assert set().union(*samples) == {*NAMES}


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("resolver_gen/link/passes/fold.py", True),
        ("resolver_gen/litert/cuts.toml", True),
        ("resolver_gen/platforms/linux/shim/aarch64.so", True),
        ("resolver_gen/a_new_file.py", True),
        ("resolver_gen/shipped/python/loader.py", True),
        ("templates/resolver.py.j2", True),
        ("tests/zoo/__init__.py", True),
        ("resolver_gen/cli/size.py", False),
    ],
)
def test_what_calls_for_the_whole_matrix(tmp_path, name, counts):
    for folder in ("resolver_gen", "templates", "tests/zoo"):
        shutil.copytree(
            matrix.ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    shutil.copy(matrix.ROOT / "ops_manifest.toml", tmp_path)
    with (tmp_path / name).open("ab") as file:
        file.write(b"\n")
    assert (matrix.digest(tmp_path) != matrix.digest()) == counts


TINY_CONFTEST = """
def pytest_addoption(parser):
    parser.addoption("--whole-matrix", action="store_true")
"""
TINY_TEST = """
import pathlib, pytest
@pytest.mark.slow
@pytest.mark.matrix
def test_it():
    {}
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "is_recorded"),
    [
        ("pass", True),
        ("assert False", False),
        ("pathlib.Path('ops_manifest.toml').write_text('edited meanwhile')", False),
    ],
)
def test_only_a_passing_run_on_unchanged_files_is_recorded(
    save, tmp_path, monkeypatch, body, is_recorded
):
    monkeypatch.setenv("PYTEST_ADDOPTS", "--collect-only")
    save("", "ops_manifest.toml")
    save(TINY_CONFTEST, "conftest.py")
    save(TINY_TEST.format(body), "tests/test_it.py")
    assert (matrix.run_and_record(tmp_path) == 0) == is_recorded
    records = [path.read_text().strip() for path in tmp_path.glob("tests/matrix.sha256")]
    assert records == [matrix.digest(tmp_path)] * is_recorded


TRACED_LINK = """
import sys
from contextlib import ExitStack
from pathlib import Path
from resolver_gen import backends
from resolver_gen.model.sources import open_models
from resolver_gen.spec import BuildSpec

model, output, form = sys.argv[1:]
backend_class, used = backends.named(form).load(), set()
sys.addaudithook(lambda event, given: event == "open" and used.add(str(given[0])))
sys.setprofile(lambda frame, *_: used.add(frame.f_code.co_filename))
spec = BuildSpec(model, Path(output), form, fallback=False)
backend = backend_class(spec, open_models(model), Path(output).parent, ExitStack())
(workload,) = backend.select().workloads
workload.link(backend.api(workload.platform)).verify()
sys.setprofile(None)
print(*used, sep="\\n")
"""


@pytest.mark.slow
@pytest.mark.parametrize("form", ["c", "python"])
def test_it_covers_every_file_that_is_run_or_read_to_make_a_library(save, tmp_path, form):
    command = sys.executable, "-c", TRACED_LINK, save(add()), tmp_path / "out.py", form
    used = map(Path, run(*command, env={CACHE_VARIABLE: str(tmp_path)}).stdout.splitlines())
    names = {p.relative_to(matrix.ROOT).as_posix() for p in used if p.is_relative_to(matrix.ROOT)}
    ours = {name for name in names if not name.startswith(".venv") and "__pycache__" not in name}
    assert {"resolver_gen/platforms/linux/libc.toml", "resolver_gen/shim/table.py"} <= ours
    assert ours - {*matrix.files_under_test()} == set()


def test_in_ci_a_missing_tool_fails(monkeypatch):
    monkeypatch.setenv("REQUIRE_SET_UP", "1")
    with pytest.raises(pytest.fail.Exception, match="needs qemu"):
        require(False, "qemu")
