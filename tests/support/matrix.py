"""Chooses how much of the matrix of kernels, CPUs and releases a run takes.

All of it runs if any file that can change its result differs from when it last passed. Otherwise a
sample runs, seeded by the commit, so that each case has its turn.

    python tests/support/matrix.py    runs all of it, and records a pass. That is `make test-matrix`
"""

import hashlib
import math
import os
import random
import shutil
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

ROOT = Path(__file__).parents[2]
RECORD = ROOT / "tests/matrix.sha256"
SAMPLE, SAMPLE_OF_PORTS = 1 / 32, 1 / 64
# All else counts, so a new file does until someone says otherwise.
_SOURCES = ("resolver_gen/**/*", "templates/**/*", "tests/zoo/**/*", "ops_manifest.toml")
_NO_PART_IN_A_LIBRARY = (
    "*/__pycache__/*",
    "resolver_gen/cli/*",
    "resolver_gen/existing/*",
    "resolver_gen/flex/*",
    "resolver_gen/api/unflex.py",
    "resolver_gen/validate/rewritten.py",
    "resolver_gen/validate/worker/engines/source.py",
    "resolver_gen/backends/cpp/backend.py",
    "resolver_gen/backends/micro/backend.py",
    "resolver_gen/model/micro_*",
    "resolver_gen/validate/micro.py",
    "resolver_gen/shipped/shim/*",  # The stored shims stand for their sources.
)


def files_under_test(root=ROOT):
    paths = (path for pattern in _SOURCES for path in root.glob(pattern) if path.is_file())
    names = sorted(path.relative_to(root).as_posix() for path in paths)
    return [name for name in names if not any(fnmatch(name, p) for p in _NO_PART_IN_A_LIBRARY)]


def digest(root=ROOT):
    hashes = {
        name: hashlib.sha256((root / name).read_bytes()).hexdigest()
        for name in files_under_test(root)
    }
    return hashlib.sha256(repr(hashes).encode()).hexdigest()


def has_passed():
    return RECORD.read_text().strip() == digest()


def commit():
    if not shutil.which("git"):  # `tests/host` needs only Python.
        return ""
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


def sample_of_ports(names, seed):
    """One of each test would take too long, since each must start an emulated system first."""
    return {*random.Random(seed).sample(names, math.ceil(SAMPLE_OF_PORTS * len(names)))}


def run_and_record(root=ROOT):
    """Only a whole run that passes writes the record, and only for the files that it started on."""
    before = digest(root)
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")
    }
    options = "-q", "-n", "auto", "--dist", "worksteal", "--junitxml", "build/matrix.xml"
    command = sys.executable, "-m", "pytest", *options, "-m", "slow and matrix", "--whole-matrix"
    if failure := subprocess.run(
        command, cwd=root, env=inherited | {"REQUIRE_SET_UP": "1"}
    ).returncode:
        return failure
    if digest(root) != before:
        return "A file changed during the run, so no pass is recorded. Run it again."
    (root / RECORD.relative_to(ROOT)).write_text(before + "\n")
    return 0


if __name__ == "__main__":
    sys.exit(run_and_record())
