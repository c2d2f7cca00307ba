"""The environments that `scripts/make_pythons.sh` makes."""

import pytest

from support.machines import HOST
from support.needs import require
from support.tool import ROOT

BARE = ["bare-3.9", "bare-3.13", "bare-3.14", "bare-3.14t", "bare-pypy"]


def python_of(name):
    present = (ROOT / "build" / name / "complete").exists()
    if not present and HOST != "x86_64":
        pytest.skip(f"{name} cannot be had for {HOST}")
    require(present, f"build/{name}, from scripts/make_pythons.sh")
    return ROOT / "build" / name / "bin/python"
