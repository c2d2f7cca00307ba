"""Faults planted in each phase, which `link` itself must then refuse."""

from dataclasses import replace

import pytest
from support.tiny import TRAP_MESSAGE, each_machine, options_for, relink

from resolver_gen.link import Area, Cut, LinkError, linker
from resolver_gen.link.formats import elf
from resolver_gen.link.formats.elf.write import layout

pytestmark = each_machine

SOURCE = """
FN int triple(int x) { return x * 3; }
FN int thrice(int x) { return x * 3; }
FN int fivefold(int x) { return x * 5; }
FN int via_triple(int x) { return triple(x) + 1; }
FN int via_thrice(int x) { return thrice(x) + 1; }
FN int via_fivefold(int x) { return fivefold(x) + 1; }

int left = 1, right = 1;
FN int get_left() { return left; }
FN int get_right() { return right; }

struct Red {};
struct Blue {};
FN void raise(int x) { if (x) throw Red(); }
FN int catch_red(int x) { try { raise(x); } catch (Red&) { return 1; } return 0; }
FN int catch_blue(int x) { try { raise(x); } catch (Blue&) { return 1; } return 0; }

FN int root(int x) {
  return via_triple(x) + via_thrice(x) + via_fivefold(x) + get_left() + get_right() +
         catch_red(x) + catch_blue(x);
}
char keeps_the_pointer_apart[128] = {1};
int (*pointer)(int) = thrice;
FN int through_pointer(int x) { return pointer(x); }
FN void* address() { return (void*)thrice; }
FN const char* key() { return "shared_registry and more"; }

// The same instructions, with two entries of the jump table swapped.
#ifdef __x86_64__
#define SWITCH(name, first, second) asm( \\
    ".text; .p2align 4; .type " #name ", @function; " #name ":" \\
    "lea 3f(%rip), %rax; movslq (%rax, %rdi, 4), %rcx; add %rax, %rcx; jmp *%rcx;" \\
    "1: mov $1, %eax; ret; 2: mov $2, %eax; ret; .size " #name ", . - " #name ";" \\
    ".section .rodata; .p2align 2; 3: .long " #first " - 3b, " #second " - 3b, 0; .text")
#else
#define SWITCH(name, first, second) asm( \\
    ".text; .p2align 4; .type " #name ", @function; " #name ":" \\
    "adrp x9, 3f; add x8, x9, :lo12:3f; ldrsw x9, [x8, x0, lsl 2]; add x9, x8, x9; br x9;" \\
    "1: mov w0, 1; ret; 2: mov w0, 2; ret; .size " #name ", . - " #name ";" \\
    ".section .rodata; .p2align 2; 3: .long " #first " - 3b, " #second " - 3b, 0; .text")
#endif
SWITCH(forwards, 1b, 2b);
SWITCH(onwards, 1b, 2b);
SWITCH(backwards, 2b, 1b);
extern "C" __attribute__((visibility("hidden"))) int forwards(long), onwards(long), backwards(long);
FN int switches(long n) { return 100 * forwards(n) + 10 * onwards(n) + backwards(n); }
"""
TRAP, SKIP, ACCEPT = (
    {("via_fivefold", "fivefold"): cut} for cut in (Cut.TRAP, Cut.SKIP, Cut.ACCEPT)
)


@pytest.fixture
def plant(monkeypatch):
    """Pass a phase's result through a function, which also gets the phase's arguments."""

    def plant(phase, change, module=linker):
        real = getattr(module, phase)
        monkeypatch.setattr(module, phase, lambda *given: change(real(*given), *given))

    return plant


@pytest.fixture
def plant_fold(plant):
    return lambda gone, twin: plant(
        "find_twins", lambda _, program, *__: {program.symbol(gone): program.symbol(twin)}
    )


@pytest.mark.parametrize(
    ("gone", "twin"), [("thrice", "triple"), ("via_thrice", "via_triple"), ("onwards", "forwards")]
)
def test_a_true_fold_passes(machine, plant_fold, gone, twin):
    plant_fold(gone, twin)
    tiny = relink(SOURCE, machine, "root", "switches")
    assert tiny.folded == {gone: twin}
    if tiny.runs_here:
        assert tiny.evaluate("lib.root(0), lib.switches(0), lib.switches(1)") == (5, 112, 221)


@pytest.mark.parametrize(
    ("gone", "twin"),
    [
        pytest.param("fivefold", "triple", id="other bytes"),
        pytest.param("via_fivefold", "via_triple", id="another callee"),
        pytest.param("get_right", "get_left", id="another variable"),
        pytest.param("catch_blue", "catch_red", id="another LSDA"),
        pytest.param("backwards", "forwards", id="another jump table"),
    ],
)
def test_a_false_fold(machine, plant_fold, gone, twin):
    plant_fold(gone, twin)
    with pytest.raises(LinkError, match=f"{gone} is folded into {twin}, which is not its twin"):
        relink(SOURCE, machine, "root", "switches")


def test_a_fold_of_functions_that_are_cut_differently(machine, plant_fold):
    plant_fold("via_thrice", "via_triple")
    with pytest.raises(LinkError, match="not its twin"):
        relink(SOURCE, machine, "root", cuts={("via_thrice", "thrice"): Cut.SKIP})


@pytest.mark.parametrize("taker", ["through_pointer", "address", "thrice"])
def test_a_fold_of_a_function_whose_address_is_taken(machine, plant_fold, taker):
    plant_fold("thrice", "triple")
    with pytest.raises(LinkError, match="thrice is folded, but its address is taken"):
        relink(SOURCE, machine, "root", taker)


def test_sharing_an_lsda_that_catches_another_type(machine, plant):
    def share(_, program, graph):
        first, second = sorted(atom for atom in graph if atom.area is Area.LSDA)
        return {second: first}

    plant("find_equal_lsdas", share)
    with pytest.raises(LinkError, match="not its twin"):
        relink(SOURCE, machine, "root")


@pytest.mark.parametrize(
    ("declared", "made", "exports", "message"),
    [
        pytest.param({}, TRAP, [], "no cut is declared", id="an undeclared trap"),
        pytest.param({}, SKIP, ["fivefold"], "branch at", id="an undeclared skip"),
        pytest.param(TRAP, SKIP, [], "was not made", id="a skip for a trap"),
        pytest.param(SKIP, {}, [], "was not made", id="a skip left out"),
    ],
)
def test_a_cut_that_is_not_the_declared_one(machine, monkeypatch, declared, made, exports, message):
    real, policy = linker.mark, options_for(cuts=made).policy
    monkeypatch.setattr(linker, "mark", lambda program, roots, _: real(program, roots, policy))
    with pytest.raises(LinkError, match=message):
        relink(SOURCE, machine, "root", *exports, cuts=declared)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"trap_message": TRAP_MESSAGE + "!"}, "message of the trap"),
        ({"trap_function": "abort"}, "relocation"),
    ],
)
def test_a_trap_that_is_not_the_requested_one(machine, monkeypatch, wrong, message):
    real = linker.add_stubs
    monkeypatch.setattr(
        linker, "add_stubs", lambda program, asked: real(program, replace(asked, **wrong))
    )
    with pytest.raises(LinkError, match=message):
        relink(SOURCE, machine, "root", cuts=TRAP)


@pytest.mark.parametrize("cuts", [TRAP, SKIP, ACCEPT], ids=["trap", "skip", "accept"])
def test_the_stubs_in_each_other_s_place(machine, plant, cuts):
    def rotate(made, *_):
        first, *others = made[1].values()
        return made[0], dict(zip(made[1], [*others, first], strict=True))

    plant("add_stubs", rotate)
    with pytest.raises(LinkError, match=r"code of the \w+ stub"):
        relink(SOURCE, machine, "root", cuts=cuts)


def test_a_change_to_constants(machine, plant):
    plant("write_library", lambda made, *_: (made[0].replace(b"more", b"less"), made[1]), elf)
    with pytest.raises(LinkError, match="content of"):
        relink(SOURCE, machine, "key")


def test_a_constructor_that_the_original_lacks(machine, plant):
    plant("mark", lambda marks, program, *_: replace(marks, constructors=[program.symbol("root")]))
    with pytest.raises(LinkError, match="list of constructors"):
        relink(SOURCE, machine, "root")


@pytest.mark.parametrize(
    ("distance", "message"), [(-64, "overlaps"), (-1, "alignment"), (1 << 20, "segment")]
)
def test_a_misplaced_variable(machine, plant, distance, message):
    """Its bytes are all zero, so they compare equal wherever it lies."""
    source = """
    int zeros[64];
    FN int get(int n) { return zeros[n]; }
    int (*pointers[16])(int) = {get};
    FN int root(int n) { return pointers[n](n); }
    """

    def misplace(placed, *_):
        addresses, end = placed
        return {a: at + distance * (a.area is Area.BSS) for a, at in addresses.items()}, end

    plant("place", misplace, layout)
    with pytest.raises(LinkError, match=message):
        relink(source, machine, "root")


def test_damaged_thread_local_data(machine, plant):
    source = "thread_local int own = 'WXYZ'; FN int root() { return own++; }"
    plant("write_library", lambda made, *_: (made[0].replace(b"ZYXW", b"ZYXX"), made[1]), elf)
    with pytest.raises(LinkError, match="thread-local data"):
        relink(source, machine, "root")


def test_segments_that_are_laid_out_for_smaller_pages(machine, monkeypatch):
    real = elf.write_library
    monkeypatch.setattr(elf, "write_library", lambda kept, face, _: real(kept, face, 0x1000))
    with pytest.raises(LinkError, match="cannot be mapped in pages of 65536 bytes"):
        relink(SOURCE, machine, "root")
