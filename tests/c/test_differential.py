"""The same calls on our library and on Debian's TFLite, wrong ones included."""

import pytest
from support.c_programs import OUR_HEADERS, debian_headers, debian_library, program, sdk_library
from support.models import add
from support.tool import run
from zoo import APPS, Graph


def scale():
    g = Graph()
    doubled = g.custom("Scale", [g.input("float32", [1, 4], name="x")], raw=b"\2", name="doubled")
    return g.build(g.custom("Scale", [doubled], raw=b"\3", name="y"), signature="scale")


def signatures():
    g = Graph()
    second = g.subgraph()
    x = second.input("float32", [1, 4], name="x", dynamic=(0,))
    second.finish(second.op("MUL", [x, x], name="y"), signature="square")
    x = g.input("float32", [1, 4], name="x", dynamic=(0,))
    return g.build(g.op("ADD", [x, x], name="y"), signature="double")


MODELS = {
    "add": add(),
    "integers": add("int64"),
    "scale": scale(),
    "signatures": signatures(),
    "quantized": APPS["cnn_int8"](),
    "lstm": APPS["lstm_stateful"](),
    "strings": APPS["strings"](),
}


@pytest.fixture(scope="module")
def transcript(tmp_path_factory):
    """Run a program of cases, none of which may die. Give the lines that each printed."""
    folder = tmp_path_factory.mktemp("models")
    for name, content in MODELS.items():
        (folder / name).write_bytes(content)

    def transcript(name, headers, library):
        done = run(program(name, headers, library), cwd=folder, timeout=600)
        cases = [part.splitlines() for part in f"\n{done.stdout}".split("\n== ")[1:]]
        assert [case for case in cases if case[-1].startswith("DIED")] == [], done.stderr
        return {title: lines for title, *lines in cases}

    return transcript


@pytest.fixture(params=[True, False], ids=["xnnpack", "builtin"])
def ours(sdk, request):
    return sdk_library(sdk(*MODELS.values(), xnnpack=request.param, custom_ops=["Scale"]))


def test_statuses_and_results_are_debian_s(transcript, ours):
    wanted = transcript("calls", debian_headers(), debian_library())
    found = transcript("calls", debian_headers(), ours)
    assert "invocation = 8" in wanted["cancellation(true)"]
    different = {
        case: (found[case], lines) for case, lines in wanted.items() if found[case] != lines
    }
    assert different == {}


def test_where_upstream_would_crash_the_call_is_refused(transcript, ours):
    assert transcript("undefined_calls", debian_headers(), ours)


def test_functions_that_debian_s_version_lacks(transcript, ours):
    assert transcript("newer_calls", OUR_HEADERS, ours)


def test_a_buffer_handle_is_freed_by_a_delegate_or_its_opaque_builder(transcript, ours):
    kept = ["status 0, handle 1", "status 1, handle 1"]
    by_delegate, by_builder = (
        ["status 0, handle 1", f"the {who} frees 1", "status 0, handle 2"]
        for who in ("delegate", "builder")
    )
    found = transcript("buffer_handles", debian_headers(), ours)
    assert [*found.values()] == [by_delegate, by_builder, by_delegate, kept]
