"""The library inside a long-lived host: memory, threads, other libraries and delegates."""

import pytest
from support.c_programs import OUR_HEADERS, debian_headers, output_of, program, sdk_library
from support.models import add, chain
from zoo import APPS

pytestmark = pytest.mark.slow
MODELS = {"float": APPS["cnn_float"](), "int8": APPS["cnn_int8"](), "add": add()}
ROUNDS = 10_000

both_modes = pytest.mark.parametrize("xnnpack", [True, False], ids=["xnnpack", "builtin"])
both_cnns = pytest.mark.parametrize("model", ["float", "int8"])


@pytest.fixture
def client(sdk):
    def client(name, xnnpack=True, headers=OUR_HEADERS):
        return program(name, headers, sdk_library(sdk(*MODELS.values(), xnnpack=xnnpack)))

    return client


@pytest.fixture(params=["ours", "debian"])
def headers(request):
    return OUR_HEADERS if request.param == "ours" else debian_headers()


@both_modes
def test_rounds_of_load_run_and_delete_do_not_grow_memory(client, save, xnnpack):
    # Blocks in glibc's thread cache count as in use.
    no_cache = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    printed = output_of(client("rounds", xnnpack), save(MODELS["float"]), ROUNDS, env=no_cache)
    heap_before, mapped_before, heap_after, mapped_after = map(int, printed.split())
    assert heap_after - heap_before < ROUNDS  # A block lost in each round takes 32 bytes or more.
    assert mapped_after <= mapped_before


@both_modes
@both_cnns
def test_eight_threads_agree_with_one(client, save, model, xnnpack):
    digests = output_of(client("threads", xnnpack), save(MODELS[model])).split()
    threaded, alone = digests[::2], digests[1::2]
    assert threaded == alone
    assert len(alone) == 8
    assert len(set(alone)) > 1


@pytest.mark.parametrize("scope", ["local", "global"])
def test_two_libraries_share_a_process(sdk, save, scope):
    models = {op: chain(op) for op in ("ABS", "SQUARE")}
    libraries = [sdk(model) / "lib/libtensorflowlite_c.so" for model in models.values()]
    paths = [save(model, f"{op}.tflite") for op, model in models.items()]
    printed = output_of(program("two_libraries", OUR_HEADERS), scope, *libraries, *paths)
    absolute, without_square, without_abs, square = printed.splitlines()
    assert (absolute, square) == ("2", "4")
    assert "regenerate" in without_square.lower()
    assert "regenerate" in without_abs.lower()


@both_cnns
def test_a_client_may_add_xnnpack_itself(client, save, headers, model):
    default, *own = output_of(client("own_xnnpack", headers=headers), save(MODELS[model])).split()
    assert own == [default] * 3


@both_modes
def test_an_external_delegate_is_loaded_applied_and_destroyed(client, save, headers, xnnpack):
    plugin = program("plugin", headers, ("-shared",))
    printed = output_of(client("plugin_client", xnnpack, headers), plugin, save(MODELS["add"]))
    assert printed.splitlines() == ["device=usb", "speed=max", "applied", "42", "destroyed"]


def test_xnnpack_s_runtime_flags_are_not_taken_for_its_flags(client):
    assert output_of(client("xnnpack_layouts")).splitlines() == [
        "our header, runtime_flags: made",
        "our header, runtime_flags alone: made",
        "our header, flags: refused",
        "newer header, runtime_flags: made",
        "newer header, flags: refused",
        "older header, flags: refused",
    ]
