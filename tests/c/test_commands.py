"""Every command and option knows the C library."""

import shlex
import sys

import pytest
from elftools.elf.elffile import ELFFile
from support.machines import OTHER, each_release, emulator
from support.models import add, chain, front_end
from support.tool import ROOT, run, snapshot, tool, tool_json
from zoo import APPS, Graph, Spec

import resolver_gen
from resolver_gen import InputError, Target, ValidationError
from resolver_gen.link.formats.elf.reader import SharedObject
from resolver_gen.platforms import platforms
from resolver_gen.shim import front_end as shim_front_end
from resolver_gen.shim.api import c_functions

pytestmark = pytest.mark.slow
NAME = "libtensorflowlite_c.so"


def test_a_library_and_its_notice(save, tmp_path):
    report = tool_json(save(APPS["cnn_float"]()), "-o", tmp_path / "out" / NAME)
    files, footprint = snapshot(tmp_path / "out"), report["footprint"]
    assert files.keys() == {NAME, "libslim.NOTICE.txt"}
    assert (report["format"], report["validation"]["status"]) == ("c", "passed")
    assert footprint["bytes"] == sum(map(len, files.values())) < 1_550_000
    assert (footprint["python"], "numpy" in footprint["needs"]) == (None, False)
    assert b"Py_" not in files[NAME]


def test_it_exports_what_its_headers_declare_under_its_own_name(save, tmp_path):
    resolver_gen.build(save(add()), tmp_path / "libmine.so.2", format="c", validation=None)
    assert (
        SharedObject((tmp_path / "libmine.so.2").read_bytes()).exports.keys()
        == c_functions().keys()
    )
    with (tmp_path / "libmine.so.2").open("rb") as file:
        tags = ELFFile(file).get_section_by_name(".dynamic").iter_tags("DT_SONAME")
        assert [tag.soname for tag in tags] == ["libmine.so.2"]


def test_an_sdk_is_summed_up_and_can_be_rebuilt(save, tmp_path):
    for model in (add(), chain("ABS")):
        summary = tool(
            save(model), "--format", "c", "-o", "sdk/", "--self-test", cwd=tmp_path
        ).stdout
    assert "sdk/include/ " in summary
    assert "Python" not in summary
    assert tool_json("verify", tmp_path / "sdk", save(chain("ABS")))["validation"]["outputs"] == 5


def test_someone_else_s_library_is_kept(save, tmp_path):
    theirs = save(b"\x7fELF" + bytes(100), NAME)
    assert "--force" in tool(save(add()), "-o", theirs, expect=2).stderr
    assert (
        "not a C library from resolver-gen" in tool("verify", theirs, save(add()), expect=2).stderr
    )


def test_the_same_ops_give_the_same_bytes(save, tmp_path):
    for seed in (1, 2):
        model = save(APPS["cnn_int8"](seed), f"{seed}.tflite")
        tool(
            model,
            "-o",
            tmp_path / f"{seed}" / NAME,
            "--no-validate",
            env={"PYTHONHASHSEED": f"{seed}"},
        )
    assert snapshot(tmp_path / "1") == snapshot(tmp_path / "2")


def test_verify_and_check_read_it(sdk, save):
    library = sdk(add(), chain("ABS")) / "lib" / NAME
    report = resolver_gen.verify(library, save(add()))
    assert (report.status, report.warnings) == ("passed", ("these models do not use ABS",))
    assert resolver_gen.check(save(add()), resolver=library).warnings == (
        f"{library}: no model uses ABS",
    )
    for content, reason in (
        (chain("NEG"), "does not register it"),
        (add("int8"), "built without int8 for it"),
    ):
        (problem,) = resolver_gen.check(save(content), resolver=library).problems
        assert problem.reason.endswith(reason)
        with pytest.raises(ValidationError, match="Regenerate the library"):
            resolver_gen.verify(library, save(content))


def test_a_wrong_kernel_and_a_lost_delegate_are_caught(save, tmp_path, monkeypatch):
    symbol, bindings = shim_front_end.kernel_symbol, shim_front_end.bindings
    with monkeypatch.context() as patch:
        patch.setattr(
            shim_front_end, "kernel_symbol", lambda entry: symbol(entry).replace("SIN", "COS")
        )
        with pytest.raises(ValidationError, match="is not what stock LiteRT gives"):
            resolver_gen.build(save(chain("SIN", "COS")), tmp_path / NAME, xnnpack=False)
    monkeypatch.setattr(
        shim_front_end,
        "bindings",
        lambda *a, **k: bindings(*a, **k) | {"litert_xnnpack_create": None},
    )
    with pytest.raises(ValidationError, match="XNNPACK takes other nodes"):
        resolver_gen.build(save(add()), tmp_path / NAME)


def test_size_accounts_for_every_byte(save, tmp_path):
    model = save(chain("TANH", "LOGISTIC"))
    report = tool_json("size", model, "--format", "c")
    parts = {part["name"]: part["bytes"] for part in report["parts"]}
    built = resolver_gen.build(model, tmp_path / NAME, validation=None)
    assert sum(parts.values()) == report["bytes"] == built.footprint.bytes
    assert 0 < parts["TANH"] < parts["XNNPACK"]
    with pytest.raises(InputError, match="no library to measure"):
        resolver_gen.size(model, format="micro")


def test_a_budget_and_a_link_map(save, tmp_path):
    flags = save(add()), "-o", tmp_path / "out" / NAME, "--no-xnnpack", "--no-validate"
    assert "over the --max-bytes" in tool(*flags, "--max-bytes", 1000, expect=1).stderr
    assert not (tmp_path / "out").exists()
    tool(*flags, "--link-map", tmp_path / "map")
    assert " TfLiteInterpreterInvoke\n" in (tmp_path / "map").read_text()


def test_the_self_test_can_pass_and_fail(save, tmp_path):
    g = Graph()
    halves = g.build(g.op("CAST", [g.input("float32", [4])], Spec("bfloat16", [4]), version=7))
    contents = APPS["strings"](), APPS["two_signatures"](), front_end(), halves
    models = [save(content, f"{index}.tflite") for index, content in enumerate(contents)]
    resolver_gen.build(models, tmp_path / NAME, xnnpack=False, self_test=True)
    script = tmp_path / "libtensorflowlite_c_selftest.py"
    assert run(sys.executable, script).stdout.startswith("OK")
    resolver_gen.build(save(add()), tmp_path / NAME, xnnpack=False, validation=None)
    refused = run(sys.executable, script, expect=1)
    assert refused.stdout.startswith("FAIL: '0.tflite' does not run here")
    assert "Regenerate" in refused.stdout
    assert "Traceback" not in refused.stderr


def test_a_cross_build_is_validated_and_tests_itself_there(save, tmp_path):
    python, model = emulator(OTHER), save(APPS["cnn_int8"]())
    target = Target(python_command=shlex.join(python))
    report = resolver_gen.build(model, tmp_path / NAME, target=target, self_test=True)
    assert (report.footprint.platform, report.validation.status) == (f"linux-{OTHER}", "passed")
    assert run(*python, tmp_path / "libtensorflowlite_c_selftest.py").stdout.startswith("OK")


@each_release
def test_each_release(save, tmp_path, version):
    models = [
        save(APPS[name](), f"{name}.tflite") for name in ("cnn_float", "two_signatures", "loop")
    ]
    report = resolver_gen.build(models, tmp_path / NAME, target=Target(litert_version=version))
    assert report.validation.status != "skipped"
    assert version in resolver_gen.verify(tmp_path / NAME, models[0]).checked[0]


def test_the_stored_shims_are_what_their_source_gives(tmp_path):
    run(sys.executable, ROOT / "scripts/build_shim.py", tmp_path)
    built = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {each.stored_shim for each in platforms().values()} < {
        ROOT / path.relative_to(tmp_path) for path in built
    }
    for path in built:
        assert path.read_bytes() == (ROOT / path.relative_to(tmp_path)).read_bytes(), "`make shim`"
