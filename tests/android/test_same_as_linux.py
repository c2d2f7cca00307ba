"""The runner that ships gives the same outputs on Android's library as on Linux's."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from support.android import BIONICS, each_system, library_for, run_on
from support.bench import model_of
from support.c_cases import MODELS, lines_by_case, models_folder
from support.c_programs import OUR_HEADERS, SOURCES, launcher, program, replay, stock_baselines
from support.machines import HOST
from support.tool import CORPUS, run
from zoo import APPS

from resolver_gen import UnsupportedError
from resolver_gen.litert.cuts import facts_of
from resolver_gen.validate.scenario import entries

pytestmark = pytest.mark.slow
both_modes = pytest.mark.parametrize("xnnpack", [True, False], ids=["xnnpack", "builtin"])
ZOO = {name: app() for name, app in APPS.items()}
# Their builtin kernels call libm, and bionic's rounds in its own way.
CALL_LIBM = {"ATAN2", "COMPLEX_ABS", "LOG", "POW"}
CALL_LIBM_UNLESS_DELEGATED = {"LOGISTIC", "SOFTMAX", "TANH"}


def linux_program(name, library, machine):
    linking = library, f"-Wl,-rpath,{library.parent}"
    return [*launcher(machine), program(name, OUR_HEADERS, linking, machine)]


def compare_with_linux(system, path, contents, xnnpack=True):
    """Give the numbers of threads with which values were compared."""
    ours = library_for(system.platform.name, *contents, xnnpack=xnnpack)
    android = system.command(system.platform.stored_runner, ours)
    library = library_for(f"linux-{system.machine}", *contents, xnnpack=xnnpack)
    linux, threads = linux_program("runner", library, system.machine), set()
    rounding = CALL_LIBM if xnnpack else CALL_LIBM | CALL_LIBM_UNLESS_DELEGATED
    may_round = system.root and rounding & facts_of([model_of(path.read_bytes())]).keys()
    with TemporaryDirectory() as scratch:
        for baseline in stock_baselines(path, xnnpack, HOST, Path(scratch)):
            found, wanted = (replay(runner, path, baseline) for runner in (android, linux))
            for key in baseline.comparable:
                threads.add(baseline.scenario.threads)
                if found[key] != wanted[key]:
                    assert may_round, baseline.scenario.place(key)
                    assert_close(found[key], wanted[key])
    return threads


def assert_close(found, wanted):
    assert found[:2] == wanted[:2]
    found, wanted = (np.frombuffer(data, kind) for kind, _, data in (found, wanted))
    room = 1e-5 * np.abs(wanted[np.isfinite(wanted)]).max()
    np.testing.assert_allclose(found, wanted, rtol=0, atol=room)


@each_system()
@both_modes
@pytest.mark.parametrize("name", ZOO)
@pytest.mark.matrix
def test_zoo_apps(system, save, name, xnnpack):
    assert 1 in compare_with_linux(system, save(ZOO[name]), [*ZOO.values()], xnnpack)


def public(folder, systems):
    paths = sorted(CORPUS.glob(f"{folder}/*.tflite"))
    cases = [pytest.param(s, path, id=f"{s}-{path.stem}") for s in systems for path in paths]
    return pytest.mark.parametrize(("system", "path"), cases)


@public("apps", BIONICS)
def test_public_apps(system, path):
    assert compare_with_linux(system, path, [path.read_bytes()]) == {1, 2}


@public("ops", [system for system in BIONICS if system.machine == HOST])
def test_public_ops(system, path):
    try:
        threads = compare_with_linux(system, path, [path.read_bytes()])
    except UnsupportedError as error:
        pytest.skip(str(error))
    if not any(entry.outputs for entry in entries(model_of(path.read_bytes()))):
        pytest.skip("It ran, but has no outputs to compare.")
    assert threads == {1, 2}


@each_system()
@pytest.mark.parametrize("name", ["calls", "undefined_calls", "newer_calls"])
def test_the_c_api_answers_as_on_linux(system, name):
    ours, linux = (
        library_for(target, *MODELS.values(), custom_ops=("Scale",))
        for target in (system.platform.name, f"linux-{system.machine}")
    )
    found = lines_by_case(run_on(system, SOURCES / f"{name}.c", ours, cwd=models_folder()))
    wanted = lines_by_case(run(*linux_program(name, linux, system.machine), cwd=models_folder()))
    assert found == wanted != {}
