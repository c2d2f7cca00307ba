"""What `unflex` keeps, refuses and reports."""

import gc
import io
import random
import weakref
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from support.flex import flex, interpreters, rewrite, rewritten
from support.models import chain
from support.tool import CORPUS, tool, tool_json
from zoo import Graph, Spec

import resolver_gen
from resolver_gen import InputError, UnsupportedError, Validation, ValidationError
from resolver_gen.flex.advice import explain
from resolver_gen.flex.write import _AlignedBuffer
from resolver_gen.model.reader import read_model

LIST = Spec("variant", [])
CASES = CORPUS.parent / "cases/flex"


def doubled(g=None, key="double", **attributes):
    g = g or Graph()
    x = g.input("float32", [1, 3], "x", dynamic=[0])
    return g.build(flex(g, "Identity", [flex(g, "AddV2", [x, x], **attributes)], name="y"), key)


def repeated(element_shape=(-1,), slots=100, index_of=lambda g, i: i, reader="Stack"):
    """A loop writes x * i to a list, for each i below `count`."""
    g = Graph()
    carried = [Spec("int32", []), Spec("int32", []), Spec("float32", [1], dynamic=[0]), LIST]
    condition, body = g.subgraph(), g.subgraph()
    i, count, _, _ = map(condition.input, carried)
    condition.finish(condition.op("LESS", [i, count], Spec("bool", [])))
    i, count, x, held = map(body.input, carried)
    element = body.op("MUL", [x, body.op("CAST", [i], Spec("float32", []))])
    held = flex(body, "TensorListSetItem", [held, index_of(body, i), element])
    body.finish([body.op("ADD", [i, body.constant(1)]), count, x, held])
    x, count = g.input("float32", [1], "x", dynamic=[0]), g.input("int32", [], "count")
    shape = g.constant([*element_shape])
    held = flex(g, "TensorListReserve", [shape, g.constant(slots)], LIST)
    start = [g.constant(0), count, x, held]
    *_, held = g.op("WHILE", start, carried, cond_subgraph_index=1, body_subgraph_index=2)
    if reader == "Stack":
        y = flex(g, "TensorListStack", [held, shape], Spec("float32", [1, 1], dynamic=[0, 1]), "y")
    else:
        y = flex(g, "TensorListGetItem", [held, g.constant(0), shape], x.like(), "y")
    return g.build(y, "repeat")


def test_it_runs_the_result_and_says_how_to_get_a_reference(save, tmp_path):
    model = save(original := doubled())
    report = tool_json("unflex", model, "-o", "out.tflite", cwd=tmp_path)
    assert report["rewritten"] == {"FlexAddV2": 1, "FlexIdentity": 1}
    assert report["validation"]["status"] == "skipped"
    assert "--inputs with --expected" in report["validation"]["not_checked"][0]
    assert model.read_bytes() == original
    before, after = resolver_gen.inspect([model, tmp_path / "out.tflite"])
    assert (before.inputs, before.outputs) == (after.inputs, after.outputs)
    assert before.signatures == after.signatures


@pytest.mark.parametrize("factor", [2, 2.01])
def test_stored_outputs_are_a_reference(save, tmp_path, factor):
    x, output = np.arange(6, dtype="f4").reshape(2, 3), tmp_path / "out.tflite"
    np.savez(tmp_path / "x.npz", x=x), np.savez(tmp_path / "y.npz", y=x * factor)
    validation = Validation(tmp_path / "x.npz", tmp_path / "y.npz", strict=True)
    with suppress(ValidationError):
        resolver_gen.unflex(save(doubled()), output, validation=validation)
    assert output.exists() == (factor == 2)


@pytest.mark.parametrize("slots", [5, 100, 1000])
def test_a_loop_of_any_length_fills_its_list(slots):
    x = np.array([1, 2, 3], "f4")
    for interpreter in interpreters(rewritten(repeated(slots=slots))):
        run = interpreter.get_signature_runner()
        for count in {min(each, slots) for each in (1, 11, 12, 13, 36, 37, 144, 145, slots)}:
            wanted = np.outer(np.arange(slots) * (np.arange(slots) < count), x)
            np.testing.assert_array_equal(run(x=x, count=np.int32(count))["y"], wanted)
        with pytest.raises(RuntimeError, match="out of bounds"):  # As in TensorFlow.
            run(x=x, count=np.int32(slots + 1))


@pytest.mark.parametrize(
    ("content", "op", "words"),
    [
        (doubled(fused=True), "FlexAddV2", "does not know the attribute 'fused'"),
        (repeated(reader="GetItem"), "FlexTensorListGetItem", "may differ in shape"),
        (repeated(index_of=lambda g, _: g.constant(1)), "FlexTensorListSetItem", "may differ"),
        (
            repeated(index_of=lambda g, i: g.op("MUL", [i, i])),
            "FlexTensorListSetItem",
            "may differ",
        ),
    ],
    ids=["attribute", "read", "same slot", "any slot"],
)
def test_a_refusal_names_the_node_and_writes_nothing(save, tmp_path, content, op, words):
    with pytest.raises(UnsupportedError) as caught:
        resolver_gen.unflex(save(content), tmp_path / "out.tflite")
    (problem,) = (each for each in caught.value.problems if each.op == op)
    assert words in problem.reason
    assert f"node {problem.node} '{problem.name}'" in str(caught.value)
    assert not (tmp_path / "out.tflite").exists()


def test_a_list_of_strings_can_be_read():
    g = Graph()
    scalar = g.constant(np.zeros(0, "i4"))
    held = flex(g, "TensorListFromTensor", [g.input("string", [3], "x"), scalar], LIST)
    y = flex(g, "TensorListGetItem", [held, g.constant(1), scalar], Spec("string", []), "y")
    for interpreter in interpreters(rewritten(g.build(y, "second"))):
        assert interpreter.get_signature_runner()(x=np.array([b"a", b"bc", b""]))["y"] == b"bc"


def test_a_list_that_leaves_the_model_is_refused():
    g = Graph()
    held = flex(g, "TensorListReserve", [g.constant([2]), g.constant(2)], LIST)
    (why,) = rewrite(g.build(held)).refusals.values()
    assert "input or output of the model" in str(why)


def test_metadata_and_appended_files_stay(save, tmp_path):
    g = Graph()
    g.model.buffers.append(_AlignedBuffer(b"about the model"))
    g.model.metadata = [schema.MetadataT("TFLITE_METADATA", len(g.model.buffers) - 1)]
    with zipfile.ZipFile(model := save(doubled(g)), "a") as archive:
        archive.writestr("labels.txt", "cat\ndog\n")
    resolver_gen.unflex(model, tmp_path / "out.tflite", validation=None)
    content = (tmp_path / "out.tflite").read_bytes()
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        assert archive.read("labels.txt") == b"cat\ndog\n"
        directory = int.from_bytes(content[-6:-2], "little")
        assert directory == archive.start_dir  # Offsets count from the start of the file.
    stored = schema.ModelT.InitFromPackedBuf(content, 0)
    (entry,) = stored.metadata
    assert (entry.name, bytes(stored.buffers[entry.buffer].data)) == (
        b"TFLITE_METADATA",
        b"about the model",
    )
    assert content.index(b"about the model") % 16 == 0


def test_other_bytes_after_the_model_stay_unless_they_cannot_move():
    assert rewritten(doubled() + b"signed by us").endswith(b"signed by us")
    g = Graph()
    with pytest.raises(InputError, match="compiled for an NPU"):
        rewritten(g.build(g.custom("DISPATCH_OP", [g.input("float32", [1])])))


def test_a_signature_leaves_the_others_out(save, tmp_path):
    g = Graph()
    doubled(g.subgraph(), "infer")
    model = save(g.build(flex(g, "ReluGrad", [g.input("float32", [1], "x")]), "train"))
    command = "unflex", model, "-o", tmp_path / "out.tflite"
    assert "with --signature infer" in tool(*command, expect=1).stderr
    tool(*command, "--signature", "infer")
    interpreter, _ = interpreters((tmp_path / "out.tflite").read_bytes())
    assert interpreter.get_signature_runner()(x=np.ones((2, 3), "f4"))["y"].sum() == 12


def test_only_its_own_output_is_replaced(save):
    model, other = save(doubled()), save(repeated(), "other.tflite")
    for output, words in [(model, "one of the inputs"), (other, "did not write it")]:
        with pytest.raises(InputError, match=words):
            resolver_gen.unflex(model, output, validation=None)
    assert other.read_bytes() == repeated()
    resolver_gen.unflex(model, other, validation=None, force=True)
    resolver_gen.unflex(model, other, validation=None)
    assert other.read_bytes() == rewritten(doubled())


@pytest.mark.parametrize("command", ["build", "check"])
def test_other_commands_group_the_ops_and_point_to_it(save, tmp_path, command):
    g = Graph()
    x = g.input("float32", [4])
    for _ in range(30):
        x = flex(g, "Mul", [x, x])
    save(g.build(x), "my model.tflite")
    done = tool(command, "my model.tflite", cwd=tmp_path, expect=1)
    said = done.stdout + done.stderr
    assert said.count("FlexMul") == 1
    assert "unflex removes (30 nodes)" in said
    assert "resolver-gen unflex 'my model.tflite' -o builtin.tflite" in said


@pytest.mark.parametrize("content", [repeated(), chain("FlexErf")], ids=["rewritable", "refused"])
def test_advice_does_not_keep_a_model_and_its_file_open(content):
    model = read_model(content, "model.tflite", "model")
    reason, _ = explain(model, next(node for node in model.nodes() if node.opcode.kind == "flex"))
    assert "unflex" in reason
    reference = weakref.ref(model)
    del model
    gc.collect()
    assert reference() is None


def test_a_damaged_model_gets_an_error_or_a_result():
    rng, original, outcomes = random.Random(0), repeated(), set()
    for _ in range(600):
        content = bytearray(original)
        content[rng.randrange(8, len(content))] = rng.choice([0, 1, 2, 3, 4, 8, 255])
        try:
            done = rewrite(bytes(content))
            outcomes.add("refused" if done.refusals else done.content() and "rewritten")
        except InputError:
            outcomes.add("error")
    assert outcomes == {"refused", "rewritten", "error"}


@pytest.mark.skipif(not CASES.is_dir(), reason="no public models")
@pytest.mark.parametrize(
    "name", ["lstm_dynamic", "gru_dynamic", "bilstm_dynamic", "lstm_batch1", "add_select_only"]
)
def test_converted_models_give_tensorflow_s_answers(name):
    stored = np.load(CASES / f"{name}.npz")
    for interpreter in interpreters(rewritten((CASES / f"{name}.tflite").read_bytes())):
        interpreter.resize_tensor_input(0, stored["x"].shape, strict=True)
        interpreter.allocate_tensors()
        interpreter.set_tensor(0, stored["x"])
        interpreter.invoke()
        found = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
        np.testing.assert_allclose(found, stored["y"], atol=1e-6)
