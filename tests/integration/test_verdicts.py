"""A verdict says "passed" only of values that were compared, and names what was not."""

import re
import sys
from dataclasses import replace

import numpy as np
import pytest
from support.machines import OTHER
from support.models import add, always_empty, chain, front_end, needs_length, needs_values, noise
from support.tool import edit, run, tool, tool_json
from zoo import Graph, Spec

import resolver_gen
from resolver_gen import InputError, Validation, ValidationError
from resolver_gen.validate import micro
from resolver_gen.validate.process import Worker

needs_micro = pytest.mark.usefixtures("micro_interpreter")


@pytest.fixture
def build(save, tmp_path):
    def build(*contents, xnnpack=False, **options):
        models = [save(content, f"{index}.tflite") for index, content in enumerate(contents)]
        output, validation = tmp_path / "out/resolver.py", Validation(**options)
        return resolver_gen.build(models, output, xnnpack=xnnpack, validation=validation).validation

    return build


@pytest.fixture
def time_out(monkeypatch):
    """Let stock run out of time, for real, on the runs that a function picks."""

    def time_out(picks):
        original = Worker.run

        def run(worker, scenario, **options):
            if worker.engine.kind == "stock" and picks(scenario, options):
                options["patience"] = 1e-12
                scenario = replace(scenario, calls=scenario.calls * 50)
            return original(worker, scenario, **options)

        monkeypatch.setattr(Worker, "run", run)

    return time_out


@pytest.mark.parametrize("repeats", [[0xAA], range(256)], ids=["one", "all"])
def test_a_repeat_that_does_not_finish_excuses_no_mismatch(slim_path, save, time_out, repeats):
    path = slim_path(chain("SIN"), chain("COS"), xnnpack=False)
    edit(path, "Op.SIN, kernels.Register_SIN", "Op.SIN, kernels.Register_COS")
    time_out(lambda _, options: options.get("perturb") in repeats)
    with pytest.raises(ValidationError, match="is not what stock LiteRT gives"):
        resolver_gen.verify(path, save(chain("SIN")))


def test_a_repeat_that_does_not_finish_drops_no_output(build, time_out):
    time_out(lambda _, options: "perturb" in options)
    report = build(chain("SIN"))
    assert (report.status, report.outputs) == ("passed", 5)
    assert "ran once, but not again: it did not finish" in report.warnings[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "why"),
    [(noise(), "'noise'.*other values each time"), (always_empty(), "'nothing'.*empty")],
    ids=["random", "empty"],
)
def test_with_no_value_compared_nothing_passes(build, save, tmp_path, content, why):
    report = build(content)
    assert (report.status, report.outputs) == ("skipped", 0)
    assert not any("identical" in claim for claim in report.checked)
    assert re.search(why, report.not_checked[0])
    assert build(content, add()).status == "partial"
    summary = tool(save(content), "-o", tmp_path / "ops.cc").stdout
    assert "NOT VALIDATED" in summary
    assert "passed" not in summary


def test_an_output_that_no_signature_names_is_compared(build):
    g = Graph()
    g.finish(g.op("ABS", [g.input("float32", [4])]), signature="nothing")
    outputs, g.model.signatureDefs[0].outputs = g.table.outputs, []
    report = build(g.build([replace(Spec("float32", [4]), index=outputs[0])]))
    assert (report.status, report.outputs > 0) == ("passed", True)


def test_a_model_that_only_loads_does_not_pass(save, tmp_path):
    model = save(chain("ABS", "Mine"))
    report = resolver_gen.build(model, tmp_path / "r.py", xnnpack=False, custom_ops=["Mine"])
    assert report.validation.status == "skipped"


@needs_micro
def test_a_run_on_micro_that_nothing_confirms_does_not_pass(save, tmp_path, monkeypatch):
    monkeypatch.setattr(micro, "installed", lambda: None)
    report = resolver_gen.write_micro(save(add()), tmp_path / "r.h")
    assert (report.validation.status, report.arena_bytes > 0) == ("skipped", True)


@pytest.mark.slow
@pytest.mark.parametrize("content", [noise(), always_empty()], ids=["random", "empty"])
def test_a_self_test_needs_a_value_to_store(save, tmp_path, content):
    model, output = save(content), tmp_path / "out/r.py"
    with pytest.raises(InputError, match="nothing for --self-test to store"):
        resolver_gen.build(model, output, xnnpack=False, self_test=True)
    models = [model, save(add(), "add.tflite")]
    report = resolver_gen.build(models, output, xnnpack=False, self_test=True)
    assert f"the self-test leaves out {model}" in report.warnings[0]


def test_a_self_test_of_nothing_fails(save, tmp_path):
    resolver_gen.build(save(add()), tmp_path / "r.py", xnnpack=False, self_test=True)
    np.savez(tmp_path / "r_selftest.npz", plan='{"format": 1, "runs": []}')
    assert run(sys.executable, tmp_path / "r_selftest.py", expect=1).stdout.startswith(
        "FAIL: 0 of 0"
    )


def test_a_wheel_s_self_test_does_not_pass_on_stock(save, tmp_path):
    model = save(add())
    resolver_gen.build(model, tmp_path, format="wheel", xnnpack=False, self_test=True)
    error = run(sys.executable, tmp_path / "selftest.py", model, expect=1).stderr
    assert "does not have the slim wheel" in error


@pytest.mark.parametrize("xnnpack", [True, False])
@pytest.mark.parametrize("window", [600, 20_000])
@pytest.mark.slow
def test_dynamic_axes_grow_until_there_are_values(build, tmp_path, xnnpack, window):
    report = build(front_end(window), xnnpack=xnnpack)
    assert (report.status, report.outputs) == ("passed", 7)
    assert resolver_gen.check(tmp_path / "0.tflite", xnnpack=xnnpack).not_checked == ()


@pytest.mark.slow
def test_a_batch_that_must_stay_1_is_found_and_named(build):
    report = build(front_end(batch_of_one=True))
    assert (report.status, report.outputs) == ("partial", 7)
    assert "on inputs resized to [2, 2048], since stock" in report.not_checked[0]


@pytest.mark.parametrize("shape", ["audio=1,1280", "audio=[1, 1280]", "audio=1x1280"])
@pytest.mark.slow
def test_a_shape_that_cannot_be_guessed_is_asked_for_and_taken(save, tmp_path, shape):
    arguments = save(needs_length(1280)), "-o", tmp_path / "r.py", "--no-xnnpack"
    assert "--input-shape audio=1,N" in tool(*arguments, expect=1).stderr
    assert tool_json(*arguments, "--input-shape", shape)["validation"]["status"] == "passed"
    verified = tool_json("verify", tmp_path / "r.py", arguments[0], "--input-shape", shape)
    assert verified["validation"]["outputs"] == 5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        (["1,1280"], "write it as NAME=1,1280"),
        (["audio=1,-1"], "write it as NAME=1,1280"),
        (["sound=1,1280"], "model.tflite has that name. Use one of: audio"),
        (["audio=1280"], "the input has the shape [1, -1]"),
        (["audio=2,1280"], "change only those that are -1"),
        (["audio=1,999999999999"], "past the limit"),
        (["audio=1,2", "audio=1,3"], "two shapes"),
    ],
)
def test_a_wrong_shape_is_explained(save, shapes, message):
    flags = [f"--input-shape={shape}" for shape in shapes]
    assert message in tool("check", save(needs_length(1280)), *flags, expect=2).stderr


@pytest.mark.slow
def test_check_does_not_blame_a_model_for_a_failed_guess(save, tmp_path):
    np.savez(tmp_path / "good.npz", x=np.ones(77), shape=[7, 11])
    np.savez(tmp_path / "bad.npz", x=np.ones(77), shape=[7, 12])
    for content, good, bad in (
        (needs_length(1280), "--input-shape=audio=1,1280", "--input-shape=audio=1,1281"),
        (needs_values(), f"--inputs={tmp_path}/good.npz", f"--inputs={tmp_path}/bad.npz"),
    ):
        report = tool_json("check", save(content))
        assert report["problems"] == []
        assert good.partition("=")[0] in report["not_checked"][0]
        assert tool_json("check", save(content), good)["not_checked"] == []
        (problem,) = tool_json("check", save(content), bad, expect=1)["problems"]
        assert "on your inputs" in problem["reason"]


@pytest.mark.slow
def test_check_still_blames_what_no_input_could_mend(save):
    g = Graph()
    rows = g.op("RESHAPE", [g.input("float32", [4]), g.constant([5])], Spec("float32", [5]))
    assert [p.op for p in resolver_gen.check(save(g.build(rows))).problems] == ["RESHAPE"]
    g = Graph()
    rows = g.op(
        "RESHAPE", [g.input("bool", [1], dynamic=(0,)), g.constant([77])], Spec("bool", [77])
    )
    assert [p.op for p in resolver_gen.check(save(g.build(g.op("SIN", rows)))).problems] == ["SIN"]


def test_a_cross_built_self_test_takes_inputs_and_shapes(save, tmp_path):
    np.savez(tmp_path / "in.npz", x=np.ones(77), shape=[7, 11])
    tool(
        *(save(needs_values(), "a.tflite"), save(needs_length(1280), "b.tflite")),
        *("-o", tmp_path / "r.py", "--no-xnnpack", f"--target=linux-{OTHER}", "--no-validate"),
        *("--self-test", "--inputs", tmp_path / "in.npz", "--input-shape", "audio=1,1280"),
    )
    with np.load(tmp_path / "r_selftest.npz") as stored:
        assert {(7, 11), (1, 1280)} <= {array.shape for array in stored.values()}


def test_a_resized_run_that_stock_fails_is_not_checked(build):
    report = build(needs_length(6, stored=6))
    assert report.status == "partial"
    assert "not compared on inputs resized to [1, 12], since stock" in report.not_checked[0]


def test_a_two_thread_run_that_stock_fails_is_not_checked(build, time_out):
    time_out(lambda scenario, _: scenario.threads == 2)
    report = build(add())
    assert (report.status, report.outputs) == ("partial", 3)
    assert "2 threads, since stock" in report.not_checked[0]


def test_no_spare_line_is_claimed_only_where_there_is_none(slim_path, save):
    path, models = slim_path(add(), chain("ABS")), [save(add()), save(chain("ABS"), "abs.tflite")]
    assert "all 2 registrations are needed" in resolver_gen.verify(path, models).checked
    assert "spare" not in str(resolver_gen.verify(path, models[0]).checked)


@pytest.mark.parametrize("own", [[], ["Mine"]])
@pytest.mark.parametrize(
    "place", ["    resolver.AddBuiltin(Op.ABS", "            RegisterSelectedOps(r"]
)
def test_a_planted_duplicate_is_caught(save, tmp_path, own, place):
    model, path = save(chain("ABS", *own)), tmp_path / "r.py"
    resolver_gen.build(model, path, xnnpack=False, custom_ops=own, validation=None)
    indent = place[: -len(place.lstrip())]
    edit(path, place, f"{indent}resolver.AddBuiltin(Op.ABS, kernels.Register_ABS())\n{place}")
    with pytest.raises(ValidationError, match="not minimal"):
        resolver_gen.verify(path, model)
