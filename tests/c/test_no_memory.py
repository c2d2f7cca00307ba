"""Each allocation of the shim's, and each `new` of LiteRT's, may fail."""

import pytest
from support.c_programs import OUR_HEADERS, output_of, program
from support.tool import tool
from zoo import APPS

pytestmark = pytest.mark.slow
SEED = 0


@pytest.mark.parametrize("flags", [[], ["--no-xnnpack"]], ids=["xnnpack", "builtin"])
def test_a_refused_allocation_gives_an_error_and_spoils_nothing(save, tmp_path, flags):
    model, library = save(APPS["cnn_float"]()), tmp_path / "libstarved.so"
    tool(model, "-o", library, "--no-validate", "--link-map", tmp_path / "map", *flags)
    rows = (line.split(None, 3) for line in (tmp_path / "map").read_text().splitlines()[1:])
    shim = [
        (int(start, 16), int(size))
        for start, size, _, name in rows
        if (name.startswith(("shim::", "stand_in_")) and "(" in name) or name == "stand_in__Znwm"
    ]
    bounds = min(shim)[0], sum(max(shim))
    client = program("no_memory", OUR_HEADERS, (library, f"-Wl,-rpath,{tmp_path}"))
    lives = [line.split() for line in output_of(client, model, 2, *bounds, SEED).splitlines()]
    _, right, _ = lives[-1]
    assert right != "-0x1p+0"
    assert [life for life in lives if life[1] not in (right, "-0x1p+0") or life[2] != right] == []
    assert sum(starved != right for _, starved, _ in lives) > 100
