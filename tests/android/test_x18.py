"""Android reserves x18 for the caller's shadow call stack, and LiteRT's code uses it freely."""

import re
from dataclasses import replace

import capstone
import pytest
from support.android import ANDROID, HERE, System, android_program, library_for, run_on
from support.bench import called_from, workload_of
from support.c_cases import MODELS, models_folder
from support.c_programs import SOURCES
from support.machines import release_for
from support.models import chain
from support.null_calls import calls, declarations, program_of
from support.tool import run
from zoo import APPS

from resolver_gen.link import Area
from resolver_gen.link.formats.elf.reader import SharedObject
from resolver_gen.shim.api import c_api

pytestmark = pytest.mark.slow
ARM = System("aarch64")
WRAPPER = """
.globl __wrap_{0}
__wrap_{0}:
  adr x16, 1f
  adrp x17, :got:{0}
  ldr x17, [x17, :got_lo12:{0}]
  b watched
1: .asciz "{0}"
.balign 4
""".replace(":got:", ":got:__real_").replace(":got_lo12:", ":got_lo12:__real_")


def library(platform="android-arm64"):
    return library_for(platform, *MODELS.values(), custom_ops=("Scale",))


def exports_of(path):
    return {name for name in SharedObject(path.read_bytes()).exports if name.startswith("TfLite")}


@pytest.fixture
def watch(save):
    """Run a program under `x18_watch.c`, and give its findings."""

    def watch(path, source, *arguments):
        names = sorted(exports_of(path))
        wrappers = save("".join(map(WRAPPER.format, names)), "wrappers.s")
        flags = "-w", "-finstrument-functions", *(f"-Wl,--wrap={name}" for name in names)
        program = android_program("aarch64", path, source, HERE / "x18_watch.c", wrappers, *flags)
        printed = run(*ARM.command(program, path), *arguments, cwd=models_folder()).stdout
        assert "DIED" not in printed
        return {*re.findall(r"x18 (kept|LOST) (across|within) (\w+)", printed)}

    return watch


def test_it_is_kept_across_every_export_and_in_callbacks(watch, save):
    declared = [*declarations()]
    cases = {call for function in declared for call in calls(*function)}
    cases |= {f"{name}()" for name, _, parameters in declared if not parameters}
    found = watch(library(), save(program_of(sorted(cases)), "nulls.c"), save(chain("Scale")))
    for name in ("calls", "newer_calls", "newer_opaque_calls"):
        found |= watch(library(), SOURCES / f"{name}.c")
    others = exports_of(library()) - {name for _, _, name in found}
    body = "".join(f"struct {{ long a[64]; }} {name}(); {name}(0, 0, 0, 0);" for name in others)
    found |= watch(library(), save(f"int main(void) {{ {body} return 0; }}", "others.c"))
    assert {finding for finding in found if finding[0] != "kept"} == set()
    assert {name for _, where, name in found if where == "across"} == exports_of(library())
    called_back = {name for _, where, name in found if where == "within"}
    steps = "Create", "AllocateTensors", "Invoke", "Delete"
    assert called_back > {f"TfLiteInterpreter{step}" for step in steps}


def test_it_is_kept_in_any_number_of_callbacks(watch):
    found = watch(
        library_for("android-arm64", MODELS["add"], xnnpack=False),
        SOURCES / "many_callbacks.c",
        "add",
    )
    assert ("kept", "within", "TfLiteInterpreterInvoke") in found
    assert {finding for finding in found if finding[0] != "kept"} == set()


def test_the_watch_sees_the_linux_library_lose_it(watch):
    found = watch(library("linux-aarch64"), SOURCES / "calls.c")
    assert {where for verdict, where, _ in found if verdict == "LOST"} == {"across", "within"}


def test_a_delegate_and_its_kernels_keep_it_both_ways(save):
    def printed(platform):
        model = APPS["cnn_float"]()
        return run_on(
            ARM, HERE / "x18_delegate.c", library_for(platform, model), save(model)
        ).stdout

    assert int(printed("android-arm64").removesuffix(" checks\n")) >= 18
    assert "lost in kernel_invoke" in printed("linux-aarch64")


def test_no_code_that_runs_outside_a_guard_uses_it():
    """A run takes only some paths. A guard is given its work by address, which ends this walk."""
    workload = workload_of(APPS["cnn_float"](), release=release_for("aarch64"))
    linked = (
        replace(workload, platform=ANDROID["aarch64"])
        .link(c_api("a.so", ANDROID["aarch64"]))
        .linked
    )
    decoder = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)
    decoder.skipdata, image = True, SharedObject(linked.content).image

    def users(atoms):
        kept = (atom for atom in atoms if atom.area is Area.CODE and atom in linked.addresses)
        return {
            linked.program.name(atom)
            for atom in kept
            for *_, operands in decoder.disasm_lite(code_of(atom), 0)
            if re.search(r"\b[xw]18\b", operands)
        }

    def code_of(atom):
        return image[linked.addresses[atom] : linked.addresses[atom] + atom.size]

    roots = [*linked.exports.values(), *linked.marks.constructors]
    unguarded = users(called_from(linked.program, roots))
    of_the_shim = {*linked.program.shim.addresses}  # Those only save and restore it.
    assert unguarded - of_the_shim == set()
    assert len(users(linked.addresses) - unguarded) > 50
