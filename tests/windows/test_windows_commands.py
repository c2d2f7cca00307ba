"""Every output and command, for Windows and on it."""

import json
import sys
import zipfile
from dataclasses import replace

import lief
import numpy as np
import pytest
from support import mac, windows
from support.c_programs import installed
from support.machines import HOST, official_wheel
from support.models import add, chain
from support.tiny import ZIG
from support.tool import ROOT, run, snapshot, tool, tool_json
from support.windows import DLL, run_python
from zoo import APPS

import resolver_gen
from resolver_gen import Target, ValidationError
from resolver_gen.link.ar import members
from resolver_gen.litert.cache import CACHE_VARIABLE
from resolver_gen.litert.download import cached_wheel
from resolver_gen.manifest import LITERT_RELEASES
from resolver_gen.platforms.source import linux_wheel
from resolver_gen.validate.process import Worker

pytestmark = pytest.mark.slow
FOR_WINDOWS = "--target", "windows"


@pytest.fixture
def model(save):
    return save(add())


@pytest.fixture(scope="module", autouse=True)
def source_is_cached():
    """Wine's Python has no network."""
    cached_wheel(LITERT_RELEASES[-1], "3.12", linux_wheel("x86_64"))


def on_windows(*arguments, cwd, **options):
    return json.loads(
        run_python("-m", "resolver_gen", *arguments, "--json", cwd=cwd, **options).stdout
    )


def test_on_windows_the_main_command_passes_and_writes_the_same_bytes(save, tmp_path):
    save(add(), "mes modèles/模型.tflite")
    report = on_windows("mes modèles\\模型.tflite", "-o", "là bas\\resolver.py", cwd=tmp_path)
    uncut, _, stock = report["validation"]["checked"]
    assert report["validation"]["status"] == "passed"
    assert "bit-identical to an uncut library" in uncut
    assert "close to stock LiteRT" in stock
    wheel = "--litert-wheel", official_wheel(LITERT_RELEASES[-1], "3.12", "x86_64")
    flags, own_cache = (
        (*FOR_WINDOWS, *wheel, "--no-validate"),
        {CACHE_VARIABLE: f"{tmp_path}/cache"},
    )
    tool("mes modèles", *flags, "-o", "here/resolver.py", cwd=tmp_path, env=own_cache)
    assert snapshot(tmp_path / "là bas") == snapshot(tmp_path / "here")


@pytest.mark.ports
@pytest.mark.parametrize(
    "part", ["main and not xnnpack and not fallback", "embed", "fallback", "sdk", "wheel"]
)
def test_the_host_s_own_tests_pass(tmp_path, part):
    options = "-q", "-p", "no:cacheprovider", "--basetemp", tmp_path / "t", "-k", part
    assert "1 passed" in run_python("-m", "pytest", *options, "tests/host", cwd=ROOT).stdout


def test_parity(tmp_path):
    from integration.test_parity import MODELS, SPECIAL

    resolver = windows.built("resolver.py", *MODELS.values(), *SPECIAL, keep_all_types=True)
    options = (
        "-q",
        "-p",
        "no:cacheprovider",
        "--tb=short",
        "--basetemp",
        tmp_path / "t",
        "--resolver",
        resolver,
    )
    done = run_python("-m", "pytest", *options, "tests/integration/test_parity.py", cwd=ROOT)
    assert " passed" in done.stdout


def validated(path, tmp_path):
    target = Target(python_command=windows.python())
    return resolver_gen.build(path, tmp_path / DLL, target=target, xnnpack=False).validation


def shift_outputs(monkeypatch, is_affected, change):
    real = Worker.run

    def run_and_shift(self, *arguments, **options):
        outcome = real(self, *arguments, **options)
        shifted = {key: change(value).astype(value.dtype) for key, value in outcome.outputs.items()}
        return replace(outcome, outputs=shifted) if is_affected(self) else outcome

    monkeypatch.setattr(Worker, "run", run_and_shift)


@pytest.mark.real_cache
@pytest.mark.parametrize(("factor", "passes"), [(1.00001, True), (1.05, False)])
def test_stock_may_round_but_not_differ(monkeypatch, model, tmp_path, factor, passes):
    shift_outputs(monkeypatch, lambda worker: worker.engine.kind == "stock", lambda v: v * factor)
    if passes:
        assert validated(model, tmp_path).status == "passed"
    else:
        with pytest.raises(ValidationError, match="the port or stock is at fault"):
            validated(model, tmp_path)


@pytest.mark.real_cache
def test_the_uncut_library_may_not_even_round(monkeypatch, model, tmp_path):
    seen = []

    def is_uncut(worker):
        seen.extend([worker] * (worker.engine.kind == "c"))
        return [worker] == seen[:1]

    shift_outputs(monkeypatch, is_uncut, lambda value: value * 1.00001)
    with pytest.raises(ValidationError, match="is not what an uncut library"):
        validated(model, tmp_path)


@pytest.mark.ports
def test_a_model_that_hangs_ends_only_its_worker(save, tmp_path):
    from integration.test_parity import count_to_input

    np.savez(tmp_path / "inputs.npz", count=np.array([0], "i4"), limit=np.array([2**31 - 1], "i4"))
    flags = "--inputs", "inputs.npz", "--timeout", "1", "--no-xnnpack"
    report = on_windows(save(count_to_input()), *flags, cwd=tmp_path, expect=1)
    assert "did not finish in 1 s" in report["error"]


REBUILDS = """
import ctypes, os, resolver_gen
def build(model):
    resolver_gen.build(model, "a.dll", xnnpack=False, validation=None)
    return resolver_gen.inspect_build("a.dll")[0].ops
first = build("add.tflite")
loaded = ctypes.CDLL(os.path.abspath("a.dll"))
assert build("abs.tflite") != first
print(loaded.TfLiteSchemaVersion())
"""


@pytest.mark.ports
def test_a_rebuild_while_a_program_has_the_dll_open(save, tmp_path):
    save(add(), "add.tflite"), save(chain("ABS"), "abs.tflite")
    assert run_python("-c", REBUILDS, cwd=tmp_path).stdout == "3\n"
    assert len([*tmp_path.glob(".resolver-gen-*.old")]) == 1
    on_windows("add.tflite", "-o", "a.dll", "--no-xnnpack", "--no-validate", cwd=tmp_path)
    assert [*tmp_path.glob(".resolver-gen-*")] == []


def test_one_resolver_runs_on_linux_macos_and_windows(save, tmp_path):
    targets = *FOR_WINDOWS, "--target", "macos", "--target", f"linux-{HOST}"
    model = save(APPS["cnn_float"]())
    report = tool_json(model, *targets, "--self-test", "--embed", "--no-xnnpack", cwd=tmp_path)
    assert "macos-arm64 and windows-x86_64" in report["validation"]["coverage"]
    assert report["footprints"][2]["needs"] == ["Windows 10 or later"]
    for python in (sys.executable, mac.python(), windows.python(), windows.python()):
        assert "OK: " in run(python, "resolver_selftest.py", model, cwd=tmp_path, input="").stdout


def test_it_is_an_ordinary_dll():
    parsed = lief.PE.parse(windows.built(DLL, add(), xnnpack=False))
    flags = lief.PE.OptionalHeader.DLL_CHARACTERISTICS
    assert lief.PE.check_layout(parsed)[0]
    assert {*parsed.optional_header.dll_characteristics_lists} == {
        flags.DYNAMIC_BASE,
        flags.HIGH_ENTROPY_VA,
        flags.NX_COMPAT,
    }
    assert {each.name for each in parsed.imports} <= {
        "api-ms-win-core-synch-l1-2-0.dll",
        "kernel32.dll",
        "ucrtbase.dll",
    }
    assert (parsed.get_export().name, parsed.has_relocations, parsed.has_tls) == (DLL, True, False)


def test_the_import_library_has_what_llvm_s_has(save, tmp_path):
    exports = lief.PE.parse(windows.built(DLL, add(), xnnpack=False)).get_export()
    definition = save(
        "\n".join(["LIBRARY " + DLL, "EXPORTS", *(e.name for e in exports.entries)]), "a.def"
    )
    run(*ZIG, "dlltool", "-m", "i386:x86-64", "-d", definition, "-l", tmp_path / "llvm.lib")
    ours, theirs = (
        run(*ZIG, "ar", "t", path).stdout
        for path in (windows.import_library(), tmp_path / "llvm.lib")
    )
    assert ours == theirs
    assert indexed(windows.import_library()) == indexed(tmp_path / "llvm.lib")


def indexed(archive):
    _, _, index = next(members(archive.read_bytes()))
    return sorted(index[4 + 4 * int.from_bytes(index[:4], "big") :].strip(b"\0").split(b"\0"))


@pytest.mark.ports
def test_an_sdk_is_read_and_built_again(model, save, tmp_path):
    build = (
        model,
        *FOR_WINDOWS,
        "--format",
        "c",
        "-o",
        tmp_path / "sdk",
        "--no-xnnpack",
        "--no-validate",
    )
    tool(*build), tool(*build), tool(*build, "--check")
    assert (
        "lib/tensorflowlite_c.lib"
        in (tmp_path / "sdk/lib/cmake/tensorflowlite_c/tensorflowlite_c-config.cmake").read_text()
    )
    assert "windows-x86_64" in tool("inspect", tmp_path / "sdk").stdout
    assert "PE tables" in tool("size", tmp_path / "sdk/bin" / DLL).stdout
    other = save(chain("ABS"), "abs.tflite")
    assert "ABS" in tool("check", other, "--resolver", tmp_path / "sdk", expect=1).stdout
    assert (
        "passed"
        in tool("verify", tmp_path / "sdk", model, "--target-python", windows.python()).stdout
    )


def test_cmake_builds_the_example_against_the_sdk(tmp_path):
    example = ROOT / "generated/example.tflite"
    sdk = windows.built("sdk", example.read_bytes(), format="c")
    compiler = f"-DCMAKE_C_COMPILER={installed('x86_64-w64-mingw32-gcc')}"
    settings = "-DCMAKE_SYSTEM_NAME=Windows", compiler, f"-DCMAKE_PREFIX_PATH={sdk}"
    run(installed("cmake"), "-S", ROOT / "examples/c", "-B", tmp_path, *settings)
    run("cmake", "--build", tmp_path)
    assert (
        "class" in windows.run_program(tmp_path / "classify.exe", sdk / "bin" / DLL, example).stdout
    )


def test_a_link_map_names_the_functions(model, tmp_path):
    flags = "-o", DLL, "--no-xnnpack", "--no-validate", "--link-map", "map.txt"
    tool(model, *FOR_WINDOWS, *flags, cwd=tmp_path)
    assert "Subgraph" in (tmp_path / "map.txt").read_text()


def test_a_wheel_has_windows_tag(model, tmp_path):
    tool(model, *FOR_WINDOWS, "-o", "dist/", "--no-xnnpack", "--no-validate", cwd=tmp_path)
    (wheel,) = (tmp_path / "dist").iterdir()
    assert wheel.name.endswith("-py3-none-win_amd64.whl")
    assert any(name.endswith(".pyd") for name in zipfile.ZipFile(wheel).namelist())
    tool("check", model, "--resolver", wheel, "--strict")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target windows -o a.lib", "no static library for Windows"),
        ("--target windows -o a.dll --symbols a.pdb", "Use --link-map"),
        ("--target windows-arm64", "which Windows on Arm runs too"),
        ("--target windows --format c -o sdk --library-name a.so", "name that ends in .dll"),
    ],
)
def test_what_does_not_fit_is_refused(model, tmp_path, flags, message):
    assert message in " ".join(tool(model, *flags.split(), cwd=tmp_path, expect=2).stderr.split())
    assert [*tmp_path.iterdir()] == [model]
