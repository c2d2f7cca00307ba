"""`check --resolver BUILD` says whether a build that has shipped will run a new model."""

import random
import shlex

import pytest
from support.models import add, chain, noise
from support.tool import load, tool, tool_json
from zoo import Graph, stock
from zoo.random_graphs import random_model

import resolver_gen
from resolver_gen import Target

pytestmark = pytest.mark.slow
MODES = {"default": {}, "no-fallback": {"fallback": False}, "no-xnnpack": {"xnnpack": False}}


def softmax(beta):
    g = Graph()
    return g.build(g.op("SOFTMAX", [g.input("float32", [1, 4])], beta=beta))


@pytest.mark.parametrize("platform", [None, "linux-aarch64", "android"])
def test_a_node_that_xnnpack_declines(save, tmp_path, platform):
    output = tmp_path / ("libs" if platform == "android" else "resolver.py")
    options = {"fallback": False, "target": Target(platform), "validation": None}
    resolver_gen.build(save(softmax(1.0)), output, **options)
    tool("check", save(softmax(1.0)), "--resolver", output, "--strict")
    report = tool_json("check", save(softmax(0.5)), "--resolver", output, expect=1)
    assert ["XNNPACK leaves a node" in each["reason"] for each in report["problems"]] == [True]
    assert report["lines_to_add"] == ["--op SOFTMAX:float32"]


def test_a_node_that_no_kernel_takes(save, tmp_path):
    output = tmp_path / "a.so"
    resolver_gen.build(save(add()), output, spare_ops=["SIN"], validation=None)
    (problem,) = resolver_gen.check(save(chain("SIN", dtype="int32")), resolver=output).problems
    assert "the kernel rejects (int32)" in problem.reason


def test_no_flag_is_offered_for_what_none_would_admit(save, tmp_path):
    resolver_gen.build(save(add()), tmp_path / "a.so", validation=None)
    report = resolver_gen.check(save(chain("FlexRelu", "NEG")), resolver=tmp_path / "a.so")
    assert report.lines_to_add == ("--op NEG:float32",)


def test_strict_fails_on_what_was_not_checked(save, tmp_path):
    model, flags = save(chain("Mine")), ("--custom-op", "Mine")
    tool(model, "-o", tmp_path / "a.so", *flags)
    tool("check", model, "--resolver", tmp_path / "a.so")
    report = tool_json("check", model, "--resolver", tmp_path / "a.so", "--strict", expect=1)
    assert (report["ok"], report["problems"]) == (False, [])
    tool("verify", tmp_path / "a.so", model, "--strict", expect=1)


@pytest.mark.parametrize(
    ("model", "flags", "expect"),
    [(add(), (), 0), (noise(), (), 1), (add(), ("--no-validate",), 1)],
    ids=["passed", "random", "not validated"],
)
def test_a_strict_build_is_written_only_if_it_passed(save, tmp_path, model, flags, expect):
    tool(save(model), "-o", tmp_path / "a.so", "--strict", *flags, expect=expect)
    assert (tmp_path / "a.so").exists() == (not expect)


def gives_stock_s_bits(module, content, xnnpack):
    try:
        interpreter = module.Interpreter(model_content=content)
        interpreter.allocate_tensors()
        found = stock.run(interpreter)
    except (ValueError, RuntimeError) as error:
        assert "Regenerate" in str(error)  # noqa: PT017
        assert "report this" not in str(error)  # noqa: PT017
        return False
    wanted = stock.run(stock.load(content, xnnpack))
    assert [each.tobytes() for each in found] == [each.tobytes() for each in wanted]
    return True


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.matrix
def test_it_says_yes_exactly_when_the_build_runs_the_model(save, tmp_path, seed, mode):
    rng, options = random.Random(seed), MODES[mode] | {"validation": None}
    first = save(random_model(seed), "first.tflite"), save(softmax(1.0), "softmax.tflite")
    contents = [*map(random_model, [seed, *rng.sample(range(100, 1000), 5)]), softmax(0.5)]
    others = [save(content, f"others/{n}.tflite") for n, content in enumerate(contents)]

    def admitted(spare, name):
        output = tmp_path / name / "resolver.py"
        resolver_gen.build(first, output, spare_ops=spare, **options)
        report, module = resolver_gen.check(others, resolver=output), load(output)
        refused = {problem.model for problem in report.problems}
        answers = [str(path) not in refused for path in others]
        assert answers == [gives_stock_s_bits(module, c, mode != "no-xnnpack") for c in contents]
        return answers, [shlex.split(line)[1] for line in report.lines_to_add]

    answers, flags = admitted([], "plain")
    assert {*answers} == {True, False}
    some = rng.sample(flags, len(flags) * 3 // 4)
    _, more = admitted(some, "some")
    assert admitted(some + more, "all") == ([True] * len(others), [])
