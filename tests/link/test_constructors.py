"""Which static constructors stay."""

import pytest
from shims import relink_with_shim
from support.tiny import compiled, each_machine, link, options_for, relink

from resolver_gen.link import LinkError, read_binary
from resolver_gen.link.passes.constructors import Constructors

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
    return [*map(tiny.binary.name, tiny.linked.marks.constructors)]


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


# With default visibility, the compiler reaches a variable through the GOT, and a function through
# the PLT. Each `set_` constructor writes the variable that its `get_` function reads.
INDIRECT = """
#define CONSTRUCTOR FN __attribute__((constructor)) void
#define APART(type, name, value) type name = value; char after_##name[128] = {1};
IMPORT int getpid();
__attribute__((visibility("default"))) int slot;
CONSTRUCTOR set_slot() { slot = 1 + (getpid() < 0); }
FN int get_slot() { return slot; }

int call;
FN void inner() { call = 2 + (getpid() < 0); }
IMPORT __attribute__((noinline)) void outer() { inner(); }
CONSTRUCTOR set_call() { outer(); }
FN int get_call() { return call; }

int pointer;
APART(int* volatile, to_pointer, &pointer)
CONSTRUCTOR set_pointer() { *to_pointer = 3 + (getpid() < 0); }
FN int get_pointer() { return pointer; }

int callback;
FN void called_back() { callback = 4 + (getpid() < 0); }
CONSTRUCTOR set_callback() { void (*volatile function)() = called_back; function(); }
FN int get_callback() { return callback; }

int method;
struct Setter { virtual void set(); };
void Setter::set() { method = 5 + (getpid() < 0); }
CONSTRUCTOR set_method() { Setter setter; Setter* volatile some = &setter; some->set(); }
FN int get_method() { return method; }
"""
WAYS = {"slot": 1, "call": 2, "pointer": 3, "callback": 4, "method": 5}


@pytest.mark.parametrize("way", WAYS)
def test_one_stays_however_it_reaches_a_live_variable(machine, way):
    tiny = relink(INDIRECT, machine, f"get_{way}")
    assert constructors(tiny) == [f"set_{way}"]
    if tiny.runs_here:
        assert tiny.evaluate(f"lib.get_{way}()") == WAYS[way]


@pytest.mark.parametrize("way", WAYS)
def test_the_check_refuses_a_link_that_drops_it(machine, way, monkeypatch):
    monkeypatch.setattr(Constructors, "needed_by", lambda *_: [])
    with pytest.raises(LinkError, match=f"set_{way} is dropped, but may write {way}"):
        relink(INDIRECT, machine, f"get_{way}")


def test_the_check_counts_a_variable_that_only_the_shim_reads(machine, monkeypatch):
    monkeypatch.setattr(Constructors, "needed_by", lambda *_: [])
    with pytest.raises(LinkError, match="is dropped, but may write seed"):
        relink_with_shim(machine, "reads")


def test_streams_are_set_up_by_a_call_through_a_slot_too(machine):
    binary = read_binary(compiled(SOURCE, machine, "-fno-plt"))
    kept = link(binary, options_for("get_stream")).marks.constructors
    assert [*map(binary.name, kept)] == ["start_streams"]
