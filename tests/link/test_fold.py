"""Which functions are folded into their twins."""

from support.tiny import each_machine, relink

pytestmark = each_machine

SOURCE = """
FN int triple(int x) { return x * 3; }
FN int thrice(int x) { return x * 3; }
FN int fivefold(int x) { return x * 5; }
FN int via_triple(int x) { return triple(x) + 1; }
FN int via_thrice(int x) { return thrice(x) + 1; }
FN int via_fivefold(int x) { return fivefold(x) + 1; }
FN int calls(int x) { return via_triple(x) + 100 * via_thrice(x) + 10000 * via_fivefold(x); }

int (*first)(int) = triple, (*second)(int) = thrice;
FN int are_equal() { return first == second; }
FN int call_second(int x) { return second(x); }

int left = 1, right = 2;
FN int get_left() { return left; }
FN int get_right() { return right; }
FN int variables() { return 10 * get_left() + get_right(); }

// Weak, so that the compiler does not know what they return.
FN __attribute__((weak)) void* own_address() { return (void*)own_address; }
FN __attribute__((weak)) void* my_address() { return (void*)my_address; }
FN int addresses_differ() {
  void* volatile one = own_address();
  void* volatile other = my_address();
  return one != other;
}
"""


def test_twins_fold_and_then_so_do_their_callers(machine):
    tiny = relink(SOURCE, machine, "calls")
    assert tiny.folded == {"thrice": "triple", "via_thrice": "via_triple"}
    assert tiny.functions == {"calls", "triple", "fivefold", "via_triple", "via_fivefold"}
    if tiny.runs_here:
        assert tiny.evaluate("lib.calls(2)") == 110707


def test_the_twin_whose_address_is_taken_is_the_one_that_stays(machine):
    tiny = relink(SOURCE, machine, "calls", "call_second")
    assert tiny.folded == {"triple": "thrice", "via_thrice": "via_triple"}
    if tiny.runs_here:
        assert tiny.evaluate("lib.calls(2), lib.call_second(2)") == (110707, 6)


def test_twins_whose_addresses_are_taken_stay_apart(machine):
    tiny = relink(SOURCE, machine, "are_equal", "addresses_differ")
    assert tiny.folded == {}
    if tiny.runs_here:
        assert tiny.evaluate("lib.are_equal(), lib.addresses_differ()") == (0, 1)


def test_exported_twins_stay_apart(machine):
    tiny = relink(SOURCE, machine, "triple", "thrice")
    assert tiny.address("triple") != tiny.address("thrice")


def test_the_same_code_on_other_variables_is_no_twin(machine):
    tiny = relink(SOURCE, machine, "variables")
    assert tiny.functions == {"variables", "get_left", "get_right"}
    if tiny.runs_here:
        assert tiny.evaluate("lib.variables()") == 12
