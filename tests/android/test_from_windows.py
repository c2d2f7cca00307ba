"""A build for Android on Windows, which Wine stands in for."""

import json

import pytest
from support.machines import HOST, official_wheel
from support.needs import require
from support.tool import ROOT, run, tool
from zoo import APPS

from resolver_gen.litert.target import host_python
from resolver_gen.manifest import LITERT_RELEASES

pytestmark = [pytest.mark.slow, pytest.mark.skipif(HOST != "x86_64", reason="Wine needs x86-64")]


def on_windows(*arguments, cwd):
    python = ROOT / "build/windows/python"
    require(python.exists(), "Wine and scripts/make_windows.sh")
    settings = {"PYTHONPATH": f"Z:{ROOT}", "RESOLVER_GEN_CACHE": f"Z:{cwd}/cache"}
    done = run(
        python,
        "-m",
        "resolver_gen",
        *arguments,
        "--json",
        cwd=cwd,
        env=settings,
        input="",
        encoding="cp1252",
    )
    return json.loads(done.stdout)


def files_in(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_it_gives_the_same_bytes_as_linux(save, tmp_path):
    save(APPS["cnn_float"](), "modèle.tflite")
    save(official_wheel(LITERT_RELEASES[-1], host_python(), "aarch64").read_bytes(), "litert.whl")
    flags = "modèle.tflite", "--target", "android-arm64", "--litert-wheel", "litert.whl"
    flags += "--no-fallback", "--format", "c"
    report = on_windows(*flags, "-o", "windows", "--symbols", "windows\\debug", cwd=tmp_path)
    tool(*flags, "-o", "linux", "--symbols", "linux/debug", "--no-validate", cwd=tmp_path)
    assert files_in(tmp_path / "windows") == files_in(tmp_path / "linux") != {}
    assert report["validation"]["status"] != "passed"
    assert "cannot run the library for android-arm64" in report["validation"]["coverage"]
    assert on_windows("check", "modèle.tflite", "--resolver", "windows", cwd=tmp_path)["ok"]
