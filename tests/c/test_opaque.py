"""The rest of the official headers: opaque delegates, and what custom ops call."""

import re
from dataclasses import replace

import pytest
from support.android import each_system, library_for, run_on
from support.bench import workload_of
from support.c_cases import MODELS, lines_by_case
from support.c_programs import (
    OUR_HEADERS,
    SOURCES,
    debian_headers,
    debian_library,
    new_folder,
    program,
    sdk_library,
)
from support.machines import HOST, release_for
from support.models import add
from support.tool import run
from zoo import Graph, Spec

from resolver_gen.backends.python.api import python_api
from resolver_gen.link.formats.elf.reader import SharedObject
from resolver_gen.shim.api import c_api, c_functions

pytestmark = pytest.mark.slow
# What a library exported of c_api_opaque.h and common.h before it served all of them.
FOR_CUSTOM_OPS = re.compile(
    r"TfLiteOpaqueTensor(Type|NumDims|Dim|ByteSize|Data|Name|IsVariable|GetAllocationType|Copy\w+"
    r"|GetQuantization\w*|SetAllocationTypeToDynamic)|TfLiteOpaqueNode(GetInput|GetOutput|Number\w+"
    r"|Get\w+Data|Inputs|Outputs)|TfLiteOpaqueContext(GetOpaqueTensor|ResizeTensor|ReportError\w*)"
    r"|TfLiteIntArray\w+|TfLiteTypeGetName|TfLiteTensor(DataFree|Realloc)"
)


def negations():
    g = Graph()
    x = g.input("float32", [1, 4], "x", dynamic=(0,))
    return g.build(g.op("NEG", g.op("ABS", g.op("NEG", [x]))))


def branches():
    g = Graph()
    sides = [g.subgraph(name) for name in ("then", "else")]
    for side in sides:
        side.finish(side.op("NEG", [side.input("float32", [1, 4])]))
    inputs = [g.constant([True]), g.input("float32", [1, 4])]
    indices = {"then_subgraph_index": 1, "else_subgraph_index": 2}
    return g.build(g.op("IF", inputs, Spec("float32", [1, 4]), **indices))


OWN = {"negations": negations(), "branches": branches()} | {n: MODELS[n] for n in ("lstm", "scale")}


@pytest.fixture(scope="module")
def folder():
    folder = new_folder()
    for name, content in OWN.items():
        (folder / name).write_bytes(content)
    return folder


@pytest.fixture(params=[True, False], ids=["xnnpack", "builtin"])
def ours(sdk, request):
    return sdk_library(sdk(*OWN.values(), xnnpack=request.param, custom_ops=["Scale"]))


def delegated(library, folder, headers=None):
    built = program("opaque_delegate", headers or debian_headers(), library)
    return lines_by_case(run(built, cwd=folder, env={"MALLOC_PERTURB_": "85"}))


def test_a_delegate_on_upstream_s_headers_sees_and_gives_what_it_does_on_debian_s(ours, folder):
    wanted = delegated(debian_library(), folder)
    assert "gives -0.5 -0.25 0 0.25" in wanted['delegate_and_run("negations", 0)']
    assert "gives 1.5 1.25 1 0.75" in wanted['delegate_and_run("branches", 0)']
    assert "gives 0.5 0.25 -0 -0.25" in wanted['delegate_and_run("branches", 1)']
    found = delegated(ours, folder)
    for each in (found, wanted):  # The LSTM's kernels differ in their scratch tensors and rounding.
        lines = each['delegate_and_run("lstm", 0)']
        lines[:] = [line for line in lines if line.startswith(("variables", "node"))]
    assert found == wanted


def test_the_same_program_compiles_on_our_headers(ours, folder):
    assert delegated(ours, folder, OUR_HEADERS) == delegated(ours, folder)


@each_system()
def test_on_android(system, folder):
    library = library_for(system.platform.name, *OWN.values(), custom_ops=("Scale",))
    printed = run_on(system, SOURCES / "opaque_delegate.c", library, cwd=folder).stdout
    assert "gives -0.5 -0.25 0 0.25" in printed
    assert "DIED" not in printed


def test_functions_that_debian_s_version_lacks(ours, folder):
    assert (
        run(program("newer_opaque_calls", OUR_HEADERS, ours), cwd=folder).stdout
        == "invoked on 0\ninvoked on 1\n"
    )


def declared_by_debian():
    core = debian_headers() / "tensorflow/lite/core/c"
    text = "".join((core / name).read_text() for name in ("c_api_opaque.h", "common.h"))
    code = re.sub(r"//.*|#define(.*\\\n)*.*", "", text)
    return {*re.findall(r"[\w*]\s+\**(TfLite\w+)\(", code)} - {"TfLiteTensorVariantRealloc"}  # C++.


def test_every_function_of_debian_s_headers_is_exported(sdk):
    exports = SharedObject((sdk(add()) / "lib/libtensorflowlite_c.so").read_bytes()).exports
    assert len(declared_by_debian()) > 60
    assert declared_by_debian() - {*exports} == set()


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_they_add_at_most_12_000_bytes(machine):
    workload = workload_of(add(), release=None if machine == HOST else release_for(machine))
    whole = c_api("libtensorflowlite_c.so")
    added = {*c_functions("c_api_opaque.h", "common.h")} - {
        *filter(FOR_CUSTOM_OPS.fullmatch, whole.exports)
    }
    without = replace(whole, exports={n: s for n, s in whole.exports.items() if n not in added})
    assert len(added) > 60
    assert 0 < len(workload.link(whole).content) - len(workload.link(without).content) <= 12_000


def test_a_python_build_has_none_of_them():
    linked = workload_of(add()).link(python_api()).linked
    names = [linked.program.name(atom) for atom in linked.addresses]
    assert "TfLiteTensorRealloc" in names
    assert not any(name.startswith("TfLiteOpaque") for name in names)
    assert not any("OwnerOf" in name or "InterpreterOf" in name for name in names)
