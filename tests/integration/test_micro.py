"""Headers for TFLite Micro, and runs on its real interpreter."""

import re

import numpy as np
import pytest
from support.models import add, chain
from support.tool import tool
from zoo import APPS, Graph
from zoo.tensors import Quant

import resolver_gen
from resolver_gen import UnsupportedError, Validation, ValidationError
from resolver_gen.validate import compare, micro

needs_micro = pytest.mark.usefixtures("micro_interpreter")


@pytest.fixture
def header(save, tmp_path):
    def header(*contents, **options):
        models = [save(content, f"{index}.tflite") for index, content in enumerate(contents)]
        report = resolver_gen.write_micro(models, tmp_path / "resolver.h", **options)
        return (tmp_path / "resolver.h").read_text(), report

    return header


def calls(text):
    return re.findall(r"TF_LITE_ENSURE_STATUS\(resolver\.(.*)\);", text)


def test_only_used_ops_count_and_names_come_from_the_manifest(header):
    models = add(unused=[("CONV_2D", 1)]), chain("CUMSUM", "PADV2", "SignalDelay", "SignalRfft")
    text, _ = header(*models, namespace="wake::word", validation=None)
    assert calls(text) == [
        "AddAdd()",
        "AddCumSum()",
        "AddPadV2()",
        "AddDelay()",
        "AddRfft(::tflite::tflm_signal::Register_RFFT_FLOAT())",
    ]
    assert "kNumberOperators = 5;" in text
    assert "namespace wake {\nnamespace word {" in text


def test_an_op_of_one_type_gets_that_type_s_registration(header):
    assert calls(header(add("int8"), validation=None)[0]) == [
        "AddAdd(::tflite::Register_ADD_INT8())"
    ]
    assert calls(header(add("int8"), add("int16"), validation=None)[0]) == ["AddAdd()"]
    text, _ = header(chain("PAD", dtype="int8"), validation=None)
    assert text.index("micro_mutable_op_resolver.h") < text.index("kernels/pad.h")
    assert "AddFullyConnected()" in calls(header(APPS["mlp_hybrid"](), validation=None)[0])


def test_own_ops_are_added_or_given_room(header):
    text, _ = header(chain("Mine", "Later"), custom_ops={"Mine": "app::Mine", "Later": None})
    assert calls(text) == ['AddCustom("Mine", ::app::Mine())']
    assert "kNumberOperators = 2;" in text


@needs_micro
@pytest.mark.parametrize(("name", "variables"), [("cnn_int8", 0), ("cnn_float", 0), ("counter", 1)])
def test_the_header_holds_the_smallest_arena_that_works(header, name, variables):
    from tflite_micro.python.tflite_micro.runtime import Interpreter

    text, report = header(APPS[name]())
    assert (report.validation.status, report.validation.warnings) == ("passed", ())
    assert report.validation.outputs > 0
    assert f"kHostArenaBytes = {report.arena_bytes};" in text
    assert f"kNumberResourceVariables = {variables};" in text
    assert Interpreter.from_bytes(APPS[name](), arena_size=report.arena_bytes)


@needs_micro
def test_rounding_in_a_deep_quantized_model_does_not_cost_the_header(header):
    g = Graph()
    x = g.input("int8", [1, 8, 8, 8], quant=Quant(0.05))
    for _ in range(16):
        weights = g.constant(g.rng.integers(-127, 128, [8, 3, 3, 8]), "int8", Quant(0.002))
        bias = g.constant(np.zeros(8), "int32", Quant(0.0001))
        x = g.op("CONV_2D", [x, weights, bias], padding="SAME", stride_w=1, stride_h=1)
    text, report = header(g.build(x))
    assert "AddConv2D" in text
    assert report.validation.status != "passed"
    assert "follows several quantized layers" in report.validation.warnings[0]


@needs_micro
def test_a_gap_to_litert_is_a_warning(header, monkeypatch):
    monkeypatch.setattr(compare, "ACROSS_RUNTIMES", compare.Tolerance(share=-1, steps=0))
    validation = header(add())[1].validation
    assert (validation.status, "Rounding may not explain" in validation.warnings[0]) == (
        "skipped",
        True,
    )
    assert "drifts from LiteRT" in header(APPS["counter"]())[1].validation.warnings[0]


@needs_micro
def test_wrong_expected_outputs_are_caught(header, tmp_path):
    np.savez(tmp_path / "in.npz", x=np.ones((1, 4)))
    np.savez(tmp_path / "out.npz", y=np.ones((1, 4)))
    with pytest.raises(ValidationError, match="--expected"):
        header(chain("NEG"), validation=Validation(tmp_path / "in.npz", tmp_path / "out.npz"))


@needs_micro
def test_types_that_the_real_kernels_reject_are_named(header, tmp_path):
    with pytest.raises(
        UnsupportedError, match=r"FULLY_CONNECTED: the kernel rejects \(float32, int8"
    ):
        header(APPS["mlp_hybrid"]())
    assert not (tmp_path / "resolver.h").exists()


def test_every_op_without_a_kernel_is_named(header):
    with pytest.raises(UnsupportedError) as error:
        header(chain("GELU", "ABS", "SIGN"))
    assert [problem.op for problem in error.value.problems] == ["GELU", "SIGN"]


def test_what_cannot_run_here_is_still_written_and_said(header, monkeypatch):
    text, report = header(chain("ethos-u"))
    assert (calls(text), report.validation.status) == (["AddEthosU()"], "skipped")
    monkeypatch.setattr(micro, "has_interpreter", lambda: False)
    text, report = header(add())
    assert "was not measured" in text
    assert "`micro` extra" in report.validation.not_checked[0]


def test_upstream_s_flags(save, tmp_path):
    save(add(), "models/a.tflite"), save(chain("ABS"), "models/b.tflite")
    flags = [
        f"--common_tflite_path={tmp_path}/models",
        "--input_tflite_files=a.tflite,b.tflite",
        "--output_dir",
        tmp_path,
    ]
    tool(*flags)
    text = (tmp_path / "gen_micro_mutable_op_resolver.h").read_text()
    assert "constexpr int kNumberOperators = 2;" in text
    assert " get_resolver() {" in text
    old = save("TfLiteStatus AddAdd();", "old.h")
    assert "lacks AddAbs" in tool(*flags, f"--verify_op_list_against_header={old}", expect=1).stderr
