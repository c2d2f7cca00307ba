"""What may differ between two runtimes or CPUs, and what may not."""

import numpy as np
import pytest
from support.bench import model_of
from support.models import chain
from zoo import APPS, Graph, Spec, layers

from resolver_gen import ValidationError
from resolver_gen.validate import compare
from resolver_gen.validate.rounding import QUANTIZED_LAYERS, magnifier_behind
from resolver_gen.validate.scenario import Call, Scenario, main_entry


def scenario_of(content):
    model = model_of(content)
    return Scenario(model, "some inputs", [Call(main_entry(model), [])])


def test_a_dequantized_output_may_move_by_three_of_its_steps():
    scenario = scenario_of(APPS["int8_with_float_ends"]())
    step = np.float32(scenario.model.subgraphs[0].nodes[-1].inputs[0].scale)
    wanted = {(0, 0): np.float32([1, 7]) * step}
    assert compare.require_close(scenario, {(0, 0): np.float32([4, 10]) * step}, wanted, "") == {}
    assert compare.require_close(scenario, {(0, 0): np.float32([5, 7]) * step}, wanted, "")
    assert compare.beyond(scenario, {(0, 0): wanted[0, 0] + step}, wanted, compare.STORED_OUTPUTS)


def test_only_what_follows_a_choice_is_a_warning():
    g = Graph()
    scores = g.op("LOGISTIC", g.input("float32", [4]), name="scores")
    best = g.op("ARG_MAX", [scores, g.constant(0)], Spec("int32", []), output_type="int32")
    scenario = scenario_of(g.build([scores, g.op("NEG", best, name="label")]))
    wanted = {(0, 0): np.float32([0.1, 0.2, 0.7, 0.7]), (0, 1): np.int32(-2)}
    warnings = compare.require_close(scenario, wanted | {(0, 1): np.int32(-3)}, wanted, "right")
    assert "It follows ARG_MAX" in warnings[0, 1]
    with pytest.raises(ValidationError, match="'scores'"):
        compare.require_close(scenario, wanted | {(0, 0): wanted[0, 0] * 2}, wanted, "right")


def layers_of(dtype, depth, style=layers.PLAIN):
    g = Graph()
    x = g.input(dtype, [1, 8])
    for _ in range(depth):
        x = layers.dense(g, x, 8, style)
    return g.build(x)


@pytest.mark.parametrize(
    ("content", "wanted"),
    [
        (layers_of("int8", 1), None),
        (layers_of("int8", 2), QUANTIZED_LAYERS),
        (layers_of("float32", 9), None),
        (APPS["mlp_hybrid"](), QUANTIZED_LAYERS),
        (chain("ROUND"), None),
        (chain("EXP", "ROUND", "NEG"), "ROUND"),
    ],
    ids=range(6),
)
def test_what_can_magnify_rounding(content, wanted):
    model = model_of(content)
    assert magnifier_behind(model, model.subgraphs[0].outputs[0]) == wanted
