"""Chooses how much of the matrix of kernels, CPUs and releases a run takes.

All of it runs when the linker, the cuts, the shim or the releases differ from those on which it
last passed. Otherwise a sample runs, seeded by the commit, so that each has its turn.

    python tests/support/matrix.py    records the present ones. `make test-matrix` ends with that
"""

import hashlib
import random
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
RECORD = ROOT / "tests/matrix.sha256"
SAMPLE = 1 / 8
_UNDER_TEST = ("link/**/*.py", "litert/cuts.*", "litert/linker.py", "platforms/**/*.so", "*.toml")


def digest(package=ROOT / "resolver_gen"):
    paths = sorted(path for pattern in _UNDER_TEST for path in package.glob(pattern))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def has_passed():
    return RECORD.read_text().strip() == digest()


def commit():
    done = subprocess.run(["git", "rev-parse", "HEAD"], cwd=ROOT, capture_output=True, text=True)
    return done.stdout.strip()


def sample(names, seed):
    """Some of each test's cases, and at least one."""
    by_test = {}
    for name in names:
        by_test.setdefault(name.partition("[")[0], []).append(name)
    return {
        name
        for test, cases in by_test.items()
        for name in random.Random(seed + test).sample(cases, max(1, round(SAMPLE * len(cases))))
    }


if __name__ == "__main__":
    RECORD.write_text(digest() + "\n")
