"""Public models, where they lie beside the checkout."""

import json

import pytest
from support.tool import CORPUS, ROOT

import resolver_gen
from resolver_gen import Target, UnsupportedError

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CORPUS.is_dir(), reason="no public models")]
needs_micro = pytest.mark.usefixtures("micro_interpreter")
MODES = {"default": {}, "no-fallback": {"fallback": False}, "no-xnnpack": {"xnnpack": False}}
BUDGETS = {
    "mobilenet_v1_025_float": (1_120_000, 850_000, 640_000),
    "mlperf_vww_int8": (1_250_000, 1_100_000, 553_000),
}
RELEASED_BYTES = json.loads((ROOT / "tests/released/89d7296/sizes.json").read_text())


def named(*patterns):
    paths = sorted(path for pattern in patterns for path in CORPUS.glob(f"{pattern}.tflite"))
    return pytest.mark.parametrize("model", paths, ids=lambda path: path.stem)


@named("apps/*")
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.matrix
def test_apps_validate_within_their_budgets(tmp_path, model, mode):
    budget = BUDGETS.get(model.stem, (2_200_000, 2_200_000, 1_100_000))[[*MODES].index(mode)]
    report = resolver_gen.build(model, tmp_path / "resolver.py", max_bytes=budget, **MODES[mode])
    assert report.validation.outputs > 0


@pytest.mark.parametrize(("machine", "budget"), [("x86_64", 780_000), ("aarch64", 700_000)])
def test_mobilenet_s_c_library_is_within_its_budget(tmp_path, machine, budget):
    model, target = CORPUS / "apps/mobilenet_v1_025_float.tflite", Target(f"linux-{machine}")
    report = resolver_gen.build(
        model, tmp_path / "a.so", fallback=False, target=target, validation=None
    )
    assert report.footprint.bytes <= budget


@pytest.mark.parametrize("name", RELEASED_BYTES)
@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
@pytest.mark.matrix
def test_no_build_has_grown_since_the_release(tmp_path, name, machine):
    """A Python build without XNNPACK has the least room: the others are far smaller than then."""
    model, target = CORPUS / f"apps/{name}.tflite", Target(f"linux-{machine}")
    report = resolver_gen.build(
        model, tmp_path / "resolver.py", xnnpack=False, target=target, validation=None
    )
    assert report.footprint.bytes <= RELEASED_BYTES[name][machine]


@pytest.mark.parametrize(
    ("name", "xnnpack", "cause"),
    [
        ("mediapipe_hair_segmentation", False, "only XNNPACK implements"),
        ("libtextclassifier_annotator_nested", True, "XNNPACK"),
        ("flex_planestrike_agent", True, "FlexMultinomial"),
        ("tflm_keyword_scrambled_8bit", True, "crashed"),
        ("tflm_person_detect", True, "quantized_dimension"),
    ],
)
@pytest.mark.matrix
def test_special_models_are_refused_with_their_cause(tmp_path, name, xnnpack, cause):
    with pytest.raises(UnsupportedError, match=cause):
        resolver_gen.build(CORPUS / f"special/{name}.tflite", tmp_path / "r.py", xnnpack=xnnpack)


@named(
    "special/mediapipe_hair_segmentation",
    "ops/litert_test_model_redux_precision",
    "ops/*composite*",
)
@pytest.mark.matrix
def test_models_that_lean_on_xnnpack(tmp_path, model):
    assert resolver_gen.build(model, tmp_path / "resolver.py").validation.outputs > 0


@needs_micro
@named("apps/mlperf_*", "apps/micro*", "apps/dtln_lstm_int8", "special/tflm_*")
@pytest.mark.matrix
def test_micro_models_run(tmp_path, model):
    assert resolver_gen.write_micro(model, tmp_path / "resolver.h").arena_bytes > 0


@needs_micro
@pytest.mark.parametrize(
    ("name", "cause"),
    [("yamnet", "RFFT2D(.|\n)*COMPLEX_ABS"), ("dtln_hybrid", r"rejects \(float32, int8")],
)
def test_models_beyond_micro_are_refused(tmp_path, name, cause):
    with pytest.raises(UnsupportedError, match=cause):
        resolver_gen.write_micro(CORPUS / f"apps/{name}.tflite", tmp_path / "resolver.h")
