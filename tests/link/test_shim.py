"""A second input: what its imports come to mean, and what is kept of it."""

from shims import EXPORTS, RESULTS, relink_with_shim
from support.tiny import each_machine

pytestmark = each_machine


def test_a_shim_runs(machine):
    tiny = relink_with_shim(machine, *EXPORTS)
    assert set(EXPORTS) <= tiny.functions
    if tiny.runs_here:
        calls = ", ".join(f"lib.{call}" for call in RESULTS)
        assert dict(zip(RESULTS, tiny.evaluate(calls), strict=True)) == RESULTS
