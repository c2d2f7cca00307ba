"""A slim build takes every version of its ops."""

import struct

import pytest
from support.bench import model_of, stock_release, workload_of
from support.models import add, chain
from support.tool import CORPUS, tool
from zoo import CASES

from resolver_gen.litert.cuts import facts_of, rules
from resolver_gen.manifest import manifest
from resolver_gen.model import fields
from resolver_gen.model.flatbuffer import Table
from resolver_gen.shim.api import c_api

RELEASE = stock_release().release.manifest_key
RANGES = {op.name: op.versions[RELEASE] for op in manifest().ops if RELEASE in op.versions}
SEVERAL = {op: versions for op, versions in RANGES.items() if versions[0] < versions[1]}


def at(content, end):
    """The model with each op at its lowest version, or its highest. Its bytes stay in place.

    Version 1 is not stored, so each operator code becomes a new table at the end of the file.
    """
    data, codes = bytearray(content), Table(content).vector(fields.MODEL_OPERATOR_CODES)
    for link, opcode in zip(codes, model_of(content).opcodes, strict=True):
        if opcode.kind == "builtin" and opcode.name in SEVERAL:
            data += bytes(-len(data) % 4) + struct.pack("<6H", 12, 16, 12, 0, 4, 8)
            struct.pack_into("<I", data, link, len(data) - link)
            data += struct.pack(
                "<4i", 12, SEVERAL[opcode.name][end], opcode.key, min(opcode.key, 127)
            )
    return bytes(data)


def runs_at_both_ends_on_one_library(bench, content):
    ends = [at(content, end) for end in (0, -1)]
    versions = [{code.version for code in model_of(each).opcodes} for each in ends]
    assert versions[0] != versions[1]
    assert len({workload_of(each).link(c_api(None)).content for each in (content, *ends)}) == 1
    for each in ends:
        bench.compare_once(each, xnnpack=True)


@pytest.mark.matrix
@pytest.mark.parametrize(
    "op", [pytest.param(op, marks=[pytest.mark.slow] * (op != "ADD")) for op in SEVERAL]
)
def test_every_op_that_has_several(bench, op):
    runs_at_both_ends_on_one_library(bench, next(c for c in CASES if c.op == op).build())


@pytest.mark.slow
@pytest.mark.matrix
@pytest.mark.parametrize("path", sorted(CORPUS.glob("ops/*.tflite")), ids=lambda path: path.stem)
def test_public_ops(bench, path):
    content = path.read_bytes()
    if not SEVERAL.keys() & {node.opcode.name for node in model_of(content).nodes()}:
        pytest.skip("its ops have one version each")
    if not bench.stock_gives_values(content):
        pytest.skip("stock gives no value")
    runs_at_both_ends_on_one_library(bench, content)


def test_no_cut_rests_on_a_version():
    """A cut is lifted by ops and traits alone, and neither changes with a version."""
    assert not [need for rule in rules() for need in rule.needed_by if "version" in str(need)]
    for content in (case.build() for case in CASES[::7]):
        assert facts_of([model_of(at(content, 0))]) == facts_of([model_of(at(content, -1))])


def test_a_version_beyond_the_release_is_still_refused(slim):
    with pytest.raises(ValueError, match="Regenerate"):
        slim(chain("ABS")).Interpreter(model_content=chain("ABS", version=RANGES["ABS"][1] + 1))


@pytest.mark.parametrize("flags", [(), ("--all-versions",)])
def test_cpp_keeps_upstream_s_ranges_unless_asked(save, tmp_path, flags):
    tool(save(add()), "-o", tmp_path / "ops.cc", "--no-validate", *flags)
    highest = RANGES["ADD"][1] if flags else 1
    assert f"Register_ADD(), 1, {highest});" in (tmp_path / "ops.cc").read_text()
