"""Compiles each platform's shim, and its other stored files. Every machine gets the same bytes.

python scripts/build_shim.py [FOLDER]     into FOLDER, by their paths in the project, if given
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from resolver_gen.platforms import android, ios, platforms
from resolver_gen.platforms.java import JNI_LIBRARY
from resolver_gen.platforms.platform import Platform
from resolver_gen.shim.api import c_api, c_functions, headers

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


# Without the last two, some code would need DWARF records, which a Mach-O output does not keep.
DARWIN = [
    "--target=aarch64-macos.11.0",
    "-mcpu=apple_a7",
    "-mno-outline",
    "-fno-omit-frame-pointer",
]


def compiled(
    platform: Platform, target: list[str], sources: Sequence[Path], folder: str
) -> list[Path]:
    objects = [Path(folder, f"{source.parent.name}-{source.stem}.o") for source in sources]
    for source, output in zip(sources, objects, strict=True):
        flags = [
            *target,
            *FLAGS,
            *platform.shim_flags,
            *(CXX_FLAGS if source.suffix == ".cc" else ()),
        ]
        command = [*ZIG, "cc", *flags, "-c", source.relative_to(ROOT), "-o", output]
        subprocess.run(command, cwd=ROOT, check=True)
    return objects


def build(platform: Platform, sources: Sequence[Path], output: Path, *linking: str | Path) -> None:
    target = [f"--target={platform.machine}-linux-gnu.2.17", *MACHINE_FLAGS[platform.machine]]
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "exports.inc").write_text(adapter_rows())
        objects = compiled(platform, [*target, f"-I{scratch}"], sources, scratch)
        linker = [*ZIG, "ld.lld", "-shared", "--eh-frame-hdr", "-z", "max-page-size=4096"]
        subprocess.run([*linker, *objects, *linking, "-o", output], check=True)
        output.chmod(0o644)


def adapter_rows() -> str:
    """List the functions of our headers that `platforms/windows/shim/exports.cc` adapts."""
    return "".join(
        f"ADAPT({symbol})\n"
        for symbol in sorted({*c_functions().values()})
        if "ContextReportError" not in symbol  # These take any number of arguments.
    )


def build_dylib(platform: Platform, output: Path) -> None:
    """Its imports are left undefined, since the link that uses it says where each comes from."""
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        objects = compiled(platform, DARWIN, platform.shim_sources, scratch)
        linker = [*ZIG, "build-lib", "-dynamic", "-target", "aarch64-macos.11.0", "--name", "shim"]
        flags = (
            "-fallow-shlib-undefined",
            "-fno-compiler-rt",
            "-fno-ubsan-rt",
            "--no-gc-sections",
            "-fno-strip",
        )
        subprocess.run([*linker, *flags, *(path.name for path in objects)], cwd=scratch, check=True)
        output.write_bytes(Path(scratch, "libshim.dylib").read_bytes())


def build_intel_slice(platform: ios.IOS, output: Path) -> None:
    """Each export that the source does not define gives a failure of its own type."""
    source, declared = platform.folder / "simulator/x86_64.c", b"".join(headers().values()).decode()
    rows = []
    for name in c_api(None, platform).exports:
        if f" {name}(" not in source.read_text():
            gives_a_status = re.search(rf"TfLiteStatus\s+{name}\(", declared)
            kind = "OPTIONS" if name.endswith("OptionsDefault") else "ZERO"
            rows.append(f"GIVES_{'A_STATUS' if gives_a_status else kind}({name})\n")
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "exports.inc").write_text("".join(rows))
        target = ["--target=x86_64-ios.12.0-simulator", "-std=gnu23", f"-I{scratch}"]
        output.write_bytes(compiled(platform, target, [source], scratch)[0].read_bytes())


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
        shim = folder / each.stored_shim.relative_to(ROOT)
        if shim.suffix == ".dylib":
            build_dylib(each, shim)
        else:
            build(each, each.shim_sources, shim, "-T", PARTS)
    build_intel_slice(ios.PLATFORM, folder / ios.PLATFORM.stored_intel_slice.relative_to(ROOT))
    for each in android.PLATFORMS:
        runner = each.stored_runner
        build_program(each, [runner.with_name("runner.c")], folder / runner.relative_to(ROOT))
