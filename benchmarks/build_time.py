"""Times a validated build beside that of an earlier commit, in one run.

    python benchmarks/build_time.py MODEL [--against COMMIT]

Each build is the whole command in a new process. They take turns, and each one's fastest counts.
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


def timed(code: Path, model: Path, scratch: Path) -> float:
    command = [sys.executable, "-m", "resolver_gen", model, "-o", scratch / "out/resolver.py"]
    environment = os.environ | {"RESOLVER_GEN_CACHE": str(scratch / "cache")}
    shutil.rmtree(scratch / "out", ignore_errors=True)
    start = time.perf_counter()
    subprocess.run(command, cwd=code, env=environment, capture_output=True, check=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=lambda text: Path(text).resolve())
    parser.add_argument("--against", default="db190ec", help="0.1.0, by default")
    arguments, seconds = parser.parse_args(), defaultdict(list)
    archive = subprocess.check_output(["git", "archive", arguments.against], cwd=ROOT)
    with tempfile.TemporaryDirectory() as folder:
        scratch, earlier = Path(folder), Path(folder, "earlier")
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(earlier, filter="data")
        for code in (earlier, ROOT):
            compiling = [sys.executable, "-m", "compileall", "-q", code / "resolver_gen"]
            subprocess.run(compiling, check=True)
        for _ in range(TURNS):
            shutil.rmtree(scratch / "cache", ignore_errors=True)
            seconds[arguments.against].append(timed(earlier, arguments.model, scratch))
            seconds["Cold cache"].append(timed(ROOT, arguments.model, scratch))
            seconds["Warm cache"].append(timed(ROOT, arguments.model, scratch))
            shutil.rmtree(scratch / "cache/libraries")
            seconds["Warm, but linked again"].append(timed(ROOT, arguments.model, scratch))
    print("| Build | Seconds | Ratio |\n| --- | ---: | ---: |")
    for name, times in seconds.items():
        print(f"| {name} | {min(times):.2f} | {min(times) / min(seconds[arguments.against]):.2f} |")


if __name__ == "__main__":
    main()
