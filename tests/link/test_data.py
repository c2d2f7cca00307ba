"""How much data a reference keeps."""

import pytest
from support.tiny import each_machine, relink

from resolver_gen.link.atoms import Area
from resolver_gen.link.input.data import DataSection
from resolver_gen.link.library import Role, Section, Symbol, SymbolKind

POOL = b"".join(b"string number %02d\0" % number for number in range(40))
ARRAYS = [
    Symbol(name, 1024 + 256 * index, 256, SymbolKind.OBJECT) for index, name in enumerate("abc")
]


def section(area, name=".data"):
    image = POOL.ljust(1024, b"\0") + bytes(768)
    edges = [symbol.start for symbol in ARRAYS]
    return DataSection(
        Section(name, 0, len(image), 16, Role.DATA, name.isidentifier()), area, image, ARRAYS, edges
    )


@pytest.mark.parametrize(
    ("area", "address", "width", "extent"),
    [
        pytest.param(Area.CONST, 1300, 4, (1300, 1304), id="a direct read needs its bytes"),
        pytest.param(Area.CONST, 1280, 0, (1024, 1536), id="one past the end of an array"),
        pytest.param(Area.CONST, 1528, 0, (1280, 1792), id="just before an array"),
        pytest.param(Area.CONST, 177, 0, (170, 187), id="the shared tail of a string"),
        pytest.param(Area.DATA, 1280, 0, (1280, 1536), id="a variable leaves its neighbours"),
        pytest.param(Area.DATA, 1300, 4, (1280, 1536), id="a write needs the whole variable"),
        pytest.param(Area.DATA, 1528, 0, (1280, 1792), id="just before a variable"),
    ],
)
def test_extent(area, address, width, extent):
    assert section(area).atom(address, width)[:2] == extent


def test_a_section_that_code_can_walk_stays_whole():
    assert section(Area.DATA, "registry").atom(1300, 4)[:2] == (0, 1792)


SOURCE = """
extern const char wanted[256] = "wanted", padding[256] = "padding", unwanted[256] = "unwanted";
char live_buffer[128] = "live buffer", dead_buffer[128] = "dead buffer";
FN const char* constant() { return wanted; }
FN const char* constant_end() { return wanted + sizeof wanted; }
FN const char* other_constants(int n) { return n ? padding : unwanted; }
FN char* variable() { return live_buffer; }
FN char* other_variable() { return dead_buffer; }
FN long distance(const char* start, const char* end) { return end - start; }
FN __attribute__((optnone)) int length() { return distance(constant(), constant_end()); }
"""


@each_machine
def test_only_the_arrays_in_use_and_their_possible_neighbours_stay(machine):
    tiny = relink(SOURCE, machine, "constant", "variable", "length")
    words = (b"wanted", b"live buffer", b"unwanted", b"dead buffer")
    assert [word in tiny.linked.content for word in words] == [True, True, False, False]
    if tiny.runs_here:
        results = tiny.evaluate("text(lib.constant), text(lib.variable), lib.length()")
        assert results == ("wanted", "live buffer", 256)


# Nothing here has a symbol, so the three would be one piece.
AROUND_A_TABLE = r"""
#define FUNCTION(name, code) \
    ".text; .type " #name ", @function; " #name ": " code "; .size " #name ", . - " #name ";"
asm(FUNCTION(before, "lea 5f(%rip), %rax; mov (%rax, %rdi, 4), %eax; ret")
    FUNCTION(after, "lea 7f(%rip), %rax; mov (%rax, %rdi, 4), %eax; ret")
    FUNCTION(dead, "lea 6f(%rip), %rax; movslq (%rax, %rdi, 4), %rcx; add %rax, %rcx; jmp *%rcx;"
                   "1: ret")
    ".section .rodata; .p2align 2;"
    "5: .fill 79, 4, 0x11111111; .long 3;"
    "6: .rept 20; .long 1b - 6b; .endr;"
    "7: .fill 79, 4, 0x22222222; .long 6; .text");
FN int with_an_unwind_record() { return 1; }
"""


@pytest.mark.parametrize(
    ("name", "ends", "other"),
    [("before", (0x11111111, 3), b'""""'), ("after", (0x22222222, 6), b"\x11" * 4)],
)
def test_a_jump_table_bounds_the_nameless_arrays_beside_it(name, ends, other):
    tiny = relink(AROUND_A_TABLE, "x86_64", name)
    assert other not in tiny.linked.content
    if tiny.runs_here:
        assert tiny.evaluate(f"lib.{name}(0), lib.{name}(79)") == ends
