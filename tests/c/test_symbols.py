"""The debug file of --symbols, as real tools read it."""

import re
import shutil

import pytest
from support.c_programs import OUR_HEADERS, installed, output_of
from support.machines import HOST
from support.tool import ROOT, run, tool
from zoo import APPS

import resolver_gen
from resolver_gen import Target

pytestmark = pytest.mark.slow
MICROKERNEL = r"xnn_f32_i?gemm_minmax_ukernel_\w+"


def build_id(path):
    return re.search(r"Build ID: (\w{40})", output_of(installed("readelf"), "-n", path))[1]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("symbols")
    (folder / "model.tflite").write_bytes(APPS["cnn_float"]())
    flags = "--symbols", "lib.debug", "--link-map", "map.txt", "--no-validate"
    for _ in range(2):  # The second time, it replaces its own files.
        tool("model.tflite", "-o", "libtensorflowlite_c.so", *flags, cwd=folder)
    return folder


def test_it_matches_its_library_and_no_other(built, save, tmp_path):
    library = built / "libtensorflowlite_c.so"
    assert build_id(built / "lib.debug") == build_id(library)
    resolver_gen.build(built / "model.tflite", tmp_path / library.name, validation=None)
    assert (tmp_path / library.name).read_bytes() == library.read_bytes()
    resolver_gen.build(save(APPS["cnn_int8"]()), tmp_path / library.name, validation=None)
    assert build_id(tmp_path / library.name) != build_id(library)
    assert run("readelf", "--all", built / "lib.debug").stderr.replace("\n", "") in (
        "",
        "readelf: Error: no .dynamic section in the dynamic segment",
    )


def test_addr2line_names_every_microkernel(built):
    rows = re.findall(rf"(\w+) +\d+ \w+ ({MICROKERNEL})", (built / "map.txt").read_text())
    inside = [hex(int(address, 16) + 4) for address, _ in rows]
    lines = output_of(installed("addr2line"), "-f", "-e", built / "lib.debug", *inside).splitlines()
    assert lines[::2] == [name for _, name in rows] != []


def test_gdb_finds_it_by_the_build_id_and_unwinds_from_a_microkernel(built, tmp_path):
    number, program = build_id(built / "lib.debug"), tmp_path / "classify"
    (tmp_path / ".build-id" / number[:2]).mkdir(parents=True)
    shutil.copy(built / "lib.debug", tmp_path / ".build-id" / number[:2] / f"{number[2:]}.debug")
    library = f"-L{built}", "-ltensorflowlite_c", f"-Wl,-rpath,{built}"
    run("gcc", "-I", OUR_HEADERS, ROOT / "examples/c/classify.c", *library, "-o", program)
    commands = ["start", "rbreak ^xnn_f32_i*gemm_minmax_ukernel", "continue", "backtrace"]
    done = run(
        *(installed("gdb"), "-batch", "-nx", "-iex", f"set debug-file-directory {tmp_path}"),
        *(word for command in commands for word in ("-ex", command)),
        *("--args", program, built / "model.tflite"),
    )
    frames = re.findall(r"^#\d+ .* in (\S+)", done.stdout, re.MULTILINE)
    assert re.match(MICROKERNEL, frames[0])
    assert "xnn_invoke_runtime" in frames
    assert frames[-1] == "main"


def test_android_gets_one_for_each_abi(built, tmp_path):
    options = {"target": Target("android"), "validation": None, "symbols": tmp_path / "symbols"}
    resolver_gen.build(built / "model.tflite", tmp_path / "jniLibs", **options)
    for abi in ("arm64-v8a", "x86_64"):
        library = tmp_path / "jniLibs" / abi / "libtensorflowlite_jni.so"
        assert build_id(tmp_path / "symbols" / abi / f"{library.name}.sym") == build_id(library)


def test_a_python_build_has_one_too(built, tmp_path):
    options = {"target": Target(f"linux-{HOST}"), "validation": None, "symbols": tmp_path / "debug"}
    resolver_gen.build(built / "model.tflite", tmp_path / "resolver.py", **options)
    assert build_id(tmp_path / "debug") == build_id(next(tmp_path.glob("libslim_*.so")))


def test_another_file_of_that_name_is_kept(built, save, tmp_path):
    own = save(b"\x7fELF of my own", "own.debug")
    done = tool(built / "model.tflite", "-o", tmp_path / "lib.so", "--symbols", own, expect=2)
    assert "did not write it" in done.stderr
