"""The seam between the pipeline and its back ends."""

import ast
import re
import sys
import zipfile

import pytest
from support.models import add
from support.tool import ROOT, run, snapshot, tool, tool_json

import resolver_gen

FOLDER = """
from resolver_gen.backends import Format
from resolver_gen.backends.base import Product, Selected, TextBackend
from resolver_gen.selection import Runtime, select
from resolver_gen.validate.verdict import Evidence

FORMAT = Format("list", f"{__name__}:ListBackend", "ops.txt", (".txt",), library_flags=())


class ListBackend(TextBackend):
    def select(self):
        return Selected(Runtime(), select(self.models, Runtime()))

    def render(self, selected):
        return Product({self.spec.output: selected.selection.builtins[0].name.encode()})

    def validate(self, selected, product):
        return product, Evidence(self.models, checked=["it looks right"])
"""
WITH_FOLDER = """
import sys, resolver_gen.backends
resolver_gen.backends.__path__.append(sys.argv.pop(1))
from resolver_gen.cli import main
main()
"""


def test_a_new_output_is_one_new_folder(save, tmp_path):
    more = save(FOLDER, "more/listing/__init__.py").parents[1]
    command = sys.executable, "-c", WITH_FOLDER, more, save(add()), "-o", tmp_path / "ops.txt"
    assert "has no meaning with --format list" in run(*command, "--self-test", expect=2).stderr
    assert "NOT VALIDATED" in run(*command).stdout
    assert (tmp_path / "ops.txt").read_text() == "ADD"


@pytest.mark.parametrize("output", ["dist/", "v1.h/", "."])
def test_a_folder_selects_a_wheel(save, tmp_path, output):
    report = tool_json(save(add()), "-o", output, "--no-validate", "--no-xnnpack", cwd=tmp_path)
    assert report["format"] == "wheel"
    assert len([*(tmp_path / output).glob("*.whl")]) == 1


def test_a_wheel_is_the_same_at_any_time(save, tmp_path, monkeypatch):
    for year in ("1", "2"):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", f"{year}000000000")
        resolver_gen.build(
            save(add()), tmp_path / year, format="wheel", xnnpack=False, validation=None
        )
    assert snapshot(tmp_path / "1") == snapshot(tmp_path / "2")
    with zipfile.ZipFile(*(tmp_path / "1").iterdir()) as wheel:
        assert wheel.namelist()[-1].endswith(".dist-info/RECORD")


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
    return ast.dump(node)


def test_shipped_code_loses_only_its_private_annotations(slim_path):
    text = slim_path(add()).read_text()
    resolver = {*map(without_types, ast.parse(text).body)}
    assert "def get_tensor(self, tensor_index: int" in text
    assert "def _require_data(tensor):" in text
    for path in (ROOT / "resolver_gen/shipped/python").glob("*.py"):
        for node in ast.parse(path.read_text()).body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                assert without_types(node) in resolver


def test_micro_gets_plain_calls_with_keep_all_types(save, tmp_path):
    tool(save(add("int8")), "-o", tmp_path / "r.h", "--keep-all-types", "--no-validate")
    assert "resolver.AddAdd())" in (tmp_path / "r.h").read_text()
