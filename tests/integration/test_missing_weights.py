"""A model whose weights are not in its file is never called sound, and the cause is named."""

import pytest
from support.tool import tool, tool_json
from zoo import Graph, Spec

import resolver_gen
from resolver_gen.model.reader import read_model
from resolver_gen.model.signatures import narrowed
from resolver_gen.model.variables import reads_of_unset_variables

HANDLE, VECTOR = Spec("resource"), Spec("float32", [4])
UNSET = "a variable that no node assigns"


@pytest.mark.slow
@pytest.mark.parametrize("command", [["-o", "r.py"], ["-o", "r.cc"], ["check"], ["--no-validate"]])
def test_external_weights_are_named_as_the_cause(save, tmp_path, command):
    g = Graph()
    weights = g.external(Spec("float32", [4, 4]), "w.bin")
    model = save(g.build(g.op("FULLY_CONNECTED", [g.input("float32", [1, 4]), weights, None])))
    refused = command[-1] in ("r.py", "check")
    done = tool(*command, model, cwd=tmp_path, expect=int(refused))
    assert "external buffer 'w.bin'" in done.stdout + done.stderr
    assert "--inputs" not in done.stdout + done.stderr


def handle(g, name):
    return g.op("VAR_HANDLE", [], HANDLE, shared_name=name)


def read(g, variable, name):
    return g.op("READ_VARIABLE", [variable], VECTOR, name=name)


def assign(g, variable):
    g.op("ASSIGN_VARIABLE", [variable, g.constant(VECTOR)], [])


def without_weights():
    g = Graph()
    return g.build(g.op("ADD", [g.input(VECTOR), read(g, handle(g, "bias"), "bias")]))


def unset(model):
    return [node.name for node in reads_of_unset_variables(model)]


def reread(content):
    return read_model(content, "model.tflite", "model")


def test_check_refuses_a_model_that_lost_its_variables(save):
    (problem,) = resolver_gen.check(save(without_weights())).problems
    assert (problem.op, problem.name) == ("READ_VARIABLE", "bias")
    assert UNSET in problem.reason


@pytest.mark.slow
def test_a_build_names_the_lost_variables_as_the_cause(save, tmp_path):
    """Stock runs it with XNNPACK, on uninitialised memory, and fails without."""
    model = save(without_weights())
    report = tool_json(model, cwd=tmp_path)
    assert report["validation"]["status"] != "passed"
    assert any(UNSET in warning and "model.export" in warning for warning in report["warnings"])
    said = tool(model, "--no-xnnpack", cwd=tmp_path, expect=1).stderr
    assert UNSET in said
    assert "--inputs" not in said


def in_a_loop(g, step):
    """Carry the handles of the variables `a` and `b`."""
    carried = [Spec("bool"), HANDLE, HANDLE]
    condition, body = g.subgraph(), g.subgraph()
    goes_on, _, _ = map(condition.input, carried)
    condition.finish(goes_on)
    _, *handles = map(body.input, carried)
    body.finish([body.constant(False), *step(body, *handles)])
    starts = [g.constant(True), handle(g, "a"), handle(g, "b")]
    callees = {"cond_subgraph_index": condition.index, "body_subgraph_index": body.index}
    g.op("WHILE", starts, carried, **callees)


def assigned_nowhere(g):
    pass


def assigned_at_the_start(g):
    start = g.subgraph()
    assign(start, handle(start, "a"))
    g.op("CALL_ONCE", [], [], init_subgraph_index=start.finish([]))


def assigned_in_a_loop(g):
    def step(body, a, b):
        assign(body, a)
        read(body, b, "b in the loop")
        return a, b

    in_a_loop(g, step)


def swapped_in_a_loop(g):
    def step(body, a, b):
        assign(body, a)
        return b, a

    in_a_loop(g, step)


def assigned_in_a_branch(g):
    then, otherwise = g.subgraph(), g.subgraph()
    assign(then, then.input(HANDLE))
    otherwise.input(HANDLE)
    branches = {"then_subgraph_index": then.finish([]), "else_subgraph_index": otherwise.finish([])}
    g.op("IF", [g.input("bool", [1]), handle(g, "b")], [], **branches)


def chosen_by_a_case(g):
    branch = g.subgraph()
    branches = [branch.finish(handle(branch, "a"))]
    assign(g, g.op("STABLEHLO_CASE", [g.input("int32")], HANDLE, branch_subgraph_indices=branches))


def given_to_a_custom_op(g):
    g.custom("Restore", [handle(g, "b")], [])


@pytest.mark.parametrize(
    ("before", "wanted"),
    [
        (assigned_nowhere, ["a", "b"]),
        (assigned_at_the_start, ["b"]),
        (assigned_in_a_loop, ["b", "b in the loop"]),
        (swapped_in_a_loop, []),
        (assigned_in_a_branch, ["a"]),
        (chosen_by_a_case, ["b"]),
        (given_to_a_custom_op, ["a"]),
    ],
)
def test_only_a_variable_that_nothing_can_assign_is_blamed(before, wanted):
    before(g := Graph())
    assert unset(reread(g.build([read(g, handle(g, name), name) for name in "ab"]))) == wanted


def test_a_signature_that_is_left_out_may_assign_it():
    g = Graph()
    restore = g.subgraph()
    assign(restore, handle(restore, "a"))
    restore.finish(restore.input(VECTOR), signature="restore")
    model = reread(g.build(read(g, handle(g, "a"), "a"), signature="infer"))
    assert unset(model) == unset(narrowed(model, ["infer"])) == []
