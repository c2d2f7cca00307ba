"""The cache makes a build quicker, and never another."""

import random
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.models import add, chain
from support.tool import snapshot, tool

import resolver_gen
from resolver_gen import UnsupportedError
from resolver_gen.link import linker
from resolver_gen.link.arch.aarch64 import AArch64
from resolver_gen.link.arch.x86_64 import X86_64
from resolver_gen.litert import cache
from resolver_gen.litert.cache import CACHE_VARIABLE, CacheEntry
from resolver_gen.litert.linker import Linker

pytestmark = [pytest.mark.slow, pytest.mark.real_cache]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def build(save, tmp_path_factory):
    def build(content, name="resolver.py", **options):
        output = tmp_path_factory.mktemp("out")
        options = {"xnnpack": False, "validation": None} | options
        resolver_gen.build(save(content), output / name, **options)
        return snapshot(output)

    return build


def forbid(monkeypatch, owner, name):
    monkeypatch.setattr(owner, name, lambda *_: pytest.fail(f"{name} was called"))


def test_the_output_is_the_same_cold_warm_and_after_other_models(build, folder, monkeypatch):
    cold = build(chain("TANH"), xnnpack=True)
    for library in folder.glob("libraries/*"):
        library.unlink()
    build(add("int8"), xnnpack=True)
    scanned = []
    for architecture in (X86_64, AArch64):

        def scan(self, function, program, real=architecture.scan):
            scanned.append(program.name(function))
            return real(self, function, program)

        monkeypatch.setattr(architecture, "scan", scan)
    assert build(chain("TANH"), xnnpack=True) == cold
    assert "TfLiteInterpreterInvoke" in scanned  # The shim's.
    assert not any(name.startswith(("xnn_", "_ZN6tflite", "_ZNK6tflite")) for name in scanned)
    forbid(monkeypatch, Linker, "relink")
    assert build(chain("TANH"), xnnpack=True) == cold


def test_each_choice_has_its_own_library(build, folder, tmp_path, monkeypatch):
    choices = [
        (add(), {}),
        (add("int8"), {}),
        (add(op="SUB"), {}),
        (chain("ABS"), {}),
        (chain("ABS"), {"spare_ops": ["NEG"]}),
        (add(), {"keep_all_types": True}),
        (add(), {"name": "liba.so"}),
        (add(), {"name": "libb.so"}),
        (add(), {"xnnpack": True}),
        (add(), {"xnnpack": True, "fallback": False}),
    ]
    for content, options in choices:
        build(content, **options)
    assert len([*folder.glob("libraries/*")]) == len(choices)


def test_a_library_that_fails_its_check_is_not_kept(build, folder, monkeypatch):
    def fold_wrongly(program, *_):
        return {program.symbol("TfLiteTensorDim"): program.symbol("TfLiteTensorName")}

    monkeypatch.setattr(linker, "find_twins", fold_wrongly)
    with pytest.raises(UnsupportedError, match="not its twin"):
        build(add(), validation=resolver_gen.Validation())
    assert [*folder.glob("libraries/*")] == []


def test_a_damaged_cache_heals_itself(build, folder):
    wanted = build(add())
    sizes = {path: path.stat().st_size for path in folder.glob("*/*")}
    assert {path.parent.name for path in sizes} == {"analysis", "libraries"}
    for path in sizes:
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes(content)
    assert build(add()) == wanted
    assert {path: path.stat().st_size for path in folder.glob("*/*")} == sizes
    assert [zipfile.ZipFile(path).testzip() for path in sizes] == [None, None]


def test_an_entry_is_read_whole_or_not_at_all(folder):
    parts, rng = {"one": b"1" * 40, "two": b"2" * 40}, random.Random(0)
    CacheEntry("kind", "key").write(parts)
    (path,) = folder.glob("kind/*")
    good = path.read_bytes()
    for place in range(len(good)):
        flipped = good[:place] + bytes([good[place] ^ 1 << rng.randrange(8)]) + good[place + 1 :]
        for damaged in (flipped, good[:place]):
            path.write_bytes(damaged)
            assert CacheEntry("kind", "key").read() in ({}, parts)
    CacheEntry("kind", "other").write({"one": b"other"})
    next(other for other in folder.glob("kind/*") if other != path).replace(path)
    assert CacheEntry("kind", "key").read() == {}


def test_the_least_used_entries_make_room(folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_ENTRIES", 2)
    first, second, third = (CacheEntry("kind", number) for number in range(3))
    for entry in (first, second):
        entry.write({"part": b"x"})
        for path in folder.glob("kind/*"):
            cache.os.utime(path, (0, path.stat().st_mtime - 100))
    first.read()
    third.write({"part": b"x"})
    assert [bool(entry.read()) for entry in (first, second, third)] == [True, False, True]


def test_builds_share_a_cache_or_do_without_one(save, folder, tmp_path):
    model, caches = save(add()), [folder, folder, save("a file, not a folder", "blocked")]

    def build(number):
        output = tmp_path / str(number)
        flags = "-o", output / "r.py", "--no-xnnpack", "--no-validate"
        assert tool(model, *flags, env={CACHE_VARIABLE: str(caches[number])}).stderr == ""
        return snapshot(output)

    with ThreadPoolExecutor(3) as pool:
        first, second, third = pool.map(build, range(3))
    assert first == second == third
    assert [path.suffix for path in folder.glob("*/*")] == [".zip", ".zip"]
