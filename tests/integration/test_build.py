"""The main job, from the command line."""

import os
import pty
import re
import shutil
import subprocess
import sys

import pytest
from support.models import add, chain
from support.tool import COMMAND, ROOT, run, snapshot, tool, tool_json
from zoo import APPS, CASES, Graph, Spec

import resolver_gen

RUN_ALONE = """
import sys
sys.modules.update(dict.fromkeys(["ai_edge_litert", "resolver_gen", "tensorflow"]))
import numpy as np, resolver
runner = resolver.Interpreter(model_path=sys.argv[1])
runner.allocate_tensors()
for tensor in runner.get_input_details():
    runner.set_tensor(tensor["index"], np.full((2, 3), 1.5, np.float32))
runner.invoke()
assert "ai_edge_litert/" not in open("/proc/self/maps").read()
print(runner.get_tensor(runner.get_output_details()[0]["index"]).sum())
"""


def case(name):
    return next(case for case in CASES if case.name == name).build()


def lines_of(resolver):
    return re.findall(r"^    resolver\.(Add.*)", resolver.read_text(), re.MULTILINE)


@pytest.mark.slow
def test_the_files_run_anywhere(save, tmp_path):
    model = save(add())
    summary = tool(model, "-o", tmp_path / "out/resolver.py").stdout
    assert "1 of 177 kept: ADD" in summary
    assert "bit-identical" in summary
    assert re.search(r"Python 3.9 or later on linux-\w+, glibc 2.17 or musl\n", summary)
    assert "\x1b" not in summary
    moved = shutil.move(tmp_path / "out", tmp_path / "elsewhere")
    assert run(sys.executable, "-c", RUN_ALONE, model, cwd=moved).stdout == "18.0\n"


@pytest.mark.slow
@pytest.mark.parametrize(("flags", "limit"), [([], 2_200_000), (["--no-xnnpack"], 1_100_000)])
def test_json_reports_the_real_footprint(save, tmp_path, flags, limit):
    report = tool_json(save(APPS["cnn_float"]()), "-o", tmp_path / "out/resolver.py", *flags)
    on_disk = sum(map(len, snapshot(tmp_path / "out").values()))
    assert report["footprint"]["bytes"] == on_disk == sum(f["bytes"] for f in report["files"])
    assert on_disk < limit < report["footprint"]["stock_bytes"]
    assert report["validation"]["status"] == "passed"


@pytest.mark.slow
def test_the_same_input_gives_the_same_bytes(save, tmp_path):
    for folder, seed in (("first", "1"), ("second", "2")):
        model = save(APPS["cnn_int8"](), f"{folder}-models/model.tflite")
        tool(model, "-o", tmp_path / folder / "r.py", "--self-test", env={"PYTHONHASHSEED": seed})
    files = snapshot(tmp_path / "first")
    assert files == snapshot(tmp_path / "second")
    for path in (tmp_path, ROOT, sys.prefix):
        assert not any(os.fsencode(path) in content for content in files.values())


@pytest.mark.slow
def test_several_models_give_the_union_in_every_version(save, tmp_path):
    models = [save(chain("ABS"), "a.tflite"), save(chain("ABS", "TANH", version=2), "b.tflite")]
    resolver_gen.build([*models, save(APPS["detection"](), "c.tflite")], tmp_path / "resolver.py")
    lines = lines_of(tmp_path / "resolver.py")
    assert "AddBuiltin(Op.ABS, kernels.Register_ABS(), 1, 5)" in lines
    assert "AddBuiltin(Op.TANH, kernels.Register_TANH(), 1, 3)" in lines
    assert lines[-1].startswith('AddCustom("TFLite_Detection_PostProcess", kernels.Register_DETEC')


def test_an_unused_operator_code_loads_but_costs_no_kernel(save, tmp_path):
    model = save(add(unused=[("CONV_2D", 3), ("ADD", 4), ("Mfcc", 1, True), ("Odd", 1, True)]))
    report = resolver_gen.build(model, tmp_path / "resolver.py")
    assert report.validation.status == "passed"
    assert lines_of(tmp_path / "resolver.py") == [
        "AddBuiltin(Op.ADD, kernels.Register_ADD(), 1, 6)"
    ]
    assert b"Register_CONV_2D" not in next(tmp_path.glob("*.so")).read_bytes()


def test_a_model_with_no_operators_gets_an_empty_resolver(save, tmp_path):
    report = resolver_gen.build(save(chain()), tmp_path / "resolver.py")
    assert (report.ops, report.validation.status) == ((), "passed")
    assert lines_of(tmp_path / "resolver.py") == []


@pytest.mark.slow
def test_an_op_of_xnnpack_alone_gets_no_line_and_needs_xnnpack(save, tmp_path):
    model = save(case("MaxPoolingWithArgmax2D-float32"))
    assert resolver_gen.build(model, tmp_path / "resolver.py").validation.status == "passed"
    assert lines_of(tmp_path / "resolver.py") == []
    assert "only XNNPACK" in tool(model, "-o", tmp_path / "r.py", "--no-xnnpack", expect=1).stderr


def test_bfloat16_names_its_extra_dependency(save, tmp_path):
    report = resolver_gen.build(save(bfloat16()), tmp_path / "resolver.py")
    assert "ml_dtypes" in report.footprint.needs
    assert report.validation.outputs > 0


def bfloat16():
    g = Graph()
    x = g.input("bfloat16", [4])
    return g.build(g.op("CAST", [x], Spec("float32", [4]), version=7))


def test_every_unsupported_node_is_listed(save, tmp_path):
    g = Graph()
    x = g.input("float32", [4])
    x = g.op("ABS", [x], version=99, name="too new")
    x = g.custom("FlexErf", [x], name="flex")
    x = g.custom("my:op", [x], name="mine")
    model = save(g.build(g.op("CALL", [x], name="none")))
    report = tool_json(model, "-o", tmp_path / "out/resolver.py", expect=1)
    found = [(p["node"], p["name"], p["op"]) for p in report["problems"]]
    assert found == [
        (0, "too new", "ABS"),
        (1, "flex", "FlexErf"),
        (2, "mine", "my:op"),
        (3, "none", "CALL"),
    ]
    assert "needs version 99" in report["problems"][0]["reason"]
    assert "--custom-op" in report["problems"][2]["advice"]
    assert not (tmp_path / "out").exists()


def test_a_custom_op_of_the_application_is_said_to_be_unvalidated(save, tmp_path):
    output = tool(save(chain("ABS", "Mine")), "-o", tmp_path / "r.py", "--custom-op", "Mine").stdout
    assert "was not run, since only your application has Mine" in output
    assert "bit-identical" not in output


def test_no_validate_says_so(save, tmp_path):
    assert "NOT VALIDATED" in tool(save(add()), "-o", tmp_path / "r.py", "--no-validate").stdout


def test_a_build_over_its_budget_writes_nothing(save, tmp_path):
    error = tool(save(add()), "-o", tmp_path / "out/r.py", "--max-bytes", 1000, expect=1).stderr
    assert "over the --max-bytes of 1,000" in error
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-o", "resolver.txt"], "suggests no format"),
        (["--expected", "out.npz"], "Add --inputs"),
        (["--no-validate", "--inputs", "in.npz"], "--inputs has no meaning"),
        (["--namespace", "app"], "--namespace has no meaning"),
        (["--target", "freebsd"], "linux-aarch64"),
        (["--target-python", "no-such-program"], "did not start a Python"),
        (["--timeout", "0"], "above 0"),
        (["--format", "rust"], "Use one of"),
        (["--frobnicate"], "No such option"),
    ],
)
def test_wrong_usage_exits_2(save, tmp_path, flags, message):
    assert message in tool(save(add()), *flags, cwd=tmp_path, expect=2).stderr


def test_a_terminal_gets_progress(save, tmp_path):
    reader, terminal = pty.openpty()
    command = [*COMMAND, save(add()), "-o", tmp_path / "r.py"]
    environment = os.environ | {"TERM": "xterm", "CI": "", "FORCE_COLOR": "1"}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal, env=environment):
        os.close(terminal)
        seen = b""
        with pytest.raises(OSError, match="Input/output"):  # noqa: PT012 (how a terminal ends)
            while True:
                seen += os.read(reader, 4096)
    assert b"Validating" in seen  # A quick step may end before it is drawn.


def test_the_main_job_does_not_import_tensorflow(save, tmp_path):
    done = run(
        sys.executable, "-X", "importtime", *COMMAND[1:], save(add()), "-o", tmp_path / "r.py"
    )
    assert "resolver_gen.link" in done.stderr
    assert "tensorflow" not in done.stderr
