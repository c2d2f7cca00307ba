"""Compiles the C API's shim for each CPU. Every machine gets the same bytes.

python scripts/build_shim.py [FOLDER]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from resolver_gen.litert.target import MACHINES

ROOT = Path(__file__).resolve().parents[1]
SOURCE = Path("resolver_gen/shipped/shim")
ZIG = [sys.executable, "-m", "ziglang"]
FLAGS = [
    *("-std=c++17", "-Oz", "-DNDEBUG", "-g0", "-fPIC", "-fvisibility=hidden", "-fno-rtti"),
    *("-ffunction-sections", "-fdata-sections", "-fno-stack-protector", "-fno-sanitize=all"),
    *("-nostdinc++", "-Itemplates/c/include", "-Wall", "-Wextra", "-Werror"),
]
# The helpers for atomics would come from a library that the shim does not link.
MACHINE_FLAGS = {"x86_64": [], "aarch64": ["-mno-outline-atomics"]}


def build(machine: str, folder: Path) -> None:
    sources = sorted(path.name for path in (ROOT / SOURCE).glob("*.cc"))
    with tempfile.TemporaryDirectory() as scratch:
        objects = [Path(scratch, f"{name}.o") for name in sources]
        compiler = [
            *ZIG,
            "cc",
            f"--target={machine}-linux-gnu.2.17",
            *FLAGS,
            *MACHINE_FLAGS[machine],
        ]
        for name, output in zip(sources, objects, strict=True):
            subprocess.run([*compiler, "-c", SOURCE / name, "-o", output], cwd=ROOT, check=True)
        library = folder / f"{machine}.so"
        linker = [*ZIG, "ld.lld", "-shared", "--eh-frame-hdr", "-z", "max-page-size=4096"]
        subprocess.run([*linker, *objects, "-o", library], check=True)
        library.chmod(0o644)


if __name__ == "__main__":
    for name in MACHINES:
        build(name, Path(sys.argv[1]).resolve() if sys.argv[1:] else ROOT / SOURCE)
