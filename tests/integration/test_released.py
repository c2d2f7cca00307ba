"""What users wrote against an earlier release, or stored with it, keeps working."""

import json
import lzma
import shutil
import sys

import pytest
from support.apps import zipped
from support.c_programs import WARNINGS, compiler
from support.machines import HOST, OTHER
from support.models import chain
from support.tool import ROOT, run, snapshot, tool, tool_json

import resolver_gen
from resolver_gen.link.formats.elf.reader import SharedObject

pytestmark = pytest.mark.slow
RELEASED = ROOT / "tests/released"
C_LIBRARY, ARCHIVE = "libtensorflowlite_c.so", "libtensorflowlite_c.a"


@pytest.fixture
def stored(tmp_path):
    """A build of 0.1.0 without its library, which is LiteRT's code and so is not kept here."""
    return shutil.copytree(RELEASED / "0.1.0", tmp_path / "stored")


def test_a_program_written_against_its_api(tmp_path):
    model = RELEASED / "0.1.0/example.tflite"
    assert run(sys.executable, RELEASED / "program.py", model, cwd=tmp_path).stdout == "done\n"


@pytest.mark.parametrize("name", ["resolver.py", "ops.cc", "micro.h"])
def test_check_reads_its_resolvers(stored, save, name):
    report = tool_json("check", "example.tflite", "--resolver", name, cwd=stored)
    assert (report["problems"], report["warnings"]) == ([], [])
    report = tool_json("check", save(chain("ABS")), "--resolver", name, cwd=stored, expect=1)
    assert [problem["op"] for problem in report["problems"]] == ["ABS"]


def test_verify_reads_its_record(stored):
    error = tool("verify", "resolver.py", "example.tflite", cwd=stored, expect=1).stderr
    assert "libslim_774fcd9dc738bfcc.so: cannot read the resolver's library" in error


def test_its_files_are_ours_to_replace(stored):
    (stored / "libslim_774fcd9dc738bfcc.so").write_bytes(b"\x7fELF")
    before = snapshot(stored)
    for flags in (["--self-test"], ["-o", "ops.cc", "--header", "ops.h"], ["-o", "micro.h"]):
        tool("example.tflite", "--no-validate", *flags, cwd=stored)
    after = snapshot(stored)
    assert "libslim_774fcd9dc738bfcc.so" not in after
    assert all(after[name] != before[name] for name in ("resolver.py", "ops.cc", "micro.h"))


@pytest.mark.parametrize("kept", [["npz"], ["npz", "py"]])
def test_its_self_test_checks_a_new_build(stored, tmp_path, kept):
    tool("example.tflite", "-o", tmp_path / "resolver.py", "--self-test", cwd=stored)
    for suffix in kept:
        shutil.copy(stored / f"resolver_selftest.{suffix}", tmp_path)
    done = run(sys.executable, tmp_path / "resolver_selftest.py", cwd=stored)
    assert done.stdout == "OK: 1 of 1 outputs agree\n"


def fields(value, path=""):
    """Every key in some JSON, by its path, with the type of its value."""
    if isinstance(value, list):
        return {field for item in value for field in fields(item, f"{path}[]")}
    if isinstance(value, dict):
        return {field for key, item in value.items() for field in fields(item, f"{path}.{key}")}
    return {(path, type(value))}


def test_json_keeps_every_field(stored):
    old = json.loads((stored / "reports.json").read_text())
    for command, arguments in {
        "build": ["example.tflite"],
        "verify": ["resolver.py", "example.tflite"],
        "inspect": ["example.tflite"],
        "size": ["example.tflite", "--no-xnnpack"],
        "check": ["example.tflite"],
    }.items():
        new = tool_json(command, *arguments, cwd=stored)
        assert new.keys() >= old[command].keys()
        assert fields(new) >= fields(old[command])


def unpacked(release, tmp_path):
    folder = shutil.copytree(RELEASED / release, tmp_path / "project")
    for packed in folder.rglob("*.xz"):
        packed.with_suffix("").write_bytes(lzma.decompress(packed.read_bytes()))
        packed.unlink()
    return folder


@pytest.fixture
def project(tmp_path):
    """A config file of 89d7296 with the four builds that it made, and its SDK's headers."""
    return unpacked("89d7296", tmp_path)


@pytest.mark.parametrize("machine", [HOST, OTHER])
@pytest.mark.parametrize("name", [C_LIBRARY, "resolver.py"])
def test_check_reads_a_stored_build(project, save, name, machine):
    resolver = project / machine / name
    report = tool_json("check", project / "model.tflite", "--resolver", resolver)
    assert (report["problems"], report["warnings"]) == ([], [])
    report = tool_json("check", save(chain("ABS")), "--resolver", resolver, expect=1)
    assert [problem["op"] for problem in report["problems"]] == ["ABS"]


@pytest.mark.parametrize("name", [C_LIBRARY, "resolver.py"])
def test_verify_runs_a_stored_build(project, save, name):
    report = tool_json("verify", project / HOST / name, project / "model.tflite")
    assert report["validation"]["status"] == "passed"
    assert "ABS" in tool("verify", project / HOST / name, save(chain("ABS")), expect=1).stderr


def test_a_stored_config_file_replaces_its_own_builds(project):
    before = {machine: snapshot(project / machine) for machine in (HOST, OTHER)}
    tool("--check", cwd=project, expect=1)
    assert len(tool_json(cwd=project)["builds"]) == 4
    tool("--check", cwd=project)
    for machine, old in before.items():
        new = snapshot(project / machine)
        notice = {"libtensorflowlite_c.NOTICE.txt"}
        (gone,), (come,) = old.keys() - new.keys() - notice, new.keys() - old.keys()
        assert notice <= old.keys() - new.keys()
        assert gone[:8] == come[:8] == "libslim_"
        exported, still = (SharedObject(files[C_LIBRARY]).exports for files in (old, new))
        assert exported.keys() <= still.keys()


def test_a_c_program_of_the_first_sdk_runs_on_a_new_library(project, tmp_path):
    model, program = project / "model.tflite", tmp_path / "program"
    flags = "-I", project / "include", "-L", project / HOST, "-ltensorflowlite_c"
    run(compiler(HOST), *WARNINGS, RELEASED / "program.c", *flags, "-o", program)
    tool(model, "-o", tmp_path / "new" / C_LIBRARY, "--no-validate")
    old, new = (
        run(program, model, env={"LD_LIBRARY_PATH": str(folder)})
        for folder in (project / HOST, tmp_path / "new")
    )
    values = "y = -1 2 -3 -0.5\ny = 10 -20 30 5\n"
    assert (old.stdout, new.stdout) == (f"{values}no XNNPACK\n", f"{values}XNNPACK\n")
    assert [line for line in new.stderr.splitlines() if not line.startswith("INFO")] == []


@pytest.fixture
def second_project(tmp_path):
    """A config file of f4963ac, with its Python builds, archives and libraries for Android."""
    return unpacked("f4963ac", tmp_path)


@pytest.mark.parametrize(
    "name", [f"{HOST}/resolver.py", f"{OTHER}/resolver.py", f"{HOST}/{ARCHIVE}", "jniLibs"]
)
def test_check_and_inspect_read_a_build_of_f4963ac(second_project, save, name):
    build = second_project / name
    assert not resolver_gen.check(second_project / "model.tflite", resolver=build).problems
    assert {p.op for p in resolver_gen.check(save(chain("ABS")), resolver=build).problems} == {
        "ABS"
    }
    wanted = (
        ["android-arm64", "android-x86_64"] if name == "jniLibs" else [f"linux-{build.parent.name}"]
    )
    infos = resolver_gen.inspect_build(build)
    assert [each.platform for each in infos] == wanted
    assert all(each.mode == "--no-xnnpack" and all(op.types for op in each.ops) for each in infos)


@pytest.mark.parametrize("name", ["resolver.py", ARCHIVE])
def test_verify_runs_a_build_of_f4963ac(second_project, name):
    assert (
        resolver_gen.verify(second_project / HOST / name, second_project / "model.tflite").status
        == "passed"
    )


def test_its_libraries_for_android_verify_and_pass_in_an_app(second_project, save):
    model, folder = second_project / "model.tflite", second_project / "jniLibs"
    assert "for arm64-v8a, x86_64" in resolver_gen.verify(folder, model).checked[0]
    files = {f"lib/{p.relative_to(folder)}": p.read_bytes() for p in folder.glob("*/*.so")}
    tool(
        "check", save(zipped(files | {"assets/m.tflite": model.read_bytes()}), "a.apk"), "--strict"
    )


def test_its_config_file_replaces_its_own_builds(second_project):
    assert "python-version" in (second_project / "resolver-gen.toml").read_text()
    tool("--check", cwd=second_project, expect=1)
    tool(cwd=second_project)
    tool("--check", cwd=second_project)
    assert len([*(second_project / HOST).glob("libslim_*.so")]) == 1
