"""Advice must work. Each case meets a message that names a flag, follows it, and meets it no more.

A case gives the first command, a pattern for the message, and the second command. There, `{0}`
stands for the first command, and `{1}` for what the pattern captured.
"""

import ast
import re
import shlex

import numpy as np
import pytest
from support.apps import app, filler, native, zipped
from support.machines import HOST, emulator, official_wheel
from support.models import add, always_empty, chain, needs_length, needs_values
from support.tool import ROOT, load, tool
from zoo import CASES, Graph, Spec

from resolver_gen.litert.target import host_python
from resolver_gen.manifest import LITERT_RELEASES

OTHER = "aarch64" if HOST == "x86_64" else "x86_64"


def signatures(**ops):
    main = Graph()
    for g, (key, op) in reversed(
        [*zip([main, *(main.subgraph() for _ in [*ops][1:])], ops.items(), strict=True)]
    ):
        y = (g.op if op.isupper() else g.custom)(op, [g.input("float32", [4], "x")], name="y")
        content = g.build(y, key) if g is main else g.finish(y, key)
    return content


def case_of(op):
    return next(case for case in CASES if case.op == op).build()


def huge():
    g = Graph()
    return g.build(g.op("ABS", [g.input("float32", [2**28])]))


CONDITIONAL = """
void fill(tflite::MutableOpResolver* r) {
#if WITH_ADD
  r->AddBuiltin(tflite::BuiltinOperator_ADD, Register_ADD());
#endif
  r->AddBuiltin(tflite::BuiltinOperator_ABS, Register_ABS());
}"""
FILES = {
    "add.tflite": add,
    "abs.tflite": lambda: chain("ABS"),
    "uint8.tflite": lambda: add("uint8"),
    "custom.tflite": lambda: chain("Mine"),
    "flex.tflite": lambda: chain("FlexErf"),
    "signal.tflite": lambda: chain("SignalRfft"),
    "unpool.tflite": lambda: case_of("MaxUnpooling2D"),
    "length.tflite": lambda: needs_length(777),
    "values.tflite": needs_values,
    "empty.tflite": always_empty,
    "huge.tflite": huge,
    "train.tflite": lambda: signatures(infer="ABS", train="FlexReluGrad"),
    "two.tflite": lambda: signatures(a="ABS", b="NEG"),
    "conditional.cc": lambda: CONDITIONAL,
    "includes.cc": lambda: '#include "ops.inc"\n',
    "inc/ops.inc": lambda: CONDITIONAL.replace("WITH_ADD", "1"),
    "mine.py": lambda: "print('mine')",
    "package/__init__.py": lambda: "",
    "sdk.apk": lambda: zipped(app(add()) | {"assets/sdk [1]/m.tflite": chain("NEG")}),
    "locked.apk": lambda: zipped(app(add()) | {"assets/locked.tflite": filler(99)}),
    "stock.aar": lambda: zipped(
        {
            "jni/x86_64/libLiteRt.so": native("x86_64"),
            "AndroidManifest.xml": b"<manifest/>",
            "classes.jar": zipped({"META-INF/MANIFEST.MF": b""}),
        }
    ),
    "bare.apk": lambda: zipped({"assets/m.tflite": add()}),
    "stock.apk": lambda: zipped(app(add()) | {"lib/x86_64/libLiteRt.so": native("x86_64")}),
}
QUICK = "--no-xnnpack --no-validate"
ADVICE = [
    ("custom.tflite -o a.cc", "name it with (--custom-op)", "{0} {1} Mine"),
    ("flex.tflite -o a.cc", "each Flex op with (--custom-op)", "{0} {1} FlexErf"),
    (
        f"add.tflite {QUICK} --target windows --symbols a.pdb",
        "Use (--link-map)",
        f"add.tflite {QUICK} --target windows {{1}} a.map",
    ),
    ("check custom.tflite --resolver conditional.cc", "name it with (--custom-op)", "{0} {1} Mine"),
    (f"train.tflite {QUICK}", r"only what works, with (--signature \w+)", "{0} {1}"),
    ("signal.tflite --no-validate", r"with (--format micro -o \S+\.h)", "{0} {1}"),
    (f"unpool.tflite {QUICK}", "without --no-xnnpack", "unpool.tflite --no-validate"),
    ("length.tflite -o a.cc --strict", "with (--input-shape audio=1,)N", "{0} {1}777"),
    ("values.tflite --no-xnnpack", "give them with (--inputs)", "{0} {1} values.npz"),
    ("check values.tflite --strict", "give them with (--inputs)", "{0} {1} values.npz"),
    (
        (f"values.tflite {QUICK}; check values.tflite --resolver resolver.py --strict"),
        "give them with (--inputs)",
        "{0} {1} values.npz",
    ),
    (
        (f"length.tflite {QUICK}; check length.tflite --resolver resolver.py --strict"),
        "with (--input-shape audio=1,)N",
        "{0} {1}777",
    ),
    ("huge.tflite -o a.cc", "with (--no-validate)", "{0} {1}"),
    ("empty.tflite --no-xnnpack --strict", "drop --strict", "empty.tflite --no-xnnpack"),
    ("add.tflite --no-xnnpack --timeout 0.000001", "raise (--timeout)", "{0} {1} 60"),
    (f"add.tflite {QUICK} -o mine.py", "give (--force)", "{0} {1}"),
    (f"add.tflite {QUICK} -o json.py", "give (--force)", "{0} {1}"),
    (f"add.tflite {QUICK} -o package/r.py", "build with (--embed)", "{0} {1}"),
    (
        (f"abs.tflite {QUICK} -o dist/; add.tflite {QUICK} -o dist/"),
        "build with (--clean)",
        "{0} {1}",
    ),
    (f"add.tflite {QUICK} --max-bytes 1", "with (--compare)", "size add.tflite {1}"),
    ("size add.tflite --input-shape a=2,3", "Add (--compare)", "{0} {1}"),
    (
        f"add.tflite --no-xnnpack --target linux-{OTHER}",
        "give (--target-python)",
        "{0} {1} EMULATOR",
    ),
    (
        f"add.tflite {QUICK} --target linux-{OTHER}; verify resolver.py add.tflite",
        "with (--target-python)",
        "{0} {1} EMULATOR",
    ),
    (
        f"add.tflite {QUICK} -o a.aar",
        "Give (--aar) FILE and (--target android)",
        "{0} {1} stock.aar {2}",
    ),
    (
        "size add.tflite --compare --no-fallback",
        "Drop --no-xnnpack and --no-fallback",
        "size add.tflite --compare",
    ),
    ("empty.tflite --no-xnnpack --self-test", "or drop --self-test", "empty.tflite --no-xnnpack"),
    ("--input_tflite_files=add.tflite --no-validate", "with (--output_dir)", "{0} {1}=gen"),
    ("--input_models=add.tflite", "with (--output_registration)", "{0} {1}=a.cc"),
    (
        f"add.tflite {QUICK} -o a.so --target android",
        "use (--target android-arm64) alone",
        f"add.tflite {QUICK} -o a.so {{1}}",
    ),
    (
        f"add.tflite {QUICK} -o x86_64/ --target arm64-v8a",
        r"Use (--target [\w-]+)",
        f"add.tflite {QUICK} -o x86_64/ {{1}}",
    ),
    (f"add.tflite {QUICK} --format jnilibs", "Give (--target android)", "{0} {1}"),
    (f"add.tflite {QUICK} -o jniLibs/x86_64/a.so", r"use (--target [\w-]+)", "{0} {1}"),
    (
        f"add.tflite {QUICK} --target armeabi-v7a",
        "use (--target android)",
        f"add.tflite {QUICK} {{1}}",
    ),
    (
        f"add.tflite {QUICK} --litert-version 9.9.9",
        "(--litert-wheel)",
        f"add.tflite {QUICK} {{1}} WHEEL",
    ),
    ("add.tflite -o a.txt --no-validate", "give (--format)", "{0} {1} cpp"),
    (
        "add.tflite -o a.cc --expected values.npz",
        "Add (--inputs)",
        "{0} {1} add.npz --expected sum.npz",
    ),
    (
        "add.tflite -o a.cc --no-validate --check",
        "without --check",
        "add.tflite -o a.cc --no-validate",
    ),
    ("check add.tflite --resolver conditional.cc --strict", "Give (-D) or -U", "{0} {1} WITH_ADD"),
    ("check add.tflite --resolver includes.cc", '(-I) for "ops.inc"', "{0} {1} inc --strict"),
    (
        ("uint8.tflite -o a.h --no-validate; check uint8.tflite --resolver a.h"),
        "Add (--runtime micro)",
        "{0} {1}; ANY",
    ),
    (
        ("check add.tflite --resolver conditional.cc --inputs add.npz"),
        "Add (--runtime litert)",
        "{0} {1}",
    ),
    (
        (f"add.tflite {QUICK}; check abs.tflite --resolver resolver.py"),
        r"Add +(--op \S+)",
        f"add.tflite {QUICK} {{1}}; {{0}}",
    ),
    (
        (f"two.tflite {QUICK} --signature a; check two.tflite --resolver resolver.py --strict"),
        r"check with (--signature \w+)",
        "{0} {1}",
    ),
    (
        (
            f"two.tflite {QUICK} --signature a; check two.tflite --resolver resolver.py "
            "--signature b"
        ),
        r"Add +(--signature \w+)",
        f"two.tflite {QUICK} --signature a {{1}}; {{0}}",
    ),
    ("check sdk.apk --strict", "leave it out with (--exclude '.*')", "{0} {1}"),
    ("check locked.apk --strict", r"leave it out with (--exclude \S+)", "{0} {1}"),
    ("locked.apk -o a.cc", r"leave it out with (--exclude \S+)\.", "{0} {1}"),
    ("check bare.apk --strict", "name it with --resolver or (--runtime)", "{0} {1} litert"),
    (
        "check stock.apk",
        r"Build with (--library-name \S+)",
        (
            f"add.tflite {QUICK} --target x86_64 -o libs/ {{1}}; check add.tflite --resolver "
            "libs/x86_64/libLiteRt.so --strict"
        ),
    ),
]
# Each of these tests follows advice that needs more than a command line.
FOLLOWED_ELSEWHERE = {
    "--device": "android/test_device.py::test_the_advice_to_give_a_device_works",
    "--keep-all-types": "integration/test_advice.py::test_the_interpreter_s_advice_works",
    "--litert-version": "integration/test_targets.py::test_a_stripped_library_is_refused",
    "--source": "flex/test_converter_advice.py::test_the_advice_for_a_keras_model_works",
    "--strippable": "apple/test_ios_apps.py::test_flutter_s_functions_must_have_kept_their_names",
}


@pytest.fixture
def run_line(save, tmp_path):
    np.savez(tmp_path / "values.npz", x=np.zeros(77, "f4"), shape=np.array([7, 11], "i4"))
    np.savez(tmp_path / "add.npz", a=np.ones((2, 3), "f4"), b=np.ones((2, 3), "f4"))
    np.savez(tmp_path / "sum.npz", sum=np.full((2, 3), 2, "f4"))

    def run_line(line, expect=None):
        """Give all that the last of some commands prints."""
        for name, content in FILES.items():
            if not (tmp_path / name).exists() and name.partition("/")[0] in line.replace(
                "package/r", "package r"
            ):
                save(content(), name)
        *earlier, last = (shlex.split(command) for command in line.split("; "))
        for command in earlier:
            tool(*command, cwd=tmp_path)
        done = tool(*last, cwd=tmp_path, expect=expect)
        return done.stdout + done.stderr

    return run_line


@pytest.mark.slow
@pytest.mark.parametrize(("first", "pattern", "second"), ADVICE, ids=[case[0] for case in ADVICE])
def test_following_it_ends_the_message(request, run_line, first, pattern, second):
    if "micro" in second or ".h " in first:
        request.getfixturevalue("micro_interpreter")
    said = run_line(first)
    advice = re.search(pattern, said)
    assert advice, said
    assert said.count(advice[0]) == 1 or "Not checked" in said
    if "WHEEL" in second:
        second = second.replace(
            "WHEEL", str(official_wheel(LITERT_RELEASES[-1], host_python(), HOST))
        )
    if "EMULATOR" in second:
        second = second.replace("EMULATOR", emulator(OTHER)[-1])
    second = second.format(first.rpartition("; ")[2], *advice.groups())
    # What could not be told may then turn out to be a problem.
    assert not re.search(
        pattern, run_line(second.removesuffix("; ANY"), None if "ANY" in second else 0)
    )


def flags_in_advice():
    verbs = r"(?i)\b(?:give|use|add|try|with|without|raise)\b[^.]*? (--[a-z_-]+[a-z])"
    for path in (ROOT / "resolver_gen").rglob("*.py"):
        tree = ast.parse(path.read_text())
        skipped = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        skipped |= {
            id(k.value) for k in ast.walk(tree) if isinstance(k, ast.keyword) and k.arg == "help"
        }
        for node in ast.walk(tree):
            is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
            if is_text and id(node) not in skipped and "no meaning" not in node.value:
                yield from re.findall(verbs, node.value)


def test_no_advised_flag_is_left_out():
    followed = {*re.findall(r"--[a-z_-]+[a-z]", " ".join(" ".join(case) for case in ADVICE))}
    assert {*flags_in_advice()} - followed <= {*FOLLOWED_ELSEWHERE}
    for flag, test in FOLLOWED_ELSEWHERE.items():
        file, name = test.split("::")
        body = (
            (ROOT / "tests" / file).read_text().partition(f"\ndef {name}")[2].partition("\n\n\n")[0]
        )
        assert flag in body


@pytest.mark.slow
def test_the_interpreter_s_advice_works(run_line, tmp_path):
    def create():
        resolver = load(tmp_path / "resolver.py")
        model = str(tmp_path / "add.tflite")
        resolver.Interpreter(model, experimental_default_delegate_latest_features=True)

    run_line("add.tflite --no-validate", 0)
    with pytest.raises(ValueError, match="with resolver-gen --keep-all-types"):
        create()
    run_line("add.tflite --no-validate --keep-all-types", 0)
    create()


def test_a_signature_that_would_fail_too_is_not_advised(run_line, save):
    g = Graph()
    called = g.subgraph()
    called.finish(called.custom("Mine", [called.input("float32", [1])]))
    inputs = [g.constant([True]), g.input("float32", [1])]
    branch = g.op("IF", inputs, Spec("float32", [1]), then_subgraph_index=1, else_subgraph_index=1)
    save(g.build(g.custom("Mine", [branch]), "only"), "only.tflite")
    for models in ("only.tflite", "train.tflite only.tflite"):
        said = run_line(f"{models} {QUICK}", 1)
        assert "--signature" not in said
        assert said.count("name it with --custom-op") == 1


def test_the_flex_delegate_is_not_advised_for_a_slim_library(run_line):
    assert "delegate" not in run_line(f"flex.tflite {QUICK}", 1)
    assert "delegate" not in run_line(
        f"add.tflite {QUICK}; check flex.tflite --resolver resolver.py", 1
    )
