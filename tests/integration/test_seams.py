"""A platform, a file format and an output format are each one folder. See `tests/toys/`."""

import json
import re
import sys

import pytest
from support.machines import HOST
from support.models import add, chain
from support.tool import ROOT, run

from resolver_gen.litert.cache import CACHE_VARIABLE


def with_toys(*arguments, **options):
    done = run(sys.executable, ROOT / "tests/toys/command.py", *arguments, **options)
    assert "Traceback" not in done.stderr
    return done


def test_an_output_format_with_an_option_of_its_own(save, tmp_path):
    command = save(add()), "-o", tmp_path / "ops.txt"
    assert "no meaning with --format list" in with_toys(*command, "--self-test", expect=2).stderr
    assert "--bullet has no meaning" in with_toys(command[0], "--bullet", "*", expect=2).stderr
    assert "NOT VALIDATED" in with_toys(*command, "--bullet", "* ").stdout
    assert (tmp_path / "ops.txt").read_text() == "* ADD\n"
    save(
        '[builds.a]\nmodels = "model.tflite"\noutput = "ops.txt"\nbullet = "- "',
        "resolver-gen.toml",
    )
    with_toys("--force", cwd=tmp_path)
    assert (tmp_path / "ops.txt").read_text() == "- ADD\n"


@pytest.mark.slow
def test_a_platform_with_a_file_format_of_its_own(save, tmp_path):
    where = {"cwd": tmp_path, "env": {CACHE_VARIABLE: str(tmp_path / "cache")}}
    build, library = (save(add()), "--target", f"toy-{HOST}"), "libtensorflowlite_c.toy"
    faulty = where["env"] | {"FLAT_FAULT": "1"}
    error = with_toys(*build, "--no-validate", cwd=tmp_path, env=faulty, expect=1).stderr
    assert "content of TfLiteInterpreterInvoke" in error
    assert not (tmp_path / library).exists()
    report = json.loads(with_toys(*build, "--json", **where).stdout)
    assert (report["validation"]["status"], report["footprint"]["needs"]) == (
        "partial",
        ["ToyOS 1"],
    )
    assert (tmp_path / library).read_bytes().startswith(b"\0FLAT")
    with_toys(*build, "--check", **where)
    assert f"for toy-{HOST}" in with_toys("inspect", library, **where).stdout
    assert "Flat tables" in with_toys("size", library, **where).stdout
    with_toys("check", build[0], "--resolver", library, "--strict", **where)
    with_toys("check", save(chain("ABS"), "abs.tflite"), "--resolver", library, expect=1, **where)


@pytest.mark.parametrize(
    ("pattern", "homes"),
    [
        (
            r"\b(name|system|platform)\b *(==|!=|in|\.startswith\() "
            r"*\(?f?.(?i:android|linux-|macos|ios|windows)",
            ["platforms/"],
        ),
        (
            r"isinstance\([^)]*\b"
            r"(Android|Linux|MacOS|IOS|Windows|Elf|MachO|SharedObject|Dylib|Dll)\b",
            [],
        ),
        (
            r"elftools|x7fELF|file_format *(==|!=|in )",
            ["link/formats/elf/", "platforms/android/", "existing/app/"],
        ),
        (
            r"[\"']\.(text|got|plt|bss|rodata|eh_frame|init_array)\b",
            ["link/formats/elf/", "link/formats/pe/"],
        ),
        (r"[\"']__(TEXT|DATA|LINKEDIT)", ["link/formats/macho/"]),
    ],
)
def test_no_other_code_asks_which_platform_or_file_format_it_has(pattern, homes):
    """The import contracts keep their modules private, and this covers their names."""
    package = ROOT / "resolver_gen"
    names = (path.relative_to(package).as_posix() for path in package.rglob("*.py"))
    found = [name for name in names if re.search(pattern, (package / name).read_text())]
    assert [name for name in found if not name.startswith((*homes,))] == []
