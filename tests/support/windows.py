"""Builds programs for Windows, and runs them under Wine with Microsoft's C runtime."""

from dataclasses import replace
from functools import cache

import pytest

import resolver_gen
from resolver_gen import Target
from resolver_gen.litert.cache import CACHE_VARIABLE, cache_folder
from resolver_gen.platforms.windows import PLATFORMS
from resolver_gen.validate.compare import Tolerance, distance, numbers
from support.bench import Bench
from support.c_programs import OUR_HEADERS, SOURCES, installed, new_folder
from support.machines import HOST
from support.models import add
from support.needs import require
from support.tiny import ZIG
from support.tool import ROOT, run

WINE, HERE = ROOT / "build/windows", ROOT / "tests/windows"
(PLATFORM,) = PLATFORMS
DLL = PLATFORM.c_library_name
# Their builtin kernels call libm, where Microsoft's rounds in its own way.
CALLING_LIBM = {
    "ATAN2", "COMPLEX_ABS", "COS", "ELU", "EXP", "GELU", "LOG", "LOGISTIC", "LOG_SOFTMAX", "POW",
    "SIN", "SOFTMAX", "TANH", "moe", "odml.scaled_dot_product_attention",
}  # fmt: skip
_ROUNDING = Tolerance(share=1e-5, steps=1)


def _made(name):
    if HOST != "x86_64":
        pytest.skip("Wine needs x86-64")
    require((WINE / "python").exists(), "Wine and scripts/make_windows.sh")
    return str(WINE / name)


def python():
    return _made("python")


def run_python(*arguments, env=None, **options):
    """Runs Windows' Python, which finds this project and shares the tests' cache."""
    settings = {"PYTHONPATH": f"Z:{ROOT}", CACHE_VARIABLE: f"Z:{cache_folder()}"} | (env or {})
    return run(python(), *arguments, env=settings, input="", errors="replace", **options)


@cache
def built(name, *contents, version=None, **options):
    """The path of a build's output, without validation."""
    folder = new_folder()
    for number, content in enumerate(contents):
        (folder / f"{number}.tflite").write_bytes(content)
    output = folder / "out" / name
    target = Target("windows", litert_version=version)
    resolver_gen.build(folder, output, target=target, validation=None, **options)
    return output


@cache
def import_library(name=DLL):
    """Any DLL of that name has the same exports."""
    sdk = built("sdk", add(), format="c", xnnpack=False, library_name=name)
    return (sdk / "lib" / name).with_suffix(".lib")


@cache
def program(*arguments, name="program.exe", library=DLL):
    """Compile and link some sources. The C runtime beside the result is Microsoft's."""
    output = new_folder() / name
    output.with_name("ucrtbase.dll").symlink_to(_made("conda/ucrtbase.dll"))
    flags = [each for each in arguments if isinstance(each, str) and each != "-shared"]
    objects = [_object(source, *flags) for source in arguments if not isinstance(source, str)]
    kind = ["-shared"] * ("-shared" in arguments)
    linker = installed("x86_64-w64-mingw32-gcc"), f"-specs={_specs()}", "-static-libgcc"
    run(*linker, *kind, *objects, import_library(library), "-o", output)
    return output


@cache
def _object(source, *flags):
    """Only clang has `__try`. It does not link, since it would compile a C runtime first."""
    output, headers = new_folder() / "object.o", ("-I", OUR_HEADERS, "-I", SOURCES, "-w")
    target = "-target", "x86_64-windows-gnu", "-O1", "-g0", "-fno-sanitize=all", "-fms-extensions"
    run(*ZIG, "cc", *target, *headers, *flags, "-c", source, "-o", output)
    return output


@cache
def _specs():
    """MinGW links the old msvcrt.dll, unless it is told otherwise."""
    default = run(installed("x86_64-w64-mingw32-gcc"), "-dumpspecs").stdout
    (path := new_folder() / "ucrt.specs").write_text(default.replace("-lmsvcrt", "-lucrt"))
    return path


def harsh(source):
    return program(source, HERE / "harsh.c")


def command(executable, dll):
    return ["env", f"WINEPATH=Z:{dll.parent}", _made("run"), executable]


def run_program(executable, dll, *arguments, **options):
    return run(*command(executable, dll), *arguments, timeout=120, input="", **options)


def harsh_python():
    """The command that starts a Python whose slim libraries run as `harsh.c` has it."""
    library = program(HERE / "harsh.c", "-shared", name="harsh.dll")
    return ["env", f"PYTHONPATH=Z:{HERE}/harsh_python", f"HARSH_DLL=Z:{library}", python()]


def is_close(scenario, key, found, wanted):
    """Only a model whose kernels call libm may differ from Linux at all."""
    gap = distance(numbers(found), numbers(wanted))
    calls_libm = any(node.opcode.name in CALLING_LIBM for node in scenario.model.nodes())
    return calls_libm and gap <= _ROUNDING.allowed(wanted, scenario, key)


class WindowsBench(Bench):
    """Compares builds for Windows, run harshly, with stock on this Linux."""

    _is_close = staticmethod(is_close)

    def __init__(self, scratch):
        super().__init__(scratch, slim_command=harsh_python())
        self._installed = 0

    def __exit__(self, *error):
        self._slim._kill()  # As it exits, harsh.c may leave its main thread suspended.
        return super().__exit__(*error)

    def _workload(self, content, xnnpack):
        return replace(super()._workload(content, xnnpack), platform=PLATFORM)

    def _install(self, workload):
        self._installed += 1
        if self._installed % 200 == 0:  # It keeps every DLL that it has loaded.
            self._slim._kill()
            self._slim._stop()
            self._slim._start()
        super()._install(workload)
