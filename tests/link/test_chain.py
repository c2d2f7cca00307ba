"""A library that fills its own pointers, and faults planted in their chain."""

import re

import pytest
from shims import EXPORTS, MAIN, MAPPINGS, RESULTS, SHIM
from support.c_programs import SHIM as SHIM_SOURCES
from support.tiny import each_machine, relink, shim_of

from resolver_gen.link import Area, LinkError, Relocator
from resolver_gen.link.chain import CHAIN_HEAD
from resolver_gen.link.formats.elf.reader import SharedObject
from resolver_gen.link.formats.elf.write import library

pytestmark = each_machine
RELOCATOR = """
using uint32_t = unsigned; using uintptr_t = unsigned long;
IMPORT int getpagesize(), mprotect(void*, uintptr_t, int);
enum { PROT_READ = 1, PROT_WRITE = 2 };
""" + re.sub("#include.*", "", (SHIM_SOURCES / "glibc/relocate.cc").read_text())


def relinked(machine, source=RELOCATOR):
    relocator = Relocator("shim_relocate", "shim_chain")
    shim = shim_of(SHIM + source, machine, relocator=relocator, **MAPPINGS)
    return relink(MAIN, machine, *EXPORTS, shim=shim)


def test_the_loader_fills_only_imports_and_constructors(machine):
    tiny = relinked(machine)
    output = SharedObject(tiny.linked.content)
    array = output.sections[".init_array"]
    own = [site for site, each in output.relocations.items() if not each.symbol]
    assert own == [*range(array.start, array.end, 8)]
    if tiny.runs_here:
        assert tiny.evaluate(f"[{', '.join(f'lib.{c}' for c in RESULTS)}]") == [*RESULTS.values()]


def test_pointers_are_read_only_afterwards(machine):
    tiny = relinked(machine)
    if not tiny.runs_here:
        pytest.skip("it is for another CPU")
    start, *maps = tiny.output(
        "print(cast(lib.calls, c_void_p).value, open('/proc/self/maps').read(), sep='\\n')"
    )
    base = int(start) - tiny.linked.addresses[tiny.linked.exports["calls"]]
    rows = (re.match(r"(\w+)-(\w+) (...)", line) for line in maps)
    ranges = {range(int(row[1], 16), int(row[2], 16)): row[3] for row in rows if row}
    for area, wanted in ((Area.RELRO, "r--"), (Area.DATA, "rw-")):
        places = [base + tiny.linked.addresses[atom] for atom in tiny.atoms(area)]
        assert {how for at in places for span, how in ranges.items() if at in span} == {wanted}


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda pointers: dict([*pointers.items()][1:]), id="a link left out"),
        pytest.param(lambda pointers: {s: t + 4 for s, t in pointers.items()}, id="other targets"),
        pytest.param(lambda pointers: {}, id="no chain"),
    ],
)
def test_a_wrong_chain(machine, monkeypatch, change):
    real = library.write_chain
    monkeypatch.setattr(
        library, "write_chain", lambda pointers, *rest: real(change(pointers), *rest)
    )
    with pytest.raises(LinkError, match="relocation at"):
        relinked(machine)


@pytest.mark.parametrize(
    ("field", "distance"), [(0, 8), (1, 8), (2, 64), (2, -0x10000), (3, -64), (3, 0x20000)]
)
def test_a_wrong_head(machine, monkeypatch, field, distance):
    real = library.write_chain

    def planted(pointers, head, layout, memory):
        real(pointers, head, layout, memory)
        fields = [*CHAIN_HEAD.unpack_from(memory, head)]
        fields[field] += distance
        CHAIN_HEAD.pack_into(memory, head, *fields)

    monkeypatch.setattr(library, "write_chain", planted)
    with pytest.raises(LinkError, match="differs"):
        relinked(machine)


def test_a_relocator_that_needs_a_pointer(machine):
    with pytest.raises(LinkError, match="has yet to fill"):
        relinked(
            machine,
            RELOCATOR.replace(
                "getpagesize())", "getpagesize() + *last + steps[shim_chain.own](0))"
            ),
        )
