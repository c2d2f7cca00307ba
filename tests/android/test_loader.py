"""What Android's loader asks of a library."""

import io
import struct
import zipfile
from dataclasses import replace

import pytest
from elftools.elf.elffile import ELFFile
from support.android import ANDROID, BIONICS, System, each_system, library_for
from support.c_programs import compare_with_stock, compiler
from support.machines import HOST, each_release
from support.models import add
from support.tiny import each_machine
from support.tool import run
from zoo import APPS, CASES

import resolver_gen
from resolver_gen import Target, UnsupportedError
from resolver_gen.link.formats.elf.reader import SharedObject
from resolver_gen.platforms.java import JNI_LIBRARY

pytestmark = pytest.mark.slow
PAGE = 16384


def with_every_op(machine, folder, **target):
    for number, case in enumerate({case.op: case for case in CASES}.values()):
        (folder / f"{number}.tflite").write_bytes(case.build())
    target = Target(ANDROID[machine].name, **target)
    resolver_gen.build(folder, folder / "a.so", target=target, keep_all_types=True, validation=None)
    return (folder / "a.so").read_bytes()


@each_machine
def test_a_library_with_every_op_asks_for_little(machine, tmp_path):
    content, platform = with_every_op(machine, tmp_path), ANDROID[machine]
    library, elf = SharedObject(content), ELFFile(io.BytesIO(content))
    assert {*library.needed} == {"libc.so", "libm.so", "libdl.so", "liblog.so"}
    assert max(platform.api_levels[name] for name in library.imports) == platform.api_level == 23
    assert not [*elf.iter_segments("PT_TLS")]
    assert {segment["p_align"] for segment in elf.iter_segments("PT_LOAD")} == {PAGE}


@each_machine
@each_release
def test_each_release_links(machine, version, save, tmp_path):
    models = [save(APPS[name](), f"{name}.tflite") for name in ("cnn_float", "cnn_int8", "strings")]
    target = Target(ANDROID[machine].name, litert_version=version)
    resolver_gen.build(models, tmp_path / "a.so", target=target, validation=None)
    assert ANDROID[machine].objections((tmp_path / "a.so").read_bytes()) == []


def defined_symbols(path):
    """Our own reader refuses the packed relocations of Android's newer libraries."""
    table = ELFFile(io.BytesIO(path.read_bytes())).get_section_by_name(".dynsym")
    return {symbol.name for symbol in table.iter_symbols() if symbol["st_shndx"] != "SHN_UNDEF"}


@pytest.mark.parametrize("system", BIONICS, ids=str)
def test_a_real_bionic_has_every_reviewed_import(system):
    libraries, origins = system.root / "system/lib64", system.platform.libc.origins
    exports = {library: defined_symbols(libraries / library) for library, _ in {*origins.values()}}
    assert {
        name for name, origin in origins.items() if name not in exports[origin.library]
    } == set()


def test_an_import_that_was_not_reviewed_is_a_refusal(monkeypatch, save, tmp_path):
    platform = ANDROID[HOST]
    origins = {name: origin for name, origin in platform.libc.origins.items() if name != "mmap"}
    monkeypatch.setitem(vars(platform), "libc", replace(platform.libc, origins=origins))
    with pytest.raises(UnsupportedError, match="imports mmap, which has not been reviewed"):
        resolver_gen.build(save(add()), tmp_path / "a.so", target=Target(platform.name))


def test_an_import_that_is_too_new_is_an_objection(monkeypatch):
    platform = ANDROID[HOST]
    content = library_for(platform.name, add()).read_bytes()
    monkeypatch.setitem(vars(platform), "api_level", 22)
    assert platform.objections(content) == ["it imports stderr, which came with API 23"]


@each_machine
def test_a_library_for_linux_breaks_the_rules(machine):
    content = library_for(f"linux-{machine}", APPS["cnn_float"](), xnnpack=False).read_bytes()
    objections = ANDROID[machine].objections(content)
    assert {"it has thread-local storage", "it needs libc.so.6"} < {*objections}
    assert ("its segments are not aligned to 16 KB" in objections) == (machine == "x86_64")
    assert any(text.startswith("it has relocations of the type") for text in objections)


@pytest.mark.parametrize(
    ("kind", "field", "change", "objection"),
    [
        ("PT_LOAD", 48, -PAGE // 2, "its segments are not aligned to 16 KB"),
        ("PT_GNU_RELRO", 40, -4096, "its read-only data ends within a page"),
        ("PT_GNU_STACK", 4, 1, "both writable and executable"),
        ("PT_DYNAMIC", 32, 16, "section headers do not agree"),
    ],
)
def test_a_planted_fault_is_an_objection(kind, field, change, objection):
    content = bytearray(library_for(ANDROID[HOST].name, add()).read_bytes())
    elf = ELFFile(io.BytesIO(content))
    number = [segment["p_type"] for segment in elf.iter_segments()].index(kind)
    at = elf["e_phoff"] + number * elf["e_phentsize"] + field
    struct.pack_into("<i", content, at, struct.unpack_from("<i", content, at)[0] + change)
    (found,) = ANDROID[HOST].objections(bytes(content))
    assert objection in found


def runs(system, library, model):
    runner = system.command(system.platform.stored_runner, library)
    return compare_with_stock(model, None, runner=runner) > 0


def test_it_survives_the_stripping_that_gradle_does(save, tmp_path):
    system, stripped = System(HOST), tmp_path / JNI_LIBRARY
    strip = run(compiler(HOST), "-print-prog-name=strip").stdout.strip()
    run(strip, "--strip-unneeded", library_for(system.platform.name, add()), "-o", stripped)
    assert system.platform.objections(stripped.read_bytes()) == []
    assert runs(system, stripped, save(add()))
    assert resolver_gen.check(save(add()), resolver=stripped).problems == ()


@each_system(BIONICS)
def test_it_loads_straight_from_an_apk(system, save, tmp_path):
    entry = zipfile.ZipInfo(f"lib/{system.platform.abi}/{JNI_LIBRARY}")
    entry.CRC = 0
    entry.extra = bytes(PAGE - len(entry.FileHeader()))
    with zipfile.ZipFile(tmp_path / "app.apk", "w") as apk:
        apk.writestr(entry, library_for(system.platform.name, add()).read_bytes())
    assert runs(system, tmp_path / "app.apk!" / entry.filename, save(add()))
