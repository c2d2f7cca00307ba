"""A typed registration is used only where it equals the generic one on every board."""

import re

import pytest
from zoo import CASES, Graph, Spec, layers
from zoo.layers import Weights

import resolver_gen
from resolver_gen.manifest import manifest


def conv(dtype="int8", shape=(1, 6, 6, 2), layer=layers.conv, dilation=(1, 1), **style):
    g = Graph()
    factors = {"dilation_h_factor": dilation[0], "dilation_w_factor": dilation[1]}
    return g.build(layer(g, g.input(dtype, shape), 2, style=Weights(**style), **factors))


def svdf(time_type):
    g = Graph()
    x = g.input("int8", [1, 4])
    weights = [layers.weights(g, dtype, [2, 4]) for dtype in ("int8", time_type)]
    inputs = [x, *weights, g.constant([1, 2]), g.variable(Spec(time_type, [1, 8]))]
    return g.build(g.op("SVDF", inputs, x.like([1, 2]), rank=1))


def lstm(dtype):
    g = Graph()
    x = g.input(dtype, [1, 2, 4])
    weights = [layers.weights(g, "int8", [4, 4]) for _ in range(8)]
    return g.build(g.op("UNIDIRECTIONAL_SEQUENCE_LSTM", [x, *weights]))


def transpose(rank):
    g = Graph()
    return g.build(layers.transpose(g, g.input("int8", [2] * rank), [*range(rank)][::-1]))


def case(name):
    return next(case for case in CASES if case.name == name).build()


EQUAL = [
    ("CONV_2D_INT8", conv()),
    ("CONV_2D_INT16", conv("int16", per_channel=True)),
    ("CONV_2D_INT4", case("CONV_2D-int8-int4_per_channel")),
    ("DEPTHWISE_CONV_2D_INT8", conv(layer=layers.depthwise, dilation=(2, 2), per_channel=True)),
    ("FULLY_CONNECTED_INT8", case("FULLY_CONNECTED-int8-per_channel")),
    ("SVDF_INT8", svdf("int16")),
    ("TRANSPOSE_INT8", transpose(4)),
]
DIFFERENT = [
    ("CONV_2D_INT8", conv(dilation=(2, 1)), "ignores dilation"),
    ("CONV_2D_INT8", conv(dilation=(1, 2)), "ignores dilation"),
    ("CONV_2D_INT8", conv(per_channel=True), "per-channel"),
    ("CONV_2D_INT8", conv(shape=(1, 6, 5, 2)), "not square"),
    ("CONV_2D_INT16", conv("int16", bias="int32"), "bias as int64"),
    ("CONV_2D_INT16", conv("int16", bias=False), "without a bias"),
    ("SVDF_INT8", svdf("int8"), "weights as int16"),
    ("TRANSPOSE_INT8", transpose(5), "4 axes"),
    ("UNIDIRECTIONAL_SEQUENCE_LSTM_INT8", lstm("int8"), "aborts"),
    ("UNIDIRECTIONAL_SEQUENCE_LSTM_INT16", lstm("int16"), "aborts"),
]


def each(rows):
    return pytest.mark.parametrize("row", rows, ids=[row[0] for row in rows])


@pytest.fixture
def chosen(save, tmp_path):
    def chosen(*contents):
        models = [save(content, f"{index}.tflite") for index, content in enumerate(contents)]
        resolver_gen.write_micro(models, tmp_path / "resolver.h", validation=None)
        return re.findall(r"Register_(\w+)", (tmp_path / "resolver.h").read_text())

    return chosen


@pytest.fixture
def check(save):
    def check(name, model):
        op = next(op for op in manifest().ops if f"Register_{name}" in op.micro_typed.values())
        source = f"MicroMutableOpResolver<1> ops;\nops.{op.micro}(tflite::Register_{name}());"
        return resolver_gen.check(save(model), resolver=save(source, "ops.cc"))

    return check


@each(EQUAL)
def test_one_that_is_equal_is_chosen_and_passes(chosen, check, row):
    name, model = row
    assert chosen(model) == [name]
    report = check(name, model)
    assert (report.problems, report.warnings) == ((), ())


@each(DIFFERENT)
def test_one_that_differs_on_some_board_is_not_chosen(chosen, row):
    assert chosen(row[1]) == []


@each(DIFFERENT)
def test_one_that_differs_on_some_board_is_a_warning(check, row):
    name, model, reason = row
    report = check(name, model)
    (warning,) = report.warnings
    assert re.search(f"line 2: Register_{name} .*model.tflite.*{reason}", warning)
    assert report.problems == ()


def test_one_node_that_differs_is_enough(chosen):
    assert chosen(conv(), conv(dilation=(2, 2))) == []


def test_one_for_other_types_is_a_problem_and_no_warning(check):
    report = check("CONV_2D_INT8", conv("int16", per_channel=True))
    assert "for other types only" in report.problems[0].reason
    assert report.warnings == ()
