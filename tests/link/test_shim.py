"""A second input: what its imports come to mean, and what is kept of it."""

import pytest
from shims import EXPORTS, MAIN, MAPPINGS, RESULTS, SHIM, relink_with_shim
from support.tiny import (
    TRAP_MESSAGE,
    ZIG,
    compiled,
    each_machine,
    link,
    options_for,
    relink,
    shim_of,
)
from support.tool import run

from resolver_gen.link import MACHINES, Area, Cut, LinkError, Shim, read_binary
from resolver_gen.link.formats.elf.reader import SharedObject

pytestmark = each_machine


def test_a_shim_runs(machine):
    tiny = relink_with_shim(machine, *EXPORTS)
    assert set(EXPORTS) <= tiny.functions
    if tiny.runs_here:
        calls = ", ".join(f"lib.{call}" for call in RESULTS)
        assert dict(zip(RESULTS, tiny.evaluate(calls), strict=True)) == RESULTS


def test_only_real_imports_are_left_to_the_loader(machine):
    tiny = relink_with_shim(machine, *EXPORTS)
    assert set(SharedObject(tiny.linked.content).exports) == set(EXPORTS)
    assert {name for name in tiny.imports if not name.startswith("_")} == {
        "atoi",
        "atol",
        "nowhere",
    }


def test_an_import_takes_the_core_s_version(machine, tmp_path):
    def versioned(name, source, *options):
        compile_only = [*ZIG, "clang", f"--target={machine}-linux-gnu", "-fPIC", "-c", "-xc", "-"]
        run(*compile_only, "-o", "tiny.o", input=source, cwd=tmp_path)
        run(*ZIG, "ld.lld", "-shared", "tiny.o", *options, "-o", name, cwd=tmp_path)
        return (tmp_path / name).read_bytes()

    (tmp_path / "versions").write_text("OLD_1 { global: *; };")
    versioned("old.so", "void known(void) {} void other(void) {}", "--version-script=versions")
    main = versioned("main.so", "void known(void); void dead(void) { known(); }", "old.so")
    source = "IMPORT void known(), other(); FN void root() { known(); other(); }"
    linked = link(read_binary(main), options_for("root", shim=shim_of(source, machine)))
    output = SharedObject(linked.content)
    found = {name: (symbol.library, symbol.version) for name, symbol in output.imports.items()}
    assert found == {"known": ("old.so", "OLD_1"), "other": ("", "")}
    assert output.needed == ["old.so"]


def test_a_call_of_the_core_needs_no_stub_and_no_relocation(machine):
    tiny = relink_with_shim(machine, "calls")
    assert {*map(tiny.linked.program.name, tiny.atoms(Area.CODE))} == {"calls", "twice", "hidden"}
    assert not SharedObject(tiny.linked.content).relocations


def test_a_null_import_keeps_nothing(machine):
    assert relink_with_shim(machine, "maybe").functions == {"maybe"}
    tiny = relink(MAIN, machine, "maybe", shim=shim_of(SHIM, machine))
    assert tiny.functions == {"maybe", "optional"}
    if tiny.runs_here:
        assert tiny.evaluate("lib.maybe(1)") == 78


def test_the_policy_cuts_inside_the_core_only(machine):
    pairs = [("squares", "via_square"), ("via_square", "square"), ("kernels", "hidden")]
    cuts = dict.fromkeys([*pairs, (None, "on_abort"), ("step", "visible")], Cut.TRAP)
    shim = shim_of(SHIM, machine, **MAPPINGS | {"pointer_arrays": {"kernels": ["hidden"]}})
    exports = ["squares", "kernel", "survives", "step"]
    tiny = relink(MAIN, machine, *exports, cuts=cuts, trap="on_trap", shim=shim)
    assert [*map(tiny.binary.name, tiny.linked.marks.cuts)] == ["via_square"]
    assert "square" not in tiny.functions
    assert "on_trap" not in tiny.imports
    if tiny.runs_here:
        assert tiny.evaluate("lib.squares(3), lib.kernel(0)") == (ord(TRAP_MESSAGE[0]) + 1, 1005)


def test_the_result_names_everything_and_says_what_keeps_it(machine):
    linked = relink_with_shim(machine, "kernel", "lookup").linked
    program, why_live = linked.program, linked.marks.why_live
    for name in ("kernel", "kernels", "table", "square"):
        atom = program.symbol(name)
        assert program.names[atom.start] == [program.name(atom)] == [name]
        assert atom in linked.graph
        assert atom in why_live
    assert why_live[program.symbol("square")] == program.symbol("kernels")
    assert program.symbol("no_kernels") not in linked.graph


def test_functions_that_call_one_function_by_two_names_fold(machine):
    source = """
    IMPORT int twice(int), alias(int);
    FN int one(int x) { return twice(x) + 1; }
    FN int other(int x) { return alias(x) + 1; }
    FN int root(int x) { return one(x) * other(x + 1); }
    """
    tiny = relink(MAIN, machine, "root", shim=shim_of(source, machine, bindings={"alias": "twice"}))
    assert len(tiny.functions & {"one", "other"}) == 1
    if tiny.runs_here:
        assert tiny.evaluate("lib.root(1)") == 15


def test_two_libraries_in_one_process_keep_to_themselves(machine, tmp_path):
    shim = shim_of(SHIM, machine, bindings={"renamed": "square"})
    other = relink(MAIN, machine, "calls", "twice", "bump", shim=shim)
    tiny = relink_with_shim(machine, "calls", "twice", "bump")
    assert not tiny.imports | other.imports
    if tiny.runs_here:
        (path := tmp_path / "other.so").write_bytes(other.linked.content)
        first = f"(o := CDLL({str(path)!r}, RTLD_GLOBAL)).calls(3), o.bump()"
        assert tiny.evaluate(f"{first}, lib.calls(3), lib.bump()") == (15, 111, 1009, 111)


def test_a_link_leaves_the_core_as_it_was(machine):
    content, plain = compiled(MAIN, machine), options_for("parse", "fatal")
    shared = read_binary(content)
    request = options_for(*EXPORTS, shim=shim_of(SHIM, machine, **MAPPINGS))
    first = link(shared, request).content
    assert link(shared, plain).content == link(read_binary(content), plain).content
    assert link(shared, request).content == first
    assert "calls" not in shared.addresses


@pytest.mark.parametrize(
    ("mappings", "message"),
    [
        ({"bindings": {"renamed": "absent"}}, "lacks the symbol absent"),
        ({"bindings": {"renamed": "calls"}}, "lacks the symbol calls"),
        ({"pointer_arrays": {"kernels": ["absent"]}}, "lacks the symbol absent"),
        ({"bindings": {"twice": None}}, "twice is not weak"),
        ({"overrides": {"abort": "twice"}}, "shim lacks the symbol twice"),
        ({"bindings": {"table": "seed"}, "constants": {"table": b""}}, "more than one meaning"),
    ],
)
def test_a_wrong_mapping_is_refused(machine, mappings, message):
    with pytest.raises(LinkError, match=message):
        relink(MAIN, machine, "calls", shim=shim_of(SHIM, machine, **mappings))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("IMPORT int f(); int x = f(); FN int get() { return x; }", "static constructor"),
        ("thread_local int x; FN int get() { return x++; }", "thread-local"),
        ("IMPORT __thread int x; FN int get() { return x++; }", "thread-local"),
    ],
)
def test_a_shim_that_needs_more_of_the_loader_is_refused(machine, source, message):
    with pytest.raises(LinkError, match=f"the shim cannot be linked: .*{message}"):
        relink(MAIN, machine, "get", shim=shim_of(source, machine))


def test_a_shim_without_unwind_tables_is_refused(machine):
    flags = ["-fno-exceptions", "-fno-unwind-tables", "-fno-asynchronous-unwind-tables"]
    with pytest.raises(LinkError, match="no unwind tables"):
        relink(MAIN, machine, "get", shim=Shim(compiled("FN void get() {}", machine, *flags)))


def test_a_shim_that_is_not_for_this_cpu_is_refused(machine):
    other = next(name for name in MACHINES if name != machine)
    with pytest.raises(LinkError, match=f"built for {other}"):
        relink(MAIN, machine, "calls", shim=shim_of(SHIM, other))
    with pytest.raises(LinkError, match="not a well-formed ELF"):
        relink(MAIN, machine, "calls", shim=Shim(b"text"))
