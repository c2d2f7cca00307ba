"""The same calls on our library and on Debian's TFLite, wrong ones included."""

import pytest
from support.c_cases import MODELS, lines_by_case, models_folder
from support.c_programs import OUR_HEADERS, debian_headers, debian_library, program, sdk_library
from support.tool import run

pytestmark = pytest.mark.slow


def transcript(name, headers, library):
    return lines_by_case(run(program(name, headers, library), cwd=models_folder(), timeout=600))


@pytest.fixture(params=[True, False], ids=["xnnpack", "builtin"])
def ours(sdk, request):
    return sdk_library(sdk(*MODELS.values(), xnnpack=request.param, custom_ops=["Scale"]))


def test_statuses_and_results_are_debian_s(ours):
    wanted = transcript("calls", debian_headers(), debian_library())
    found = transcript("calls", debian_headers(), ours)
    assert "invocation = 8" in wanted["cancellation(true)"]
    different = {
        case: (found[case], lines) for case, lines in wanted.items() if found[case] != lines
    }
    assert different == {}


def test_where_upstream_would_crash_the_call_is_refused(ours):
    assert transcript("undefined_calls", debian_headers(), ours)


def test_functions_that_debian_s_version_lacks(ours):
    assert transcript("newer_calls", OUR_HEADERS, ours)


def test_a_buffer_handle_is_freed_by_a_delegate_or_its_opaque_builder(ours):
    kept = ["status 0, handle 1", "status 1, handle 1"]
    by_delegate, by_builder = (
        ["status 0, handle 1", f"the {who} frees 1", "status 0, handle 2"]
        for who in ("delegate", "builder")
    )
    found = transcript("buffer_handles", debian_headers(), ours)
    assert [*found.values()] == [by_delegate, by_builder, by_delegate, kept]
