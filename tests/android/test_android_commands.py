"""Every command knows Android's targets."""

import os
import re

import pytest
from support.android import ANDROID, System, adapter, library_for
from support.c_programs import installed, output_of
from support.machines import HOST
from support.models import add, chain
from support.tool import CORPUS, ROOT, run, tool, tool_json
from zoo import APPS

import resolver_gen
from resolver_gen import InputError, Target, ValidationError
from resolver_gen.existing.c_library import libraries_in
from resolver_gen.platforms.java import JNI_LIBRARY

pytestmark = pytest.mark.slow
ANDROID_TARGET = Target("android")


def platforms_in(folder):
    libraries = sorted(folder.rglob("*.so"))
    return {str(p.relative_to(folder)): libraries_in(p)[0].record.platform for p in libraries}


def test_a_folder_gets_the_jni_libs_layout_and_an_honest_verdict(save, tmp_path):
    folder = tmp_path / "app/src/main/jniLibs"
    report = tool_json(save(APPS["cnn_float"]()), "--target", "android", "-o", f"{folder}/")
    assert platforms_in(folder) == {
        f"arm64-v8a/{JNI_LIBRARY}": "android-arm64",
        f"x86_64/{JNI_LIBRARY}": "android-x86_64",
    }
    validation = report["validation"]
    assert (validation["status"], validation["outputs"] > 0) == ("partial", True)
    assert validation["not_checked"][:1] == [validation["coverage"]]
    assert validation["coverage"].endswith("(give --device for that)")
    assert all(0 < each["zipped_bytes"] < each["bytes"] / 2 for each in report["footprints"])


@pytest.mark.parametrize(
    ("name", "output", "wanted"),
    [
        ("arm64-v8a", "out", {f"out/arm64-v8a/{JNI_LIBRARY}": "android-arm64"}),
        ("android-arm64", "arm64-v8a", {f"arm64-v8a/{JNI_LIBRARY}": "android-arm64"}),
        ("android-arm64-v8a", "mine.so", {"mine.so": "android-arm64"}),
        ("x86_64", "mine.so", {"mine.so": "android-x86_64"}),
    ],
)
def test_android_s_own_names(save, tmp_path, name, output, wanted):
    resolver_gen.build(save(add()), tmp_path / output, target=Target(name), validation=None)
    assert platforms_in(tmp_path) == wanted


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target armeabi-v7a", "Keep the stock library for 32-bit ABIs"),
        ("--target android-x86", "Keep the stock library for 32-bit ABIs"),
        ("--target android-arm64 -o armeabi-v7a/", "Keep the stock library for 32-bit ABIs"),
        ("--target android-arm64 -o x86_64/a.so", "Use --target android-x86_64"),
        ("--target android -o a.so", "holds the library of one system"),
        ("--target android -o a.py", "needs Python, which Android lacks"),
        ("--target android --self-test", "Use --device"),
        ("--target android --target-python python", "Use --device"),
        ("--target android --device --no-validate", "--no-validate"),
        ("--format jnilibs", "Give --target android"),
        ("-o a.so --device", "no meaning for Linux"),
    ],
)
def test_what_cannot_be_is_refused(save, tmp_path, flags, message):
    assert message in tool(save(add()), *flags.split(), cwd=tmp_path, expect=2).stderr
    assert os.listdir(tmp_path) == ["model.tflite"]


@pytest.mark.parametrize(
    ("output", "target"),
    [("jniLibs/a.so", "android"), ("libs/arm64-v8a/a.so", "android-arm64"), ("lib/a.so", None)],
)
def test_a_linux_library_in_android_s_place_gets_a_warning(save, tmp_path, output, target):
    warnings = resolver_gen.build(save(add()), tmp_path / output, validation=None).warnings
    assert [text.rpartition("--target ")[2] for text in warnings] == [target] * bool(target)


@pytest.mark.parametrize("mode", ["--no-fallback", "--no-xnnpack", "--keep-all-types"])
def test_every_mode(save, tmp_path, mode):
    model, target = save(APPS["cnn_float"]()), ("--target", ANDROID[HOST].name)
    report = tool_json(model, *target, mode, "-o", tmp_path / "a.so")
    plain = library_for(ANDROID[HOST].name, model.read_bytes()).stat().st_size
    assert (report["footprint"]["bytes"] > plain) == (mode == "--keep-all-types")
    assert report["validation"]["outputs"] > 0


def test_the_config_file_and_a_stale_build(save, tmp_path):
    save(add())
    lines = (
        'models = ["model.tflite"]',
        'output = "libs"',
        'target = "android"',
        "no-validate = true",
    )
    save("\n".join(["[builds.app]", *lines]), "resolver-gen.toml")
    tool(cwd=tmp_path)
    tool("--check", cwd=tmp_path)
    save(chain("ABS"))
    stale = tool_json("--check", cwd=tmp_path, expect=1)["stale"]
    assert [file["path"].split("/")[-2] for file in stale] == ["arm64-v8a", "x86_64"]


def test_check_and_verify_read_every_abi(save, tmp_path):
    folder = tmp_path / "jniLibs"
    resolver_gen.build([save(add())], folder, target=ANDROID_TARGET, validation=None)
    assert resolver_gen.check(save(add()), resolver=folder).problems == ()
    assert "arm64-v8a, x86_64" in resolver_gen.verify(folder, save(add())).checked[0]
    resolver_gen.build(save(chain("ABS")), folder, target=Target("x86_64"), validation=None)
    assert [
        problem.op for problem in resolver_gen.check(save(add()), resolver=folder).problems
    ] == ["ADD"]
    with pytest.raises(ValidationError, match=r"x86_64.* cannot run these models"):
        resolver_gen.verify(folder, save(add()))


def test_a_library_that_is_cut_short_does_not_verify(save):
    content = library_for("android-arm64", add()).read_bytes()
    with pytest.raises((ValidationError, InputError), match="damaged"):
        resolver_gen.verify(save(content[:-2000], "a.so"), save(add()))


def test_size_gives_each_abi(save):
    report = resolver_gen.size(save(add()), target=ANDROID_TARGET)
    sizes = {p.name: library_for(p.name, add()).stat().st_size for p in ANDROID.values()}
    assert {each.platform: each.bytes for each in report.footprints} == sizes
    assert sum(part.bytes for part in report.parts) == report.bytes


def test_cmake_finds_the_sdk_s_library_for_the_abi(tmp_path):
    model, sdk = ROOT / "generated/example.tflite", tmp_path / "sdk"
    resolver_gen.build(model, sdk, format="c", target=ANDROID_TARGET, validation=None)
    linking = f"-DCMAKE_EXE_LINKER_FLAGS=-Wl,-rpath-link,{adapter(HOST)}"
    cmake = installed("cmake"), "-S", ROOT / "examples/c", f"-DCMAKE_PREFIX_PATH={sdk}", linking
    run(*cmake, "-B", tmp_path / "ours", f"-DANDROID_ABI={ANDROID[HOST].abi}")
    run("cmake", "--build", tmp_path / "ours", "--target", "classify")
    static = (tmp_path / "ours/CMakeFiles/classify_static.dir/link.txt").read_text().split()
    assert str(sdk / "lib" / ANDROID[HOST].abi / "libtensorflowlite_c.a") in static
    library = sdk / "jni" / ANDROID[HOST].abi / JNI_LIBRARY
    command = System(HOST).command(tmp_path / "ours/classify", library)
    assert re.fullmatch(r"class \d+\n", output_of(*command, model))
    refusal = run(*cmake, "-B", tmp_path / "narrow", "-DANDROID_ABI=x86", expect=1)
    assert "no library for the ABI 'x86'" in refusal.stderr


@pytest.mark.skipif(not CORPUS.is_dir(), reason="no public models")
def test_mobilenet_is_smaller_than_a_selective_build_with_bazel(tmp_path):
    model, target = CORPUS / "apps/mobilenet_v1_025_float.tflite", Target("android-arm64")
    report = resolver_gen.build(model, tmp_path, target=target, fallback=False, validation=None)
    assert report.footprint.zipped_bytes <= 380_000
