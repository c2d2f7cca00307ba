"""A cut, an assertion or a thread's end fails one interpreter, whichever thread meets it."""

from dataclasses import replace
from functools import cache

import pytest
from support import mac
from support.c_programs import OUR_HEADERS, SOURCES, compiler, launcher, program
from support.libcs import libc
from support.machines import HOST, OTHER
from support.tool import run
from zoo import Graph, Spec, layers

import resolver_gen
from resolver_gen import Target
from resolver_gen.platforms import host_platform
from resolver_gen.shim import api

pytestmark = pytest.mark.slow


def convolution(dtype, version=1):
    g = Graph()
    x = layers.conv(g, g.input(dtype, [1, 32, 32, 16], name="x"), 32, version=version)
    return g.build(g.custom("Hook", [x]))


def concatenation():
    g = Graph()
    x = g.input("float32", [64, 1024], name="x")
    both = g.op("CONCATENATION", [x, x], Spec("float32", [64, 2048]), axis=1)
    return g.build(g.custom("Hook", [both]))


# By whose pool runs them on x86-64. On aarch64, ruy takes all three convolutions.
MODELS = {
    "eigen": convolution("float32"),
    "gemmlowp": convolution("uint8"),
    "ruy": convolution("int8", version=3),
    "xnnpack": concatenation(),
}
MESSAGES = {"cut": "Stopped: a cut", "assertion": "An assertion in LiteRT failed"}

each_pool = pytest.mark.parametrize("pool", [*MODELS, "xnnpack own-delegate"])
each_fault = pytest.mark.parametrize("fault", MESSAGES)


def link(folder, xnnpack, platform=f"linux-{HOST}"):
    """Give a library that also exports what its cuts and assertions lead to."""
    models = [folder / name for name in MODELS if (name == "xnnpack") == xnnpack]
    for path in models:
        path.write_bytes(MODELS[path.name])
    exports = api.c_functions() | {name: name for name in ("shim_trap", "shim_abort")}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(api, "c_functions", lambda: exports)
        resolver_gen.build(
            models,
            folder / "libfaults.so",
            xnnpack=xnnpack,
            custom_ops=["Hook"],
            target=Target(platform),
            validation=None,
        )
    return folder / "libfaults.so"


def command_for(library, system, machine):
    folder = library.parent / system
    folder.mkdir(exist_ok=True)
    linked = library, f"-Wl,-rpath,{library.parent}"
    if system == "macos":
        flags = "-fno-builtin", "-D_FORTIFY_SOURCE=0"
        executable = mac.program(SOURCES / "faults.c", library, flags=flags)
        return ["env", "DYLD_FORCE_FLAT_NAMESPACE=1", *mac.launcher(), executable]
    if system == "glibc":
        return [*launcher(machine), program("faults", OUR_HEADERS, linked, machine)]
    if system == "glibc-c++":  # Its clean-up handlers are run by unwinding, as destructors are.
        flags = "-fexceptions", "-pthread", "-ldl", "-Wl,--no-as-needed", "-l:libstdc++.so.6"
        source = "-I", OUR_HEADERS, SOURCES / "faults.c"
        run(compiler(machine), *source, *linked, *flags, "-o", folder / "faults")
        return [*launcher(machine), folder / "faults"]
    other = libc(system, machine)
    apart = [other.loader.with_name(name) for name in ("libpthread.so.0", "libdl.so.2")]
    other = replace(other, libraries=[*other.libraries, *(p for p in apart if p.exists())])
    return [*launcher(machine), *other.program("faults", library, folder)]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    @cache
    def library(xnnpack, platform):
        return link(tmp_path_factory.mktemp("faults"), xnnpack, platform)

    @cache
    def built(xnnpack, system, machine):
        path = library(xnnpack, system if system == "macos" else f"linux-{machine}")
        return path.parent, command_for(path, system, machine)

    return built


@pytest.fixture(
    params=[
        ("glibc", HOST),
        ("glibc-c++", HOST),
        ("musl", HOST),
        ("macos", "aarch64"),
        pytest.param(("glibc", OTHER), marks=pytest.mark.matrix),
        pytest.param(("musl", OTHER), marks=pytest.mark.matrix),
    ],
    ids="-".join,
)
def faults(request, built):
    """Run a case of `faults.c`, and give what the interpreters were told."""

    def faults(pool, where, fault):
        model, *flags = pool.split()
        folder, command = built(model == "xnnpack", *request.param)
        return run(*command, folder / model, where, fault, *flags).stdout

    return faults


@each_fault
@pytest.mark.parametrize("pool", ["ruy", "xnnpack own-delegate"])
def test_a_fault_in_an_op_spares_an_interpreter_that_is_running(faults, pool, fault):
    assert MESSAGES[fault] in faults(pool, "op", fault)


@each_fault
@each_pool
def test_a_fault_on_a_pool_s_thread_fails_its_own_interpreter(faults, pool, fault):
    assert MESSAGES[fault] in faults(pool, "pool", fault)


@each_pool
def test_an_escape_waits_for_the_tasks_on_its_stack(faults, pool):
    assert MESSAGES["assertion"] in faults(pool, "beside-tasks", "assertion")


def test_an_escape_from_creation_destroys_nothing(faults):
    assert MESSAGES["assertion"] in faults("xnnpack own-delegate", "creation", "assertion")


@pytest.mark.parametrize("where", ["outside-shared", "within-shared"])
def test_a_shared_delegate_fails_only_if_it_is_left_locked(faults, where):
    said = faults("xnnpack own-delegate", where, "assertion")
    assert ("The delegate has failed for good" in said) == (where == "within-shared")


@pytest.mark.parametrize("pool", MODELS)
def test_a_thread_that_is_refused_is_an_error(faults, pool):
    assert "The system refused LiteRT a thread" in faults(pool, "no-threads", "none")


@pytest.mark.parametrize("how", ["cancel", "exit"])
def test_a_thread_may_end_within_a_call(faults, how):
    assert "A thread ended during a call" in faults("ruy", "thread-end", how)


@each_fault
def test_the_oldest_glibc(built, fault):
    folder, command = built(False, "glibc-2.17", HOST)
    assert MESSAGES[fault] in run(*command, folder / "ruy", "pool", fault).stdout


def test_a_cut_is_noticed_on_threads_that_the_system_s_libstdcxx_starts(monkeypatch, tmp_path):
    policy = host_platform().libc
    without = replace(policy, weak=policy.weak - {"__cxa_rethrow"})
    monkeypatch.setitem(vars(host_platform()), "libc", without)
    library = link(tmp_path, xnnpack=False)
    assert b"libstdc++.so.6" in library.read_bytes()
    command = command_for(library, "glibc", HOST)
    for pool in ("eigen", "gemmlowp", "ruy"):
        assert MESSAGES["cut"] in run(*command, tmp_path / pool, "pool-alone", "cut").stdout
    assert MESSAGES["cut"] in run(*command, tmp_path / "ruy", "op", "cut").stdout
