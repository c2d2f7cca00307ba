"""Every kernel, linked alone with all the cuts that its model allows, against stock."""

import pytest
from support.bench import stock_release
from zoo import APPS, CASES
from zoo.random_graphs import random_model

from resolver_gen.manifest import LITERT_RELEASES, manifest

MODES = [pytest.param(True, id="xnnpack"), pytest.param(False, id="builtin")]


BY_OP = {op: [case for case in CASES if case.op == op] for op in sorted({c.op for c in CASES})}
QUICK_OPS = {"HASHTABLE_FIND", "IF"}


def test_every_op_of_the_runtime_has_a_model():
    release = stock_release().release.manifest_key
    ops = {op.name for op in manifest().ops if release in op.versions or op.xnnpack}
    assert ops - BY_OP.keys() == set()


@pytest.mark.parametrize(
    "op", [pytest.param(op, marks=[pytest.mark.slow] * (op not in QUICK_OPS)) for op in BY_OP]
)
@pytest.mark.matrix
def test_kernel_matches_stock_in_every_type_and_mode(bench, subtests, op):
    older = bench.release.version != LITERT_RELEASES[-1]
    for index, case in enumerate(BY_OP[op]):
        for xnnpack in [True] if case.xnnpack_only else [True, False]:
            with subtests.test(case.name, xnnpack=xnnpack):
                if older and not bench.stock_runs(case.build(), xnnpack):
                    pytest.skip("this release cannot run it")
                # Where XNNPACK takes nothing, one case is enough to show that it declines.
                bench.compare_once(case.build(), xnnpack, only_if_delegated=xnnpack and index > 0)
                # One case of each op also goes through every scenario of a real validation.
                if index == 0 and xnnpack == case.xnnpack_only:
                    assert bench.compare(case.build(), xnnpack) > 0


@pytest.mark.parametrize("xnnpack", MODES)
@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.slow] * (i >= 4)) for i, n in enumerate(APPS)]
)
@pytest.mark.matrix
def test_app_matches_stock(bench, name, xnnpack):
    assert bench.compare(APPS[name](), xnnpack) > 0


@pytest.mark.parametrize("xnnpack", MODES)
@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=[pytest.mark.slow] * (seed >= 3)) for seed in range(60)]
)
@pytest.mark.matrix
def test_random_graph_matches_stock(bench, seed, xnnpack):
    assert bench.compare(random_model(seed), xnnpack) > 0
