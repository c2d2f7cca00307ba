"""One library file runs on glibc 2.17 and on musl, and needs no C++ runtime."""

from dataclasses import replace
from functools import cache
from io import BytesIO

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from elftools.elf.elffile import ELFFile
from support.c_programs import (
    IN_SDK,
    OUR_HEADERS,
    SHIM,
    SOURCES,
    compare_with_stock,
    installed,
    output_of,
    sdk_library,
)
from support.libcs import LIBCS, libc
from support.machines import HOST, OTHER
from support.models import add
from support.tiny import each_machine
from support.tool import run
from zoo import APPS, CASES, Graph

import resolver_gen
from resolver_gen import Target
from resolver_gen.link import Import
from resolver_gen.link.formats.elf.reader import SharedObject
from resolver_gen.platforms import host_platform, platforms
from resolver_gen.shipped.c_client import CClient

pytestmark = pytest.mark.slow
each_libc = pytest.mark.parametrize("name", LIBCS)
both_modes = pytest.mark.parametrize("xnnpack", [True, False], ids=["xnnpack", "builtin"])
MODELS = {app: APPS[app]() for app in ["cnn_float", "cnn_int8", "lstm_stateful", "strings"]}


def target_of(machine):
    return Target() if machine == HOST else Target(f"linux-{machine}")


@each_libc
@both_modes
@pytest.mark.parametrize("machine", [HOST, OTHER])
@pytest.mark.matrix
def test_outputs_are_those_of_stock_on_a_new_glibc(sdk, save, tmp_path, name, xnnpack, machine):
    system = libc(name, machine)
    folder = sdk(*MODELS.values(), xnnpack=xnnpack, target=target_of(machine))
    runner = system.program("runner", folder / IN_SDK, tmp_path)
    for content in MODELS.values() if machine == HOST else [MODELS["cnn_float"]]:
        assert compare_with_stock(save(content), folder, xnnpack, machine, runner) > 0


@each_libc
def test_the_library_of_a_python_build_runs_there_too(save, tmp_path, name):
    model = save(MODELS["cnn_float"])
    resolver_gen.build(model, tmp_path / "resolver.py", validation=None)
    runner = libc(name, HOST).program("runner", next(tmp_path.glob("libslim_*.so")), tmp_path)
    assert compare_with_stock(model, None, runner=runner) > 0


@both_modes
def test_threads_on_musl_get_the_stack_of_glibc(sdk, save, tmp_path, xnnpack):
    library = sdk(*MODELS.values(), xnnpack=xnnpack) / IN_SDK
    command = libc("musl", HOST).program("pool_stacks", library, tmp_path)
    sizes = output_of(*command, save(MODELS["cnn_float"])).split()
    assert min(map(int, sizes)) >= 8 << 20


@cache
def versioned_symbols(path):
    """Each name with each version at which a library defines it."""
    elf = ELFFile(BytesIO(path.read_bytes()))
    definitions = elf.get_section_by_name(".gnu.version_d").iter_versions()
    versions = {entry["vd_ndx"]: next(names).name for entry, names in definitions}
    indices = np.frombuffer(elf.get_section_by_name(".gnu.version").data(), "<u2") & 0x7FFF
    symbols = elf.get_section_by_name(".dynsym").iter_symbols()
    return {(s.name, versions.get(index)) for s, index in zip(symbols, indices, strict=True)}


@each_machine
def test_the_policy_names_only_what_both_libcs_have(machine):
    sources = platforms()[f"linux-{machine}"].libc.origins
    loader = libc("glibc-2.17", machine).loader
    assert not sources.keys() - libc("musl", machine).symbols
    for name, (library, version) in sources.items():
        if version:
            assert (name, version) in versioned_symbols(loader.with_name(library))
    in_loader = {name for name, _ in versioned_symbols(loader)}
    assert "__tls_get_addr" in in_loader
    assert "__stack_chk_guard" in in_loader or machine == "x86_64"  # Which never imports it.


@each_machine
def test_a_library_with_every_op_asks_for_nothing_else(sdk, machine):
    contents = [case.build() for case in {case.op: case for case in CASES}.values()]
    folder = sdk(*contents, target=target_of(machine), keep_all_types=True)
    library = SharedObject((folder / IN_SDK).read_bytes())
    platform = platforms()[f"linux-{machine}"]
    assert {*library.needed} == {"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0"}
    for name, symbol in library.imports.items():
        if symbol.version or not symbol.is_weak:
            assert (symbol.library, symbol.version) == platform.libc.origins[name]
    assert platform.requirements(library.imports.values()).needs == ("glibc 2.17 or musl",)


def test_the_old_logarithm_gives_the_same_nan(sdk, save):
    g = Graph()
    model = g.build(g.op("LOG", [g.input("float32", [4])]))
    values = np.array([-1, -np.inf, 0, 2], "f4")
    stock = Interpreter(
        model_content=model,
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    stock.allocate_tensors()
    stock.set_tensor(stock.get_input_details()[0]["index"], values)
    stock.invoke()
    wanted = stock.get_tensor(stock.get_output_details()[0]["index"])
    client = CClient(str(sdk(model, xnnpack=False) / IN_SDK), str(save(model)))
    (found,) = client.call(None, [("", ("f4", (4,), values.tobytes()))], [(0, "")])
    assert found == ("f4", (4,), wanted.tobytes())


def test_an_exception_of_a_cxx_host_is_still_caught(sdk, save, tmp_path):
    host, libraries = tmp_path / "host", sdk_library(sdk(add(), xnnpack=False))
    run(installed("g++"), "-I", OUR_HEADERS, SOURCES / "throwing_host.cc", *libraries, "-o", host)
    assert "A C++ exception was thrown" in run(host, save(add())).stderr


def built_with(monkeypatch, tmp_path, model, **changes):
    """The imports of a library that is built and validated under another policy."""
    monkeypatch.setitem(vars(host_platform()), "libc", replace(host_platform().libc, **changes))
    resolver_gen.build(model, tmp_path / "lib.so", xnnpack=False)
    return SharedObject((tmp_path / "lib.so").read_bytes()).imports


def test_a_build_that_needs_some_of_libstdcxx_takes_all_from_it(monkeypatch, tmp_path, save):
    weak = host_platform().libc.weak - {"__cxa_rethrow"}
    imports = built_with(monkeypatch, tmp_path, save(add()), weak=weak)
    assert {imports[name].library for name in ("_Znwm", "_ZdlPv")} == {"libstdc++.so.6"}
    glibc, cxx, _ = host_platform().requirements(imports.values()).needs
    assert glibc == "glibc 2.17"
    assert cxx.startswith("libstdc++ (CXXABI_1.3")


def test_a_version_that_was_not_reviewed_is_kept(monkeypatch, tmp_path, save):
    imports = built_with(
        monkeypatch, tmp_path, save(MODELS["cnn_float"]), newest_reviewed="GLIBC_2.17"
    )
    assert imports["expf"].version == "GLIBC_2.27"
    assert host_platform().requirements(imports.values()).glibc >= "2.27"


@pytest.mark.parametrize(
    ("extra", "tags"),
    [
        (("free", "libc.so.6", "GLIBC_2.2.5"), "manylinux_2_17 manylinux2014 musllinux_1_1"),
        (("unknown", "libc.so.6", "GLIBC_2.3"), "manylinux_2_17 manylinux2014"),
        (("unknown", "libc.so.6", "GLIBC_2.33"), "manylinux_2_33"),
        (("unknown", "libstdc++.so.6", "GLIBCXX_3.4.30"), "manylinux_2_35"),
        (("unknown", "libstdc++.so.6", "CXXABI_1.3.13"), "manylinux_2_34"),
        (("unknown", "libgcc_s.so.1", "GCC_7.0.0"), "manylinux_2_27"),
        (("unknown", "libstdc++.so.6", "GLIBCXX_3.4.99"), "linux"),
        (("unknown", "libz.so.1", "ZLIB_1.2.0"), "linux"),
    ],
)
def test_wheel_tags_count_every_family_of_versions(extra, tags):
    name, *source = extra
    imports = [
        Import("memcpy", False, 0, "libc.so.6", "GLIBC_2.14"),
        Import(name, False, 0, *source),
    ]
    assert platforms()["linux-x86_64"].requirements(imports).wheel_tags == tuple(
        f"{tag}_x86_64" for tag in tags.split()
    )


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    output = tmp_path_factory.mktemp("stand_ins") / "stand_ins"
    parts = ["errors", "hash", "memory", "string", "tree"]
    sources = [SHIM / "statics.cc", *(SHIM / f"libstdcxx/{part}.cc" for part in parts)]
    flags = ["-I", SHIM, "-std=c++17", "-fsanitize=undefined", "-fno-sanitize-recover", "-pthread"]
    run(
        installed("g++"),
        *flags,
        "-I",
        OUR_HEADERS,
        SOURCES / "stand_ins.cc",
        *sources,
        "-o",
        output,
    )
    return output


@pytest.mark.parametrize("part", ["tree", "hash", "growth", "string", "statics"])
def test_the_shim_does_what_libstdcxx_does(stand_ins, part):
    assert output_of(stand_ins, part) == ""
