"""Builds for other systems, made on Windows, which Wine stands in for."""

import json

import pytest
from support.tool import tool
from support.windows import run_python
from zoo import APPS

from resolver_gen.litert.cache import CACHE_VARIABLE
from resolver_gen.litert.download import cached_wheel
from resolver_gen.litert.target import host_python
from resolver_gen.manifest import LITERT_RELEASES
from resolver_gen.platforms import platforms

pytestmark = [pytest.mark.slow, pytest.mark.ports]


def files_in(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize("target", ["android-arm64", "macos-arm64"])
def test_it_gives_the_same_bytes_as_linux(save, tmp_path, target):
    def on_windows(*arguments):
        own_cache = {CACHE_VARIABLE: f"Z:{tmp_path}/cache"}
        done = run_python("-m", "resolver_gen", *arguments, "--json", cwd=tmp_path, env=own_cache)
        return json.loads(done.stdout)

    save(APPS["cnn_float"](), "modèle.tflite")
    wheel = cached_wheel(LITERT_RELEASES[-1], host_python(), platforms()[target].source)
    flags = "modèle.tflite", "--target", target, "--litert-wheel", wheel, "--no-validate"
    flags += "--no-fallback", "--format", "c"
    on_windows(*flags, "-o", "windows", "--symbols", "windows\\debug")
    tool(*flags, "-o", "linux", "--symbols", "linux/debug", cwd=tmp_path)
    assert files_in(tmp_path / "windows") == files_in(tmp_path / "linux") != {}
    assert on_windows("check", "modèle.tflite", "--resolver", "windows")["ok"]
