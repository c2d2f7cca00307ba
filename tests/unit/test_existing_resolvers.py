"""`check --resolver`: generated and hand-written files, read but never run."""

import random

import pytest
from support.fuzz import mutated
from support.models import add, chain
from support.tool import tool
from zoo import APPS

import resolver_gen
from resolver_gen import InputError
from resolver_gen.existing.read import read_resolver

CPP = """
#ifndef OPS_H
#define OPS_H
constexpr char kMine[] = "my:op";
const char* help = "AddBuiltin(BuiltinOperator_SIN, x) // not a call";
void RegisterSelectedOps(::tflite::MutableOpResolver* resolver) {
  resolver->AddBuiltin(::tflite::BuiltinOperator_ABS,
                       tflite::ops::builtin::Register_ABS(),  // it's needed
                       /*min_version=*/1,
                       /*max_version=*/2);
  // resolver->AddBuiltin(BuiltinOperator_COS, Register_COS());
  resolver -> AddBuiltin (BuiltinOperator_NEG, Register_NEG());
  resolver->AddBuiltin(BuiltinOperator_NEG, Register_NEG(), /* version = */ 1);
#if 0
  resolver->AddBuiltin(BuiltinOperator_EXP, Register_EXP());
#else
  resolver->AddCustom(kMine, Register_MINE());
#endif
#ifdef FAST
  resolver->AddBuiltin(BuiltinOperator_TANH, Register_TANH_FAST());
#else
  resolver->AddBuiltin(BuiltinOperator_TANH, Register_TANH());
#endif
}
#endif
"""
MICRO = """
constexpr int kOps = 2;
using Resolver = tflite::MicroMutableOpResolver<kOps>;
TfLiteStatus Register(Resolver& ops) {
  TF_LITE_ENSURE_STATUS(ops.AddAdd(
      tflite::Register_ADD_INT8()));
  if (ops.AddAbs() != kTfLiteOk) return kTfLiteError;  /* ops.AddNeg(); */
  profiler.AddEvent();
}
"""
PYTHON = """
raise SystemExit("this file must never be run")
def RegisterSelectedOps(resolver):
    resolver.AddBuiltin(Op.ABS, kernels.Register_ABS(), min_version=1,
                        max_version=2)
    # resolver.AddBuiltin(Op.NEG, kernels.Register_NEG())
"""


@pytest.fixture
def check(save):
    def check(source, model, name="ops.cc"):
        report = resolver_gen.check(save(model), resolver=save(source, name))
        return [f"{p.op}: {p.reason}" for p in report.problems], [
            w.partition(": ")[2] for w in report.warnings
        ]

    return check


@pytest.mark.parametrize(
    "encode", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-16")]
)
def test_hand_written_cpp(check, encode):
    problems, warnings = check(encode(CPP), chain("ABS", "TANH", "my:op", "COS", "EXP", "SIN"))
    assert problems == [f"{op}: the resolver does not register it" for op in ("COS", "EXP", "SIN")]
    assert warnings == [
        "line 12: no model uses NEG",
        "line 13: NEG is repeated from line 12",
    ]


@pytest.mark.parametrize(
    ("source", "name"), [(CPP, "ops.cc"), (PYTHON, "ops.py")], ids=["cpp", "python"]
)
def test_a_version_range_that_falls_short(check, source, name):
    assert check(source, chain("ABS", version=2), name)[0] == []
    assert (
        "needs version 3, but the resolver registers 1 to 2"
        in check(source, chain("ABS", version=3), name)[0][0]
    )


def test_cpp_must_register_even_an_unused_operator_code(check):
    assert "cannot load" in check(CPP, add(unused=[("GELU", 1)]))[0][-1]


def test_micro_ignores_versions_but_not_types_or_capacity(check):
    assert check(MICRO, chain("ABS", version=5)) == ([], ["line 5: no model uses ADD"])
    assert check(MICRO, add("int8"))[0] == []
    assert "for other types only" in check(MICRO, add())[0][0]
    assert check(MICRO.replace("= 2", "= 1"), add("int8"))[0] == [
        ": its capacity is 1, but it must hold 2 ops"
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("write", "name"), [("build", "r.py"), ("write_cpp", "r.cc"), ("write_micro", "r.h")]
)
def test_a_generated_resolver_passes_until_the_model_changes(save, tmp_path, write, name):
    models = [save(APPS["detection"](), "a.tflite"), save(add(unused=[("ABS", 1)]), "b.tflite")]
    getattr(resolver_gen, write)(models, tmp_path / name, validation=None)
    assert tool("check", *models, "--resolver", tmp_path / name).stdout.count("\n") == 1
    assert (
        "ABS" in tool("check", save(chain("ABS")), "--resolver", tmp_path / name, expect=1).stdout
    )


def test_a_type_that_a_slim_library_lacks_is_found(slim_path, check):
    assert "built without int8" in check(slim_path(add()).read_text(), add("int8"), "r.py")[0][0]


@pytest.mark.parametrize(
    ("source", "name", "cause"),
    [
        ("int main() {}", "a.cc", "no AddBuiltin"),
        ("#ifdef A\nr.AddAdd();", "a.h", "no #endif"),
        ("def (", "a.py", "not valid Python"),
        ("x" * 5_000_001, "a.cc", "over the limit"),
    ],
    ids=range(4),
)
def test_what_cannot_be_read_is_explained(check, source, name, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        check(source, add(), name)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "name"), [(CPP, "a.cc"), (MICRO, "a.h"), (PYTHON, "a.py")], ids=range(3)
)
def test_fuzzed_resolvers_are_read_or_refused(save, source, name):
    rng, refused = random.Random(0), 0
    for _ in range(300):
        try:
            read_resolver(save(mutated(rng, source.encode()), name))
        except InputError:
            refused += 1
    assert 0 < refused < 300


@pytest.mark.parametrize(
    "code",
    [
        "void Start(tflite::MicroMutableOpResolver<4>& ops) { tflite::MicroInterpreter i(m, ops, "
        "a, 9); }",
        "void Start(tflite::MicroMutableOpResolver<4>* ops) { ops->AddAbs(); "
        "MakeInterpreter(*ops); }",
        "void Start(const tflite::MutableOpResolver& ops) { tflite::InterpreterBuilder(*m, "
        "ops)(&i); }",
        "extern tflite::MicroMutableOpResolver<4> ops;\nvoid loop() { tflite::MicroInterpreter "
        "i(m, ops, a, 9); }",
    ],
)
def test_a_resolver_that_another_file_fills_is_not_checked(save, code):
    report = resolver_gen.check(save(add()), resolver=save(code, "start.cc"))
    assert report.problems == ()
    assert "comes from another file" in report.not_checked[0]


@pytest.mark.parametrize(
    "comment", ["/**\n * One.\n */\n", "/*\n\n*/\n\n", "// a \\\n b\n", "/*\n*/ "]
)
def test_comments_do_not_shift_line_numbers(save, comment):
    head = f'{comment}#include "a.h"\n{comment}void setup() {{\n{comment}'
    code = "tflite::MicroMutableOpResolver<2> ops; ops.AddAdd(); ops.AddTanh();\n}\n"
    (warning,) = resolver_gen.check(save(add()), resolver=save(head + code, "a.cc")).warnings
    assert f"line {head.count(chr(10)) + 1}: no model uses TANH" in warning
