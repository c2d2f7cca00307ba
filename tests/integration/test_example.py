"""The example in `generated/`."""

import sys

from support.tool import ROOT, run, snapshot

import resolver_gen


def test_its_text_files_are_current(tmp_path):
    run(sys.executable, ROOT / "scripts/render_example.py", tmp_path)
    assert len(snapshot(tmp_path)) == 3
    assert snapshot(tmp_path).items() <= snapshot(ROOT / "generated").items(), (
        "run `make generated`"
    )


def test_the_converter_s_model_validates(tmp_path):
    report = resolver_gen.build(ROOT / "generated/example.tflite", tmp_path / "resolver.py")
    assert report.validation.status == "passed"
