"""Programs that were compiled for Windows call a DLL, and are called by it."""

import pytest
from support import windows
from support.android import library_for
from support.c_cases import MODELS, lines_by_case, models_folder
from support.c_programs import OUR_HEADERS, SOURCES, WARNINGS, installed, program
from support.models import add
from support.null_calls import declarations
from support.tool import ROOT, run
from support.windows import DLL, HERE, harsh, run_program
from zoo import APPS

from resolver_gen.shim.api import c_api

pytestmark = pytest.mark.slow
BY_ADDRESS = (
    "TfLiteQuantization", "TfLiteTensor", "TfLiteDelegate", "TfLiteExternalDelegateOptions",
    "TfLiteXNNPackDelegateOptions",
)  # fmt: skip


def for_the_cases():
    return windows.built(DLL, *MODELS.values(), custom_ops=("Scale",))


def plain():
    return windows.built(DLL, add(), xnnpack=False)


@pytest.mark.parametrize("name", ["calls", "undefined_calls", "newer_calls", "buffer_handles"])
def test_the_c_api_answers_as_on_linux(name):
    """That takes in custom ops, resolvers' callbacks and error reporters."""
    linux = library_for("linux-x86_64", *MODELS.values(), custom_ops=("Scale",))
    wanted = run(
        program(name, OUR_HEADERS, (linux, f"-Wl,-rpath,{linux.parent}")), cwd=models_folder()
    )
    found = run_program(harsh(SOURCES / f"{name}.c"), for_the_cases(), cwd=models_folder())
    assert [*lines_by_case(found).values()] == [*lines_by_case(wanted).values()] != []


def test_an_opaque_delegate_works_as_on_linux(save, tmp_path):
    from c.test_opaque import OWN

    for name, content in OWN.items():
        save(content, name)
    linux = library_for("linux-x86_64", *OWN.values(), custom_ops=("Scale",))
    dll = windows.built(DLL, *OWN.values(), custom_ops=("Scale",))
    for name in ("opaque_delegate", "newer_opaque_calls"):
        wanted = run(
            program(name, OUR_HEADERS, (linux, f"-Wl,-rpath,{linux.parent}")), cwd=tmp_path
        )
        assert run_program(harsh(SOURCES / f"{name}.c"), dll, cwd=tmp_path).stdout == wanted.stdout


def test_every_export_keeps_the_registers():
    takes_a_struct = {
        name
        for name, result, parameters in declarations()
        if any(each.split()[0] in BY_ADDRESS for each in [result, *parameters])
    }
    names = ["*" * (name in takes_a_struct) + name for name in c_api(DLL, windows.PLATFORM).exports]
    each_export = windows.program(HERE / "each_export.c")
    assert int(run_program(each_export, plain(), DLL, *names).stdout) == len(names) > 200
    run_program(each_export, plain(), DLL, "lose", expect=4)


def test_a_delegate_and_its_kernel_call_every_function_of_a_context(save):
    model = APPS["cnn_float"]()
    done = run_program(harsh(HERE / "crossings.c"), windows.built(DLL, model), save(model))
    assert [*dict.fromkeys(done.stdout.splitlines())] == [
        "kernel_init",
        "take_the_last_node",
        "reported: 1 -2 3.5 four 5 6 1099511627776%",
        "reported: 0.5 -1 opaque",
        "kernel_prepare",
        "kernel_invoke",
        "copy_out",
        "kernel_free",
        "free_handle",
    ]


def test_there_is_no_limit_on_callbacks(save):
    assert run_program(harsh(SOURCES / "many_callbacks.c"), plain(), save(add())).stdout == "512\n"


def test_an_external_delegate(save):
    plugin = windows.program(SOURCES / "plugin.c", "-shared", name="plugin.dll")
    printed = run_program(harsh(SOURCES / "plugin_client.c"), plain(), plugin, save(add())).stdout
    assert printed.splitlines() == ["device=usb", "speed=max", "applied", "42", "destroyed"]


def test_backtraces_reach_the_caller_and_msvc_s_exceptions_are_errors(save):
    done = run_program(windows.program(HERE / "unwinding.c"), plain(), save(add()))
    twice = ["the backtrace passes main", "cleaned up"] * 2
    assert done.stdout.splitlines() == [*twice, "cleaned up", "caught"]
    assert done.stderr.count("A C++ exception was thrown") == 2


def test_gcc_links_with_the_import_library_and_its_exceptions_are_errors(save, tmp_path):
    dll, host = plain(), tmp_path / "host.exe"
    linking = (
        "-static",
        "-L",
        windows.import_library().parent,
        "-Wl,-Bdynamic",
        "-ltensorflowlite_c",
        "-Wl,-Bstatic",
    )
    source = *WARNINGS, "-I", OUR_HEADERS, SOURCES / "throwing_host.cc"
    run(installed("x86_64-w64-mingw32-g++"), *source, *linking, "-o", host)
    done = run_program(host, dll, save(add()))
    assert "A C++ exception was thrown" in done.stderr


def test_java_s_natives(save):
    name = "tensorflowlite_jni.dll"
    jvm = windows.program(ROOT / "tests/android/stand_in_jvm.c", library=name)
    printed = run_program(jvm, windows.built(name, add()), save(APPS["cnn_float"]())).stdout
    assert printed.startswith("java/lang/IllegalArgumentException: ")
    assert "Regenerate the library" in printed
