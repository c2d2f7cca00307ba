"""Compiles the shim for each platform. Every machine gets the same bytes.

python scripts/build_shim.py [FOLDER]     into FOLDER, under the platforms' names, if given
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from resolver_gen.platforms import platforms
from resolver_gen.platforms.platform import Platform

ROOT = Path(__file__).resolve().parents[1]
ZIG = [sys.executable, "-m", "ziglang"]
FLAGS = [
    *("-std=c++17", "-Oz", "-DNDEBUG", "-g0", "-fPIC", "-fvisibility=hidden", "-fno-rtti"),
    *("-ffunction-sections", "-fdata-sections", "-fno-stack-protector", "-fno-sanitize=all"),
    *("-nostdinc++", "-Itemplates/c/include", "-Iresolver_gen/shipped/shim"),
    *("-Wall", "-Wextra", "-Werror"),
]
# The helpers for atomics would come from a library that the shim does not link.
MACHINE_FLAGS = {"x86_64": [], "aarch64": ["-mno-outline-atomics"]}


def build(platform: Platform, library: Path) -> None:
    machine = platform.machine
    compiler = [*ZIG, "cc", f"--target={machine}-linux-gnu.2.17", *FLAGS, *MACHINE_FLAGS[machine]]
    sources = [path.relative_to(ROOT) for path in platform.shim_sources]
    with tempfile.TemporaryDirectory() as scratch:
        objects = [Path(scratch, f"{number}.o") for number in range(len(sources))]
        for source, output in zip(sources, objects, strict=True):
            subprocess.run([*compiler, "-c", source, "-o", output], cwd=ROOT, check=True)
        linker = [*ZIG, "ld.lld", "-shared", "--eh-frame-hdr", "-z", "max-page-size=4096"]
        subprocess.run([*linker, *objects, "-o", library], check=True)
        library.chmod(0o644)


if __name__ == "__main__":
    for name, each in platforms().items():
        build(each, Path(sys.argv[1], f"{name}.so") if sys.argv[1:] else each.stored_shim)
