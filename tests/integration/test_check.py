"""`check --runtime`, `inspect` and `size`."""

import pytest
from support.models import add, chain
from support.tool import tool, tool_json
from zoo import APPS, Graph, Spec

import resolver_gen


def test_check_reports_every_node_that_the_real_kernels_reject(save):
    g = Graph()
    flag, number = g.input("bool", [4]), g.input("float32", [4])
    outputs = [
        g.op("SIN", [flag], name="wrong type"),
        g.op("ABS", [number], name="fine"),
        g.op("ADD", [number], name="wrong count"),
        g.op("NEG", [number], version=9, name="wrong version"),
    ]
    problems = tool_json("check", save(g.build(outputs)), expect=1)["problems"]
    assert [(p["subgraph"], p["node"], p["name"], p["op"]) for p in problems] == [
        (0, 0, "wrong type", "SIN"), (0, 2, "wrong count", "ADD"), (0, 3, "wrong version", "NEG"),
    ]  # fmt: skip
    assert "rejects (bool) -> (bool)" in problems[0]["reason"]
    assert "NumInputs" in problems[1]["reason"]
    assert "needs version 9, but LiteRT" in problems[2]["reason"]


def test_check_looks_into_a_branch_that_no_run_takes(save):
    g = Graph()
    for op in ("NEG", "FLOOR"):
        branch = g.subgraph()
        branch.finish(branch.op(op, [branch.input("int32", [2])], name=op.lower()))
    operands = [g.constant([True]), g.input("int32", [2])]
    model = g.build(
        g.op("IF", operands, Spec("int32", [2]), then_subgraph_index=1, else_subgraph_index=2)
    )
    assert [(p.subgraph, p.name) for p in resolver_gen.check(save(model)).problems] == [
        (2, "floor")
    ]


def without_rank(g, tensor):
    vars(g.table.tensors[tensor.index]).update(shape=[], hasRank=False)
    return tensor


def reshaped(g, x):
    return g.op("RESHAPE", [x, g.constant([3, 4])], x.like([3, 4]), name="y")


def pooled(g, x):
    sizes = dict.fromkeys(["stride_w", "stride_h", "filter_width", "filter_height"], 1)
    return g.op("MAX_POOL_2D", [x], x.like([1, 2, 2, 3]), name="y", **sizes)


def cumulated(g, x):
    return g.op("CUMSUM", [x, g.constant(1)], x.like([3, 4]), name="y")


def unranked(g, x):
    g.custom("FlexMine", [x])
    return g, without_rank(g, g.op("NEG", [x]))


def computed_elsewhere(g, x):
    return g, g.custom("FlexMine", [x], x.like([1]))


def computed_from_that(g, x):
    return g, g.op("NEG", [computed_elsewhere(g, x)[1]])


def passed_to_a_branch(g, x):
    operands = [g.constant([True]), computed_elsewhere(g, x)[1]]
    g.finish(g.op("IF", operands, x.like([3, 4]), then_subgraph_index=1, else_subgraph_index=1))
    branch = g.subgraph()
    return branch, branch.input(x.like([1]))


def returned_by_a_branch(g, x):
    branch = g.subgraph()
    branch.finish(computed_elsewhere(branch, branch.input(x.like()))[1])
    operands = [g.constant([True]), x]
    return g, g.op("IF", operands, x.like([1]), then_subgraph_index=1, else_subgraph_index=1)


def kept_in_a_variable(g, x):
    handle = g.op("VAR_HANDLE", [], Spec("resource"), shared_name="v")
    g.op("ASSIGN_VARIABLE", [handle, computed_elsewhere(g, x)[1]], [])
    return g, g.op("READ_VARIABLE", [handle], x.like([1]))


def checked(save, source, user, dtype="float32", **options):
    g = Graph()
    g, tensor = source(g, g.input(dtype, [1, 2, 2, 3]))
    model = save(g.build(user(g, tensor)))
    return resolver_gen.check(model, custom_ops=["FlexMine"], **options)


@pytest.mark.slow
@pytest.mark.parametrize("user", [reshaped, pooled, cumulated])
@pytest.mark.parametrize(
    "source",
    [
        *(unranked, computed_elsewhere, computed_from_that),
        *(passed_to_a_branch, returned_by_a_branch, kept_in_a_variable),
    ],
)
def test_a_node_is_not_blamed_for_a_shape_that_the_file_does_not_know(save, source, user):
    report = checked(save, source, user, xnnpack=user is reshaped)
    assert report.problems == ()
    assert "'y'" in report.not_checked[1]
    assert "is known only in a run" in report.not_checked[1]


@pytest.mark.parametrize("user", [pooled, lambda g, x: g.op("SIN", [x], name="y")])
@pytest.mark.parametrize("source", [unranked, computed_elsewhere])
def test_a_type_is_rejected_even_where_the_shape_is_unknown(save, source, user):
    (problem,) = checked(save, source, user, "int64").problems
    assert (problem.name, "type" in problem.reason.lower()) == ("y", True)


def test_a_known_shape_is_still_judged_beside_an_op_that_cannot_run(save):
    def beside(g, x):
        computed_elsewhere(g, x)
        return g, g.input("float32", [])

    assert [problem.name for problem in checked(save, beside, reshaped).problems] == ["y"]


def test_a_branch_is_not_blamed_for_an_unknown_rank_in_a_model_that_runs(save):
    def in_a_branch(g, x):
        operands = [g.constant([True]), x]
        g.finish(g.op("IF", operands, x.like([3, 4]), then_subgraph_index=1, else_subgraph_index=1))
        branch = g.subgraph()
        return branch, without_rank(branch, branch.op("NEG", [branch.input(x.like())]))

    assert checked(save, in_a_branch, reshaped).problems == ()


@pytest.mark.usefixtures("micro_interpreter")
def test_micro_takes_the_file_s_shapes_unless_the_op_itself_may_set_them(save):
    assert checked(save, computed_elsewhere, reshaped, runtime="micro").problems == ()
    report = checked(save, computed_from_that, reshaped, runtime="micro")
    assert [problem.name for problem in report.problems] == ["y"]


def test_check_passes_good_models(save, tmp_path):
    for name, app in APPS.items():
        save(app(), f"{name}.tflite")
    assert tool("check", tmp_path).stdout.startswith("No problems against LiteRT")


def test_check_knows_tflite_runtime_2_14(save):
    model = save(chain("LOGISTIC", "DILATE"))
    output = tool("check", model, "--runtime", "tflite-2.14", expect=1).stdout
    assert "DILATE: tflite-runtime 2.14 has no kernel" in output
    assert "LOGISTIC" not in output
    assert "Not checked  operand types" in output


def test_check_for_micro(save):
    assert resolver_gen.check(save(add("int8")), runtime="micro").problems == ()
    assert [p.op for p in resolver_gen.check(save(chain("GELU")), runtime="micro").problems] == [
        "GELU"
    ]


def test_inspect(save):
    models = [
        save(chain("ABS", "ABS", "FlexErf", "my:op", version=2), "a.tflite"),
        save(APPS["loop"]()),
    ]
    first, second = tool_json("inspect", *models)["models"]
    assert [
        (op["name"], op["kind"], op["versions"], op["count"], op["types"]) for op in first["ops"]
    ] == [
        ("ABS", "builtin", [2], 2, ["float32"]),
        ("FlexErf", "flex", [2], 1, ["float32"]),
        ("my:op", "custom", [2], 1, ["float32"]),
    ]
    assert (first["inputs"][0]["name"], first["inputs"][0]["shape"]) == ("x", [1, 4])
    assert {"WHILE", "LESS"} <= {op["name"] for op in second["ops"]}
    text = tool("inspect", save(APPS["two_signatures"]())).stdout
    assert text.count("Signature") == 2
