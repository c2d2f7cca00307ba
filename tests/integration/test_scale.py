"""Huge weights and huge graphs. Work is counted, not timed: `benchmarks/scale.py` has the times."""

import cProfile
import pstats
import resource

import pytest
from support.large import cost, long_chain, write_with_weights
from support.tool import tool
from zoo import Graph

import resolver_gen

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("arguments", [["inspect"], ["--no-validate", "--no-xnnpack"]])
def test_memory_does_not_grow_with_the_weights(tmp_path, arguments):
    peaks = []
    for size in (300_000_000, 3_000_000_000):
        write_with_weights(tmp_path / "huge.tflite", size)
        peaks.append(cost(*arguments, "huge.tflite", cwd=tmp_path)[1])
    assert peaks[1] < 1.05 * peaks[0] < 250_000_000


def test_work_grows_in_line_with_the_nodes(save, tmp_path):
    calls = []
    for count in (3_000, 30_000):
        model = save(long_chain(count))
        with cProfile.Profile() as profile:
            assert resolver_gen.inspect(model)[0].ops[0].count == count
            resolver_gen.build(model, tmp_path / "r.py", xnnpack=False, validation=None)
        calls.append(pstats.Stats(profile).total_calls)
    assert calls[1] < 10 * calls[0]


@pytest.mark.parametrize("command", ["build", "check"])
def test_a_tensor_too_big_to_allocate_is_refused_under_a_memory_cap(save, tmp_path, command):
    g = Graph()
    model = save(g.build(g.op("ABS", [g.input("float32", [1 << 20, 1 << 20], "vast")])))
    cap = lambda: resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))  # noqa: E731
    done = tool(
        command, model, cwd=tmp_path, expect=2, preexec_fn=cap, env={"OPENBLAS_NUM_THREADS": "1"}
    )
    assert "'vast' has the shape [1048576, 1048576]" in done.stderr
