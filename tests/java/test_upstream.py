"""Upstream's own tests, unchanged, on upstream's own classes."""

import re
from functools import cache

import pytest
from support.android import library_for
from support.java import UPSTREAM, compiled, edited, java, upstream_path
from support.machines import HOST
from support.models import add
from support.tool import ROOT, run

from resolver_gen.backends.aar.class_file import native_methods
from resolver_gen.shim.java import natives

pytestmark = pytest.mark.slow
SUITES = {"Interpreter": 40, "NativeInterpreterWrapper": 28, "Tensor": 30, "InterpreterApi": 32}
TWO_BOOLEANS = (
    ("options.getUseXNNPACK(),", "options.getUseXNNPACK(), true,"),
    ("boolean useXnnpack,", "boolean useXnnpack, boolean compress,"),
)


@cache
def library():
    upstream_path()
    lite = UPSTREAM / "tensorflow/lite"
    models = [*sorted(lite.glob("java/src/testdata/*.bin"))]
    models += [lite / f"testdata/{name}.bin" for name in ("dynamic_shapes", "multi_add")]
    contents = [content for path in models if b"TFL3" in (content := path.read_bytes())[:8]]
    return library_for(f"linux-{HOST}", *contents)


def passed(class_path, suites, *flags):
    names = (f"org.tensorflow.lite.{suite}Test" for suite in suites)
    opens = "--add-opens=java.base/java.lang=ALL-UNNAMED"  # For Mockito.
    command = *java(library(), class_path, opens, *flags), "org.junit.runner.JUnitCore", *names
    done = run(*command, cwd=UPSTREAM)
    assert not re.search("WARNING in native|Warning: |JNI local", done.stdout + done.stderr)
    return int(re.search(r"OK \((\d+) tests", done.stdout)[1])


@pytest.mark.parametrize("flags", [(), ("-Xcheck:jni",)], ids=["plain", "checked"])
def test_they_all_pass(flags):
    assert passed(upstream_path(), SUITES, *flags) == sum(SUITES.values())


def test_they_pass_where_create_interpreter_takes_two_booleans():
    class_path = edited("NativeInterpreterWrapper", *TWO_BOOLEANS)
    assert passed(class_path, ["Interpreter"], "-Xcheck:jni") == SUITES["Interpreter"]


def test_the_list_of_natives_is_what_the_classes_declare():
    later = edited("NativeInterpreterWrapper", *TWO_BOOLEANS).partition(":")[0]
    files = [*(UPSTREAM / "classes").rglob("*.class"), *(UPSTREAM / later).rglob("*.class")]
    assert {n for path in files for n in native_methods(path.read_bytes())} == {*natives()}


@pytest.mark.parametrize(
    ("name", "changes", "native"),
    [
        (
            "NativeInterpreterWrapper",
            (("options.getUseXNNPACK(),", ""), ("boolean useXnnpack,", "")),
            "NativeInterpreterWrapper.createInterpreter",
        ),
        (
            "TensorImpl",
            (("private static native int dtype", "native void next(); static native int dtype"),),
            "TensorImpl.next",
        ),
        ("TensorFlowLite", (("nativeDoNothing", "nativeRuntimeVersion"),), "nativeRuntimeVersion"),
    ],
)
def test_classes_of_another_release_get_an_exception(save, name, changes, native):
    example = compiled(ROOT / "examples/java/Classify.java").partition(":")[0]
    command = java(library(), f"{example}:{edited(name, *changes)}", "-Xcheck:jni")
    said = run(*command, "Classify", save(add()), expect=1).stderr
    assert re.search(f"UnsupportedOperationException: .* not know these classes.*{native}", said)
