"""Models with unusual operand types are refused at load or match stock. None reaches a cut."""

import pytest
from zoo import Graph, Quant, Spec, layers

pytestmark = pytest.mark.slow


def conv(weights):
    g = Graph()
    # The float kernel reads narrow weights as floats, and so runs on into this constant.
    g.constant([0.0] * 256)
    x = g.input("float32", [1, 4, 4, 2])
    return g.build(layers.conv(g, x, 2, style=layers.Weights(weights)))


def dense(data, output):
    g = Graph()
    return g.build(layers.dense(g, g.input(data, [2, 16]), 4, output=Spec(output).widened(8)))


def dequantized_weights(declared):
    """DEQUANTIZE gives float32, whatever type the model declares for its output."""
    g = Graph()
    stored = g.constant(Spec("int8", [4, 16]))
    weights = g.op("DEQUANTIZE", stored, Spec(declared, stored.shape), version=2)
    x = g.input("float32", [2, 16])
    return g.build(g.op("FULLY_CONNECTED", [x, weights, None], x.like([2, 4])))


def gathered_weights(stored):
    """GATHER gives the type of its first input, though the model declares float32."""
    g = Graph()
    table = g.constant(Spec(stored, [6, 16], Quant(1 / 128)))
    weights = g.op(
        "GATHER", [table, g.constant([0, 1, 2, 3])], Spec("float32", [4, 16], table.quant)
    )
    x = g.input("float32", [2, 16])
    return g.build(g.op("FULLY_CONNECTED", [x, weights, None], x.like([2, 4])))


# The model of a build, a model that needs more, and the trait for which it is refused.
PAIRS = {
    "uint4 weights": (conv("int4"), conv("uint4"), "uint4 weights"),
    "int2 weights": (conv("int4"), conv("int2"), "int2 weights"),
    "widening": (dense("int16", "int16"), dense("int8", "int16"), "int8"),
    "fixed type": (dequantized_weights("float32"), dequantized_weights("int8"), "not float32"),
    "input's type": (gathered_weights("float32"), gathered_weights("int8"), "not as input 0"),
}


@pytest.mark.parametrize("name", PAIRS)
def test_a_build_for_other_types_refuses_it(slim, name):
    built_for, model, trait = PAIRS[name]
    with pytest.raises(ValueError, match=f"{trait}.*Regenerate"):
        slim(built_for, xnnpack=False).Interpreter(model_content=model)


@pytest.mark.parametrize("xnnpack", [True, False])
@pytest.mark.parametrize("name", PAIRS)
@pytest.mark.matrix
def test_its_own_build_matches_stock(bench, name, xnnpack):
    assert bench.compare(PAIRS[name][1], xnnpack) > 0
