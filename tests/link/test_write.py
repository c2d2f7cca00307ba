"""Where things go in the output, and what the loader finds there."""

from io import BytesIO
from itertools import pairwise

from elftools.elf.elffile import ELFFile
from support.tiny import compiled, each_machine, link, options_for, relink

from resolver_gen.link import Area, Cut, read_binary
from resolver_gen.link.formats.elf.reader import SharedObject

pytestmark = each_machine

SOURCE = """
FN int first(int x) { return x + 1; }
FN int dead(int x) { asm volatile(".fill 1024, 1, 0x90"); return x; }
FN int second(int x) { return x + 2; }
alignas(64) char aligned[64] = {1};
FN int misalignment() { char* volatile address = aligned; return (long)address % 64; }

int counter = 5, zeroed;
thread_local int own = 7;
FN int bump() { return ++counter * 100 + ++zeroed * 10 + ++own; }

#define EIGHT(x) x, x, x, x, x, x, x, x
extern int (*const pointers[])(int) = {EIGHT(EIGHT(first)), EIGHT(EIGHT(second))};
FN int dispatch(int n) { return pointers[n](10); }

FN const char* key() { return "<shared_registry>"; }
"""


def test_functions_keep_their_order_and_close_up(machine):
    tiny = relink(SOURCE, machine, "second", "first")
    assert 0 < tiny.address("second") - tiny.address("first") <= 16
    assert SharedObject(tiny.linked.content).exports == {
        name: tiny.address(name) for name in ("first", "second")
    }


def test_data_keeps_its_alignment_and_its_initial_values(machine):
    tiny = relink(SOURCE, machine, "misalignment", "bump")
    assert tiny.address("aligned") % 64 == 0
    if tiny.runs_here:
        assert tiny.evaluate("lib.misalignment(), lib.bump(), lib.bump()") == (0, 618, 729)


def test_pointers_take_no_room_in_the_file_and_end_up_read_only(machine):
    tiny = relink(SOURCE, machine, "dispatch")
    elf, start = ELFFile(BytesIO(tiny.linked.content)), tiny.address("pointers")
    assert [*elf.address_offsets(start)] == []
    (protected,) = elf.iter_segments("PT_GNU_RELRO")
    assert 0 <= start - protected["p_vaddr"] <= protected["p_memsz"] - 128 * 8
    if tiny.runs_here:
        assert tiny.evaluate("lib.dispatch(0), lib.dispatch(127)") == (11, 12)


def test_segments_are_dense_in_the_file_and_share_no_page_in_memory(machine):
    tiny = relink(SOURCE, machine, "dispatch", "bump")
    page = tiny.options.page_size
    loads = [*ELFFile(BytesIO(tiny.linked.content)).iter_segments("PT_LOAD")]
    assert [load["p_flags"] for load in loads] == [4, 5, 6, 6]
    for one, following in pairwise(loads):
        assert 0 <= following["p_offset"] - one["p_offset"] - one["p_filesz"] < 16
        assert (one["p_vaddr"] + one["p_memsz"] - 1) // page < following["p_vaddr"] // page
        assert (following["p_vaddr"] - following["p_offset"]) % page == 0


def test_a_link_leaves_the_program_as_it_was(machine):
    def state(program):
        tables = (program.library.relocations, program.functions, program.addresses)
        names = {address: [*names] for address, names in program.names.items()}
        return bytes(program.image), [*program.relocations(0, 2**64)], names, [*map(dict, tables)]

    content = compiled(SOURCE, machine)
    shared = read_binary(content)
    before = state(shared)
    one = options_for(
        "dispatch",
        "key",
        cuts={("pointers", "first"): Cut.TRAP},
    )
    other = options_for("dispatch", "key", "bump", cuts={("pointers", "second"): Cut.TRAP})
    link(shared, one)
    assert link(shared, other).content == link(read_binary(content), other).content
    assert state(shared) == before


def test_the_linked_program_knows_the_stubs(machine):
    tiny = relink(SOURCE, machine, "dispatch", cuts={("pointers", "first"): Cut.TRAP})
    program, trap = tiny.linked.program, tiny.linked.stubs[Cut.TRAP]
    assert program.functions[trap.start] == trap
    assert program.names[trap.start] == [program.name(trap)] == ["(cut: trap)"]
    assert {ref.atom.area for ref in program.references(trap)} == {Area.CONST, Area.RELRO}
