"""A function's digest follows its code, and not its place."""

import pytest
from support.tiny import compiled, each_machine

from resolver_gen.link import LinkError, fingerprint, read_binary

pytestmark = each_machine

SOURCE = """
int total = 1;
FN int helper(int x) { return x * total; }
FN void filler() { asm volatile(".fill GAP, 4, 0x90"); }
char more_filler[GAP] = {1};
FN int field(int* object) { return helper(object[INDEX]) + total++; }
"""


def program_with(machine, gap, index):
    return read_binary(
        compiled(SOURCE.replace("GAP", str(gap)).replace("INDEX", str(index)), machine)
    )


def test_it_ignores_addresses_and_sees_offsets(machine):
    one, moved, other = (program_with(machine, *case) for case in [(4, 3), (5000, 3), (4, 5)])
    first, second = ((p.image, p.symbol("field")) for p in (one, moved))
    assert len({image[atom.start : atom.end] for image, atom in (first, second)}) == 2
    assert fingerprint(one, "field") == fingerprint(moved, "field") != fingerprint(other, "field")


@pytest.mark.parametrize(("symbol", "message"), [("total", "not a function"), ("gone", "lacks")])
def test_only_a_function_has_one(machine, symbol, message):
    with pytest.raises(LinkError, match=message):
        fingerprint(program_with(machine, 4, 3), symbol)
