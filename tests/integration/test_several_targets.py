"""One build for several systems."""

import shlex
import shutil
import sys

import pytest
from support.bench import stock_release
from support.machines import HOST, OTHER, emulator, official_wheel
from support.models import add, chain
from support.tool import edit, load, run, snapshot, tool, tool_json
from zoo import APPS

import resolver_gen
from resolver_gen import InputError, Target, Validation, ValidationError
from resolver_gen.litert.target import host_python

HERE, THERE = f"linux-{HOST}", f"linux-{OTHER}"
BOTH = ["--target", HERE, "--target", THERE]
QUICK = {"xnnpack": False, "validation": None}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("both")
    (folder / "m.tflite").write_bytes(add())
    return folder, tool("m.tflite", *BOTH, "--no-xnnpack", cwd=folder).stdout


@pytest.fixture
def folder(shared, tmp_path):
    return shutil.copytree(shared[0], tmp_path / "copy")


def library(folder, platform):
    builds = resolver_gen.inspect_build(folder / "resolver.py")
    return folder / next(each.library for each in builds if each.platform == platform)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("output", "options"), [("r.py", {}), ("r.py", {"embed": True}), ("dist/", {})], ids=str
)
def test_it_gives_stock_s_bits_on_each(save, tmp_path, output, options):
    models = [save(APPS[name](), f"{name}.tflite") for name in ("cnn_float", "cnn_int8")]
    target = Target([HERE, THERE], python_command=shlex.join(emulator(OTHER)))
    report = resolver_gen.build(models, f"{tmp_path}/{output}", target=target, **options).validation
    assert (report.status, report.coverage) == ("passed", None)
    identical = [line.partition(":")[0] for line in report.checked if "bit-identical" in line]
    assert sorted(identical) == sorted([HERE, THERE])


def test_the_summary_says_in_one_line_what_ran(shared):
    line = f"passed in part: the library for {HERE} ran, but not the library for {THERE} "
    assert line in shared[1]
    assert "Not checked" not in shared[1]


def test_the_libraries_are_those_of_single_builds_in_any_order(folder, tmp_path):
    for number, target in enumerate([[THERE, HERE, HERE], HERE, THERE]):
        output = tmp_path / f"{number}/resolver.py"
        resolver_gen.build(folder / "m.tflite", output, target=Target(target), **QUICK)
    assert snapshot(tmp_path / "0").items() <= snapshot(folder).items()
    for number, platform in ((1, HERE), (2, THERE)):
        assert library(tmp_path / str(number), platform).name == library(folder, platform).name


@pytest.mark.slow
def test_a_packager_can_leave_the_other_library_out(folder):
    library(folder, THERE).unlink()
    load(folder / "resolver.py").Interpreter(str(folder / "m.tflite")).allocate_tensors()
    report = resolver_gen.verify(folder / "resolver.py", folder / "m.tflite")
    assert f"the library for {THERE} is not beside the resolver" in report.not_checked
    error = run(*emulator(OTHER), folder / "resolver.py", expect=1).stderr
    assert f"is missing, which is the library for {THERE}" in error


@pytest.mark.parametrize("platform", [HERE, THERE])
def test_verify_finds_damage_in_any_library(folder, platform):
    path = library(folder, platform)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValidationError, match=f"{path.name}: it is damaged"):
        resolver_gen.verify(folder / "resolver.py", folder / "m.tflite")


def test_verify_finds_damage_in_an_embedded_library_that_cannot_run(save, tmp_path):
    output = tmp_path / "r.py"
    resolver_gen.build(save(add()), output, target=Target([HERE, THERE]), embed=True, **QUICK)
    edit(output, f'"{THERE}": b"""\n', f'"{THERE}": b"""\nAAAA')
    with pytest.raises(ValidationError, match="it is damaged"):
        resolver_gen.verify(output, save(add()))


def test_verify_needs_this_system_s_library(folder):
    library(folder, HERE).unlink()
    with pytest.raises(ValidationError, match="cannot read the resolver's library"):
        resolver_gen.verify(folder / "resolver.py", folder / "m.tflite")


@pytest.mark.slow
def test_verify_passes_only_if_every_library_ran(folder):
    paths, strict = (folder / "resolver.py", folder / "m.tflite"), Validation(strict=True)
    with pytest.raises(ValidationError, match=f"not the library for {THERE}"):
        resolver_gen.verify(*paths, validation=strict)
    target = Target(python_command=shlex.join(emulator(OTHER)))
    assert resolver_gen.verify(*paths, target=target, validation=strict).status == "passed"


@pytest.mark.slow
def test_check_inspect_and_size_cover_both(folder, save):
    resolver = folder / "resolver.py"
    assert not resolver_gen.check(folder / "m.tflite", resolver=resolver).problems
    assert resolver_gen.check(save(chain("ABS")), resolver=resolver).problems
    assert {each.platform for each in resolver_gen.inspect_build(resolver)} == {HERE, THERE}
    said = tool("size", "m.tflite", *BOTH, "--no-xnnpack", cwd=folder).stdout
    assert all(f"{platform}: " in said for platform in (HERE, THERE))


@pytest.mark.slow
def test_size_compares_the_modes_of_each(save):
    report = resolver_gen.size(save(add()), target=Target([HERE, THERE]), compare=True)
    timed = {
        name: all(modes[1].seconds.values()) for name, modes in report.modes_by_platform.items()
    }
    assert timed == {HERE: True, THERE: False}


def test_a_stale_library_is_found_and_a_dropped_one_is_removed(folder):
    flags, path = ("m.tflite", *BOTH, "--no-xnnpack"), library(folder, THERE)
    path.write_bytes(b"\x7fELF")
    assert [e["path"] for e in tool_json(*flags, "--check", cwd=folder, expect=1)["stale"]] == [
        path.name
    ]
    resolver_gen.build(folder / "m.tflite", folder / "resolver.py", **QUICK)
    assert [*folder.glob("*.so")] == [library(folder, HERE)]


def test_wheels_from_a_config_file_share_a_version_and_hold_one_library(save, tmp_path):
    save(add())
    keys = f'models = "model.tflite"\noutput = "dist/"\ntarget = {[HERE, THERE]}'
    save(f"[builds.a]\n{keys}\nno-xnnpack = true\nno-validate = true", "resolver-gen.toml")
    tool(cwd=tmp_path)
    wheels = sorted((tmp_path / "dist").iterdir())
    assert len({wheel.name.split("-")[1] for wheel in wheels}) == 1
    held = [[each.platform for each in resolver_gen.inspect_build(wheel)] for wheel in wheels]
    assert sorted(held) == sorted([[HERE], [THERE]])


@pytest.mark.parametrize(
    ("output", "form", "other", "message"),
    [
        ("a.so", None, THERE, "holds the library of one system"),
        ("a.a", None, THERE, "holds the library of one system"),
        ("sdk", "c", THERE, "holds the library of one system"),
        ("sdk", "c", "android-arm64", "holds the library of one system"),
        ("libs", "jnilibs", "android", "for Android only"),
        ("r.py", None, "android", "needs Python, which Android lacks"),
    ],
)
def test_an_output_for_one_system_refuses_several(save, tmp_path, output, form, other, message):
    with pytest.raises(InputError, match=message):
        resolver_gen.build(
            save(add()), tmp_path / output, format=form, target=Target([HERE, other])
        )
    assert not (tmp_path / output).exists()


@pytest.mark.parametrize("name", ["linux-armv7l", "armhf", "linux-i686", "macos-x86_64"])
def test_a_system_without_a_slim_library_is_pointed_to_stock(name):
    with pytest.raises(InputError, match="Use the stock runtime there"):
        Target([HERE, name])


@pytest.mark.parametrize(("system", "machine"), [("linux", "armv7l"), ("darwin", "x86_64")])
def test_an_import_on_such_a_system_says_the_same(shared, system, machine):
    pretend = (
        f"sys.platform = {system!r}; os.uname = lambda: argparse.Namespace(machine={machine!r})"
    )
    script = f"import argparse, ctypes, os, sys; {pretend}; import resolver"
    error = run(sys.executable, "-Bc", script, cwd=shared[0], expect=1).stderr
    assert "ImportError: This interpreter was built for linux-aarch64, linux-x86_64, but" in error
    assert f"on {system}-{machine}" in error
    assert "use the stock runtime there" in error


@pytest.mark.slow
def test_an_import_on_another_target_names_the_flag_that_mends_it(save, tmp_path):
    flags = save(add()), "--no-xnnpack", "--no-validate", "--target", THERE
    tool(*flags, cwd=tmp_path)
    error = run(sys.executable, "resolver.py", cwd=tmp_path, expect=1).stderr
    assert f"was built for {THERE}" in error
    tool(*flags, *error.rpartition("add ")[2].strip().removesuffix(".").split(), cwd=tmp_path)
    run(sys.executable, "resolver.py", cwd=tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("output", ["r.py", "dist/", "a.so"])
def test_a_cross_build_runs_the_same_kernels_here(save, tmp_path, output):
    report = resolver_gen.build(
        save(add()), f"{tmp_path}/{output}", target=Target(THERE), xnnpack=False
    )
    assert (report.validation.status, report.footprint.platform) == ("partial", THERE)
    assert report.validation.coverage.startswith("the same kernels ran on this machine, but not")
    assert "bit-identical" in report.validation.checked[0]


def test_a_given_wheel_serves_its_own_cpu(folder, tmp_path):
    wheel = official_wheel(stock_release().version, host_python(), OTHER)
    target = Target([HERE, THERE], litert_wheel=wheel)
    resolver_gen.build(folder / "m.tflite", tmp_path / "a/resolver.py", target=target, **QUICK)
    assert snapshot(tmp_path / "a").items() <= snapshot(folder).items()


def test_symbols_go_into_a_folder(save, tmp_path):
    target, symbols = Target([HERE, THERE]), tmp_path / "symbols"
    resolver_gen.build(save(add()), tmp_path / "r.py", target=target, symbols=symbols, **QUICK)
    assert snapshot(symbols).keys() == {f"{HERE}.debug", f"{THERE}.debug"}
