"""Tools that we did not write read our files, and may change them."""

import re
import shutil

import lief
import pytest
from support import mac
from support.c_programs import SOURCES
from support.tool import run, tool
from zoo import APPS

from resolver_gen.link.formats.macho.structures.signature import signature
from resolver_gen.shim.api import c_functions

pytestmark = pytest.mark.slow
MODEL = APPS["cnn_float"]()


@pytest.fixture
def dylib(tmp_path):
    return shutil.copyfile(mac.built(mac.DYLIB, MODEL), tmp_path / mac.DYLIB)


def test_lief_accepts_the_layout(dylib):
    parsed = lief.parse(dylib)
    assert lief.MachO.check_layout(parsed) == (True, "")
    assert {each.name[1:] for each in parsed.exported_symbols} == {*c_functions()}


def test_it_needs_only_the_system_s_two_libraries(dylib):
    assert sorted(re.findall(r"^\t(\S+)", mac.run_tool("otool", "-L", dylib), re.M)) == [
        "/usr/lib/libSystem.B.dylib",
        "/usr/lib/libc++.1.dylib",
        f"@rpath/{mac.DYLIB}",
    ]


@pytest.mark.parametrize("kind", [mac.DYLIB, mac.ARCHIVE])
def test_otool_and_llvm_read_every_table(kind):
    path = mac.built(kind, MODEL)
    commands = mac.run_tool("otool", "-lvIr", path)
    assert "minos 11.0" in commands
    assert not re.search("Inconsistent|past end of file|bad |not a multiple", commands)
    tables = "--bind", "--weak-bind", "--rebase", "--exports-trie", "--unwind-info", "--syms"
    assert "_TfLiteInterpreterInvoke" in mac.run_tool("llvm-objdump", "--macho", *tables, path)


def test_unwinddump_reads_the_unwind_table(dylib):
    printed = mac.run_tool("unwinddump", dylib)
    assert "personalityArrayCount=0x00000001" in printed
    assert printed.count("std frame") > 100
    assert "MISSING LSDA" not in printed


def test_llvm_would_sign_it_with_the_same_bytes(dylib, tmp_path):
    """`llvm-objcopy` lays a file out afresh, and makes a signature of its own for that."""
    again = tmp_path / "again" / dylib.name
    again.parent.mkdir()
    mac.run_tool("llvm-objcopy", dylib, again)
    parsed, content = lief.parse(again), again.read_bytes()
    signed, code = content[: parsed.code_signature.data_offset], parsed.get_segment("__TEXT")
    assert signed + signature(signed, dylib.name, code.file_size) == content


def test_it_still_runs_after_apple_s_tools_have_changed_it(dylib, save):
    name = "@rpath/" + "./" * 400 + dylib.name
    mac.run_tool("install_name_tool", "-id", name, "-add_rpath", "/opt/" + "x" * 900, dylib)
    mac.run_tool("strip", "-x", dylib)
    mac.run_tool("codesign_allocate", "-i", dylib, "-a", "arm64", "40000", "-o", dylib)
    assert name in mac.run_tool("otool", "-D", dylib)
    client = mac.program(SOURCES / "own_xnnpack.c", dylib, "ld")
    assert len({*mac.run_program(client, save(MODEL)).stdout.split()}) == 1


def test_a_crash_report_gets_names_from_the_dsym(save, tmp_path):
    dylib, link_map = tmp_path / mac.DYLIB, tmp_path / "map"
    flags = "--symbols", f"{dylib}.dSYM", "--link-map", link_map, "--no-validate"
    for _ in range(2):  # The second build replaces the first one's bundle.
        tool(save(MODEL), "--target", "macos", "-o", dylib, *flags)
    (debug,) = (tmp_path / f"{mac.DYLIB}.dSYM/Contents/Resources/DWARF").iterdir()
    ids = mac.run_tool("llvm-dwarfdump", "--uuid", dylib, f"{dylib}.dSYM").splitlines()
    assert ids[0].split()[1] == ids[1].split()[1]
    row = next(line for line in link_map.read_text().splitlines() if "xnn_invoke_runtime" in line)
    address = hex(int(row.split()[0], 16) + 8)
    assert run(mac.tool("llvm-symbolizer"), "--obj", debug, address).stdout.startswith("xnn_invoke")
