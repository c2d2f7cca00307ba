"""The seam between the pipeline and its back ends."""

import ast
import re
import zipfile

import pytest
from support.models import add
from support.tool import ROOT, snapshot, tool, tool_json

import resolver_gen


@pytest.mark.slow
def test_the_api_chooses_the_format_as_the_command_does(save, tmp_path):
    for output, form in {
        f"{tmp_path}/dist/": "wheel",
        tmp_path: "wheel",
        tmp_path / "a.so": "c",
    }.items():
        assert (
            resolver_gen.build(save(add()), output, xnnpack=False, validation=None).format == form
        )


@pytest.mark.slow
@pytest.mark.parametrize("output", ["dist/", "v1.h/", "."])
def test_a_folder_selects_a_wheel(save, tmp_path, output):
    report = tool_json(save(add()), "-o", output, "--no-validate", "--no-xnnpack", cwd=tmp_path)
    assert report["format"] == "wheel"
    assert len([*(tmp_path / output).glob("*.whl")]) == 1


@pytest.mark.slow
def test_a_wheel_is_the_same_at_any_time(save, tmp_path, monkeypatch):
    for year in ("1", "2"):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", f"{year}000000000")
        resolver_gen.build(
            save(add()), tmp_path / year, format="wheel", xnnpack=False, validation=None
        )
    assert snapshot(tmp_path / "1") == snapshot(tmp_path / "2")
    with zipfile.ZipFile(*(tmp_path / "1").iterdir()) as wheel:
        assert wheel.namelist()[-1].endswith(".dist-info/RECORD")


@pytest.mark.slow
def test_verbose_logs_each_stage_with_its_time(save, tmp_path):
    done = tool("-v", save(add()), "--no-xnnpack", "--json", cwd=tmp_path)
    assert re.findall(r"^ +\d+\.\d\d s  (\w+)", done.stderr, re.MULTILINE) == [
        "Reading", "Selecting", "Linking", "Rendering", "Validating", "Publishing", "In",
    ]  # fmt: skip
    assert done.stdout.startswith("{")
    assert "Running on LiteRT" in tool("-v", "check", save(add())).stderr


def without_types(node):
    for inner in ast.walk(node):
        if isinstance(inner, ast.arg | ast.FunctionDef):
            inner.annotation = inner.returns = None
        if isinstance(inner, ast.ClassDef | ast.FunctionDef) and ast.get_docstring(inner):
            del inner.body[0]
    return ast.dump(node)


def test_shipped_code_loses_only_its_private_annotations_and_docstrings(slim_path):
    text = slim_path(add()).read_text()
    resolver = {*map(without_types, ast.parse(text).body)}
    assert "def get_tensor(self, tensor_index: int" in text
    assert "Called with a signature's inputs by name" in text
    assert "ctypes would drop the high bits" not in text
    assert "def _require_data(tensor):" in text
    for path in (ROOT / "resolver_gen/shipped/python").glob("*.py"):
        for node in ast.parse(path.read_text()).body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                assert without_types(node) in resolver


def test_micro_gets_plain_calls_with_keep_all_types(save, tmp_path):
    tool(save(add("int8")), "-o", tmp_path / "r.h", "--keep-all-types", "--no-validate")
    assert "resolver.AddAdd())" in (tmp_path / "r.h").read_text()
