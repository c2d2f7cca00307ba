"""What an app's developer sees in logcat."""

import pytest
from support.android import HERE, System, adapter, each_system, library_for, run_on
from support.c_programs import OUR_HEADERS, SOURCES, installed
from support.machines import HOST
from support.models import add, chain
from support.tool import run

pytestmark = pytest.mark.slow
REFUSAL = "Didn't find op for builtin opcode 'NEG' version '1'. Regenerate the library"


@pytest.fixture
def printed(system, save):
    def printed(case, model):
        library = library_for(system.platform.name, add())
        return run_on(system, HERE / "messages.c", library, case, save(model)).stdout

    return printed


@each_system()
def test_an_error_goes_to_logcat_and_to_the_reporter(printed):
    assert f"logcat 6 tflite: {REFUSAL}" in printed("plain", chain("NEG"))
    both = printed("reporter", chain("NEG"))
    assert both.count(f"logcat 6 tflite: {REFUSAL}") == both.count(f"reporter: {REFUSAL}") == 1


@each_system()
def test_litert_s_own_lines_keep_their_severity(printed):
    assert "logcat 4 tflite: Created TensorFlow Lite XNNPACK delegate" in printed("plain", add())


@each_system()
@pytest.mark.parametrize("case", ["nnapi-delegate", "nnapi-option"])
def test_without_nnapi_the_model_runs_on_the_cpu(printed, case):
    lines = printed(case, add())
    assert lines.count("tflite: This library has no NNAPI, so the model runs on the CPU.") == 1
    assert lines.endswith("the same outputs\n")


def test_an_exception_from_an_app_s_op_ends_the_call(save, tmp_path):
    library, host = library_for(System(HOST).platform.name, add(), xnnpack=False), tmp_path / "host"
    linking = library, f"-Wl,-rpath-link,{adapter(HOST)}", "-static-libstdc++", "-static-libgcc"
    run(installed("g++"), "-I", OUR_HEADERS, SOURCES / "throwing_host.cc", *linking, "-o", host)
    said = run(*System(HOST).command(host, library), save(add())).stderr
    assert "A C++ exception was thrown" in said
