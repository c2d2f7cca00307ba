"""The test models are valid: stock LiteRT runs them all."""

import pytest
from ai_edge_litert import schema_py_generated as schema
from zoo import APPS, CASES, stock
from zoo.random_graphs import random_model

BUILTIN_NAMES = {
    code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()
}
STOCK_BUILTIN_COUNT = 172


def nodes(model):
    """The name of each node's op, over all subgraphs."""
    parsed = schema.ModelT.InitFromPackedBuf(model)
    names = [
        code.customCode.decode() if code.customCode else BUILTIN_NAMES[code.builtinCode]
        for code in parsed.operatorCodes
    ]
    return [names[op.opcodeIndex] for graph in parsed.subgraphs for op in graph.operators or []]


def assert_runs(model, xnnpack_only=False):
    for xnnpack in [True] if xnnpack_only else [True, False]:
        first, second = (stock.run(stock.load(model, xnnpack)) for _ in range(2))
        assert first[0].size
        assert [repr(output.tolist()) for output in first] == [
            repr(output.tolist()) for output in second
        ]


@pytest.mark.parametrize("name", APPS)
def test_app_runs(name):
    assert_runs(APPS[name]())


@pytest.mark.parametrize("name", APPS)
def test_another_seed_changes_only_the_weights(name):
    model, retrained = APPS[name](), APPS[name](seed=1)
    assert model == APPS[name](seed=0)
    assert model != retrained
    assert nodes(model) == nodes(retrained)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case_holds_its_op_and_runs(case):
    model = case.build()
    assert case.op in nodes(model)
    assert_runs(model, case.xnnpack_only)


def test_case_names_are_unique():
    assert len({case.name for case in CASES}) == len(CASES)


def test_cases_cover_every_stock_builtin():
    assert len({case.op for case in CASES} & set(BUILTIN_NAMES.values())) == STOCK_BUILTIN_COUNT


@pytest.mark.parametrize("seed", range(50))
def test_random_model_runs(seed):
    model = random_model(seed)
    assert model == random_model(seed)
    assert 3 <= len(nodes(model)) <= 10
    assert_runs(model)
