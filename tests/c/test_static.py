"""The archive, in programs that real linkers make."""

import pytest
from support.android import adapter, android_program, each_system, shared_library
from support.c_programs import (
    ARCHIVE_IN_SDK,
    OUR_HEADERS,
    RUNNER,
    SOURCES,
    compare_with_stock,
    installed,
    output_of,
    program,
    replay,
    stock_baselines,
)
from support.libcs import libc
from support.machines import HOST, OTHER
from support.models import add
from support.static import SYSTEM_LIBRARIES, static_program
from support.tiny import ZIG
from support.tool import CORPUS, ROOT, run
from zoo import APPS

import resolver_gen
from resolver_gen import Target
from resolver_gen.shim.api import c_functions

pytestmark = pytest.mark.slow
MODELS = {app: APPS[app]() for app in ["cnn_float", "cnn_int8", "lstm_stateful", "strings"]}
KINDS = {
    "static": ("-static",),
    "static-pie": ("-static-pie",),
    "pie": ("-pie",),
    "fixed": ("-no-pie",),
}
each_machine = pytest.mark.parametrize("machine", [HOST, OTHER])
each_linker = pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])


def sdk_for(sdk, machine, *contents, **options):
    target = Target() if machine == HOST else Target(f"linux-{machine}")
    return sdk(*(contents or MODELS.values()), target=target, **options)


@pytest.fixture(scope="module")
def using(tmp_path_factory):
    """The flags that choose a linker. Zig has an lld for both CPUs."""
    lld = tmp_path_factory.mktemp("lld") / "ld.lld"
    lld.write_text(f'#!/bin/sh\nexec {" ".join(ZIG)} ld.lld "$@"\n')
    lld.chmod(0o755)
    return lambda linker: (f"-B{lld.parent}", f"-fuse-ld={linker}", "-fno-use-linker-plugin")


@each_machine
@each_linker
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.matrix
def test_each_kind_of_program_gives_stock_s_bits(sdk, save, using, machine, linker, kind):
    if (linker, kind) == ("gold", "static-pie"):
        pytest.skip("gold cannot make any such program")
    flags = (*KINDS[kind], *using(linker), "-Wl,--gc-sections")
    runner = static_program("runner", sdk_for(sdk, machine), machine, flags)
    assert compare_with_stock(save(MODELS["cnn_float"]), None, True, machine, [runner]) > 0


@pytest.mark.parametrize("xnnpack", [True, False], ids=["xnnpack", "builtin"])
@pytest.mark.parametrize("system", ["glibc", "musl", "musl-pie"])
@pytest.mark.matrix
def test_zoo_models(sdk, save, tmp_path, system, xnnpack):
    folder = sdk_for(sdk, HOST, xnnpack=xnnpack)
    runner = static_runner(system, folder, HOST, tmp_path)
    for content in MODELS.values():
        assert compare_with_stock(save(content), None, xnnpack, runner=[runner]) > 0


@pytest.mark.parametrize("xnnpack", [True, False], ids=["xnnpack", "builtin"])
def test_an_embedded_model_may_be_misaligned(sdk, save, xnnpack):
    wrapper = "-Wl,--wrap=TfLiteModelCreateFromFile", "-I", OUR_HEADERS, SOURCES / "misaligned.c"
    folder = sdk_for(sdk, HOST, xnnpack=xnnpack)
    runner = static_program("runner", folder, flags=("-static", *wrapper))
    for content in MODELS.values():
        assert compare_with_stock(save(content), None, xnnpack, runner=[runner]) > 0


def static_runner(system, sdk, machine, folder):
    if system == "glibc":
        return static_program("runner", sdk, machine)
    flag = "-static-pie" if system == "musl-pie" else "-static"
    return libc("musl", machine).static_program("runner", sdk / ARCHIVE_IN_SDK, folder, flag)


@pytest.mark.parametrize("path", sorted(CORPUS.glob("apps/*.tflite")), ids=lambda path: path.stem)
@pytest.mark.matrix
def test_public_apps(sdk, tmp_path, path):
    for system in ("glibc", "musl"):
        runner = static_runner(system, sdk(path.read_bytes()), HOST, tmp_path)
        assert compare_with_stock(path, None, runner=[runner]) > 0


@pytest.mark.parametrize("xnnpack", [True, False], ids=["xnnpack", "builtin"])
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.matrix
def test_musl_on_the_other_cpu(sdk, save, tmp_path, name, xnnpack):
    runner = static_runner("musl", sdk_for(sdk, OTHER, xnnpack=xnnpack), OTHER, tmp_path)
    assert compare_with_stock(save(MODELS[name]), None, xnnpack, OTHER, [runner]) > 0


@each_linker
def test_a_shared_library_may_hold_it_and_be_unloaded(sdk, save, using, tmp_path, linker):
    archive, library = sdk_for(sdk, HOST) / ARCHIVE_IN_SDK, tmp_path / "plugin.so"
    sources = "-I", OUR_HEADERS, ROOT / "examples/c/classify.c", archive, *SYSTEM_LIBRARIES
    run(
        "gcc",
        "-shared",
        "-fPIC",
        "-Wl,-z,text,--fatal-warnings",
        *using(linker),
        *sources,
        "-o",
        library,
    )
    lines = output_of(program("unloading", OUR_HEADERS), library, save(MODELS["cnn_float"]))
    assert lines.count("class ") == 3


@each_linker
@pytest.mark.parametrize("kind", ["static", "pie"])
def test_beside_the_real_cxx_runtime(sdk, save, using, tmp_path, linker, kind):
    def built(source, archive):
        flags = "-std=c++17", "-I", OUR_HEADERS, *KINDS[kind], *using(linker)
        run(
            installed("g++"),
            *flags,
            SOURCES / source,
            archive,
            *SYSTEM_LIBRARIES,
            "-o",
            tmp_path / "a",
        )
        return tmp_path / "a"

    early = built("early_and_cxx.cc", sdk_for(sdk, HOST, xnnpack=False) / ARCHIVE_IN_SDK)
    assert (
        output_of(early, env={"MODEL": str(save(MODELS["cnn_float"]))})
        == "early 0\nin a thread 0\n"
    )
    throwing = built("throwing_host.cc", sdk(add(), xnnpack=False) / ARCHIVE_IN_SDK)
    assert "A C++ exception was thrown" in run(throwing, save(add())).stderr


def test_only_the_api_is_global(sdk):
    archive = sdk_for(sdk, HOST) / ARCHIVE_IN_SDK
    names = output_of(installed("nm"), "--extern-only", "--defined-only", "--format=posix", archive)
    assert {line.split()[0] for line in names.splitlines()[1:]} == {*c_functions()}


@each_system()
def test_a_library_for_android_may_hold_it(system, save, tmp_path):
    model, archive = save(MODELS["cnn_float"]), tmp_path / "libtensorflowlite_c.a"
    target = Target(system.platform.name)
    resolver_gen.build(model, archive, target=target, validation=None)
    resolver_gen.build(model, tmp_path / "libtensorflowlite_jni.so", target=target, validation=None)
    whole = "-Wl,--whole-archive", archive, "-Wl,--no-whole-archive,--no-as-needed"
    needed = (adapter(system.machine) / name for name in ("libm.so", "liblog.so"))
    holder = shared_library(system.machine, *whole, *needed)
    runners = [
        system.command(android_program(system.machine, holder, RUNNER), holder),
        system.command(system.platform.stored_runner, tmp_path / "libtensorflowlite_jni.so"),
    ]
    for baseline in stock_baselines(model, True, HOST, tmp_path):
        found, wanted = (replay(runner, model, baseline) for runner in runners)
        assert found == wanted


def test_unloading_gives_its_thread_keys_back(sdk, save, tmp_path):
    archive, library = sdk(add()) / ARCHIVE_IN_SDK, tmp_path / "plugin.so"
    whole = "-Wl,--whole-archive", archive, "-Wl,--no-whole-archive"
    run(installed("gcc"), "-shared", *whole, *SYSTEM_LIBRARIES, "-o", library)
    assert output_of(program("reloading", OUR_HEADERS), library, save(add())) == "0 keys\n"
