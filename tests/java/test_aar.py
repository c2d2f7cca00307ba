"""A slim copy of the official AAR."""

import random
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.android import library_for
from support.apps import ABIS, zipped
from support.java import UPSTREAM, compiled, edited, upstream_path
from support.models import add, chain
from support.tool import tool, tool_json

import resolver_gen
from resolver_gen import InputError, Target, UnsupportedError
from resolver_gen.backends.aar.archive import read_aar
from resolver_gen.platforms.java import JNI_LIBRARY

pytestmark = pytest.mark.slow
STOCK = b"\x7fELF" + random.Random(0).randbytes(1_000_000) + bytes(2_000_000)


def manifest(level):
    uses = f'<uses-sdk android:minSdkVersion="{level}" android:targetSdkVersion="34"/>' * bool(
        level
    )
    return f'<manifest xmlns:android="http://schemas.android.com/apk/res/android">{uses}</manifest>'.encode()


def official(classes=UPSTREAM / "classes", abis=(*ABIS, "armeabi-v7a", "x86"), name=JNI_LIBRARY):
    upstream_path()
    jar = {str(path.relative_to(classes)): path.read_bytes() for path in classes.rglob("*.class")}
    files = {"AndroidManifest.xml": manifest(23), "classes.jar": zipped(jar), "jni/": b""}
    return files | {f"jni/{abi}/{name}": STOCK for abi in abis}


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
    assert b"Apache License" in after.pop("libslim.NOTICE.txt")
    slim = {f"jni/{abi}/{JNI_LIBRARY}": library_for(abi, add()).read_bytes() for abi in ABIS}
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
    assert [name for name in names if name.endswith(".so")] == [f"jni/{ABIS[0]}/{JNI_LIBRARY}"]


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
        ({f"jni/{abi}/{JNI_LIBRARY}": None for abi in ABIS}, "not one for the API or the GPU"),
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


@pytest.mark.parametrize("level", [19, 21, None])
def test_the_copy_declares_the_api_level_that_it_needs(save, tmp_path, level):
    aar = save(zipped(official() | {"AndroidManifest.xml": manifest(level)}), "official.aar")
    summary = tool(
        save(add()), "--target", "android", "--aar", aar, "--no-validate", cwd=tmp_path
    ).stdout
    assert f"declares minSdkVersion 23 in place of {level or 1}" in summary
    (uses,) = ElementTree.fromstring(read_aar(tmp_path / "slim.aar")["AndroidManifest.xml"])
    assert sorted(uses.attrib.values()) == (["23", "34"] if level else ["23"])


def test_litert_2_s_aar_gets_its_own_name(save):
    """Until 2.1.5, the same package also had CompiledModel."""
    source = "package com.google.ai.edge.litert; class CompiledModel { static native void run(); }"
    classes = Path(compiled(save(source, "CompiledModel.java")).partition(":")[0])
    shutil.copytree(UPSTREAM / "classes", classes, dirs_exist_ok=True)
    output = slim_aar(save, official(classes, ABIS, "libLiteRt.so"))
    files = read_aar(output)
    assert [name for name in files if name.endswith(".so")] == [
        f"jni/{abi}/libLiteRt.so" for abi in ABIS
    ]
    assert b"Java_org_tensorflow_lite_TensorImpl_create" in files["jni/x86_64/libLiteRt.so"]
    (doubt,) = resolver_gen.check([output, save(add())]).not_checked
    assert "CompiledModel, in classes.jar" in doubt


def test_inspect_and_size_list_the_runtimes_of_an_aar_with_no_model(save):
    aar = save(zipped(official(abis=ABIS)), "official.aar")
    for command in ("inspect", "size"):
        found = [(r["abi"], r["kind"], r["bytes"]) for r in tool_json(command, aar)["runtimes"]]
        assert found == [(abi, "stock", len(STOCK)) for abi in ABIS]
        assert f"x86_64     stock  {len(STOCK):,} bytes" in tool(command, aar).stdout
