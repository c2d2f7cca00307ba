"""C++ resolvers as people write them. Each is checked against a model of TANH, then LOGISTIC."""

import random
import re

import pytest
from support.models import chain
from support.tool import run, tool, tool_json

import resolver_gen
from resolver_gen import InputError

OPS = "static tflite::MicroMutableOpResolver<2> ops;\n"
BOTH = "ops.AddTanh(); ops.AddLogistic();"
TANH, LOGISTIC = (
    f"AddBuiltin(tflite::BuiltinOperator_{op}, Register_{op}())" for op in ("TANH", "LOGISTIC")
)


def fill(body, capacity=2, result="TfLiteStatus"):
    return f"{OPS.replace('2', str(capacity))}{result} fill() {{\n{body}\n}}\n"


RIGHT = {
    "pasted": f"#define USE(k) ops.Add##k()\n{fill('USE(Tanh); USE(Logistic);')}",
    "x_macro": "#define ALL(X) \\\n X(Tanh) /* a\n b */ \\\n X(Logistic)\n"
    "#define ONE(k) ops.Add##k();\n" + fill("ALL(ONE)"),
    "or_chain": fill("if (ops.AddTanh() != kTfLiteOk || ops.AddLogistic() != kTfLiteOk) abort();"),
    "and_chain": fill("return ops.AddTanh() == kTfLiteOk && kTfLiteOk == ops.AddLogistic();"),
    "status": fill("auto s = ops.AddTanh(); if (s == kTfLiteOk) s = ops.AddLogistic(); return s;"),
    "ensure": fill(
        "TF_LITE_ENSURE_STATUS(\nops.AddTanh());TF_LITE_ENSURE_OK(c, ops.AddLogistic());"
    ),
    "unknown_wrapper": fill("MY_CHECK(ops.AddTanh()); MY_CHECK(ops.AddLogistic());"),
    "unchecked_repeat": fill(f"ops.AddTanh(); {BOTH}"),
    "guarded_set_up": fill(
        f"if (model->version() != 3) {{ log(); return; }} {BOTH}", result="void"
    ),
    "failure_between": fill("ops.AddTanh(); if (!heap) return kTfLiteError; ops.AddLogistic();"),
    "goto": fill("if (ops.AddTanh()) goto fail; ops.AddLogistic(); return 0; fail: return 1;"),
    "once": fill(f"static bool done = false; if (!done) {{ {BOTH} done = true; }}"),
    "flag_on": "#define ON (1 + 1 == 2)\n" + fill(f"#if ON || OTHER\n{BOTH}\n#endif"),
    "default": "#ifndef N\n#define N 2\n#endif\n" + fill(BOTH, "N"),
    "either_branch": fill(
        "#ifdef A\nops.AddTanh(a());\n#else\nops.AddTanh();\n#endif\nops.AddLogistic();"
    ),
    "whole_file_guarded": f"#if USE_ML\n{fill(BOTH)}#endif\n",
    "enum_capacity": "enum { kA, kB, kCount };\n" + fill(BOTH, "kCount"),
    "namespaces": "namespace a { constexpr int n = 1; } namespace b { constexpr int n = 2; }\n"
    + fill(BOTH, "b::n"),
    "two_resolvers": fill(BOTH)
    + "tflite::MicroMutableOpResolver<1> front; void more() { front.AddAbs(); }",
    "overloads": "using A = MicroMutableOpResolver<1>; typedef MicroMutableOpResolver<2> B;\n"
    f"void add(B& ops) {{ {BOTH} }} void add(A& ops) {{ ops.AddAbs(); }}\n"
    "int main() { A a; B b; add(a); add(b); }",
    "helpers": "template <unsigned N> void one(MicroMutableOpResolver<N>* r) { r->AddTanh(); }\n"
    + fill("one(&ops); auto two = [](auto& r) { r.AddLogistic(); }; two(ops);"),
    "heap": "MicroMutableOpResolver<2>* p; void f() { p = new MicroMutableOpResolver<2>();"
    " p->AddTanh(); (*p).AddLogistic(); }",
    "smart_pointer": "void f() { auto p = std::make_unique<MicroMutableOpResolver<2>>();"
    " p->AddTanh(); p.get()->AddLogistic(); }",
    "member": "class Net { static constexpr int k = 2; MicroMutableOpResolver<k> ops; };\n"
    "void Net::f() { this->ops.AddTanh(); ops.AddLogistic(); }",
    "subclass": "struct Ops : public tflite::MicroMutableOpResolver<2> {"
    " Ops() { AddTanh(); this->AddLogistic(); } }; static Ops ops;",
    "wrapper": "template <int N> struct Net { MicroMutableOpResolver<N> resolver; }; Net<2> net;\n"
    "void setup() { net.resolver.AddTanh(); net.resolver.AddLogistic(); }",
    "task": fill(BOTH, result="static void") + "void app_main() { xTaskCreate(fill, 0); }",
    "first_time": "MicroMutableOpResolver<2>* r = nullptr; void f() { if (r == nullptr) {"
    " r = new MicroMutableOpResolver<2>; r->AddTanh(); r->AddLogistic(); } }",
    "may_halt": "void need(bool ok) { if (ok) return; while (1); }\n" + fill(f"need(imu); {BOTH}"),
    "called_lambda": f"auto r = [] {{ MicroMutableOpResolver<2> ops; {BOTH} return ops; }}();",
    "only_a_macro": f"#define RESOLVER {OPS.strip()} \\\n {BOTH}\n",
    "excerpt": OPS + BOTH,
    "interpreter": fill(
        f"{BOTH} MicroInterpreter net(model, ops, arena, 9); net.AllocateTensors();"
    ),
    "web_page": 'const char* page = R"x(\n#if "\n/* ops.AddAbs() )x";\n' + fill(BOTH),
    "builtin": 'void f() { tflite::ops::builtin::BuiltinOpResolver r; r.AddCustom("a", b()); }',
    "add_all": f"void f(MutableOpResolver* r) {{ MutableOpResolver o; o.{TANH}; r->AddAll(o);"
    f" r->{LOGISTIC}; }}",
    "table": "const BuiltinOperator kOps[] = {BuiltinOperator_TANH, BuiltinOperator_LOGISTIC};\n"
    "void f(MutableOpResolver& r) { for (auto op : kOps) r.AddBuiltin(op, Get(op), 1, 2); }",
    "by_index": "const BuiltinOperator k[] = {BuiltinOperator_TANH, BuiltinOperator_LOGISTIC};\n"
    "void f(MutableOpResolver& r) {"
    " for (int i = 0; i < sizeof(k) / sizeof(k[0]); i++) r.AddBuiltin(k[i], Get(i)); }",
    "table_of_structs": "struct Row { BuiltinOperator op; int most; };\n"
    "const Row k[] = {{BuiltinOperator_TANH, 1}, {BuiltinOperator_LOGISTIC, 2}};\n"
    "void f(MutableOpResolver& r) { for (const Row& e : k) r.AddBuiltin(e.op, g(), 1, e.most); }",
    "oldest_micro": f"void f() {{ MicroMutableOpResolver r; r.{TANH}; r.{LOGISTIC}; }}",
}
NEVER, MISSING = "LOGISTIC: line . adds it, but never runs", "LOGISTIC: the resolver does not"
WRONG = {
    "short_circuit": (fill("if (ops.AddTanh() && ops.AddLogistic()) abort();"), NEVER),
    "else_if": (fill("if (!ops.AddTanh()) {} else if (ops.AddLogistic()) {}"), NEVER),
    "after_return": (fill("return ops.AddTanh(); ops.AddLogistic();"), NEVER),
    "constant_false": (
        fill("const bool b = false; ops.AddTanh(); if (b) ops.AddLogistic();"),
        NEVER,
    ),
    "static_false": (
        "static bool b = 0;" + fill("ops.AddTanh(); if (b) ops.AddLogistic();"),
        NEVER,
    ),
    "static_uncalled": (fill("ops.AddTanh();") + "static void g() { ops.AddLogistic(); }", NEVER),
    "dead_helper": (
        OPS + "void two() { ops.AddLogistic(); } void f() { ops.AddTanh(); if (0) two(); }",
        NEVER,
    ),
    "checked_repeat": (
        fill("ops.AddTanh(); TF_LITE_ENSURE_STATUS(ops.AddTanh()); ops.AddLogistic();", 3),
        f"{NEVER}: line 3 adds TANH again",
    ),
    "repeat_at_the_end": (fill(f"{BOTH} if (ops.AddTanh()) while (1) {{}}", 3), r"fill\(\) fails"),
    "flag_off": (
        "#define F 0\n" + fill("ops.AddTanh();\n#if F && G\nops.AddLogistic();\n#endif"),
        MISSING,
    ),
    "undefined": (fill("ops.AddTanh();\n#undef F\n#ifdef F\nops.AddLogistic();\n#endif"), MISSING),
    "continued_comment": (fill("ops.AddTanh(); // C:\\\nops.AddLogistic();"), MISSING),
    "half_each": (
        fill("ops.AddTanh();") + "MicroMutableOpResolver<2> b; void g() { b.AddLogistic(); }",
        "does not register",
    ),
    "a_copy": (
        "void two(MicroMutableOpResolver<2> r) { r.AddLogistic(); }\n"
        + fill("ops.AddTanh(); two(ops);"),
        MISSING,
    ),
    "only_read": (fill("ops.AddTanh(); Runner r(model, ops); LoadModel(ops);"), MISSING),
    "unread_custom": (fill("ops.AddTanh(); ops.AddCustom(npu::Name(), npu::Op());"), MISSING),
    "unread_custom_s_slot": (fill(f"{BOTH} ops.AddCustom(Name(), Op());"), "must hold 3 ops"),
    "wrapper_capacity": (RIGHT["wrapper"].replace("Net<2>", "Net<1>"), "capacity is 1"),
    "subclass_capacity": (RIGHT["subclass"].replace("<2>", "<1>"), "capacity is 1"),
    "slot_per_version": (
        f"void f() {{ MicroOpResolver<3> r; r.{TANH[:-1]}, 1, 3); r.{LOGISTIC}; }}",
        "capacity is 3, but it must hold 4 versions",
    ),
    "old_versions": (
        f"void f() {{ MicroOpResolver<3> r; r.{TANH[:-1]}, 2, 3); r.{LOGISTIC}; }}",
        "TANH: needs version 1",
    ),
}
UNSETTLED = {
    "build_flag": (fill("ops.AddTanh();\n#ifdef F\nops.AddLogistic();\n#endif"), "5: .*#ifdef F"),
    "run_time_flag": (fill("ops.AddTanh(); if (big) ops.AddLogistic();"), "only if big"),
    "early_success": (
        fill("ops.AddTanh(); if (small) return 0; ops.AddLogistic();"),
        "unless small",
    ),
    "assert": (fill("ops.AddTanh(); assert(ops.AddLogistic() == kTfLiteOk);"), "NDEBUG"),
    "switch": (fill("ops.AddTanh(); switch (op) { case 1: ops.AddLogistic(); }"), "op is 1"),
    "split_statement": (
        fill("if (ops.AddTanh()\n#if F\n|| ops.AddLogistic()\n#endif\n) abort();"),
        "#if F",
    ),
    "too_late": (
        fill("ops.AddTanh(); MicroInterpreter i(m, ops); i.AllocateTensors(); ops.AddLogistic();"),
        "allocated",
    ),
    "never_called": (
        OPS + "void two() { ops.AddLogistic(); } void setup() { ops.AddTanh(); }",
        r"another file calls two\(\)",
    ),
    "filled_elsewhere": (fill("ops.AddTanh(); vendor::RegisterOps(&ops);"), "RegisterOps"),
    "macro_from_elsewhere": (fill("ops.AddTanh(); USE(Logistic);"), r"USE\(\)"),
    "list_not_found": (fill('ops.AddTanh();\n#include "ops.inc"'), '"ops.inc" was not found'),
    "two_meanings": (
        "#if A\n#define X ops.AddAbs()\n#else\n#define X ops.AddLogistic()\n#endif\n"
        + fill("ops.AddTanh(); X;"),
        "two definitions",
    ),
    "member_pointer": (fill("ops.AddTanh(); call(&Ops::AddLogistic);"), "could not be followed"),
    "two_callers": (
        "void a(MicroMutableOpResolver<2>& r) { r.AddTanh(); }\n"
        "void b(MicroMutableOpResolver<2>& r) { r.AddLogistic(); }",
        "is the same resolver",
    ),
    "custom_name": (fill(f"{BOTH} ops.AddCustom(npu::Name(), Op());", 3), r"3: .*npu::Name\(\)"),
    "computed_op": (
        f"void f(MutableOpResolver* r) {{ r->{TANH}; r->AddBuiltin(op, g()); }}",
        "'op'",
    ),
    "version": (
        f"void f(MutableOpResolver* r) {{ r->{TANH}; r->{LOGISTIC[:-1]}, 1, k); }}",
        "versions",
    ),
    "capacity_by_build": (
        f"#if A\n#define N 1\n#else\n#define N 2\n#endif\n{fill(BOTH, 'N')}",
        "capacity",
    ),
    "may_overflow": (fill(f"#ifdef A\nops.AddAbs();\n#endif\n{BOTH}"), "could add 3 ops"),
    "vendor_wrapper": ("Ml<1> net; void f() { net.r.AddTanh(); net.r.AddLogistic(); }", "'net.r'"),
    "base_elsewhere": ("Ops::Ops() { AddTanh(); AddLogistic(); }", "capacity of 'Ops'"),
    "all_ops": ("tflite::AllOpsResolver ops;", "AllOpsResolver .* Replace it"),
    "all_or_some": (
        "void f() {\n#ifdef ALL\nBuiltinOpResolver r;\n#else\n"
        f"MutableOpResolver r; r.{TANH};\n#endif\n}}",
        "It lacks LOGISTIC",
    ),
}


@pytest.fixture
def check(save):
    def check(source, model=None, **flags):
        model = save(model or chain("TANH", "LOGISTIC"))
        return resolver_gen.check(model, resolver=save(source, "ops.cc"), **flags)

    return check


def is_clean(report):
    return (report.problems, report.not_checked) == ((), ())


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_one_is_checked_in_full(check, name):
    report = check(RIGHT[name])
    assert (report.problems, report.not_checked) == ((), ())
    if name != "builtin":
        assert [p.op for p in check(RIGHT[name], chain("TANH", "NEG")).problems] == ["NEG"]


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_one_fails_with_its_cause(check, name):
    source, cause = WRONG[name]
    assert re.search(cause, "\n".join(map(str, check(source).problems)))


@pytest.mark.parametrize("name", UNSETTLED)
def test_what_is_not_settled_neither_fails_nor_passes_in_silence(check, name):
    source, reason = UNSETTLED[name]
    report = check(source)
    assert report.problems == ()
    assert re.search(reason, "\n".join(report.not_checked))
    assert all(re.search(r"ops\.cc: line \d+: ", line) for line in report.not_checked)


def test_the_build_s_flags_settle_it(check, save, tmp_path):
    source = "#include <slots.h>\n" + fill(
        "ops.AddTanh();\n#if F == 2\nops.AddLogistic();\n#endif", "N"
    )
    save('#pragma once\n#include "more/n.h"', "include/slots.h")
    save("#define N 2", "include/more/n.h")
    assert len(check(source).not_checked) == 2
    assert is_clean(check(source, defines=["F=2"], include_paths=[tmp_path / "include"]))
    assert check(source, defines=["F"]).problems
    assert check(source, undefines=["F"]).problems
    command = ["check", tmp_path / "model.tflite", "--resolver", tmp_path / "ops.cc"]
    assert tool(*command, "-DF=2", f"-I{tmp_path}/include").stdout.count("\n") == 1
    assert "NAME=VALUE" in tool(*command, "-D", "1 x", expect=2).stderr
    assert "not a folder" in tool(*command, "-I", tmp_path / "none", expect=2).stderr


def test_a_header_beside_it_is_read_and_named(check, save):
    save(
        f"{OPS}inline void one() {{\nops.AddAbs(); }}\nvoid unused() {{ ops.AddTanh(); }}", "ops.h"
    )
    report = check('#include "ops.h"\nvoid f() { one(); ops.AddLogistic(); }')
    assert [problem.op for problem in report.problems] == ["TANH"]
    assert report.warnings[0].endswith("line 3 of ops.h: no model uses ABS")


def test_a_model_in_a_header_does_not_count_as_code(check, save):
    save("const char model[] = {" + "0x00, 0x01,\n" * 200_000 + "};\nconst int N = 2;", "model.h")
    assert is_clean(check('#include "model.h"\n' + fill(BOTH, "N")))


def test_a_vendor_s_method_counts_for_its_op(check):
    report = check(fill("ops.AddTanh(); ops.AddComplexAbs();"), chain("TANH", "COMPLEX_ABS"))
    assert report.problems == ()
    assert "COMPLEX_ABS (float32 -> float32)" in report.not_checked[0]


@pytest.mark.parametrize(
    ("encoding", "line_end"),
    [
        ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-16-be", "\n"), ("utf-32", "\n"),
        ("utf-8", "\r"), ("shift_jis", "\r\n"), ("gbk", "\n"), ("utf-8", " \t\n"),
    ],
)  # fmt: skip
@pytest.mark.parametrize("name", ["x_macro", "either_branch", "web_page"])
def test_it_reads_the_same_however_it_was_saved(check, name, encoding, line_end):
    # These hold a line feed in UTF-16, and a backslash in Shift JIS.
    source = "// 上 ops.AddAbs(); 不表\n" + RIGHT[name] + "\nvoid g() { ops.AddNeg(); }"
    assert check(source.replace("\n", line_end).encode(encoding)) == check(source)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(40)) + "M40", "without end"),
        ("int a;\n" * 300_000, "over the limit"),
        ('#include "ops.cc"\n#include "net.h"', 'no AddBuiltin.* -I for "net.h"'),
    ],
    ids=["macros", "length", "includes"],
)
def test_limits(check, source, cause):
    with pytest.raises(InputError, match=cause):
        check(source)


def test_drift_is_printed_by_cause_with_the_lines_to_add(save):
    model = save(chain(*["TANH", "NEG", "ABS"] * 20))
    command = ["check", model, "--resolver", save(fill("ops.AddAbs();"), "ops.cc")]
    said = tool(*command, expect=1).stdout
    assert said.startswith("2 problems")
    assert len(re.findall(r"node [01] .* \(20 nodes\)\n", said)) == 2
    assert tool(*command, "-v", expect=1).stdout.count("does not register it") == 40
    report = tool_json(*command, expect=1)
    assert len(report["problems"]) == 40
    *lines, capacity = report["lines_to_add"]
    assert capacity.endswith("from 2 to 3")
    assert all(line in said for line in lines)
    save(fill("ops.AddAbs();" + "".join(lines), 3), "ops.cc")
    assert tool(*command).stdout.count("\n") == 1


@pytest.mark.parametrize(
    ("op", "advice"),
    [("TILE", "without it"), ("FlexErf", "No converter setting removes"), ("my:op", "AddCustom")],
)
def test_generating_again_is_not_advised_where_it_cannot_help(check, op, advice):
    report = check(fill(BOTH), chain(op))
    (problem,) = report.problems
    assert advice in problem.advice
    assert "generate" not in problem.advice
    assert report.lines_to_add == ()


def random_statement(rng, depth=0):
    def add():
        return f"ops.Add{rng.choice(['Tanh', 'Logistic', 'Abs', 'Neg'])}()"

    def test():
        first, second = (
            rng.choice([add(), f"!{add()}", "flag", "!flag", "s", "1", "0"]) for _ in range(2)
        )
        return rng.choice([first, f"{first} && {second}", f"{first} || {second}"])

    simple = [f"{add()};", f"{add()};", f"s |= {add()};", f"if ({test()}) return 0;"]
    if depth > 1 or rng.random() < 0.5:
        return rng.choice(simple)
    one, two = (random_statement(rng, depth + 1) for _ in range(2))
    return rng.choice(
        [
            f"if ({test()}) {{ {one} }} else {{ {two} }}",
            f"\n#if FLAG\n{one}\n#else\n{two}\n#endif\n",
            f"for (int i = 0; i < 2; ++i) {{ {one} if ({test()}) break; {two} }}",
            f"do {{ {one} if ({test()}) continue; {two} }} while (0);",
            f"switch (int({test()})) {{ case 0: {one} case 1: {two} break; }}",
        ]
    )


@pytest.mark.slow
def test_a_compiler_agrees_on_which_calls_run(check, save, tmp_path, c_compiler):
    rng = random.Random(0)
    bodies = [
        "int s = 0; ops.AddCos();" + "".join(random_statement(rng) for _ in range(4)) + "return 0;"
        for _ in range(150)
    ]
    methods = "".join(
        f"int Add{op}() {{ return add({1 << n}); }}"
        for n, op in enumerate(["Tanh", "Logistic", "Abs", "Neg", "Cos"])
    )
    program = [
        "#include <cstdio>\nbool flag; struct { int has = 0;",
        "int add(int op) { int again = !!(has & op); has |= op; return again; }",
        f"{methods} }} ops;",
        *(f"int f{n}() {{ {body} }}" for n, body in enumerate(bodies)),
        "int main() { for (int v = 0; v < 2; ++v) { flag = v;",
        *(f'ops.has = 0; f{n}(); printf("%d", ops.has & 1);' for n in range(len(bodies))),
        'puts(""); } }',
    ]
    runs = []
    for value in (0, 1):
        run(
            "c++", "-w", f"-DFLAG={value}", save("\n".join(program), "all.cc"), "-o", tmp_path / "a"
        )
        runs += run(tmp_path / "a").stdout.split()
    settled = set()
    for body, *had_tanh in zip(bodies, *runs, strict=True):
        report = check(fill(body, 5), chain("TANH"))
        if any(problem.op == "TANH" for problem in report.problems):
            assert {*had_tanh} == {"0"}, body
            settled.add((body, "wrong"))
        elif not report.not_checked:
            assert {*had_tanh} == {"1"}, body
            settled.add((body, "right"))
    assert {verdict for _, verdict in settled} == {"right", "wrong"}
    assert len(settled) > len(bodies) / 2
