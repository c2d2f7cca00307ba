"""Runs Java programs on upstream's own classes, which `scripts/make_java.sh` compiles."""

import shutil
from functools import cache
from pathlib import Path

from support.c_programs import OUR_HEADERS, WARNINGS, installed, new_folder
from support.needs import require
from support.tool import ROOT, edit, run

UPSTREAM = ROOT / "build/java"
SOURCES = "tensorflow/lite/java/src/main/java/org/tensorflow/lite"
HERE = ROOT / "tests/java"


def upstream_path():
    require((UPSTREAM / "complete").exists(), "upstream's classes: run scripts/make_java.sh")
    return f"{UPSTREAM}/classes:{UPSTREAM}/tests:{(UPSTREAM / 'jars').read_text().strip()}"


@cache
def compiled(*sources):
    """A class path that has them, before upstream's."""
    folder = new_folder()
    run(installed("javac"), "-Xlint", "-cp", upstream_path(), "-d", folder, *sources)
    return f"{folder}:{upstream_path()}"


@cache
def edited(name, *changes):
    """A class path on which one of upstream's classes is as another release would have it."""
    upstream_path()
    source = Path(shutil.copy(UPSTREAM / SOURCES / f"{name}.java", new_folder()))
    for old, new in changes:
        edit(source, old, new)
    return compiled(source)


@cache
def natives_of_the_tests():
    folder, home = new_folder(), Path(shutil.which(installed("javac"))).resolve().parents[1]
    includes = (f"-I{each}" for each in (OUR_HEADERS, home / "include", home / "include/linux"))
    output = folder / "libtensorflowlite_test_jni.so"
    run("gcc", *WARNINGS, "-shared", "-fPIC", *includes, HERE / "natives.c", "-o", output)
    return folder


def java(library, class_path, *flags):
    """The command, up to the class. A JVM that starts quickly serves short programs best."""
    search = f"-Djava.library.path={library.parent}:{natives_of_the_tests()}"
    quick = "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"
    return [installed("java"), *quick, search, "-cp", class_path, *flags]
