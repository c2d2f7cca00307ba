"""`check --runtime`, `inspect` and `size`."""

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
