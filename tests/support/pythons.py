"""The environments that `scripts/make_pythons.sh` makes."""

import os

import pytest

from support.machines import HOST
from support.tool import ROOT

BARE = ["bare-3.9", "bare-3.13", "bare-3.14", "bare-3.14t", "bare-pypy"]
# Not all of them can be had for Arm.
_REQUIRED_ON_X86_64 = {"bare-3.9", "bare-3.13", "bare-3.14", "bare-pypy", "python3.14"}


def python_of(name):
    """An environment's Python. Where there is none, the test is skipped."""
    if not (ROOT / "build" / name / "complete").exists():
        required = HOST == "x86_64" and name in _REQUIRED_ON_X86_64
        missing = pytest.fail if required and os.environ.get("REQUIRE_EMULATORS") else pytest.skip
        missing(f"needs build/{name}, from scripts/make_pythons.sh")
    return ROOT / "build" / name / "bin/python"
