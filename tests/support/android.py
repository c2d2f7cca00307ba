"""Runs programs for Android: on glibc through an adapter, and on any real bionic that is given.

`RESOLVER_GEN_BIONIC` lists roots as `PATH` does. Each has `system/bin/linker64` and
`system/lib64/`, from a phone or an emulator's image.
"""

import atexit
import os
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import pytest
from elftools.elf.elffile import ELFFile

import resolver_gen
from resolver_gen import Target
from resolver_gen.link import MACHINES
from resolver_gen.platforms.android import PLATFORMS
from resolver_gen.platforms.java import JNI_LIBRARY
from support.c_programs import (
    OUR_HEADERS,
    RUNNER,
    SOURCES,
    WARNINGS,
    compiler,
    launcher,
    new_folder,
)
from support.machines import HOST
from support.tool import ROOT, run

HERE = ROOT / "tests/android"
ANDROID = {platform.machine: platform for platform in PLATFORMS}
LOADER = b"/system/bin/linker64"
_GLIBC_LOADERS = {"x86_64": "lib64/ld-linux-x86-64.so.2", "aarch64": "lib/ld-linux-aarch64.so.1"}
_FLAGS = ["-D_GNU_SOURCE", "-fPIC", "-shared", "-fno-stack-protector", *WARNINGS]
_HEADERS = ["-I", OUR_HEADERS, "-I", ROOT / "templates/android/include", "-I", SOURCES]


@cache
def adapter(machine):
    folder, gcc = new_folder(), compiler(machine)
    for name, content in {
        "libc.so": [HERE / "adapter.c"],
        "libm.so": ["-xc", "/dev/null", "-Wl,--no-as-needed", "-lm"],
        "libdl.so": ["-xc", "/dev/null"],
        "liblog.so": ["-xc", "/dev/null"],
    }.items():
        run(gcc, *_FLAGS, *content, f"-Wl,-soname,{name}", "-o", folder / name)
    return folder


@dataclass(frozen=True)
class System:
    """With no `root`, it is the adapter."""

    machine: str
    root: Path | None = None

    def __str__(self):
        return self.root.name if self.root else f"adapter-{self.machine}"

    @property
    def platform(self):
        return ANDROID[self.machine]

    def command(self, program, library, cpu=None, preload=""):
        """Starts a program of Android's, which finds a library and its neighbours."""
        libraries = self.root / "system/lib64" if self.root else adapter(self.machine)
        search, start = f"{library.parent}:{libraries}", launcher(self.machine, cpu)
        if self.root:
            variables = [f"LD_LIBRARY_PATH={search}"] + [f"LD_PRELOAD={preload}"] * bool(preload)
            return ["env", *variables, *start, _with_loader(program, self.root)]
        glibc = ROOT / f"build/emulated-{self.machine}" if start else Path("/")
        options = "--library-path", search, "--preload", preload
        return [*start, glibc / _GLIBC_LOADERS[self.machine], *options, program]


@cache
def _with_loader(program, root):
    """Before Android 10 the loader cannot be started by hand, so the program must name it."""
    short = Path(mkdtemp(prefix="", dir="/tmp"))
    atexit.register(shutil.rmtree, short)
    (short / "ld").symlink_to(root / "system/bin/linker64")
    copy, path = new_folder() / program.name, os.fsencode(short / "ld")
    copy.write_bytes(program.read_bytes().replace(LOADER, path.ljust(len(LOADER), b"\0")))
    copy.chmod(0o755)
    return copy


def _bionic(root):
    with (root / "system/bin/linker64").open("rb") as file:
        return System(ELFFile(file)["e_machine"].removeprefix("EM_").lower(), root)


_ROOTS = filter(None, os.environ.get("RESOLVER_GEN_BIONIC", "").split(os.pathsep))
BIONICS = [_bionic(Path(root).resolve()) for root in _ROOTS]
SYSTEMS = [*map(System, MACHINES), *BIONICS]


def each_system(systems=SYSTEMS):
    """Those that must be emulated are slow."""
    marks = {True: [], False: [pytest.mark.slow]}
    cases = [pytest.param(each, marks=marks[each.machine == HOST]) for each in systems]
    return pytest.mark.parametrize("system", cases, ids=str)


@cache
def library_for(platform, *contents, **options):
    """A C library for some models, without validation. `platform` is what --target takes."""
    folder = new_folder()
    for number, content in enumerate(contents):
        (folder / f"{number}.tflite").write_bytes(content)
    output = folder / "lib" / JNI_LIBRARY
    resolver_gen.build(folder, output, target=Target(platform), validation=None, **options)
    return output


def shared_library(machine, *arguments):
    """Needs nothing of glibc's, so it loads on every system."""
    output = new_folder() / "built.so"
    needs = (
        "-nostdlib",
        "-Wl,--no-as-needed",
        *(adapter(machine) / n for n in ("libc.so", "libdl.so")),
    )
    reserved = ["-ffixed-x18", "-mno-outline-atomics"] * (machine == "aarch64")
    run(compiler(machine), *_FLAGS, *_HEADERS, *reserved, *arguments, *needs, "-o", output)
    return output


@cache
def android_program(machine, library, *arguments):
    start = RUNNER.with_name("start.c"), "-Wl,-e,_start,-Bsymbolic"
    return shared_library(machine, *start, *arguments, library)


def run_on(system, source, library, *arguments, **options):
    command = system.command(android_program(system.machine, library, source), library)
    return run(*command, *arguments, timeout=600, **options)
