"""Which functions lose their unwind records."""

import pytest
from support.tiny import each_machine, relink

from resolver_gen.link import Cut, LinkError, linker
from resolver_gen.link.atoms import KEEPS

pytestmark = each_machine

SOURCE = """
IMPORT int getpid(), getppid();
FN int leaf(int x) { return x * 3; }
FN int quiet(int x) { return leaf(x) + (getpid() < 0); }
FN int recursive(int x) { return x < 2 ? quiet(x) : recursive(x - 1) + recursive(x - 2); }
FN int unlisted(int x) { return x + (getppid() < 0); }
FN int raise(int x) { if (x) throw 7; return 0; }
FN int direct(int x) { return raise(x) + 1; }
int (*pointer)(int) = raise;
FN int indirect(int x) { return pointer(x) + 2; }
FN int tail(int x) { return pointer(x); }
FN int above_tail(int x) { return tail(x) + 3; }
FN int optional(int x) { return raise(x) + 4; }
FN int trapping(int x) { return optional(x) + 5; }
FN int root(int way, int x) {
  try {
    return recursive(x) + unlisted(x) +
           (way == 0 ? direct(x) : way == 1 ? indirect(x) : above_tail(x));
  } catch (int thrown) { return -thrown; }
}
"""
UNWOUND = {"root", "unlisted", "raise", "direct", "indirect", "tail", "above_tail"}


def framed(tiny):
    graph = tiny.linked.graph
    return {tiny.binary.name(a) for a in graph if any(ref.encoding is KEEPS for ref in graph[a])}


def test_only_those_that_an_exception_can_pass_keep_theirs(machine):
    tiny = relink(SOURCE, machine, "root", never_throwing={"getpid"})
    assert framed(tiny) == UNWOUND
    if tiny.runs_here:
        results = tiny.evaluate("[lib.root(way, x) for x in (0, 1) for way in range(3)]")
        assert results == [1, 2, 3, -7, -7, -7]


def test_all_stay_unless_the_request_says_what_never_throws(machine):
    assert framed(relink(SOURCE, machine, "root")) == UNWOUND | {"leaf", "quiet", "recursive"}


@pytest.mark.parametrize(("harmless", "kept"), [({"puts"}, set()), (set(), {"trapping"})])
def test_a_trap_throws_only_if_its_function_may(machine, harmless, kept):
    cuts = {("trapping", "optional"): Cut.TRAP}
    assert framed(relink(SOURCE, machine, "trapping", cuts=cuts, never_throwing=harmless)) == kept


@pytest.mark.parametrize("name", sorted(UNWOUND))
def test_the_check_refuses_a_record_that_is_wrongly_dropped(machine, monkeypatch, name):
    right = linker.never_unwound

    def wrong(program, *rest):
        return right(program, *rest) | {program.symbol(name)}

    monkeypatch.setattr(linker, "never_unwound", wrong)
    with pytest.raises(LinkError, match=f"{name} has no unwind record, but may need one"):
        relink(SOURCE, machine, "root", never_throwing={"getpid"})


def test_pointers_that_are_vouched_for_need_no_record(machine):
    vouched = {"never_throwing": {"getpid"}, "calls_no_thrower": lambda name: name == "tail"}
    assert framed(relink(SOURCE, machine, "root", **vouched)) == UNWOUND - {"tail", "above_tail"}
