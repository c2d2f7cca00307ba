"""Emulated machines. `.ci/run` sets them up, and requires them."""

import atexit
import platform
import shutil
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import pytest

from resolver_gen import Target
from resolver_gen.link import MACHINES
from resolver_gen.litert.download import cached_wheel
from resolver_gen.litert.package import find_package
from resolver_gen.manifest import LITERT_RELEASES
from resolver_gen.platforms.source import linux_wheel
from support.needs import require
from support.tool import ROOT

HOST = platform.machine()
OTHER = next(machine for machine in MACHINES if machine != HOST)
# From the oldest that numpy runs on to the newest that qemu has.
CPUS = {
    "x86_64": ["SandyBridge", "Haswell", "max"],
    "aarch64": ["cortex-a53", "neoverse-n1", "max"],
}
# The newest is quick, and the others are part of the matrix.
each_release = pytest.mark.parametrize(
    "version",
    [
        *(
            pytest.param(v, marks=[pytest.mark.slow, pytest.mark.matrix])
            for v in LITERT_RELEASES[:-1]
        ),
        LITERT_RELEASES[-1],
    ],
)


def emulator(machine, cpu=None):
    """The command that starts a machine's Python."""
    qemu, python = f"qemu-{machine}-static", ROOT / f"build/emulated-{machine}/python"
    require(
        shutil.which(qemu) and python.exists(), f"{qemu} and scripts/make_emulator.sh {machine}"
    )
    return ["env", f"QEMU_CPU={cpu or CPUS[machine][1]}", str(python)]


def official_wheel(version, python, machine):
    return cached_wheel(version, python, linux_wheel(machine))


@cache
def release_for(machine, version=LITERT_RELEASES[-1]):
    """An official release, unpacked for as long as the tests run."""
    folder = mkdtemp(prefix="resolver-gen-tests-")
    atexit.register(shutil.rmtree, folder)
    return find_package(Target(f"linux-{machine}", litert_version=version), Path(folder))
