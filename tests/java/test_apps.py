"""AARs, APKs and app bundles."""

import io
import random
import sys
import zipfile

import pytest
from support.android import library_for
from support.java import UPSTREAM, edited, upstream_path
from support.models import add, chain
from support.tool import COMMAND, run, tool, tool_json

import resolver_gen
from resolver_gen import InputError, ResolverGenError, Target, UnsupportedError
from resolver_gen.backends.aar.archive import read_aar
from resolver_gen.platforms.android import LIBRARY_NAME

ABIS = "arm64-v8a", "x86_64"
STOCK = b"\x7fELF" + random.Random(0).randbytes(1_000_000) + bytes(2_000_000)


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def official(classes=UPSTREAM / "classes", abis=(*ABIS, "armeabi-v7a", "x86")):
    upstream_path()
    jar = {str(path.relative_to(classes)): path.read_bytes() for path in classes.rglob("*.class")}
    files = {"AndroidManifest.xml": b"<manifest/>", "classes.jar": zipped(jar), "jni/": b""}
    return files | {f"jni/{abi}/{LIBRARY_NAME}": STOCK for abi in abis}


def slim_aar(save, files, **options):
    aar, target = save(zipped(files), "official.aar"), Target("android")
    output = aar.with_name("slim.aar")
    resolver_gen.build(save(add()), output, aar=aar, target=target, validation=None, **options)
    return output


def test_only_the_64_bit_libraries_of_an_aar_change(save, tmp_path):
    save(zipped(before := official()), "official.aar")
    flags = save(add()), "--target", "android", "--aar", "official.aar", "-o", "slim.aar"
    summary = tool(*flags, cwd=tmp_path).stdout
    after = read_aar(tmp_path / "slim.aar")
    assert b"Apache License" in after.pop("libtensorflowlite_jni.NOTICE.txt")
    slim = {f"jni/{abi}/{LIBRARY_NAME}": library_for(abi, add()).read_bytes() for abi in ABIS}
    assert [*after.items()] == [*(before | slim).items()]
    for content in slim.values():
        assert f"{len(STOCK):,} -> {len(content):,} bytes with XNNPACK, 1,00" in summary
    tool(*flags, "--check", cwd=tmp_path)
    save(chain("ABS"))
    tool(*flags, "--check", cwd=tmp_path, expect=1)
    tool("check", "slim.aar", "model.tflite", cwd=tmp_path, expect=1)
    tool(*flags, "--no-validate", cwd=tmp_path)
    tool("check", "model.tflite", "--resolver", "slim.aar", cwd=tmp_path)
    assert resolver_gen.verify(tmp_path / "slim.aar", tmp_path / "model.tflite").checked


def test_an_abi_that_the_aar_lacks_is_not_added(save):
    names = read_aar(slim_aar(save, official(abis=ABIS[:1])))
    assert [name for name in names if name.endswith(".so")] == [f"jni/{ABIS[0]}/{LIBRARY_NAME}"]


def test_an_aar_with_a_native_that_we_do_not_serve(save):
    change = "private static native int dtype", "native void next(int[] a); static native int dtype"
    classes = UPSTREAM / edited("TensorImpl", change).partition(":")[0]
    with pytest.raises(UnsupportedError, match=r"lite/TensorImpl.next\(\[I\)V"):
        slim_aar(save, official(classes))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"classes.jar": None}, "no classes.jar"),
        ({"classes.jar": b"text"}, "cannot be read"),
        ({"classes.jar": zipped({"A.class": b"\xca\xfe\xba\xbe\0"})}, "a class in it is damaged"),
        ({f"jni/{abi}/{LIBRARY_NAME}": None for abi in ABIS}, "not one for the API or the GPU"),
    ],
)
def test_what_is_not_the_official_aar(save, tmp_path, change, message):
    files = {name: data for name, data in (official() | change).items() if data is not None}
    with pytest.raises(InputError, match=f"official.aar: .*{message}"):
        slim_aar(save, files)
    assert not (tmp_path / "slim.aar").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target android -o slim.aar", "Give --aar FILE"),
        ("--aar official.aar", "--target android"),
        ("--target android --aar official.aar -o official.aar", "official.aar"),
        ("--target android --aar missing.aar", "missing.aar: cannot read it"),
        ("--target android --aar official.aar -o libs/", "--aar has no meaning"),
    ],
)
def test_wrong_flags(save, tmp_path, flags, message):
    save(content := zipped(official()), "official.aar")
    assert message in tool(save(add()), *flags.split(), cwd=tmp_path, expect=2).stderr
    assert (tmp_path / "official.aar").read_bytes() == content


def app(*models, module="", **libraries):
    files = {f"{module}res/{number}.bin": model for number, model in enumerate(models)}
    for abi in ABIS:
        content = libraries.get(abi.partition("-")[0]) or library_for(abi, add()).read_bytes()
        files[f"{module}lib/{abi}/{LIBRARY_NAME}"] = content
    return files


@pytest.mark.parametrize(("name", "module"), [("app.apk", ""), ("App.AAB", "base/")])
def test_every_model_is_held_against_every_library(save, name, module):
    report = tool_json("check", path := save(zipped(app(add(), module=module)), name))
    assert report["against"] == [f"{path}/{module}lib/{abi}/{LIBRARY_NAME}" for abi in ABIS]
    assert report["warnings"] == []
    both = library_for(ABIS[0], add(), chain("ABS")).read_bytes()
    save(zipped(app(add(), chain("ABS"), module=module, arm64=both)), name)
    (problem,) = tool_json("check", path, expect=1)["problems"]
    assert (problem["model"], problem["op"]) == (f"{path}/{module}res/1.bin", "ABS")


def test_a_library_for_linux_in_an_app(save):
    linux = library_for("linux-x86_64", add()).read_bytes()
    report = resolver_gen.check(save(zipped(app(add(), x86_64=linux)), "app.apk"))
    assert "it is for linux-x86_64, so Android cannot load it" in report.problems[0].reason
    assert "its segments are not aligned to 16 KB" in report.warnings[0]


def test_a_library_that_is_stored_at_the_wrong_offset(save):
    path = save(zipped(app(add()), zipfile.ZIP_STORED), "app.apk")
    assert ["zipalign -P 16" in text for text in resolver_gen.check(path).warnings] == [True] * 2
    with zipfile.ZipFile(path, "w") as apk:
        entry = zipfile.ZipInfo(f"lib/x86_64/{LIBRARY_NAME}")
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
    assert resolver_gen.check(path).warnings == (f"{path} holds no slim library",)


def test_damage_anywhere_is_a_clear_error_or_harmless(save):
    content, rng = zipped(app(add())), random.Random(0)
    damaged = [content[:size] for size in (0, 100, len(content) // 2, len(content) - 30)]
    for at in [*rng.sample(range(len(content) - 250, len(content)), 40), 40, 5000]:
        damaged.append(content[:at] + bytes([content[at] ^ 0xFF]) + content[at + 1 :])
    errors = []
    for each in damaged:
        try:
            resolver_gen.check(save(each, "app.apk"))
        except ResolverGenError as error:
            errors.append(str(error))
    assert len(errors) > 10
    assert all("app.apk" in error for error in errors)


@pytest.mark.slow
def test_a_large_app_takes_little_memory(tmp_path):
    with zipfile.ZipFile(tmp_path / "app.apk", "w") as apk:
        for name, content in app(add(), add("float32", "ADD", [("ABS",)])).items():
            apk.writestr(name, content, zipfile.ZIP_DEFLATED)
        apk.writestr("lib/x86_64/libengine.so", bytes(120_000_000))
        for number in range(30_000):
            apk.writestr(f"res/drawable/{number}.png", bytes(6000))
    measure = "import os, sys; print(os.wait4(os.spawnv(1, sys.argv[1], sys.argv[1:]), 0)[2][2])"
    *said, kilobytes = run(
        sys.executable, "-c", measure, *COMMAND, "check", tmp_path / "app.apk"
    ).stdout.splitlines()
    assert (tmp_path / "app.apk").stat().st_size > 300e6
    assert said[0].startswith("No problems against")
    assert int(kilobytes) < 200_000
