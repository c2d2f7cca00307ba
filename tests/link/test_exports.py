"""The output as a library that others link against and look symbols up in."""

import shutil
from io import BytesIO

import pytest
from elftools.elf.elffile import ELFFile
from shims import relink_with_shim
from support.machines import HOST
from support.needs import require
from support.tiny import ZIG, each_machine, relink, shim_of
from support.tool import run

from resolver_gen.link import LinkError
from resolver_gen.link.formats.elf.structures.hash_table import HashTable

NAMES = [f"TfLiteFunction{number}" for number in range(140)]
MANY = "".join(f"FN int {name}() {{ return {number}; }}" for number, name in enumerate(NAMES))
MAIN = """
#include <stdio.h>
int calls(int), guarded(int);
int (*pointer)(int) = guarded;
int main(void) { printf("%d %d", calls(3), pointer(1)); }
"""


def hash_table(tiny):
    return ELFFile(BytesIO(tiny.linked.content)).get_section_by_name(".gnu.hash")


@each_machine
@pytest.mark.parametrize("count", [1, 9, 140])
def test_every_export_is_found(machine, count):
    tiny = relink(MANY, machine, *NAMES[:count])
    table = hash_table(tiny)
    for name in NAMES[:count]:
        symbol = table.get_symbol(name)
        assert symbol["st_value"] == tiny.address(name)
        assert symbol["st_size"] == tiny.binary.symbol(name).size
    if tiny.runs_here:
        assert tiny.evaluate(f"[lib[name]() for name in {NAMES[:count]}]") == [*range(count)]


def test_the_hash_table_grows_with_the_exports():
    few, many = (hash_table(relink(MANY, HOST, *NAMES[:count])) for count in (30, 140))
    assert few["sh_size"] <= 4 * 30 + 80
    assert many.params["nbuckets"] >= 32
    assert sum(word.bit_count() for word in many.params["bloom"]) < 16 * len(many.params["bloom"])


@each_machine
@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda table: table[:16] + bytes(8) + table[24:], id="filter"),
        pytest.param(lambda table: table[:24] + bytes(4) + table[28:], id="bucket"),
        pytest.param(lambda table: table[:28] + bytes([table[28] | 1]) + table[29:], id="end"),
        pytest.param(lambda table: table[:-1] + bytes([table[-1] ^ 1]), id="hash"),
        pytest.param(lambda table: table[:-4], id="size"),
    ],
)
def test_a_damaged_hash_table_is_caught(machine, monkeypatch, change):
    real = HashTable.content
    monkeypatch.setattr(HashTable, "content", lambda *given: change(real(*given)))
    with pytest.raises(LinkError, match="hash table"):
        relink(MANY, machine, *NAMES[:2])


@each_machine
def test_a_name_that_is_imported_too_is_not_exported(machine):
    main = "IMPORT int other(); FN int root() { return other() + 1; }"
    with pytest.raises(LinkError, match="both import and export other"):
        relink(main, machine, "root", "other", shim=shim_of("FN void other() {}", machine))


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_a_c_program_links_against_it(linker, tmp_path):
    require(shutil.which("g++"), "g++")
    require(linker == "lld" or shutil.which(f"ld.{linker}"), f"ld.{linker}")
    (tmp_path / "ld.lld").write_text(f'#!/bin/sh\nexec {" ".join(ZIG)} ld.lld "$@"\n')
    (tmp_path / "ld.lld").chmod(0o755)
    tiny = relink_with_shim(HOST, "calls", "guarded", soname="libtiny.so.1")
    (tmp_path / "libtiny.so").write_bytes(tiny.linked.content)
    (tmp_path / "main.c").write_text(MAIN)
    # A tiny main input does not name the C++ library that it needs, as a real one does.
    libraries = ["-L.", "-ltiny", "-Wl,--no-as-needed,-rpath,$ORIGIN", "-lstdc++", "-lgcc_s"]
    assert run("gcc", "-B.", f"-fuse-ld={linker}", "main.c", *libraries, cwd=tmp_path).stderr == ""
    (tmp_path / "libtiny.so").rename(tmp_path / "libtiny.so.1")
    assert run(tmp_path / "a.out").stdout == "1009 -1"
