"""Tiny C++ libraries for either CPU: built by clang and lld as LiteRT is, and then relinked."""

import ast
import platform
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from resolver_gen.link import MACHINES, Area, Binary, Linked, LinkOptions, Shim, linker, read_binary
from resolver_gen.link.formats.elf.static.wrap import wrap
from support.tool import run

each_machine = pytest.mark.parametrize("machine", MACHINES)
TRAP_MESSAGE = "trapped"
PAGE_SIZE = 0x10000
ZIG = [sys.executable, "-m", "ziglang"]
FLAGS = ["-O2", "-fPIC", "-fvisibility=hidden", "-ffunction-sections", "-fdata-sections"]
PRELUDE = """
#define FN extern "C" __attribute__((noinline))
#define IMPORT extern "C" __attribute__((visibility("default")))
"""
# The libraries need none, so their imports come from what the process has already loaded.
LOADER = """
import ctypes, sys
from ctypes import *
CDLL("libstdc++.so.6", RTLD_GLOBAL)
lib = CDLL(sys.argv[1])
def text(function, *arguments):
    function.restype = c_char_p
    return function(*arguments).decode()
result = eval(sys.argv[2])
CDLL(None).fflush(None)
print(repr(result))
"""


@cache
def compiled(source, machine, *flags):
    with TemporaryDirectory() as folder:
        target = f"--target={machine}-linux-gnu"
        compile_only = [*ZIG, "clang", target, *FLAGS, *flags, "-c", "-xc++", "-", "-o", "tiny.o"]
        run(*compile_only, input=PRELUDE + source, cwd=folder)
        run(*ZIG, "ld.lld", "-shared", "--eh-frame-hdr", "tiny.o", "-o", "tiny.so", cwd=folder)
        return Path(folder, "tiny.so").read_bytes()


def shim_of(source, machine, **mappings):
    return Shim(compiled(source, machine, "-Os"), **mappings)


def options_for(*exports, cuts=None, trap="puts", **options):
    """`cuts` maps a pair of names, the referrer's and the function's, to how that is cut."""

    def policy(sources, targets):
        return (cuts or {}).get((sources[0] if sources else None, targets[0]))

    return LinkOptions(
        {name: name for name in exports}, policy, trap, TRAP_MESSAGE, "elf", PAGE_SIZE, **options
    )


@dataclass(frozen=True)
class Tiny:
    binary: Binary
    options: LinkOptions
    linked: Linked

    @property
    def functions(self):
        """The names of the output's functions, stubs included."""
        program = self.linked.program
        return {
            program.name(atom) for atom in self.atoms(Area.CODE) if atom.start in program.functions
        }

    @property
    def imports(self):
        return {symbol.name for symbol in self.linked.imports}

    @property
    def folded(self):
        twins = self.linked.twins.items()
        name = self.binary.name
        return {name(gone): name(twin) for gone, twin in twins if gone.area is Area.CODE}

    @property
    def runs_here(self):
        return (sys.platform, platform.machine()) == ("linux", self.binary.arch.name)

    def atoms(self, area):
        return [atom for atom in self.linked.addresses if atom.area is area]

    def address(self, name):
        return self.linked.addresses[self.binary.symbol(name)]

    def output(self, expression):
        """The lines that a child process prints as it evaluates an expression about `lib`."""
        with TemporaryDirectory() as folder:
            path = Path(folder, "relinked.so")
            content = self.linked.content
            path.write_bytes(wrap(content, PAGE_SIZE, {}) if self.options.archive else content)
            return run(sys.executable, "-S", "-c", LOADER, path, expression).stdout.splitlines()

    def evaluate(self, expression):
        return ast.literal_eval(self.output(expression)[-1])


def link(binary, options):
    return linker.link(binary, options).verify()


def relink(source, machine, *exports, **options):
    binary, asked = read_binary(compiled(source, machine)), options_for(*exports, **options)
    return Tiny(binary, asked, link(binary, asked))
