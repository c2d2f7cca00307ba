"""Compiles each platform's shim, and Android's runners. Every machine gets the same bytes.

python scripts/build_shim.py [FOLDER]     into FOLDER, by their paths in the project, if given
"""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from resolver_gen.platforms import android, platforms
from resolver_gen.platforms.java import JNI_LIBRARY
from resolver_gen.platforms.platform import Platform

ROOT = Path(__file__).resolve().parents[1]
PARTS = ROOT / "resolver_gen/shipped/shim/parts.ld"
ZIG = [sys.executable, "-m", "ziglang"]
FLAGS = [
    *("-Oz", "-DNDEBUG", "-g0", "-fPIC", "-ffunction-sections", "-fdata-sections"),
    *("-fno-stack-protector", "-fno-sanitize=all", "-Wall", "-Wextra", "-Werror"),
    *("-fno-asynchronous-unwind-tables", "-funwind-tables"),
    *("-Itemplates/c/include", "-Itemplates/android/include", "-Iresolver_gen/shipped/shim"),
]
CXX_FLAGS = ["-std=c++17", "-fvisibility=hidden", "-fno-rtti", "-nostdinc++"]
# The helpers for atomics would come from a library that the shim does not link.
MACHINE_FLAGS = {"x86_64": [], "aarch64": ["-mno-outline-atomics"]}


def build(platform: Platform, sources: Sequence[Path], output: Path, *linking: str | Path) -> None:
    machine = platform.machine
    compiler = [*ZIG, "cc", f"--target={machine}-linux-gnu.2.17", *FLAGS, *MACHINE_FLAGS[machine]]
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        objects = [Path(scratch, f"{source.parent.name}-{source.stem}.o") for source in sources]
        for source, compiled in zip(sources, objects, strict=True):
            flags = [*platform.shim_flags, *(CXX_FLAGS if source.suffix == ".cc" else ())]
            command = [*compiler, *flags, "-c", source.relative_to(ROOT), "-o", compiled]
            subprocess.run(command, cwd=ROOT, check=True)
        linker = [*ZIG, "ld.lld", "-shared", "--eh-frame-hdr", "-z", "max-page-size=4096"]
        subprocess.run([*linker, *objects, *linking, "-o", output], check=True)
        output.chmod(0o644)


def build_program(platform: android.Android, sources: Sequence[Path], output: Path) -> None:
    """A program for Android's loader is a library that names it. An empty one gives each need."""
    start = platform.folder / "runner/start.c"
    with tempfile.TemporaryDirectory() as scratch:
        needed = [Path(scratch, name) for name in (JNI_LIBRARY, "libc.so", "libdl.so")]
        empty = Path(scratch, "empty.o")
        target = f"--target={platform.machine}-linux-gnu"
        subprocess.run(
            [*ZIG, "cc", target, "-g0", "-c", "-xc", "/dev/null", "-o", empty], check=True
        )
        for library in needed:
            build(platform, [], library, empty, f"--soname={library.name}")
        flags = "--entry=_start", "-Bsymbolic", "--strip-all", "-z", "now"
        pages = "-z", f"max-page-size={platform.page_size}"
        build(platform, [start, *sources], output, *needed, *flags, *pages)


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else ROOT
    for each in platforms().values():
        build(each, each.shim_sources, folder / each.stored_shim.relative_to(ROOT), "-T", PARTS)
    for each in android.PLATFORMS:
        runner = each.stored_runner
        build_program(each, [runner.with_name("runner.c")], folder / runner.relative_to(ROOT))
