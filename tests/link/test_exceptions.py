"""Unwind records and exception tables."""

from support.tiny import each_machine, relink

from resolver_gen.link import Area

pytestmark = each_machine

SOURCE = """
struct Red { int value; };
struct Blue { int value; };
struct NeverCaught { int value; };
int cleaned;
struct Guard { ~Guard() { cleaned++; } };
FN void raise(int x) { if (x == 1) throw Red{10}; if (x == 2) throw Blue{20}; }
FN int dead(int x) { try { raise(x); } catch (NeverCaught& e) { return e.value; } return 0; }
FN int guarded(int x) { Guard guard; raise(x); return 3; }
FN int guarded_too(int x) { Guard guard; raise(x); return 4; }
FN int catch_red(int x) { try { return guarded(x); } catch (Red& e) { return e.value; } }
FN int catch_blue(int x) { try { return guarded(x); } catch (Blue& e) { return e.value; } }
FN int red(int x) { try { return catch_red(x); } catch (...) { return -1; } }
FN int blue(int x) { try { return catch_blue(x); } catch (...) { return -2; } }
FN int too(int x) { try { return guarded_too(x); } catch (...) { return -3; } }
FN int count() { return cleaned; }
"""


def lsda_of(tiny, name):
    graph = tiny.linked.graph
    (record,) = (
        ref.atom for ref in graph[tiny.binary.symbol(name)] if ref.atom.area is Area.UNWIND
    )
    (lsda,) = (ref.atom for ref in graph[record] if ref.atom.area is Area.LSDA)
    return lsda


def test_exceptions_are_caught_by_type_and_clean_up_on_the_way(machine):
    tiny = relink(SOURCE, machine, "red", "blue", "count")
    assert tiny.functions == {"red", "blue", "count", "catch_red", "catch_blue", "guarded", "raise"}
    assert {"__gxx_personality_v0", "_Unwind_Resume"} <= tiny.imports
    if tiny.runs_here:
        results = tiny.evaluate(
            "[f(x) for f in (lib.red, lib.blue) for x in range(3)], lib.count()"
        )
        assert results == ([3, 10, -1, 3, -2, 20], 6)


def test_the_records_and_types_of_dead_functions_go(machine):
    tiny = relink(SOURCE, machine, "count")
    assert tiny.atoms(Area.LSDA) == []
    assert len(tiny.atoms(Area.UNWIND)) == 2  # Its own record, and the CIE.
    assert tiny.imports == set()
    assert b"NeverCaught" not in relink(SOURCE, machine, "red").linked.content
    assert b"NeverCaught" in relink(SOURCE, machine, "dead").linked.content


def test_equal_tables_are_shared_unless_they_catch_other_types(machine):
    tiny = relink(SOURCE, machine, "red", "blue", "too", "count")
    assert lsda_of(tiny, "guarded") == lsda_of(tiny, "guarded_too")
    assert lsda_of(tiny, "catch_red") != lsda_of(tiny, "catch_blue")
    if tiny.runs_here:
        assert tiny.evaluate("lib.too(0), lib.too(1), lib.red(1), lib.count()") == (4, -3, 10, 3)
