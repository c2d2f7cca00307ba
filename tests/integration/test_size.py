"""The size report."""

import numpy as np
import pytest
from support.machines import OTHER
from support.models import add, chain, front_end, needs_values
from support.tool import tool, tool_json
from zoo import APPS, CASES

import resolver_gen
from resolver_gen import InputError, Target

pytestmark = pytest.mark.slow


def test_it_accounts_for_every_byte_of_the_build(save, tmp_path):
    model = save(chain("TANH", "LOGISTIC"))
    report = tool_json("size", model)
    parts = {part["name"]: part for part in report["parts"]}
    built = resolver_gen.build(model, tmp_path / "resolver.py", validation=None)
    assert sum(part["bytes"] for part in parts.values()) == report["bytes"] == built.footprint.bytes
    assert 0 < parts["TANH"]["bytes"] < parts["TANH"]["alone"] < parts["XNNPACK"]["bytes"]
    assert sum(part["bytes"] for part in report["xnnpack"]) == parts["XNNPACK"]["bytes"]
    assert "unary elementwise, float32" in {part["name"] for part in report["xnnpack"]}
    text = tool("size", model, "--no-xnnpack").stdout
    assert "####" in text
    assert "XNNPACK" not in text


def test_xnnpack_is_split_by_type_and_each_model_has_its_cost(save):
    case = next(case for case in CASES if case.op == "FULLY_CONNECTED" and "uint8" in case.name)
    models = [save(case.build(), "a.tflite"), save(add(), "b.tflite"), save(add(), "c.tflite")]
    report = resolver_gen.size(models)
    split = {part.name: part.bytes for part in report.xnnpack}
    assert split["matrix product, uint8"] > 10_000
    assert "matrix product, float32" not in split
    matrix, first, second = report.models
    assert matrix.name == str(models[0])
    assert matrix.bytes > 100_000
    assert matrix.alone < report.bytes
    assert 0 < first.bytes == second.bytes < 100  # Only its name: the other needs the same.


def test_compare_gives_each_mode_s_bytes_and_time(save, tmp_path):
    model, stuck = save(APPS["cnn_float"]()), save(needs_values(), "stuck.tflite")
    modes = {mode["name"]: mode for mode in tool_json("size", model, stuck, "--compare")["modes"]}
    assert [*modes] == ["stock", "default", "--no-fallback", "--no-xnnpack"]
    sizes = [mode["bytes"] for mode in modes.values()]
    assert sizes == sorted(set(sizes), reverse=True)
    built = resolver_gen.build([model, stuck], tmp_path / "r.py", fallback=False, validation=None)
    assert modes["--no-fallback"]["bytes"] == built.footprint.bytes
    for mode in modes.values():
        assert mode["seconds"][str(model)] > 0
        assert mode["seconds"][str(stuck)] is None


def test_compare_says_what_it_could_not_build_or_time(save):
    model = save(next(case for case in CASES if case.xnnpack_only).build())
    text = tool("size", model, "--compare", "--target", f"linux-{OTHER}").stdout
    assert "cannot run here" in text
    assert "only XNNPACK implements" in text
    assert " ms" not in text
    with pytest.raises(InputError, match="builds every mode"):
        resolver_gen.size(model, compare=True, xnnpack=False, target=Target())


def test_why_gives_the_chain_that_keeps_a_function(save):
    model = save(APPS["cnn_float"]())
    chain, *_ = resolver_gen.size(model, xnnpack=False, why="conv::EvalFloat").chains
    assert "Register_" in chain[0]
    assert "conv::EvalFloat" in chain[-1]


def test_compare_shows_the_shapes_and_takes_others(save, tmp_path):
    model = save(front_end())
    np.savez(inputs := tmp_path / "in.npz", audio=np.zeros((1, 900), "f4"))
    printed = tool("size", model, "--compare", "--input-shape", "audio=1,4000").stdout
    assert f"{model}: audio [1, 4000]" in printed
    assert resolver_gen.size(model, compare=True, inputs=inputs).shapes == {
        str(model): {"audio": (1, 900)}
    }


def test_a_build_says_the_largest_shapes_that_ran(save, tmp_path):
    report = resolver_gen.build(save(chain("ABS")), tmp_path / "a.py", xnnpack=False)
    assert not any("largest" in line for line in report.validation.checked)
    validation = resolver_gen.Validation(input_shapes={"audio": (1, 4000)})
    report = resolver_gen.build(
        save(front_end()), tmp_path / "a.py", xnnpack=False, validation=validation
    )
    assert report.validation.checked[-1].endswith(
        "the largest inputs that ran were audio [1, 4000]"
    )
