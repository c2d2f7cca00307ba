"""A build for iOS runs on the chip that it names, and gives an error on any older one."""

import random
import re
import struct
from contextlib import ExitStack
from dataclasses import replace
from functools import cache

import pytest
from support import mac
from support.bench import Bench, linker_of, workload_of
from support.c_programs import new_folder
from support.models import add, noise
from support.tool import run
from zoo import APPS, CASES, Graph, layers

from resolver_gen import Target, UnsupportedError
from resolver_gen.link import LinkError
from resolver_gen.link.arch.aarch64 import instructions
from resolver_gen.link.arch.aarch64_extensions import EOR3, LDAPR, SDOT, extension_of
from resolver_gen.link.formats.macho.static.archive import Archive
from resolver_gen.litert import chips
from resolver_gen.litert.linker import loadable
from resolver_gen.litert.package import find_package
from resolver_gen.manifest import LITERT_RELEASES, manifest
from resolver_gen.platforms.ios import PLATFORM
from resolver_gen.shim.api import c_api

pytestmark = pytest.mark.slow
ARMV8_0 = mac.on_chip("cortex-a53")
# Like an A11, this has atomics and half precision, but neither LDAPR nor dot products.
A11 = mac.on_chip("a64fx", "A11")
OPS = sorted({case.op for case in CASES})


@cache
def package():
    return find_package(Target("ios"), new_folder())


def with_every_kernel(xnnpack):
    ops = (op.name for op in manifest().ops if LITERT_RELEASES[-1] in op.versions)
    options = {"target": "ios", "spare_ops": (*ops,), "keep_all_types": True, "xnnpack": xnnpack}
    only_xnnpack_has = {case.op: case.build() for case in CASES if case.xnnpack_only and xnnpack}
    built = mac.built(mac.XCFRAMEWORK, add(), *only_xnnpack_has.values(), **options)
    binary = (built / "ios-arm64/TensorFlowLiteC.framework/TensorFlowLiteC").read_bytes()
    assert b'"chip":"A11"' in binary
    (library := new_folder() / "every.dylib").write_bytes(loadable(binary, PLATFORM))
    return library


def sparse_and_hybrid():
    """Its kernel adds each row of weights up with an SDOT, and asks no chip first."""
    g, style = Graph(), layers.Weights("int8", sparse_block=16)
    x = g.input("float32", [2, 64])
    return g.build(layers.dense(g, x, 8, style=style, asymmetric_quantize_inputs=True, version=9))


def decoded_by(chip, words):
    text = "".join(",".join(map(str, struct.pack("<I", word))) + "\n" for word in words)
    flags = "--disassemble", "-triple=arm64", f"-mcpu=apple-{chip.name.lower()}"
    refused = run(mac.tool("llvm-mc"), *flags, input=text, expect=None).stderr
    lines = re.findall(r":(\d+):\d+: warning: invalid instruction", refused)
    return {*words} - {words[int(line) - 1] for line in lines}


def test_llvm_agrees_on_the_chip_that_each_instruction_needs():
    """For LiteRT's own, and for any other that a compiler for an M1 could choose."""
    binary, generator = linker_of(package()).binary, random.Random(0)
    own = {word for each in binary.functions.values() for word in instructions(each, binary)}
    kinds = {word & ~0x3FF: word for word in sorted(own)}  # The lowest bits are registers.
    pending = [*kinds.values(), *(generator.getrandbits(32) for _ in range(100_000))]
    pending = [word for word in pending if extension_of(word) != "sme"]  # SMSTART reads as an MSR.
    pending, served = [*decoded_by(PLATFORM.chips[4], pending)], {None}
    for chip in PLATFORM.chips[:4]:
        served |= {*chip.extensions}
        theirs = decoded_by(chip, pending)
        ours = {word for word in pending if extension_of(word) in served}
        assert [hex(word) for word in ours ^ theirs] == [], chip.name
        pending = [*{*pending} - theirs]
        assert theirs


@pytest.mark.parametrize("options", [{}, {"xnnpack": False}], ids=["xnnpack", "builtin"])
def test_an_older_chip_gets_an_error_that_names_the_cause(save, options):
    model = APPS["cnn_int8"]()
    built = mac.built(mac.XCFRAMEWORK, model, target="ios", **options)
    command = *mac.launcher(), mac.ios_program(mac.HERE / "first_interpreter.c", built), save(model)
    assert run(*ARMV8_0, *command).stdout.splitlines() == [
        "This device's chip is too old. This build of LiteRT needs an Apple A11 chip or later, as "
        "in the iPhone 8.",
        "refused",
    ]
    assert run(*A11, *command).stdout == "ran\n"


@pytest.fixture(scope="module")
def bench_on_an_a11(tmp_path_factory):
    """Stock needs a newer CPU, on which it is told that it has an A11."""
    scratch, python = tmp_path_factory.mktemp("a11"), mac.python()
    stock, release = [*mac.on_chip("", "A11"), python], find_package(mac.target(), scratch)
    with ExitStack() as benches:
        yield cache(
            lambda xnnpack: benches.enter_context(
                Bench(scratch, release, stock, with_every_kernel(xnnpack), [*A11, python])
            )
        )


@pytest.mark.ports
@pytest.mark.parametrize("op", OPS)
def test_every_kernel_runs_on_the_oldest_chip(bench_on_an_a11, op):
    for index, case in enumerate(case for case in CASES if case.op == op):
        bench_on_an_a11(True).compare_once(case.build(), True, only_if_delegated=index > 0)
        if not case.xnnpack_only and bench_on_an_a11(False).stock_runs(case.build(), False):
            bench_on_an_a11(False).compare_once(case.build(), False)


@pytest.mark.ports
@pytest.mark.parametrize("model", [sparse_and_hybrid, APPS["cnn_int8"]], ids=["sdot", "ldapr"])
def test_lowered_code_gives_stock_s_bytes(bench_on_an_a11, model):
    bench_on_an_a11(False).compare_once(model(), xnnpack=False, threaded=True)


def spec_for(*models):
    workload = replace(workload_of(*models, release=package(), xnnpack=False), platform=PLATFORM)
    return workload.library_spec(replace(c_api(None), archive=True))


@cache
def with_each_kind():
    return linker_of(package()).relink(spec_for(noise(), sparse_and_hybrid()))[0]


@pytest.mark.parametrize(
    ("pattern", "step", "bits"),
    [
        pytest.param(LDAPR, None, 1 << 5, id="address"),
        pytest.param(LDAPR, None, 1 << 15, id="order"),
        pytest.param(EOR3, None, 1, id="jump"),
        pytest.param(EOR3, 0, 1, id="sum"),
        pytest.param(EOR3, 2, 1, id="way back"),
        pytest.param(SDOT, 1, 1 << 29, id="sign"),
        pytest.param(SDOT, 7, 1, id="borrowed register"),
    ],
)
def test_a_mispatch_of_lowered_code_is_caught(pattern, step, bits):
    unchecked = with_each_kind()
    linked, main = unchecked.draft, unchecked.inputs.main
    site = next(
        address + 4 * index
        for atom, address in linked.addresses.items()
        if atom.start in main.functions
        for index in pattern.indices(instructions(atom, main))
    )
    file, content = Archive(linked.content).file, bytearray(linked.content)
    site += content.index(file.data) + file.sections[0].offset
    if step is not None:
        site += 4 * (struct.unpack_from("<H", content, site)[0] + step)
    struct.pack_into("<I", content, site, struct.unpack_from("<I", content, site)[0] ^ bits)
    with pytest.raises(LinkError, match="lowered code"):
        replace(unchecked, draft=replace(linked, content=bytes(content))).verify()


def test_a_kernel_that_is_not_known_to_be_guarded_raises_the_floor(monkeypatch):
    monkeypatch.delitem(chips._GUARDED, "dotprod")
    content = linker_of(package()).relink(spec_for(APPS["cnn_int8"]()))[0].draft.content
    assert b'"chip":"A13"' in content


def test_code_that_could_run_before_the_question_is_refused(monkeypatch):
    binary = linker_of(package()).binary
    monkeypatch.setitem(binary._extensions, binary.symbol("TfLiteTensorFree"), {"lse"})
    with pytest.raises(UnsupportedError, match="before it has asked"):
        linker_of(package()).relink(spec_for(add()))
