"""`--signature` keeps only what those signatures reach."""

import numpy as np
import pytest
from support.models import add, chain
from support.tool import load, tool, tool_json
from zoo import CASES, Graph, Spec, layers

import resolver_gen
from resolver_gen import InputError, UnsupportedError
from resolver_gen.model.callees import CALLEES
from resolver_gen.shipped.c_client import CClient

pytestmark = pytest.mark.slow
X = np.ones([1, 4], np.float32)


def infer(g, op="TANH"):
    branches = []
    for each in (op, "NEG"):
        branch = g.subgraph()
        branches.append(branch.finish(branch.op(each, [branch.input("float32", [1, 4])])))
    inputs = [g.constant([True]), g.input("float32", [1, 4], "x")]
    return g.op("IF", inputs, Spec("float32", [1, 4], name="y"), then_subgraph_index=branches[0],
                else_subgraph_index=branches[1])  # fmt: skip


def train(g):
    """It has a Flex op, an op with options, and an op of `infer` in another type."""
    x = g.custom("FlexReluGrad", [g.input("float32", [1, 4], "x")])
    image = layers.conv(g, g.input("float32", [1, 4, 4, 2], "image"), 2)
    return [x, image, g.op("TANH", [g.input("int8", [1, 4], "q")])]


def trainable(first="infer", op="TANH"):
    main = Graph()
    other = main.subgraph()
    parts = {"infer": lambda g: infer(g, op), "train": train}
    (second,) = parts.keys() - {first}
    other.finish(parts[second](other), second)
    return main.build(parts[first](main), first)


def train_inputs(runner):
    return {
        name: np.zeros(d["shape"], d["dtype"]) for name, d in runner.get_input_details().items()
    }


def test_the_error_names_the_signature_and_the_way_out(save, tmp_path):
    with pytest.raises(UnsupportedError, match="with --signature infer\\.") as caught:
        resolver_gen.build(save(trainable()), tmp_path / "resolver.py")
    assert "(signature 'train'): FlexReluGrad" in str(caught.value)
    assert [problem.signatures for problem in caught.value.problems] == [("train",)]


@pytest.mark.parametrize("first", ["infer", "train"])
@pytest.mark.parametrize("flags", [(), ("--no-fallback",), ("--no-xnnpack",)], ids=str)
def test_the_kept_one_runs_and_another_says_to_regenerate(save, tmp_path, first, flags):
    model, output = save(trainable(first)), tmp_path / "resolver.py"
    report = tool_json(model, "-o", output, "--signature", "infer", *flags)
    assert [op["name"] for op in report["ops"]] == ["IF", "NEG", "TANH"]
    assert (report["validation"]["status"], report["warnings"]) == ("passed", [])
    assert "leaves out train, which was not run" in report["validation"]["not_checked"][0]
    interpreter = load(output).Interpreter(model_path=str(model))
    interpreter.allocate_tensors()
    runner = interpreter.get_signature_runner("train")
    with pytest.raises(
        RuntimeError, match="Regenerate it with resolver-gen, with that --signature"
    ):
        runner(**train_inputs(runner))
    assert interpreter.get_signature_runner("infer")(x=X)["y"] == pytest.approx(np.tanh(X), 1e-3)


@pytest.mark.parametrize("first", ["infer", "train"])
def test_a_c_library_and_the_commands_that_read_it(save, tmp_path, first):
    model, output = save(trainable(first)), tmp_path / "a.so"
    assert resolver_gen.build(model, output, signatures=["infer"]).validation.status == "passed"
    with pytest.raises(RuntimeError, match="with that --signature"):
        CClient(str(output), str(model)).call("train", [], [])
    assert resolver_gen.verify(output, model).status == "passed"
    assert resolver_gen.check(model, resolver=output).problems == ()
    assert resolver_gen.inspect_build(output)[0].signatures == ("infer",)
    newer = save(trainable(first, op="SIN"), "newer.tflite")
    (problem,) = resolver_gen.check(newer, resolver=output).problems
    assert (problem.op, problem.signatures) == ("SIN", ("infer",))
    with pytest.raises(RuntimeError, match=r"'SIN'.*Regenerate"):
        CClient(str(output), str(newer))


# Stock's STABLEHLO_CASE takes every subgraph for a branch, so it runs beside no other signature.
@pytest.mark.parametrize("op", sorted(CALLEES.keys() & {c.op for c in CASES} - {"STABLEHLO_CASE"}))
def test_the_shim_follows_every_kind_of_call(save, tmp_path, op):
    from ai_edge_litert import schema_py_generated as schema

    g = Graph()
    g.model = schema.ModelT.InitFromPackedBuf(next(c for c in CASES if c.op == op).build())
    g.table, other = g.model.subgraphs[0], g.subgraph()
    g.model.signatureDefs = []
    other.finish(train(other), "train")
    content = g.build([Spec("bool", index=index) for index in g.table.outputs], "infer")
    report = resolver_gen.build(save(content), tmp_path / "a.so", signatures=["infer"])
    assert report.validation.status == "passed"


def test_a_model_without_the_key_stays_whole(save, tmp_path):
    models = save(trainable()), save(add(), "add.tflite")
    report = resolver_gen.build(models, tmp_path / "a.so", signatures=["infer"])
    assert ("ADD" in [op.name for op in report.ops], report.validation.status) == (True, "passed")


def test_with_a_custom_op_validation_runs_the_other_signatures(save, tmp_path):
    model, output = save(trainable()), tmp_path / "resolver.py"
    report = resolver_gen.build(model, output, custom_ops=["FlexReluGrad"]).validation
    assert (report.status, report.outputs > 0) == ("partial", True)
    assert "not run in the signature 'train', since only your" in report.not_checked[0]


def test_wrong_keys(save, tmp_path):
    with pytest.raises(InputError, match=r"Infr: no model has it. The nearest are infer, train"):
        resolver_gen.size(save(trainable()), signatures=["Infr"])
    said = tool(save(trainable()), "--signature", "infer", "-o", tmp_path / "a.cc", expect=2).stderr
    assert "--signature has no meaning with --format cpp" in said
    tool("check", save(trainable()), "--signature", "infer")


def test_check_knows_which_signatures_a_build_left_out(save, tmp_path):
    main = Graph()
    other = main.subgraph()
    other.finish(other.op("NEG", [other.input("float32", [4], "x")]), "neg")
    model = save(main.build(main.op("ABS", [main.input("float32", [4], "x")]), "abs"))
    options = {"xnnpack": False, "validation": None}
    resolver_gen.build(
        model, build := tmp_path / "a.so", signatures=["abs"], spare_ops=["NEG"], **options
    )
    (problem,) = resolver_gen.check(model, resolver=build, signatures=["neg"]).problems
    assert "leaves out its signature 'neg'" in problem.reason
    assert (
        "leaves out the signatures neg" in resolver_gen.check(model, resolver=build).not_checked[0]
    )
    report = resolver_gen.check(model, resolver=build, signatures=["abs"])
    assert report.problems == report.not_checked == ()
    # A build with no --signature refuses the whole model for any op that it lacks.
    resolver_gen.build(save(chain("ABS"), "abs.tflite"), build, **options)
    assert resolver_gen.check(model, resolver=build, signatures=["abs"]).problems[0].op == "NEG"
