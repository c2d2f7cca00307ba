"""Switches, whose tables hold distances that change when things move."""

from support.tiny import each_machine, relink

from resolver_gen.link import Area

pytestmark = each_machine

CASES = range(16)
SOURCE = (
    "".join(f"FN int live_{n}(int x) {{ return x + {n + 1}; }}\n" for n in CASES)
    + "".join(f"FN int dead_{n}(int x) {{ return x - {n + 1}; }}\n" for n in CASES)
    + "int scale = 100;\n"
    + "".join(
        f"FN int {kind}_switch(int n, int x) {{ switch (n) {{"
        + "".join(f"case {n}: return {kind}_{n}(x) * scale + {n};" for n in CASES)
        + "} return -1; }\n"
        for kind in ("dead", "live")
    )
)


def test_every_case_of_a_live_switch_still_leads_to_its_code(machine):
    tiny = relink(SOURCE, machine, "live_switch")
    assert tiny.functions == {"live_switch", *(f"live_{n}" for n in CASES)}
    if machine == "x86_64":
        (table,) = tiny.atoms(Area.TABLE)
        cases = {ref.target for ref in tiny.linked.graph[table]}
        assert len(cases) == len(CASES)
    else:  # Its entries are distances within the function, so it is plain data.
        assert tiny.atoms(Area.TABLE) == []
        assert sum(atom.size for atom in tiny.atoms(Area.CONST)) >= len(CASES)
    if tiny.runs_here:
        results = tiny.evaluate("[lib.live_switch(n, 10) for n in range(17)]")
        assert results == [*((11 + n) * 100 + n for n in CASES), -1]
