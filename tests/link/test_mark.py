"""What the roots keep alive, and where cuts lead."""

import pytest
from support.tiny import TRAP_MESSAGE, each_machine, relink

from resolver_gen.link import Cut, LinkError

pytestmark = each_machine

REACH = """
IMPORT int getpid(), getppid();
FN int called(int x) { return x * 3 + (getpid() < 0); }
FN int pointed_to(int x) { return x + 100; }
FN int only_called_by_the_dead(int x) { return x * 5 + getppid(); }
FN int dead(int x) { return only_called_by_the_dead(x) + called(x); }
int (*pointer)(int) = pointed_to;
int (*dead_pointer)(int) = dead;
FN int root(int x) { return called(x) + pointer(x); }
"""


def test_calls_and_pointers_keep_functions_and_imports(machine):
    tiny = relink(REACH, machine, "root")
    assert tiny.functions == {"root", "called", "pointed_to"}
    assert tiny.imports == {"getpid"}
    if tiny.runs_here:
        assert tiny.evaluate("lib.root(2)") == 108


def test_each_atom_knows_what_keeps_it(machine):
    tiny = relink(REACH, machine, "root")
    chain = [tiny.binary.symbol("pointed_to")]
    while why_live := tiny.linked.marks.why_live[chain[-1]]:
        chain.append(why_live)
    assert [*map(tiny.binary.name, chain)] == ["pointed_to", "pointer", "root"]


def test_an_unknown_export_is_refused(machine):
    with pytest.raises(LinkError, match="lacks the symbol absent"):
        relink(REACH, machine, "absent")


CUTS = """
FN int helper(int x) { return x * 7; }
FN int optional(int x) { return helper(x) + 1; }
FN int root(int x) { return x ? optional(x) + 1000 : -1; }
FN int other(int x) { return optional(x) + 2000; }
int (*table)(int) = optional;
FN int through_table(int x) { return table(x) + 3000; }
"""


def test_a_trap_takes_the_place_of_a_function_and_all_that_it_needs(machine):
    tiny = relink(CUTS, machine, "root", cuts={("root", "optional"): Cut.TRAP})
    assert tiny.functions == {"root", "(cut: trap)"}
    assert tiny.imports == {"puts"}
    if tiny.runs_here:
        assert tiny.output("lib.root(0)") == ["-1"]
        assert tiny.output("lib.root(1)")[0] == TRAP_MESSAGE


def test_a_trapped_function_that_something_else_keeps_is_still_called(machine):
    tiny = relink(CUTS, machine, "root", "other", cuts={("root", "optional"): Cut.TRAP})
    assert tiny.functions == {"root", "other", "optional", "helper"}
    if tiny.runs_here:
        assert tiny.evaluate("lib.root(1)") == 1008


def test_a_skip_returns_zero_even_if_the_function_stays(machine):
    tiny = relink(CUTS, machine, "root", "other", cuts={("root", "optional"): Cut.SKIP})
    assert tiny.functions == {"root", "other", "optional", "helper", "(cut: skip)"}
    if tiny.runs_here:
        assert tiny.evaluate("lib.root(1), lib.other(1)") == (1000, 2008)


def test_an_accept_returns_one(machine):
    tiny = relink(CUTS, machine, "root", cuts={("root", "optional"): Cut.ACCEPT})
    assert tiny.functions == {"root", "(cut: accept)"}
    if tiny.runs_here:
        assert tiny.evaluate("lib.root(5)") == 1001


def test_a_pointer_in_data_is_cut_too(machine):
    tiny = relink(CUTS, machine, "through_table", cuts={("table", "optional"): Cut.SKIP})
    assert tiny.functions == {"through_table", "(cut: skip)"}
    if tiny.runs_here:
        assert tiny.evaluate("lib.through_table(1)") == 3000
