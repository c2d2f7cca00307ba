"""Java's natives, on Android's own libraries."""

import pytest
from support.android import HERE, each_system, library_for, run_on
from support.models import add, chain
from zoo import Graph

pytestmark = pytest.mark.slow


def large():
    g = Graph()
    return g.build(g.op("ABS", [g.input("float32", [600, 600, 4])]))


@each_system()
def test_a_large_nested_array_holds_few_references(system, save):
    library = library_for(system.platform.name, large())
    printed = run_on(system, HERE / "stand_in_jvm.c", library, save(large())).stdout
    assert printed == "2 references at most, 0 left\n"


@each_system()
def test_a_model_that_needs_what_was_cut(system, save):
    library = library_for(system.platform.name, add())
    printed = run_on(system, HERE / "stand_in_jvm.c", library, save(chain("NEG"))).stdout
    assert printed.startswith("java/lang/IllegalArgumentException: ")
    assert "Regenerate the library" in printed
