"""`check --runtime`, `inspect` and `size`."""

import pytest
from support.models import add, chain
from support.tool import tool, tool_json
from zoo import APPS, Graph, Spec

import resolver_gen
from resolver_gen.link.input.shared_object import SharedObject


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


def test_size_accounts_for_every_byte_of_the_build(save, tmp_path):
    model = save(chain("TANH", "LOGISTIC"))
    report = tool_json("size", model)
    parts = {part["name"]: part for part in report["parts"]}
    built = resolver_gen.build(model, tmp_path / "resolver.py", validation=None)
    assert sum(part["bytes"] for part in parts.values()) == report["bytes"] == built.footprint.bytes
    assert 0 < parts["TANH"]["bytes"] < parts["TANH"]["alone"] < parts["XNNPACK"]["bytes"]
    text = tool("size", model, "--no-xnnpack").stdout
    assert "####" in text
    assert "XNNPACK" not in text


def test_why_gives_the_chain_that_keeps_a_function(save):
    model = save(APPS["cnn_float"]())
    chain, *_ = resolver_gen.size(model, xnnpack=False, why="conv::EvalFloat").chains
    assert "Register_" in chain[0]
    assert "conv::EvalFloat" in chain[-1]
    with pytest.raises(resolver_gen.InputError, match="keeps no function"):
        resolver_gen.size(model, xnnpack=False, why="conv::EvalQuantized")


def test_the_link_map_traces_an_address(save, tmp_path):
    tool(save(add()), "-o", tmp_path / "r.py", "--no-validate", "--link-map", tmp_path / "r.map")
    address = SharedObject(next(tmp_path.glob("*.so")).read_bytes()).exports["Register_ADD"]
    (line,) = (
        line
        for line in (tmp_path / "r.map").read_text().splitlines()
        if line.startswith(f"{address:#010x}")
    )
    assert line.endswith("tflite::ops::builtin::Register_ADD()")
