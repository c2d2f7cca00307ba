"""What a test does when something that `.ci/run` sets up is missing."""

import os

import pytest


def require(present, what):
    """Skip on a developer's machine. In CI it means that the set-up failed, so the test does."""
    if not present:
        (pytest.fail if os.environ.get("REQUIRE_SET_UP") else pytest.skip)(f"needs {what}")
