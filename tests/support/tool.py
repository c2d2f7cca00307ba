"""Runs the tool and what it generates, as users do."""

import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
CORPUS = ROOT.parent / "shared" / "models"
COMMAND = [sys.executable, "-m", "resolver_gen"]


def run(*command, expect=0, env=None, **options):
    done = subprocess.run(
        [*map(str, command)],
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        check=False,
        **options,
    )
    assert expect in (None, done.returncode), done.stdout + done.stderr
    return done


def tool(*arguments, **options):
    done = run(*COMMAND, *arguments, **options)
    assert "Traceback" not in done.stderr
    return done


def tool_json(*arguments, **options):
    result = json.loads(tool(*arguments, "--json", **options).stdout)
    assert result["format_version"] == 1
    return result


def load(path):
    spec = importlib.util.spec_from_file_location("resolver", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def c_array(content, name="model"):
    """A model as `xxd -i` writes it."""
    rows = (
        ", ".join(f"0x{byte:02x}" for byte in content[at : at + 12])
        for at in range(0, len(content), 12)
    )
    body = ",\n  ".join(rows)
    length = f"unsigned int {name}_len = {len(content)};"
    return f"unsigned char {name}[] = {{\n  {body}\n}};\n{length}\n"
