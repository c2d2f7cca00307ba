"""The cuts, checked against the binaries. This covers the CPUs that no test can run on."""

import re
from collections import defaultdict

import pytest
from ai_edge_litert import schema_py_generated as schema
from support.bench import called_from, linker_of, model_of
from support.machines import each_release, release_for
from zoo import CASES

from resolver_gen.link import Cut
from resolver_gen.link.arch import MACHINES
from resolver_gen.link.atoms import Area
from resolver_gen.litert.cuts import Policy, facts_of, rules, short_name
from resolver_gen.manifest import manifest
from resolver_gen.model.tensor_types import TYPES
from resolver_gen.model.traits import (
    FIXED_OUTPUTS,
)

OPS_BY_CHOOSER = {
    "gemm|conv|mulcaddc|spmm|pack_lh|qp8": "CONV_2D",
    "gelu": "GELU",
    "tanh": "TANH",
    "sigmoid": "LOGISTIC",
    "cosine": "COS",
    "sine": "SIN",
    "log": "LOG",
    "_exp": "EXP",
    "lrelu": "LEAKY_RELU",
    "_elu": "ELU",
    "hswish": "HARD_SWISH",
    "sqrt": "SQRT",
    "rnd": "ROUND",
    "_abs": "ABS",
    "rsum": "SUM",
    "": "ADD",
}

# tests/c/test_outputs.py runs on the oldest x86-64, which shows that none of these is chosen.
NEEDS_NO_SSE2 = r"xnn_f32_\w+_scalar"


def least_facts(chooser):
    """The fewest facts of a model that makes XNNPACK use a family, such as `qd8_f32_qc4w_gemm`."""
    weights = (
        "int4"
        if re.search("q[cb]4w", chooser)
        else "int2"
        if re.search("qc2w|row_sums", chooser)
        else "int8"
    )
    if re.search(r"^q(d|du|p)8_|f32_qc\dw|qdu?int8", chooser):
        traits = {"float32", "hybrid", f"{weights} weights"}
    elif re.match("x8_packq|f32_to_qp8", chooser):
        traits = {"float32", "hybrid", "int8 weights"}
    elif re.search(r"_to_q[su]8", chooser):
        traits = {"float32", "int8"}
    elif re.match("p?qs8|s8|x8_.*(pack|lut)|x8_lut", chooser):
        traits = {"int8", f"{weights} weights"}
    elif re.match("q?u8", chooser):
        traits = {"uint8", "uint8 weights"}
    else:
        traits = {"float32", "float32 weights", "plain float"}
    traits |= (
        {"bfloat16"}
        if "bf16" in chooser
        else {"float16"}
        if re.search("[fx]16", chooser)
        else set()
    )
    traits |= {"sparse"} if re.search("chw|spmm", chooser) else set()
    return {
        next(op for pattern, op in OPS_BY_CHOOSER.items() if re.search(pattern, chooser)): traits
    }


def named_by(program, chooser):
    found, pending = set(), [chooser]
    while pending:
        for ref in program.references(pending.pop()):
            other = re.search("_config$|^cpuinfo", program.name(ref.atom))
            if ref.atom not in found and ref.atom.area >= Area.CODE and not other:
                found.add(ref.atom)
                pending.append(ref.atom)
    return [program.names[atom.start] for atom in found if atom.start in program.functions]


@pytest.mark.parametrize("machine", MACHINES)
@each_release
def test_a_family_in_use_keeps_its_microkernels_for_every_cpu(machine, version):
    program, lost, checked = linker_of(release_for(machine, version)).binary, defaultdict(list), 0
    for function in program.functions.values():
        family = re.fullmatch(
            r"(?:xnn_)?init_(\w+?)(?<!reference)(?<!_ref)_config(_impl)?", program.name(function)
        )
        if family:
            policy = Policy(least_facts(family[1]), xnnpack=True, keep_all_types=False)
            for names in named_by(program, function):
                checked += 1
                if policy([], names) and not re.match(NEEDS_NO_SSE2, names[0]):
                    lost[family[1]].append(names[0])
    assert checked > 500
    assert lost == {}


@pytest.mark.parametrize("machine", MACHINES)
def test_nothing_that_chooses_microkernels_or_verifies_a_model_is_ever_trapped(machine):
    program = linker_of(release_for(machine)).binary
    policy = Policy({}, xnnpack=True, keep_all_types=False)
    roots = re.compile(r"(xnn_)?init_\w+_config|xnn_subgraph_fallback|.*VerifyAndBuildFrom")
    called = called_from(
        program, [f for f in program.functions.values() if roots.match(program.name(f))]
    )
    assert len(called) > 500
    cut = [
        program.name(a)
        for a in called
        if a.start in program.names and policy([], program.names[a.start]) is Cut.TRAP
    ]
    # The fallback from half precision runs a conversion, which has one axis.
    assert [name for name in cut if not re.match("pthreadpool_parallelize_[2-6]d", name)] == []


def test_options_are_verified_wherever_they_are_parsed():
    """The schema's names tie the two: `Conv2DOptions` and `ParseConv2D` both belong to CONV_2D."""
    for case in {case.op: case for case in CASES}.values():
        graph = schema.ModelT.InitFromPackedBuf(case.build()).subgraphs[0]
        policy = Policy(facts_of([model_of(case.build())]), xnnpack=True, keep_all_types=False)
        for node in graph.operators:
            for options in filter(None, [node.builtinOptions, node.builtinOptions2]):
                table = type(options).__name__.removesuffix("T")
                assert not policy([], [f"_ZNK6tflite{len(table)}{table}6VerifyILb0EEEb"]), case.op
    assert policy([], ["_ZNK6tflite11SVDFOptions6VerifyILb0EEEb"]) is Cut.ACCEPT


def test_every_cut_matches_some_function():
    programs = [linker_of(release_for(machine)).binary for machine in MACHINES]
    names = {short_name(name) for program in programs for name in program.addresses}
    assert [rule.target.pattern for rule in rules() if not any(map(rule.target.match, names))] == []


def test_conditions_name_only_real_ops_and_traits():
    needs = {need for rule in rules() for need in rule.needed_by}
    traits = {*TYPES, *(f"{name} weights" for name in TYPES), None}
    traits |= {"hybrid", "plain float", "sparse", "blockwise", "reduced precision"}
    traits |= {f"output not {name}" for name in FIXED_OUTPUTS}
    traits |= {f"output not as input {index}" for index in range(3)}
    assert {op for op, _ in needs} <= {"*", *(op.name for op in manifest().ops)}
    assert {trait for _, trait in needs} <= traits


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("_ZN6tflite3ops7builtin4conv9EvalFloatIfEEv", "conv::EvalFloat<fEEv"),
        ("_ZN6tflite7xnnpack12_GLOBAL__N_18Subgraph5VisitEv", "xnnpack::Subgraph::Visit(v"),
        ("_ZN6tflite3FooC2Ev", "Foo::(C2Ev"),
        ("xnn_define_binary", "xnn_define_binary"),
    ],
)
def test_short_names(symbol, name):
    assert short_name(symbol) == name
