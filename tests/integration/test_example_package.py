"""`examples/package`, built and installed as its recipe says."""

import json
import shutil
import sys
import zipfile

import pytest
from support import mac, windows
from support.machines import HOST, emulator, release_for
from support.tiny import each_machine
from support.tool import ROOT, run, tool

from resolver_gen.link import MACHINES

pytestmark = pytest.mark.slow
SCORES = """
import sys
{before}
import classifier
print(classifier.Interpreter.__module__, classifier.scores([n / 3072 for n in range(3072)]))
"""
AS_ON_AN_INTEL_MAC = "import ai_edge_litert.interpreter; sys.platform = 'darwin'"


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    project = shutil.copytree(ROOT / "examples/package", tmp_path_factory.mktemp("x") / "package")
    shutil.copy(ROOT / "generated/example.tflite", project / "classifier/model.tflite")
    tool(cwd=project)
    for target in ("", "macos-arm64", "windows-x86_64", *(f"linux-{each}" for each in MACHINES)):
        build = sys.executable, "-m", "build", "--wheel", "--no-isolation"
        run(*build, cwd=project, env={"TARGET": target})
    return project / "dist"


def install(dist, folder, platform):
    """pip chooses among the wheels."""
    choice = "--no-index", "--find-links", dist, "--platform", platform, "--only-binary=:all:"
    run(sys.executable, "-m", "pip", "install", *choice, "--target", folder, "classifier")
    return folder


@each_machine
def test_each_system_s_wheel_gives_the_bits_of_the_stock_fallback(dist, tmp_path, machine):
    python = [sys.executable] if machine == HOST else emulator(machine)
    own = install(dist, tmp_path / "own", f"manylinux_2_17_{machine}")
    assert len([*own.rglob("*.so")]) == 1
    slim = run(*python, "-c", SCORES.format(before=""), cwd=own).stdout.split(" ", 1)
    other = install(dist, tmp_path / "other", "macosx_14_0_x86_64")
    assert not [*other.rglob("*.so")]
    before = f"sys.path.insert(0, {str(release_for(machine).root)!r}); {AS_ON_AN_INTEL_MAC}"
    stock = run(*python, "-c", SCORES.format(before=before), cwd=other).stdout.split(" ", 1)
    assert (slim[0], stock[0]) == ("classifier._resolver", "ai_edge_litert.interpreter")
    assert slim[1] == stock[1]


@pytest.mark.parametrize(
    ("system", "tag"), [(mac, "macosx_14_0_arm64"), (windows, "win_amd64")], ids=["mac", "windows"]
)
def test_a_laptop_s_wheel_gives_linux_s_scores(dist, tmp_path, system, tag):
    script = SCORES.format(before="")
    here = install(dist, tmp_path / "here", f"manylinux_2_17_{HOST}")
    wanted = run(sys.executable, "-c", script, cwd=here).stdout.split(" ", 1)[1]
    own = install(dist, tmp_path / "own", tag)
    assert len([*own.rglob("libslim_*")]) == 1
    module, scores = run(system.python(), "-c", script, cwd=own, input="").stdout.split(" ", 1)
    assert module == "classifier._resolver"
    assert json.loads(scores) == pytest.approx(json.loads(wanted), abs=1e-5)


@each_machine
def test_auditwheel_accepts_the_tag(dist, machine):
    (wheel,) = dist.glob(f"*_{machine}.whl")
    said = " ".join(run(sys.executable, "-m", "auditwheel", "show", wheel).stdout.split())
    assert any(f'tag: "manylinux_2_{minor}_{machine}"' in said for minor in (5, 12, 17)), said
    with zipfile.ZipFile(wheel) as archive:
        assert "classifier/libslim.NOTICE.txt" in archive.namelist()
