"""Builds Mach-O programs, and runs them on the Mac that `scripts/make_mac.sh` emulates."""

import json
from functools import cache
from pathlib import Path

import lief
import pytest
import ziglang

import resolver_gen
from resolver_gen import Target
from support.c_programs import OUR_HEADERS, SOURCES, WARNINGS, new_folder
from support.machines import HOST, emulator
from support.needs import require
from support.tiny import ZIG
from support.tool import ROOT, run

MAC = ROOT / "build/mac"
HERE = ROOT / "tests/apple"
DYLIB, ARCHIVE = "libtensorflowlite_c.dylib", "libtensorflowlite_c.a"
_LIBSYSTEM = Path(ziglang.__path__[0], "lib/libc/darwin/libSystem.tbd")
XCFRAMEWORK = "TensorFlowLiteC.xcframework"
SLICES = {"ios": "ios-arm64", "ios-simulator": "ios-arm64_x86_64-simulator"}
_HEADERS = Path(ziglang.__path__[0], "lib/libc/include/any-darwin-any")
_SYSTEMS = "arm64-macos", "arm64-ios", "arm64-ios-simulator", "x86_64-ios-simulator"

each_linker = pytest.mark.parametrize("linker", ["ld", "ld64.lld"])


def _made(name):
    emulator("aarch64")  # Only to require it.
    require((MAC / "python").exists(), "the emulated Mac: run scripts/make_mac.sh")
    return str(MAC / name)


def python():
    return _made("python")


def launcher():
    """The command that starts a program."""
    return [_made("run")]


def target(name="macos", **options):
    return Target(name, python_command=python(), **options)


def tool(name):
    """One of Apple's tools, or of LLVM's."""
    if HOST != "x86_64":
        pytest.skip("Apple's tools have no build for this machine")
    prefix = "" if name.startswith(("llvm-", "ld64.")) else "arm64-apple-darwin*-"
    (path,) = Path(_made("tools/bin")).glob(prefix + name)
    return path


def run_tool(name, *arguments):
    """Give what it printed. A warning is a failure, unless it says that it signs a file again."""
    done = run(tool(name), *arguments, env={"PATH": f"{MAC}/tools/bin"}, errors="replace")
    assert [line for line in done.stderr.splitlines() if "signature" not in line] == []
    return done.stdout


@cache
def built(name, *contents, target="macos", **options):
    """The path of a build's output, without validation."""
    folder = new_folder()
    for number, content in enumerate(contents):
        (folder / f"{number}.tflite").write_bytes(content)
    output = folder / "out" / name
    resolver_gen.build(folder, output, target=Target(target), validation=None, **options)
    return output


@cache
def compiled(source, *flags, system="aarch64-macos.11.0"):
    output, language = new_folder() / f"{source.stem}.o", "c++" if source.suffix == ".cc" else "cc"
    common = "-O1", "-g0", "-fno-sanitize=all", "-I", OUR_HEADERS, "-I", SOURCES, *WARNINGS
    run(*ZIG, language, "-target", system, *common, *flags, "-c", source, "-o", output)
    return output


def exports_of(path):
    parsed = lief.parse(path)  # Its symbols do not keep it alive.
    return [each.name for each in parsed.exported_symbols]


@cache
def system_libraries():
    """A folder of stubs. libSystem's names are Apple's own list, and libc++'s are LLVM's."""
    folder = new_folder()
    listed = _LIBSYSTEM.read_text().translate(str.maketrans(",[]'", "    ")).split()
    cxx = [*exports_of(_made("libc++.1.dylib")), *exports_of(MAC / "libc++abi.dylib")]
    for name, installed, symbols in (
        ("System", "System.B", ["dyld_stub_binder", *(n for n in listed if n.startswith("_"))]),
        ("c++", "c++.1", [n for n in cxx if "_Unwind_" not in n]),
    ):
        targets = f"targets: {json.dumps(_SYSTEMS)}"
        weak = {n for n in symbols if n.startswith(("__Zn", "__Zd"))}  # A program may replace them.
        (folder / f"lib{name}.tbd").write_text(
            f"--- !tapi-tbd\ntbd-version: 4\n{targets}\n"
            f"install-name: /usr/lib/lib{installed}.dylib\n"
            f"exports:\n  - {targets}\n    symbols: {json.dumps(sorted({*symbols} - weak))}\n"
            f"    weak-symbols: {json.dumps(sorted(weak))}\n...\n"
        )
    return folder


def link(linker, *inputs, system=("macos", "11.0"), cpu="arm64"):
    """Link a program as Xcode does for a release, with dead stripping."""
    output, (name, version) = new_folder() / "program", system
    flags = "-Z", "-arch", cpu, "-platform_version", name, version, version, "-dead_strip"
    signing = ["-adhoc_codesign"] * (cpu == "arm64")
    libraries = "-L", system_libraries(), "-lSystem"
    run_tool(linker, *flags, *signing, *inputs, *libraries, "-o", output)
    return output


@cache
def program(source, library, linker=None, flags=()):
    """With no `linker`, it takes the one that every machine has."""
    inputs = [compiled(source, *flags), library, "-rpath", library.parent]
    if linker:
        return link(linker, *inputs, *["-lc++"] * (source.suffix == ".cc"))
    output, stubs = new_folder() / source.stem, system_libraries() / "libc++.tbd"
    plain = "-target", "aarch64-macos.11.0", "-fno-compiler-rt", "-fno-ubsan-rt", "-rdynamic"
    run(*ZIG, "build-exe", *plain, *inputs, stubs, f"-femit-bin={output}")
    return output


def run_program(executable, *arguments, **options):
    return run(*launcher(), executable, *arguments, timeout=600, **options)


def framework_in(xcframework, system="ios"):
    """The linker's arguments for it."""
    return "-F", xcframework / SLICES[system], "-framework", "TensorFlowLiteC"


@cache
def ios_program(source, xcframework, linker="ld", system="ios"):
    version = "12.0" if system == "ios" else "14.0"
    simulator = "-simulator" * (system != "ios")
    own = compiled(source, *system_headers(), system=f"aarch64-ios.{version}{simulator}")
    return link(linker, own, *framework_in(xcframework, system), system=(system, version))


def on_chip(cpu, chip=""):
    """The start of a command that emulates another CPU."""
    return ["env", f"QEMU_MAC_CPU={cpu}", f"DARWIN_CHIP={chip}"]


def stripped(program):
    copy = new_folder() / program.name
    run_tool("strip", program, "-o", copy)
    return copy


def system_headers():
    """The compiler's arguments for the C library's headers, which are macOS's."""
    return "-isystem", _HEADERS.parents[2] / "include", "-isystem", _HEADERS
