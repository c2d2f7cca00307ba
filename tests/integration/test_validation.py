"""Validation can fail, copes with hard models, and takes the user's own data."""

from dataclasses import replace

import numpy as np
import pytest
from support.models import add, chain, endless, needs_values
from support.tool import edit, snapshot, tool, tool_json
from zoo import APPS, Graph, Spec

import resolver_gen
from resolver_gen import InputError, UnsupportedError, Validation, ValidationError
from resolver_gen.existing.build_record import library_name
from resolver_gen.link.formats.elf.reader import SharedObject
from resolver_gen.litert import cuts

A = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def npz(tmp_path):
    def npz(name="data", /, *positional, **arrays):
        np.savez(tmp_path / f"{name}.npz", *positional, **arrays)
        return tmp_path / f"{name}.npz"

    return npz


@pytest.fixture
def build(save, tmp_path):
    def build(content, **options):
        output = tmp_path / "out/resolver.py"
        return resolver_gen.build(
            save(content), output, xnnpack=False, validation=Validation(**options)
        ).validation

    return build


def test_verify_passes_an_untouched_build(slim_path, save):
    report = tool_json("verify", slim_path(add(), chain("ABS")), save(add()))["validation"]
    assert report["status"] == "passed"
    assert report["warnings"] == ["these models do not use ABS"]


def test_a_wrong_kernel_is_caught(slim_path, save):
    path = slim_path(chain("SIN"), chain("COS"), xnnpack=False)
    edit(path, "Op.SIN, kernels.Register_SIN", "Op.SIN, kernels.Register_COS")
    assert (
        "is not what stock LiteRT gives"
        in tool("verify", path, save(chain("SIN")), expect=1).stderr
    )


@pytest.mark.parametrize(("rename", "message"), [(False, "is damaged"), (True, "it crashed")])
def test_a_corrupted_library_is_caught(slim_path, save, rename, message):
    path = slim_path(add())
    library = next(path.parent.glob("*.so"))
    content = library.read_bytes()
    parsed = SharedObject(content)
    code = parsed.image[parsed.exports["AddBuiltin"] :][:64]
    content = content.replace(code, b"\xff" * 64)
    if rename:
        edit(path, library.name, library_name(content))
    library.with_name(library_name(content) if rename else library.name).write_bytes(content)
    assert message in tool("verify", path, save(add()), expect=1).stderr


@pytest.mark.slow
def test_a_hang_of_the_slim_side_is_a_message(slim_path, save):
    path = slim_path(add())
    edit(path, "def invoke(self) -> None:", "def invoke(self):\n        while True: pass")
    assert "did not finish" in tool("verify", path, save(add()), "--timeout", 0.5, expect=1).stderr


def test_the_slim_side_can_import_nothing_but_numpy(slim_path, save):
    path = slim_path(add())
    edit(path, "import contextlib", "import contextlib, jinja2")
    with pytest.raises(ValidationError, match="No module named 'jinja2'"):
        resolver_gen.verify(path, save(add()))


def test_a_silent_loss_of_xnnpack_is_caught(slim_path, save):
    path = slim_path(add())
    edit(path, "1 if xnnpack else 0", "0")
    with pytest.raises(ValidationError, match="XNNPACK takes other nodes"):
        resolver_gen.verify(path, save(add()))


def test_an_unsound_cut_reaches_the_trap_and_nothing_is_written(build, monkeypatch, tmp_path):
    always = [replace(rule, needed_by=frozenset()) for rule in cuts.rules()]
    monkeypatch.setattr(cuts, "rules", lambda: always)
    monkeypatch.setattr(cuts.Policy, "left_out", lambda _: {})
    with pytest.raises(ValidationError, match="reached code that resolver-gen left out"):
        build(add("int8"))
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_expected_outputs_are_checked(build, npz, tmp_path):
    inputs = npz(a=A, b=A)
    assert (
        "1 output as expected"
        in build(add(), inputs=inputs, expected=npz("right", sum=2 * A)).checked[-1]
    )
    before = snapshot(tmp_path / "out")
    with pytest.raises(ValidationError, match=r"'sum'.* is not what --expected holds"):
        build(add(op="MUL"), inputs=inputs, expected=npz("wrong", sum=A * A + 0.01))
    assert snapshot(tmp_path / "out") == before


def test_inputs_may_be_positional_wide_or_one_per_call(build, npz):
    inputs = npz("data", np.stack([A, -A]).astype(np.float64), np.asfortranarray(A))
    report = build(add(), inputs=inputs, expected=npz("sums", np.stack([2 * A, 0 * A])))
    assert "2 outputs as expected" in report.checked[-1]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"a": A}, "lacks the inputs b"),
        ({"x": A}, "no tensor matches x. Use these keys: a, b"),
        ({"a": A, "b": A, "c": A}, "no tensor matches c"),
        ({}, "it is empty"),
        ({"a": A, "b": A.T}, r"'b' has the shape \[3, 2\], but the tensor has \[2, 3\]"),
        ({"a": A, "b": A.astype(int)}, "'b' holds int64"),
        ({"a": np.stack([A] * 2), "b": np.stack([A] * 3)}, "different numbers of calls"),
        ({"a": A, "b": np.array([{}], object)}, "pickled objects, which are never loaded"),
    ],
)
def test_a_wrong_inputs_file_is_explained(build, npz, arrays, message):
    with pytest.raises(InputError, match=f"data.npz: .*{message}"):
        build(add(), inputs=npz(**arrays))


def test_an_inputs_file_that_is_no_npz_is_explained(build, save):
    with pytest.raises(InputError, match=r"np\.savez"):
        build(add(), inputs=save("1,2,3", "data.csv"))


def test_other_inputs_are_tried_when_stock_rejects_one(build):
    g = Graph()
    table = g.constant(np.arange(2, dtype=np.float32))
    indices = g.input("int32", [5, 1])
    assert build(g.build(g.op("GATHER_ND", [table, indices], Spec("float32", [5])))).outputs > 0


def test_a_model_that_needs_particular_inputs_takes_the_user_s(build, npz):
    model = needs_values()
    with pytest.raises(UnsupportedError, match=r"give them with --inputs(.|\n)*node 0"):
        build(model)
    assert build(model, inputs=npz(x=np.ones(77), shape=[7, 11])).outputs == 2


@pytest.mark.slow
def test_a_hang_of_stock_is_a_message(build):
    with pytest.raises(UnsupportedError, match=r"did not finish.*--timeout"):
        build(endless(), timeout=0.3)


def test_outputs_on_which_stock_disagrees_with_itself_are_dropped_and_reported(build):
    g = Graph()
    noise = g.op("RANDOM_UNIFORM", [g.constant([8])], Spec("float32", [8]), name="noise")
    report = build(g.build([noise, g.op("ABS", [g.input("float32", [8])])]))
    assert (report.status, report.outputs) == ("partial", 5)
    assert "disagrees with itself on noise" in report.warnings[0]


def test_nans_compare_equal(build):
    assert build(chain("NEG", "ABS", "NEG", "LOG")).outputs == 5


@pytest.mark.slow
def test_a_fault_in_state_or_in_a_later_signature_is_caught(slim_path, save):
    for name, old, new in (
        (
            "lstm_stateful",
            "self.__invoke(0)",
            "self.reset_all_variables() or self.__invoke(0)",
        ),
        ("two_signatures", "native.invoke(graph)", "native.invoke(0)"),
    ):
        path = slim_path(APPS[name]())
        edit(path, old, new)
        with pytest.raises(ValidationError):
            resolver_gen.verify(path, save(APPS[name]()))


@pytest.mark.usefixtures("tensorflow")
@pytest.mark.slow
def test_tensorflow_as_a_second_reference(build):
    assert "close to TensorFlow" in build(APPS["cnn_int8"](), tensorflow=True).checked[-1]


def test_format_4_of_the_build_record_keeps_its_fields(slim):
    record = slim(add()).BUILD
    fields = (
        "format litert libraries embedded xnnpack trimmed custom_ops without_fallback spare_ops "
        "signatures"
    )
    assert (record["format"], " ".join(record)) == (4, fields)
