"""Which static constructors stay."""

from support.tiny import each_machine, relink

pytestmark = each_machine

SOURCE = """
#define CONSTRUCTOR FN __attribute__((constructor)) void
IMPORT int getpid();
int base, derived, unused;
FN int expensive() { return getpid(); }
CONSTRUCTOR set_base() { base = 20 + (getpid() < 0); }
CONSTRUCTOR set_unused() { unused = expensive(); }
CONSTRUCTOR set_derived() { derived = base * 2 + (getpid() < 0); }
FN int get_derived() { return derived; }
FN int get_nothing() { return 1; }

extern char standard_error asm("_ZSt4cerr") __attribute__((visibility("default")));
IMPORT void set_up_streams(void*) asm("_ZNSt8ios_base4InitC1Ev");
char stream_guard;
CONSTRUCTOR start_streams() { set_up_streams(&stream_guard); }
FN void* get_stream() { return &standard_error; }
"""


def constructors(tiny):
    return [*map(tiny.program.name, tiny.linked.marks.constructors)]


def test_those_of_live_variables_stay_in_their_order(machine):
    tiny = relink(SOURCE, machine, "get_derived")
    assert constructors(tiny) == ["set_base", "set_derived"]
    assert tiny.functions == {"get_derived", "set_base", "set_derived"}
    if tiny.runs_here:
        assert tiny.evaluate("lib.get_derived()") == 40


def test_none_stays_if_no_variable_is_live(machine):
    tiny = relink(SOURCE, machine, "get_nothing")
    assert tiny.functions == {"get_nothing"}
    if tiny.runs_here:
        assert tiny.evaluate("lib.get_nothing()") == 1


def test_a_standard_stream_keeps_what_sets_it_up(machine):
    assert constructors(relink(SOURCE, machine, "get_stream")) == ["start_streams"]
