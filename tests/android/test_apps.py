"""`check` on an app: its inventory of models and runtimes, and the answer for each pair."""

import random
import shlex
import struct
import sys
import zipfile

import pytest
from support.android import library_for, shared_library
from support.apps import ABIS, HIDING_PLACES, LFS_POINTER, app, filler, native, slim, zipped
from support.c_programs import installed
from support.models import add, chain
from support.tool import COMMAND, run, tool, tool_json

import resolver_gen
from resolver_gen import ResolverGenError, Target
from resolver_gen.existing.app.manifest import min_sdk_version
from resolver_gen.platforms.android import BY_ABI
from resolver_gen.platforms.java import JNI_LIBRARY

pytestmark = pytest.mark.slow
STOCK = b"\x7fELF" + filler(1_000_000) + bytes(2_000_000)
X86 = f"lib/x86_64/{JNI_LIBRARY}"


@pytest.fixture
def check(save):
    return lambda files, name="app.apk", **options: resolver_gen.check(
        save(zipped(files), name), **options
    )


def answers(report):
    return {each.abi: each.answer for each in report.answers}


@pytest.mark.parametrize(("name", "module"), [("app.apk", ""), ("App.AAB", "base/")])
def test_every_model_is_checked_against_every_library(save, name, module):
    report = tool_json("check", path := save(zipped(app(add(), module=module)), name))
    assert report["against"] == [f"{path}/{module}lib/{abi}/{JNI_LIBRARY}" for abi in ABIS]
    assert report["warnings"] == report["not_checked"] == []
    assert [(each["abi"], each["answer"]) for each in report["answers"]] == [
        (a, "runs") for a in ABIS
    ]
    both = library_for(ABIS[0], add(), chain("ABS")).read_bytes()
    save(zipped(app(add(), chain("ABS"), module=module, arm64=both)), name)
    (problem,) = tool_json("check", path, expect=1)["problems"]
    assert (problem["model"], problem["op"]) == (f"{path}/{module}res/1.bin", "ABS")


def test_a_library_for_linux_in_an_app(save):
    linux = library_for("linux-x86_64", add()).read_bytes()
    report = resolver_gen.check(save(zipped(app(add(), x86_64=linux)), "app.apk"))
    assert "it is for linux-x86_64, not for Android's x86_64" in report.problems[0].reason
    assert "its segments are not aligned to 16 KB" in report.warnings[0]


def test_a_library_that_is_stored_at_the_wrong_offset(save):
    path = save(zipped(app(add()), zipfile.ZIP_STORED), "app.apk")
    assert ["zipalign -P 16" in text for text in resolver_gen.check(path).warnings] == [True] * 2
    with zipfile.ZipFile(path, "w") as apk:
        entry = zipfile.ZipInfo(f"lib/x86_64/{JNI_LIBRARY}")
        entry.extra = bytes(16384 - 30 - len(entry.filename))
        apk.writestr(entry, library_for("x86_64", add()).read_bytes())
    assert resolver_gen.check([path, save(add())]).warnings == ()


def test_an_app_with_stock_is_what_a_build_and_size_compare_with(save, tmp_path):
    path = save(zipped(app(add(), arm64=STOCK, x86_64=STOCK * 2)), "app.apk")
    built = resolver_gen.build(path, tmp_path / "libs", target=Target("android"), validation=None)
    assert [each.stock_bytes for each in built.footprints] == [len(STOCK), 2 * len(STOCK)]
    assert [each.stock_zipped_bytes // 10**6 for each in built.footprints] == [1, 2]
    assert resolver_gen.size(path).footprints == built.footprints
    assert resolver_gen.size(path, compare=True).modes[0].bytes == len(STOCK)


def test_damage_anywhere_is_a_clear_error_or_harmless(save):
    content, rng = zipped(app(add())), random.Random(0)
    damaged = [content[:size] for size in (0, 100, len(content) // 2, len(content) - 30)]
    for at in [*rng.sample(range(len(content) - 250, len(content)), 40), 40, 5000]:
        damaged.append(content[:at] + bytes([content[at] ^ 0xFF]) + content[at + 1 :])
    errors = []
    for each in damaged:
        try:
            errors += resolver_gen.check(save(each, "app.apk")).not_checked
        except ResolverGenError as error:
            errors.append(str(error))
    assert len(errors) > 10
    assert all("app.apk" in error for error in errors)


def test_a_large_app_takes_little_memory(tmp_path):
    with zipfile.ZipFile(tmp_path / "app.apk", "w") as apk:
        for name, content in app(add(), add("float32", "ADD", [("ABS",)])).items():
            apk.writestr(name, content, zipfile.ZIP_DEFLATED)
        apk.writestr("lib/x86_64/libengine.so", bytes(120_000_000) + add())
        for number in range(30_000):
            apk.writestr(f"res/drawable/{number}.png", bytes(6000))
    measure = "import os, sys; print(os.wait4(os.spawnv(1, sys.argv[1], sys.argv[1:]), 0)[2][2])"
    *said, kilobytes = run(
        sys.executable, "-c", measure, *COMMAND, "check", tmp_path / "app.apk"
    ).stdout.splitlines()
    assert (tmp_path / "app.apk").stat().st_size > 300e6
    assert said[0].startswith("No problems against")
    assert int(kilobytes) < 200_000


def test_litert_2_s_stock_library_beside_ours(save):
    files = app(add()) | {f"lib/{abi}/libLiteRt.so": native(abi) for abi in ABIS}
    printed = tool("check", path := save(zipped(files), "app.apk"), "--strict", expect=1).stdout
    assert "No problems" not in printed
    assert f"{path}/lib/x86_64/libLiteRt.so: it is a stock runtime" in printed
    assert "Build with --library-name libLiteRt.so" in printed


def test_a_build_for_an_app_takes_the_name_of_its_runtime(save, tmp_path):
    path = save(zipped(app(add(), name="libLiteRt.so", arm64=STOCK, x86_64=STOCK)), "app.apk")
    built = resolver_gen.build(path, tmp_path / "libs", target=Target("android"), validation=None)
    assert [each.stock for each in built.footprints] == [
        f"{path}/lib/{abi}/libLiteRt.so" for abi in ABIS
    ]
    assert (tmp_path / "libs/x86_64/libLiteRt.so").is_file()


def dex(*strings):
    return b"dex\n035\0" + b"".join(bytes([len(text)]) + text.encode() + b"\0" for text in strings)


def test_classes_that_load_another_name(check):
    interpreter = "Lorg/tensorflow/lite/NativeInterpreterWrapper;"
    assert (
        check(app(add()) | {"classes.dex": dex(interpreter, "tensorflowlite_jni")}).not_checked
        == ()
    )
    report = check(app(add()) | {"classes.dex": dex(interpreter), "classes2.dex": dex("LiteRt")})
    assert ["seems to load libLiteRt.so" in text for text in report.not_checked] == [True] * 2


@pytest.mark.parametrize("name", ["lib/x86_64/liblitert_jni.so", "classes.dex"])
def test_an_app_that_holds_compiled_model(check, name):
    content = dex("Lcom/google/ai/edge/litert/CompiledModel;")
    files = app(add(), name="libLiteRt.so") | {name: content}
    (doubt,) = check(files).not_checked
    assert "it holds LiteRT 2's CompiledModel" in doubt
    assert check(files, exclude=shlex.split(doubt.rpartition(" add ")[2])[1:]).not_checked == ()


def test_a_stock_runtime_is_not_taken_for_today_s(check):
    report = check(app(chain("ABS", version=99), arm64=native(ABIS[0]), x86_64=native(ABIS[1])))
    assert (report.against, report.problems) == ((), ())
    assert answers(report) == dict.fromkeys(ABIS, "not_checked")
    assert all(JNI_LIBRARY in text for text in report.not_checked)


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


@pytest.mark.parametrize(
    ("library", "answer", "words"),
    [
        (lambda: native("x86_64"), "not_checked", "it is a stock runtime"),
        (lambda: None, "problem", "libraries for x86_64, but no runtime"),
        (lambda: LFS_POINTER, "problem", "it is a Git LFS pointer"),
        (lambda: b"", "problem", "it is no ELF file"),
        (lambda: slim("x86_64")[:-100], "problem", "it is cut short"),
        (lambda: slim("x86_64")[:2000], "problem", "it is cut short"),
        (lambda: slim("arm64-v8a"), "problem", "another CPU"),
        (lambda: native("arm64-v8a"), "problem", "another CPU"),
        (lambda: flipped(slim("x86_64"), 300_000), "problem", "have changed since it was built"),
    ],
)
def test_each_abi_gets_its_own_answer(check, library, answer, words):
    files = app(add()) | {"lib/x86_64/libown.so": native("x86_64"), X86: library()}
    report = check({name: content for name, content in files.items() if content is not None})
    assert answers(report) == {"arm64-v8a": "runs", "x86_64": answer}
    assert words in str([*report.problems, *report.not_checked][0])


def test_a_32_bit_abi_is_not_checked_until_it_is_excluded(check):
    files = app(add()) | {f"lib/armeabi-v7a/{JNI_LIBRARY}": STOCK}
    assert answers(check(files))["armeabi-v7a"] == "not_checked"
    report = check(files, exclude=["lib/armeabi-v7a"])
    assert (report.not_checked, len(report.excluded)) == ((), 1)


@pytest.mark.parametrize("abi", ABIS)
def test_stripping_is_no_damage(check, save, abi):
    prefix = f"{BY_ABI[abi].machine}-linux-gnu-"
    run(installed(f"{prefix}strip"), "--strip-unneeded", library := save(slim(abi), "stripped.so"))
    assert check(app(add(), **{abi.partition("-")[0]: library.read_bytes()})).problems == ()


def test_a_base_apk_and_its_split(save):
    base = save(zipped({"AndroidManifest.xml": b"", "assets/m": chain("ABS")}), "splits/base.apk")
    split = save(zipped(app()), "splits/config.apk")
    (doubt,) = resolver_gen.check(base).not_checked
    assert "If that is in a split APK, give that too" in doubt
    for given in ([base, split], base.parent):
        report = resolver_gen.check(given)
        assert (answers(report), report.not_checked) == (dict.fromkeys(ABIS, "problem"), ())


@pytest.mark.parametrize("name", ["app.xapk", "app.apks", "app.apkm", "app.zip"])
def test_a_set_of_apks(check, name):
    def parts(model):
        return {
            "base.apk": zipped({"AndroidManifest.xml": b"", "assets/m": model}),
            "splits/a.apk": zipped(app()),
        }

    assert answers(check(parts(add()), name)) == dict.fromkeys(ABIS, "runs")
    assert answers(check(parts(chain("ABS")), name)) == dict.fromkeys(ABIS, "problem")


def test_our_archive_within_a_large_library(check, save, tmp_path):
    archive = tmp_path / "libtensorflowlite_c.a"
    resolver_gen.build(save(add()), archive, target=Target("x86_64"), validation=None)
    source = save("const char padding[33000000] = {1};", "game.c")
    whole = "-Wl,--whole-archive", archive, "-Wl,--no-whole-archive"
    game = shared_library(
        "x86_64", source, *whole, save("void f(void) { extern void g(void); g(); }", "f.c")
    ).read_bytes()
    report = check({"lib/x86_64/libgame.so": game, "a": add(), "b": chain("ABS")})
    assert [each.answer for each in report.answers] == ["runs", "problem"]


def caller(symbol, *needs):
    return native("x86_64", f"void {symbol}(void); void call(void) {{ {symbol}(); }}", *needs)


@pytest.mark.parametrize("needs", [(), ("the slim library",)])
@pytest.mark.parametrize(
    "symbol", ["TfLiteGpuDelegateV2Create", "LiteRtCreateEnvironment", "_ZN6tflite4stepEv"]
)
def test_an_import_that_the_slim_library_lacks(check, symbol, needs):
    (problem,) = check(app(add()) | {"lib/x86_64/libown.so": caller(symbol, *needs)}).problems
    assert f"libown.so: it cannot be loaded, since it imports {symbol}," in str(problem)


def test_imports_that_are_served(check):
    gpu = native("x86_64", "void TfLiteGpuDelegateV2Create(void) {}")
    weak = "__attribute__((weak)) void TfLiteNext(void); void* f(void) { return TfLiteNext; }"
    libraries = [
        caller("TfLiteOpaqueDelegateCreate", "it"),
        caller("TfLiteGpuDelegateV2Create"),
        gpu,
        native("x86_64", weak),
    ]
    report = check(app(add()) | {f"lib/x86_64/lib{n}.so": each for n, each in enumerate(libraries)})
    assert report.problems == report.not_checked == ()


def test_a_library_that_needs_a_runtime_of_another_name(check):
    own = {"lib/x86_64/libown.so": caller("TfLiteVersion", "it")}
    (problem,) = check(app(add(), name="libLiteRt.so") | own).problems
    assert f"it needs {JNI_LIBRARY}, which the app lacks" in problem.reason


@pytest.mark.parametrize("name", ["libtask_vision_jni.so", "libbarhopper_v3.so", "libsdk.so"])
def test_another_product_s_runtime(check, name):
    code = 'const char text[] = "Didn\'t find op for builtin opcode";' * (name == "libsdk.so")
    report = check(app(add()) | {f"lib/x86_64/{name}": native("x86_64", code or "int x;")})
    (doubt,) = report.not_checked
    assert "a runtime of its own" in doubt
    assert [each.kind for each in report.runtimes].count("other") == 1


@pytest.mark.parametrize("place", HIDING_PLACES)
def test_a_model_is_found_wherever_it_lies(check, place):
    name, content, rest = HIDING_PLACES[place](chain("ABS"))
    report = check(app() | {f"assets/{name}": content})
    assert [label.partition("app.apk/")[2] for label in report.models] == [f"assets/{name}{rest}"]
    assert answers(report) == dict.fromkeys(ABIS, "not_checked" if "@" in rest else "problem")
    assert f"--exclude assets/{name}{rest}" in str([*report.problems, *report.not_checked])


def test_a_model_inside_a_library(check):
    code = f"const unsigned char model[] = {{{','.join(map(str, add()))}}};"
    report = check(app() | {"lib/x86_64/libown.so": native("x86_64", code)})
    assert "libown.so@" in report.models[0]
    assert answers(report) == dict.fromkeys(ABIS, "runs")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("locked.tflite", filler(2000)),
        ("cut.bin", add()[:200]),
        ("a.task", LFS_POINTER),
        ("cut.zip", zipped({"a": add()})[:-30]),
        ("data.unity3d", b"UnityFS\0" + filler(99)),
    ],
)
def test_what_cannot_be_read_is_not_checked_and_the_rest_is(check, name, content):
    report = check({"a": chain("ABS"), name: content}, resolver=library_for("x86_64", add()))
    assert [problem.op for problem in report.problems] == ["ABS"]
    (doubt,) = report.not_checked
    assert doubt.endswith(f"--exclude {name}")


def test_an_app_with_no_model_is_not_passed(save):
    printed = tool("check", save(zipped(app()), "app.apk"), "--strict", expect=1).stdout
    assert "no model was found in it" in printed


def test_read_only_data_that_ends_at_a_page_s_end(check):
    """GNU ld puts the writable data straight after it, in the same segment."""
    library = native("x86_64", "int count = 1; int* address(void) { return &count; }")
    assert check(app(add()) | {"lib/x86_64/libown.so": library}).warnings == ()


def test_size_of_an_app_with_no_runtime_is_for_android(save):
    report = resolver_gen.size(save(zipped({"assets/m": add()}), "app.apk"), xnnpack=False)
    assert [each.platform for each in report.footprints] == ["android-arm64", "android-x86_64"]


def compiled_manifest(level):
    ids = struct.pack("<2HI2I", 0x180, 8, 16, 0x01010270, 0x0101020C)
    attributes = b"".join(
        struct.pack("<3IHxBI", 0, n, 0, 8, 0x10, v) for n, v in enumerate([34, level])
    )
    element = struct.pack("<2HI8x8x3H6x", 0x102, 16, 76, 20, 20, 2) + attributes
    return struct.pack("<2HI", 3, 8, 100) + ids + element


def test_an_app_that_claims_an_older_android(check):
    for manifest in (
        compiled_manifest(21),
        b'<uses-sdk android:minSdkVersion="21"/>',
        b"\x12\x0dminSdkVersion\x1a\x0221(",
    ):
        assert min_sdk_version(manifest) == 21
    (warning,) = check(app(add()) | {"AndroidManifest.xml": compiled_manifest(21)}).warnings
    assert "its minSdkVersion is 21" in warning
    assert check(app(add()) | {"AndroidManifest.xml": compiled_manifest(23)}).warnings == ()
