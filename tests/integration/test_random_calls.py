"""Random calls, interrupted and raced, give stock's results and crash nothing.

For a long run, set RANDOM_CALLS_SECONDS. To start from another seed, set RANDOM_CALLS_SEED.
"""

import os
import sys

import pytest
from support.hazards import PERTURBED_HEAP
from support.random_calls import SUBJECTS
from support.tool import ROOT, run

pytestmark = pytest.mark.slow
SEEDS = 100


def test_random_calls_give_stock_s_results(slim_path):
    resolver = slim_path(*(subject.content for subject in SUBJECTS.values()))
    first, seconds = (os.environ.get(f"RANDOM_CALLS_{name}", 0) for name in ("SEED", "SECONDS"))
    command = sys.executable, "-m", "support.random_calls", resolver, first, SEEDS, seconds
    done = run(*command, cwd=ROOT / "tests", env=PERTURBED_HEAP, expect=None)
    last = done.stdout.splitlines()[-1:]
    assert done.returncode == 0, f"{last}\n{done.stderr[-4000:]}"
    print(*last)


def test_an_interrupted_refusal_of_a_view_strands_no_loan(slim_path):
    resolver = slim_path(*(subject.content for subject in SUBJECTS.values()))
    run(sys.executable, "-m", "support.random_calls", resolver, 9300, 1, cwd=ROOT / "tests")
