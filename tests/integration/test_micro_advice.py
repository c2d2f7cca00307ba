"""What `check` says of models that TFLite Micro cannot run, on its real kernels."""

import tomllib

import pytest
from support.bench import first_run, model_of
from support.tool import tool
from zoo import APPS, CASES

import resolver_gen
from resolver_gen.model.micro_types import RECORD, signature
from resolver_gen.validate import process
from resolver_gen.validate.micro import ENGINE

pytestmark = pytest.mark.usefixtures("micro_interpreter")


def case(name):
    return next(case for case in CASES if case.name == name).build()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "message"),
    [
        (case("DEPTHWISE_CONV_2D-uint8"), "Input type UINT8 (3) not supported"),
        (APPS["mlp_hybrid"](), "filter type: INT8 not supported"),
        (case("TFLite_Detection_PostProcess-uint8"), "gives no message"),
    ],
    ids=["uint8", "hybrid", "silent"],
)
def test_the_kernel_s_message_is_passed_on_and_int8_is_advised_once(save, model, message):
    said = tool("check", save(model), "--runtime", "micro", expect=1).stdout
    assert message in said
    assert said.count("Convert the model to int8") == 1


@pytest.fixture
def small_arena(monkeypatch, save):
    monkeypatch.setattr(process, "ample_arena", lambda model: 1024)
    return save(APPS["cnn_float"]())


def test_an_arena_that_runs_out_is_grown(small_arena, tmp_path):
    report = resolver_gen.check(small_arena, runtime="micro")
    assert (report.problems, report.not_checked) == ((), ())
    assert resolver_gen.write_micro(small_arena, tmp_path / "r.h").arena_bytes > 1024


def test_an_arena_that_cannot_grow_is_not_blamed_on_a_kernel(small_arena, monkeypatch):
    monkeypatch.setattr(process, "MOST_ARENA", 1024)
    report = resolver_gen.check(small_arena, runtime="micro")
    assert report.problems == ()
    assert "more than the 1,024 bytes of arena" in report.not_checked[0]


def test_a_resolver_alone_lists_unusual_types_as_not_checked(save):
    source = save("MicroMutableOpResolver<1> r; void f() { r.AddFullyConnected(); }", "ops.cc")
    hybrid = save(case("FULLY_CONNECTED-float32-hybrid"))
    (line,) = resolver_gen.check(hybrid, resolver=source).not_checked
    assert "FULLY_CONNECTED (float32 int8 -> float32). Add --runtime micro" in line
    report = resolver_gen.check(hybrid, resolver=source, runtime="micro")
    assert (len(report.problems), report.not_checked) == (1, ())
    plain = save(case("FULLY_CONNECTED-int8"), "plain.tflite")
    assert resolver_gen.check(plain, resolver=source).not_checked == ()


@pytest.mark.parametrize("op", ["TANH", "SOFTMAX", "MAX_POOL_2D"])
def test_the_recorded_types_are_those_that_run(tmp_path, op):
    models = [model_of(case.build()) for case in CASES if case.op == op]
    with process.Worker(ENGINE, tmp_path) as worker:
        running = [model for model in models if not first_run(worker, model)[1].failure]
    found = {signature(n) for model in running for n in model.nodes() if n.opcode.name == op}
    assert 0 < len(running) < len(models)
    assert found == {*tomllib.loads(RECORD.read_text())[op]}
