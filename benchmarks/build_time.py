"""Times a validated build beside that of an earlier commit, in one run.

    python benchmarks/build_time.py MODEL [--against COMMIT | --targets TARGET...]

Each build is the whole command in a new process. They take turns, and each one's fastest counts.
With --targets, it compares warm cross builds with that for the first target.
"""

import argparse
import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TURNS = 9


def timed(code: Path, model: Path, scratch: Path, *flags: str) -> float:
    output = scratch / "out/resolver.py"
    command = [sys.executable, "-m", "resolver_gen", model, "-o", output, *flags]
    environment = os.environ | {"RESOLVER_GEN_CACHE": str(scratch / "cache")}
    shutil.rmtree(scratch / "out", ignore_errors=True)
    start = time.perf_counter()
    subprocess.run(command, cwd=code, env=environment, capture_output=True, check=True)
    return time.perf_counter() - start


def beside_a_commit(commit: str, model: Path, scratch: Path) -> dict[str, list[float]]:
    earlier, seconds = scratch / "earlier", defaultdict(list)
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(earlier, filter="data")
    for code in (earlier, ROOT):
        compiling = [sys.executable, "-m", "compileall", "-q", code / "resolver_gen"]
        subprocess.run(compiling, check=True)
    for _ in range(TURNS):
        shutil.rmtree(scratch / "cache", ignore_errors=True)
        seconds[commit].append(timed(earlier, model, scratch))
        seconds["Cold cache"].append(timed(ROOT, model, scratch))
        seconds["Warm cache"].append(timed(ROOT, model, scratch))
        shutil.rmtree(scratch / "cache/libraries")
        seconds["Warm, but linked again"].append(timed(ROOT, model, scratch))
    return seconds


def by_target(targets: list[str], model: Path, scratch: Path) -> dict[str, list[float]]:
    seconds = defaultdict(list)
    for target in targets * TURNS:
        seconds[target].append(timed(ROOT, model, scratch, "--target", target))
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=lambda text: Path(text).resolve())
    parser.add_argument("--against", default="db190ec", help="0.1.0, by default")
    parser.add_argument("--targets", nargs="+")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.targets:
            seconds = by_target(arguments.targets, arguments.model, Path(folder))
        else:
            seconds = beside_a_commit(arguments.against, arguments.model, Path(folder))
    first = min(next(iter(seconds.values())))
    print("| Build | Seconds | Ratio |\n| --- | ---: | ---: |")
    for name, times in seconds.items():
        print(f"| {name} | {min(times):.2f} | {min(times) / first:.2f} |")


if __name__ == "__main__":
    main()
