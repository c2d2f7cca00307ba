"""How CI chooses between the whole matrix and a sample."""

import shutil

import pytest
from support import matrix
from support.needs import require

NAMES = [f"kernels[{number}]" for number in range(80)] + ["cpus[old]", "cpus[new]"]


def test_a_sample_is_seeded_and_leaves_no_test_out():
    chosen = matrix.sample(NAMES, "a commit")
    assert chosen == matrix.sample(NAMES, "a commit") != matrix.sample(NAMES, "another")
    assert sorted(name.partition("[")[0] for name in chosen) == ["cpus"] + ["kernels"] * 10


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("link/passes/fold.py", True),
        ("litert/cuts.toml", True),
        ("platforms/linux/shim/aarch64.so", True),
        ("cli/size.py", False),
    ],
)
def test_what_calls_for_the_whole_matrix(tmp_path, name, counts):
    package = shutil.copytree(matrix.ROOT / "resolver_gen", tmp_path / "copy")
    with (package / name).open("ab") as file:
        file.write(b"\n")
    assert (matrix.digest(package) != matrix.digest()) == counts


def test_in_ci_a_missing_tool_fails(monkeypatch):
    monkeypatch.setenv("REQUIRE_SET_UP", "1")
    with pytest.raises(pytest.fail.Exception, match="needs qemu"):
        require(False, "qemu")
