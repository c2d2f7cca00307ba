"""Signatures share interpreters, and each is still compared and named. Loads are counted."""

import sys

import numpy as np
import pytest
from support.tool import edit, run
from zoo import Graph, Spec

import resolver_gen
from resolver_gen import UnsupportedError, Validation, ValidationError
from resolver_gen.validate.process import Worker

pytestmark = pytest.mark.slow
FEW, MANY = 16, 40


def plain(g, number):
    return g.op("ADD", [g.input("float32", [4], "x"), g.constant([float(number)])], name="y")


def resizable(g, number):
    return g.op("NEG", [g.input("float32", [1], "x", dynamic=(0,))], name="y")


def needs_growth(g, number):
    x = g.input("float32", [1], "x", dynamic=(0,))
    return g.op("RESHAPE", [x, g.constant([16, -1])], Spec("float32", [16, 1]), name="y")


def never_resized(g, number):
    x = g.input("float32", [number + 2], "x", dynamic=(0,))
    return g.op("RESHAPE", [x, g.constant([number + 2])], Spec("float32", x.shape), name="y")


def variable(g):
    return g.op("VAR_HANDLE", [], Spec("resource"), shared_name="state")


def writes(g, number):
    x = g.input("float32", [4], "x")
    g.op("ASSIGN_VARIABLE", [variable(g), x], [])
    return g.op("NEG", [x], name="y")


def reads(g, number):
    x = g.input("float32", [1], "x", dynamic=(0,))
    state = g.op("READ_VARIABLE", [variable(g)], Spec("float32", [4]))
    return g.op("CONCATENATION", [x, state], Spec("float32", [5], dynamic=(0,)), name="y")


def reads_what_the_first_writes(g, number):
    return (reads if number else writes)(g, number)


def signatures(count, usual=plain, **others):
    """Signature N is named sN, and `others` may give it another body."""
    main = Graph()
    for number in range(count):
        g = main.subgraph() if number else main
        output = others.get(f"s{number}", usual)(g, number)
        content = (g.build if number == count - 1 else g.finish)(output, f"s{number}")
    return content


@pytest.fixture
def jobs(monkeypatch):
    """Each job loads the model once."""
    jobs, original = [], Worker.run

    def run(worker, scenario, **options):
        jobs.append(len(scenario.calls))
        return original(worker, scenario, **options)

    monkeypatch.setattr(Worker, "run", run)
    return jobs


@pytest.fixture
def build(save, tmp_path):
    def build(content, self_test=False, **options):
        modes = {"xnnpack": False, "self_test": self_test, "validation": Validation(**options)}
        return resolver_gen.build(save(content), tmp_path / "r.py", **modes).validation

    return build


@pytest.mark.real_cache
@pytest.mark.parametrize(
    ("body", "status", "outputs_each"),
    [
        (plain, "passed", 7),
        (needs_growth, "passed", 9),
        (never_resized, "partial", 7),
        (reads_what_the_first_writes, "passed", 7),
    ],
)
def test_more_signatures_take_no_more_loads(build, jobs, body, status, outputs_each):
    costs = []
    for count in (FEW, MANY):
        jobs.clear()
        report = build(signatures(count, body))
        assert (report.status, report.outputs >= outputs_each * count) == (status, True)
        costs.append((len(jobs), sum(jobs) / count))
    assert costs[1][0] <= costs[0][0] + FEW // 2
    assert costs[1][1] <= 1.5 * costs[0][1]


@pytest.mark.real_cache
def test_nor_do_they_with_your_inputs_or_in_a_check(build, jobs, save, tmp_path):
    loads = []
    for count in (FEW, MANY):
        jobs.clear()
        x = np.ones(4, np.float32)
        np.savez(inputs := tmp_path / "in.npz", x=x)
        np.savez(expected := tmp_path / "out.npz", **{f"s{n}/y": x + n for n in range(count)})
        report = build(signatures(count), inputs=inputs, expected=expected)
        assert f"{count} outputs as expected" in report.checked[-1]
        for given in (None, inputs):
            assert resolver_gen.check(save(signatures(count)), inputs=given).not_checked == ()
        loads.append(len(jobs))
    assert loads[0] == loads[1]


def sine(g, number):
    return g.op("SIN", [g.input("float32", [4], "x")], name="y")


@pytest.mark.parametrize(
    ("kernel", "message"),
    [("NEG", "output 's23/y', call"), ("LOGICAL_NOT", "failed on .* in the signature 's23'")],
)
def test_a_fault_in_one_signature_is_caught_and_named(slim_path, save, kernel, message):
    def negation(g, number):
        return g.op("LOGICAL_NOT", [g.input("bool", [4], "x")], name="y")

    content = signatures(MANY, s23=sine, s38=resizable, s39=negation)
    path = slim_path(content, xnnpack=False)
    edit(path, "Op.SIN, kernels.Register_SIN", f"Op.SIN, kernels.Register_{kernel}")
    with pytest.raises(ValidationError, match=message):
        resolver_gen.verify(path, save(content))


def impossible(g, number):
    return g.op("RESHAPE", [g.input("float32", [77]), g.input("int32", [2])])


def endless(g, number):
    condition, body = g.subgraph(), g.subgraph()
    x = condition.input("int32", [1])
    condition.finish(condition.op("EQUAL", [x, x], Spec("bool", [1])))
    body.finish(body.op("NEG", [body.input("int32", [1])]))
    loop = {"cond_subgraph_index": condition.index, "body_subgraph_index": body.index}
    return g.op("WHILE", [g.constant([1])], **loop)


@pytest.mark.parametrize("body", [impossible, endless])
def test_the_signature_that_stock_cannot_run_is_named(build, body):
    with pytest.raises(UnsupportedError, match="cannot run its signature 's22' on any generated"):
        build(signatures(MANY, s22=body), timeout=1)


def test_a_run_that_stock_fails_costs_only_that_signature(build):
    report = build(signatures(MANY, resizable, s22=never_resized))
    (gap,) = report.not_checked
    assert "on inputs resized to [48] in the signature 's22', since stock" in gap
    assert report.outputs >= build(signatures(MANY)).outputs + 2 * (MANY - 1)


def test_random_state_that_a_neighbour_leaves_hides_no_signature(build):
    def scrambles(g, number):
        start = g.subgraph()
        start.op("ASSIGN_VARIABLE", [variable(start), start.constant([0.0] * 4)], [])
        g.op("CALL_ONCE", [], [], init_subgraph_index=start.finish([]))
        noise = g.op("RANDOM_UNIFORM", [g.constant([4])], Spec("float32", [4]))
        g.op("ASSIGN_VARIABLE", [variable(g), noise], [])
        return plain(g, number)

    def shows(g, number):
        g.op("CALL_ONCE", [], [], init_subgraph_index=1)
        return g.op("READ_VARIABLE", [variable(g)], Spec("float32", [4]), name="y")

    assert build(signatures(FEW, s0=scrambles, s1=shows)).status == "passed"


@pytest.mark.parametrize("body", [plain, reads_what_the_first_writes])
def test_the_self_test_calls_every_signature(build, tmp_path, body):
    build(signatures(FEW, body), self_test=True)
    with np.load(tmp_path / "r_selftest.npz") as stored:
        assert all(f'"s{number}"' in str(stored["plan"]) for number in range(FEW))
    assert run(sys.executable, tmp_path / "r_selftest.py").stdout.startswith("OK")
