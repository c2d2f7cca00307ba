"""Where imports come from: other versions and libraries, weak ones, and the shim's own data."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from support.tiny import ZIG, each_machine, link, options_for, relink, shim_of
from support.tool import run

from resolver_gen.link import LinkError, Source, linker, read_binary
from resolver_gen.link.formats.elf.reader import SharedObject

pytestmark = each_machine
MOVED = {"first": Source("moved.so", "OLD_0"), "second": Source(weak=True)}


@cache
def core_for(machine):
    """It takes `first`, `second` and `third` from a library each, at the version NEW_1."""
    names = ["first", "second", "third"]
    with TemporaryDirectory() as folder:

        def build(name, source, *options):
            compiler = [*ZIG, "clang", f"--target={machine}-linux-gnu", "-fPIC", "-c", "-xc", "-"]
            run(*compiler, "-o", "tiny.o", input=source, cwd=folder)
            run(*ZIG, "ld.lld", "-shared", "tiny.o", *options, "-o", f"{name}.so", cwd=folder)

        Path(folder, "versions").write_text("NEW_1 { global: *; };")
        for name in names:
            build(name, f"void {name}(void) {{}}", "--version-script=versions")
        source = "void first(), second(), third(); void root() { first(); second(); third(); }"
        build("main", source, *(f"{name}.so" for name in names))
        return read_binary(Path(folder, "main.so").read_bytes())


def output_of(machine, **options):
    return SharedObject(link(core_for(machine), options_for("root", **options)).content)


def test_only_the_named_imports_change(machine):
    imports = output_of(machine, sources=MOVED).imports
    assert {name: Source(s.library, s.version, s.is_weak) for name, s in imports.items()} == {
        **MOVED,
        "third": Source("third.so", "NEW_1"),
    }


@pytest.mark.parametrize(
    ("drop", "needed"),
    [(False, ["first.so", "second.so", "third.so", "moved.so"]), (True, ["third.so", "moved.so"])],
)
def test_needed_libraries(machine, drop, needed):
    assert output_of(machine, sources=MOVED, drop_unused_libraries=drop).needed == needed


@pytest.mark.parametrize(
    "wrong",
    [
        {"sources": {}},
        {"sources": MOVED | {"first": Source("moved.so", "OLD_1")}},
        {"sources": MOVED | {"first": Source("third.so", "OLD_0")}},
        {"sources": MOVED | {"second": Source()}},
        {"sources": MOVED | {"third": Source("third.so", "NEW_1", weak=True)}},
        {"needed": ["third.so"]},
        {"needed": ["first.so", "third.so", "moved.so"]},
    ],
)
def test_the_check_refuses_what_was_not_requested(machine, monkeypatch, wrong):
    real = linker.Kept
    if "needed" in wrong:
        monkeypatch.setattr(linker, "needed_libraries", lambda *_: wrong["needed"])
    else:
        monkeypatch.setattr(linker, "Kept", lambda *a, **k: replace(real(*a, **k), **wrong))
    with pytest.raises(LinkError, match="differs from the original"):
        output_of(machine, sources=MOVED, drop_unused_libraries=True)


def test_a_weak_import_may_be_missing(machine):
    source = "IMPORT int absent(); FN int root(int x) { return x ? absent() : 5; }"
    tiny = relink(source, machine, "root", sources={"absent": Source(weak=True)})
    assert [symbol.is_weak for symbol in tiny.linked.imports] == [True]
    if tiny.runs_here:
        assert tiny.evaluate("lib.root(0)") == 5


def test_the_shim_s_data_overrides_an_import(machine):
    main = """
    IMPORT int fixed[], counter;
    int* second = fixed + 1;
    FN int root() { return fixed[0] + *second + ++counter; }
    """
    source = "extern const int own_fixed[] = {100, 20}; int own_counter; FN void unused() {}"
    shim = shim_of(source, machine, overrides={"fixed": "own_fixed", "counter": "own_counter"})
    tiny = relink(main, machine, "root", shim=shim)
    assert not tiny.imports
    if tiny.runs_here:
        assert tiny.evaluate("lib.root(), lib.root()") == (121, 122)
