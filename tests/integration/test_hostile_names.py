"""Names from a model or a path stay text in every output."""

import ast
import sys

import pytest
from support.models import chain
from support.tool import load, run, tool, tool_json

from resolver_gen.existing.read import read_resolver

NAME = "a\"\"\"'''\nraise SystemExit(9)\r*/ \x1b[31m[bold]é😀{{ 1/0 }}??/\\"
FILE = NAME.replace("/", "_")


def assert_plain(text):
    assert "\x1b" not in text
    assert "\nraise" not in text


@pytest.mark.parametrize(("command", "code"), [("inspect", 0), ("check", 1), ("build", 1)])
def test_terminal_output(save, tmp_path, command, code):
    done = tool(command, save(chain(NAME, name=NAME), FILE), cwd=tmp_path, expect=code)
    assert_plain(done.stdout + done.stderr)
    assert r"\x1b[31m[bold]é😀" in done.stdout + done.stderr


def test_json_and_an_ascii_terminal(save):
    model = save(chain(NAME), FILE)
    assert tool_json("inspect", model)["models"][0]["ops"][0]["name"] == NAME
    assert r"\xe9" in tool("inspect", model, env={"PYTHONIOENCODING": "ascii"}).stdout


def test_generated_python(save, tmp_path):
    models = [save(chain("ABS", name=NAME), FILE), save(chain(NAME), "own\udcff.tflite")]
    output = tmp_path / f"{FILE}.py"
    assert_plain(tool(*models, "-o", output, f"--custom-op={NAME}", "--self-test").stdout)
    assert load(output).BUILD["custom_ops"] == [NAME]
    assert "SystemExit" in ast.get_docstring(ast.parse(output.read_text()))
    assert run(sys.executable, tmp_path / f"{FILE}_selftest.py").stdout.startswith("OK")


@pytest.mark.parametrize("name", ["ops.cc", "ops.h"])
def test_generated_cxx(save, tmp_path, name):
    model = save(chain(NAME, f"{NAME}2"), FILE)
    tool(
        model,
        "-o",
        tmp_path / name,
        f"--custom-op={NAME}=Mine",
        f"--custom-op={NAME}2",
        "--no-validate",
    )
    source = (tmp_path / name).read_text()
    assert_plain(source)
    assert "\\\n" not in source
    assert "??" not in source
    assert [entry.op for entry in read_resolver(tmp_path / name).entries] == [NAME]
