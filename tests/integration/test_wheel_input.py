"""Our own wheel, given back to us or met in a package index."""

import hashlib
import shutil
import zipfile

import pytest
from support.machines import HOST, official_wheel
from support.models import add, chain
from support.tool import tool

import resolver_gen
from resolver_gen import InputError, ValidationError
from resolver_gen.litert.cache import CACHE_VARIABLE
from resolver_gen.litert.target import host_python
from resolver_gen.manifest import LITERT_RELEASES

pytestmark = pytest.mark.slow
NEWEST = LITERT_RELEASES[-1]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    (folder / "m.tflite").write_bytes(add())
    resolver_gen.build(folder / "m.tflite", folder, format="wheel", xnnpack=False, validation=None)
    return next(folder.glob("*.whl"))


def test_check_and_verify_read_it(wheel, save):
    assert "No problems" in tool("check", save(add()), "--resolver", wheel).stdout
    assert "passed" in tool("verify", wheel, save(add())).stdout
    for other, reason in ((chain("TANH"), "does not register"), (add("int8"), "without int8")):
        (problem,) = resolver_gen.check(save(other), resolver=wheel).problems
        assert reason in problem.reason
    with pytest.raises(ValidationError, match="TANH"):
        resolver_gen.verify(wheel, save(chain("TANH")))


def repacked(wheel, path, change):
    with zipfile.ZipFile(wheel) as source, zipfile.ZipFile(path, "w") as copy:
        for name in source.namelist():
            copy.writestr(*change(name, source.read(name)))
    return path


def test_other_wheels_are_refused_with_their_cause(wheel, save, tmp_path):
    model, path = save(add()), tmp_path / "other.whl"
    damaged = repacked(wheel, path, lambda n, data: (n, data + b"x" * n.endswith(".so")))
    with pytest.raises(ValidationError, match="it is damaged"):
        resolver_gen.verify(damaged, model)
    escaping = repacked(wheel, path, lambda n, data: (n.replace("tflite_runtime", ".."), data))
    for other, cause in (
        (escaping, "outside itself"),
        (official_wheel(NEWEST, host_python(), HOST), "not a slim build"),
        (save(wheel.read_bytes()[:5000], "cut.whl"), "not a zip file"),
        (tmp_path / "absent.whl", "No such file"),
    ):
        with pytest.raises(InputError, match=cause):
            resolver_gen.verify(other, model)
        with pytest.raises(InputError, match=cause):
            resolver_gen.check(model, resolver=other)


def test_pip_never_gives_it_for_stock_and_the_cache_drops_one(wheel, tmp_path, monkeypatch):
    official, index = official_wheel(NEWEST, host_python(), HOST), tmp_path / "index"
    index.mkdir()
    shutil.copy(wheel, index)
    for name, value in {
        CACHE_VARIABLE: tmp_path,
        "PIP_NO_INDEX": 1,
        "PIP_FIND_LINKS": index,
    }.items():
        monkeypatch.setenv(name, str(value))
    folder = tmp_path / official.parent.name
    folder.mkdir()
    shutil.copy(wheel, folder / f"{hashlib.sha256(wheel.read_bytes()).hexdigest()}.whl")
    with pytest.raises(InputError, match="pip could not get"):
        official_wheel(NEWEST, host_python(), HOST)
    assert [*folder.iterdir()] == []
    tag = "cp" + host_python().replace(".", "")
    shutil.copy(official, index / f"ai_edge_litert-{NEWEST}-{tag}-{tag}-manylinux_2_27_{HOST}.whl")
    assert official_wheel(NEWEST, host_python(), HOST).name == official.name
