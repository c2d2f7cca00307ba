"""How much data a reference keeps."""

import pytest

from resolver_gen.link.atoms import Area
from resolver_gen.link.elf import STT_OBJECT, Section, Symbol
from resolver_gen.link.input.data import DataSection

POOL = b"".join(b"string number %02d\0" % number for number in range(40))
ARRAYS = [Symbol(name, 1024 + 256 * index, 256, STT_OBJECT) for index, name in enumerate("abc")]


def section(area, name=".data"):
    image = POOL.ljust(1024, b"\0") + bytes(768)
    edges = [symbol.start for symbol in ARRAYS]
    return DataSection(
        Section(name, 0, len(image), 16, False, False, False), area, image, ARRAYS, edges
    )


@pytest.mark.parametrize(
    ("area", "address", "width", "extent"),
    [
        pytest.param(Area.CONST, 1300, 4, (1300, 1304), id="a direct read needs its bytes"),
        pytest.param(Area.CONST, 1280, 0, (1024, 1536), id="one past the end of an array"),
        pytest.param(Area.CONST, 1528, 0, (1280, 1792), id="just before an array"),
        pytest.param(Area.CONST, 177, 0, (170, 187), id="the shared tail of a string"),
        pytest.param(Area.DATA, 1280, 0, (1280, 1536), id="a variable leaves its neighbours"),
        pytest.param(Area.DATA, 1300, 4, (1280, 1536), id="a write needs the whole variable"),
        pytest.param(Area.DATA, 1528, 0, (1280, 1792), id="just before a variable"),
    ],
)
def test_extent(area, address, width, extent):
    assert section(area).atom(address, width)[:2] == extent


def test_a_section_that_code_can_walk_stays_whole():
    assert section(Area.DATA, "registry").atom(1300, 4)[:2] == (0, 1792)
