"""Programs that other linkers have linked against the dylib, or with the archive."""

import pytest
from support import mac
from support.android import library_for
from support.c_cases import MODELS, lines_by_case, models_folder
from support.c_programs import OUR_HEADERS, RUNNER, SOURCES, compare_with, launcher, program
from support.models import add
from support.tool import ROOT, run
from zoo import APPS

pytestmark = pytest.mark.slow
APP_MODELS = [APPS[name]() for name in ("cnn_float", "cnn_int8", "lstm_stateful", "strings")]
each_kind = pytest.mark.parametrize("kind", [mac.DYLIB, mac.ARCHIVE])


@mac.each_linker
@each_kind
@pytest.mark.ports
def test_a_program_gets_stock_s_bytes(mac_bench, save, kind, linker):
    runner = [*mac.launcher(), mac.program(RUNNER, mac.built(kind, *APP_MODELS), linker)]
    for content in APP_MODELS:
        assert compare_with(mac_bench.baselines(content), runner, save(content)) > 0


@pytest.mark.parametrize("name", ["calls", "undefined_calls", "newer_calls"])
def test_the_c_api_answers_as_on_linux(name):
    ours = mac.built(mac.DYLIB, *MODELS.values(), custom_ops=("Scale",))
    linux = library_for("linux-aarch64", *MODELS.values(), custom_ops=("Scale",))
    on_linux = program(name, OUR_HEADERS, (linux, f"-Wl,-rpath,{linux.parent}"), "aarch64")
    found = mac.run_program(mac.program(SOURCES / f"{name}.c", ours), cwd=models_folder())
    wanted = run(*launcher("aarch64"), on_linux, cwd=models_folder())
    # A case's title is its code, in which each C library spells NULL in its own way.
    assert [*lines_by_case(found).values()] == [*lines_by_case(wanted).values()] != []


@mac.each_linker
@each_kind
def test_an_exception_from_a_callback_is_an_error(save, kind, linker):
    host = mac.program(SOURCES / "throwing_host.cc", mac.built(kind, add(), xnnpack=False), linker)
    assert "A C++ exception was thrown" in mac.run_program(host, save(add())).stderr


@each_kind
def test_a_program_s_own_new_is_used_and_may_fail(save, kind):
    host = mac.program(mac.HERE / "replaced_new.cc", mac.built(kind, *APP_MODELS), "ld")
    done = mac.run_program(host, save(APP_MODELS[0]))
    assert int(done.stdout) > 50
    assert "LiteRT ran out of memory" in done.stderr


def test_eight_threads_agree_with_one(save):
    client = mac.program(SOURCES / "threads.c", mac.built(mac.DYLIB, *APP_MODELS))
    digests = mac.run_program(client, save(APP_MODELS[1])).stdout.split()
    assert digests[::2] == digests[1::2]
    assert len(digests) == 16


def test_an_external_delegate(save):
    plugin = mac.link("ld", "-dylib", mac.compiled(SOURCES / "plugin.c"))
    client = mac.program(SOURCES / "plugin_client.c", mac.built(mac.DYLIB, add(), xnnpack=False))
    printed = mac.run_program(client, plugin, save(add())).stdout
    assert printed.splitlines() == ["device=usb", "speed=max", "applied", "42", "destroyed"]


def test_java_s_natives(save):
    library = mac.built("libtensorflowlite_jni.dylib", add())
    jvm = mac.program(
        ROOT / "tests/android/stand_in_jvm.c", library, flags=("-Wno-deprecated-non-prototype",)
    )
    printed = mac.run_program(jvm, save(APP_MODELS[0])).stdout
    assert printed.startswith("java/lang/IllegalArgumentException: ")
    assert "Regenerate the library" in printed
