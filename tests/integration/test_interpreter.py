"""The generated `Interpreter` behaves as LiteRT's does, in the same process as LiteRT's."""

import ctypes
import gc
import inspect
import sys

import numpy as np
import pytest
from ai_edge_litert import interpreter as stock
from ai_edge_litert import schema_py_generated as schema
from support.models import add, chain
from support.tool import load, run
from zoo import APPS, Graph, Quant
from zoo.stock import run as invoke

needs_compiler = pytest.mark.usefixtures("c_compiler")


def ready(module, content, **options):
    interpreter = module.Interpreter(model_content=content, **options)
    interpreter.allocate_tensors()
    return interpreter


def parameters(function):
    found = inspect.signature(function).parameters.values()
    return [(each.name, each.kind, repr(each.default)) for each in found]


def test_it_has_litert_s_methods_and_arguments(slim):
    ours = slim(add())
    for name in ("Interpreter", "InterpreterWithCustomOps"):
        for method, function in inspect.getmembers(getattr(stock, name), inspect.isfunction):
            if method == "__init__" or not method.startswith("_"):
                assert parameters(getattr(getattr(ours, name), method)) == parameters(function)


def test_two_resolvers_and_stock_share_a_process(slim, slim_path):
    first, second = APPS["cnn_float"](), APPS["cnn_int8"]()
    modules = [slim(first), slim(second, xnnpack=False), load(slim_path(first))]
    plain = {
        "experimental_op_resolver_type": stock.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    }
    for module, content, options in zip(
        modules, (first, second, first), ({}, plain, {}), strict=True
    ):
        np.testing.assert_equal(
            invoke(ready(module, content)), invoke(ready(stock, content, **options))
        )
        with pytest.raises(ValueError, match="Invalid tensor index"):
            ready(module, content).get_tensor(999)


def test_resizing_threads_and_signature_runners(slim, save):
    content = APPS["cnn_float"]()
    results = []
    for module in (slim(content), stock):
        interpreter = module.Interpreter(model_path=save(content), num_threads=2)
        (tensor,) = interpreter.get_input_details()
        interpreter.resize_tensor_input(tensor["index"], [3, *tensor["shape"][1:]], strict=True)
        interpreter.allocate_tensors()
        direct = invoke(interpreter)
        runner = interpreter.get_signature_runner()
        values = {
            name: np.ones(d["shape"], np.float32) for name, d in runner.get_input_details().items()
        }
        results.append([direct, runner(**values), runner.get_output_details()])
    assert results[0][0][0].shape[0] == 3
    np.testing.assert_equal(*results)


def test_variables_persist_and_reset(slim):
    content = APPS["lstm_stateful"]()
    interpreter = ready(slim(content), content)
    first, second = invoke(interpreter), invoke(interpreter)
    interpreter.reset_all_variables()
    assert not np.array_equal(first, second)
    np.testing.assert_equal(invoke(interpreter), first)


def invoke_with_a_view(module):
    interpreter = ready(module, add())
    view = interpreter.tensor(0)()
    interpreter.invoke()
    return view


@pytest.mark.parametrize(
    "misuse",
    [
        lambda m: m.Interpreter(),
        lambda m: m.Interpreter(model_path="a", model_content=b"b"),
        lambda m: m.Interpreter(model_path="/no/such/model.tflite"),
        lambda m: m.Interpreter(model_content=b"not a model at all"),
        lambda m: m.Interpreter(model_content=add()[:-40]),
        lambda m: m.Interpreter(model_content=add(), num_threads=0),
        lambda m: m.Interpreter(model_content=add(), num_threads=1.5),
        lambda m: m.Interpreter(model_content=add(), experimental_op_resolver_type="auto"),
        lambda m: m.Interpreter(model_content=add()).invoke(),
        lambda m: m.InterpreterWithCustomOps(["NoSuchSymbol"], model_content=add()),
        lambda m: ready(m, add()).set_tensor(0, np.zeros((2, 3), np.int32)),
        lambda m: ready(m, add()).resize_tensor_input(0, [5, 3], strict=True),
        lambda m: ready(m, add()).get_signature_runner(),
        lambda m: ready(m, add()).get_signature_runner("missing"),
        lambda m: ready(m, add()).get_tensor_details(7),
        invoke_with_a_view,
    ],
)
def test_misuse_raises_what_stock_raises(slim, misuse):
    with pytest.raises((ValueError, RuntimeError, OSError)) as expected:
        misuse(stock)
    with pytest.raises(expected.type):
        misuse(slim(add()))


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (add(op="MUL"), "MUL"),
        (add("int8", op="MUL"), "'MUL'"),
        (chain("ABS", "NEG", dtype="int8"), "'NEG'"),
        (add(op="MUL", unused=[("MUL", 2)]), "MUL"),
        (chain("ABS", version=99), "'ABS' version '99'"),
        (add("int8"), "'ADD' for int8"),
        (chain("Mfcc"), "Mfcc"),
        (chain("MaxUnpooling2D"), "MaxUnpooling2D"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_was_left_out_is_named(slim, content, named):
    with pytest.raises(ValueError, match=f"{named}.*Regenerate"):
        slim(add(), chain("ABS")).Interpreter(model_content=content)


def dense(weights="float32", sparse=False, metadata=None):
    g = Graph()
    values = np.eye(4, dtype=weights)
    quant = Quant([1.0], [0]) if weights == "int8" else None
    matrix = g.constant(values, quant=quant, sparse_block=1 if sparse else None)
    if metadata:
        g.model.metadata = [schema.MetadataT(metadata, 0)]
    return g.build(g.op("FULLY_CONNECTED", [g.input("float32", [1, 4]), matrix, None]))


@pytest.mark.parametrize(
    ("changed", "trait"),
    [
        ({"weights": "int8"}, "hybrid"),
        ({"sparse": True}, "sparse"),
        ({"metadata": "reduced_precision_support"}, "reduced precision"),
    ],
)
def test_each_fact_that_a_cut_relies_on_is_checked_at_load(slim, changed, trait):
    with pytest.raises(ValueError, match=f"{trait}.*Regenerate"):
        slim(dense()).Interpreter(model_content=dense(**changed))


def test_keep_all_types_selects_by_op_only(slim):
    module, other = slim(add(), keep_all_types=True), add("int8")
    latest = {"experimental_default_delegate_latest_features": True}
    for options in ({}, latest):
        np.testing.assert_equal(
            invoke(ready(module, other, **options)), invoke(ready(stock, other, **options))
        )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cnn_float", "cnn_int8", "mlp_hybrid", "cnn_sparse"])
def test_a_retrained_model_runs_on_the_same_build(slim, name):
    retrained = APPS[name](seed=1)
    assert retrained != APPS[name]()
    np.testing.assert_equal(
        invoke(ready(slim(APPS[name]()), retrained)), invoke(ready(stock, retrained))
    )


def test_experimental_arguments_are_honoured_or_refused(slim):
    content = chain("ABS", "NEG", "ABS", "NEG")
    module = slim(content)
    plain = module.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    kept = ready(
        module, content, experimental_preserve_all_tensors=True, experimental_op_resolver_type=plain
    )
    invoke(kept)
    assert (kept.get_tensor(1) > 0).all()
    assert "DELEGATE" not in [node["op_name"] for node in kept._get_ops_details()]
    with pytest.raises(ValueError, match="BUILTIN_REF"):
        ready(module, content, experimental_op_resolver_type=module.OpResolverType.BUILTIN_REF)
    with pytest.raises(ValueError, match="--keep-all-types"):
        ready(module, content, experimental_default_delegate_latest_features=True)


def test_a_registerer_adds_the_application_s_own_op(slim):
    module = slim(chain("NEG"))

    def register(address):
        negate = ctypes.c_void_p(module.kernels.Register_NEG())
        module.kernels.AddCustom(ctypes.c_void_p(address), b"Mine", negate, 1)

    interpreter = module.InterpreterWithCustomOps([register], model_content=chain("Mine"))
    interpreter.allocate_tensors()
    np.testing.assert_equal(invoke(interpreter), invoke(ready(stock, chain("NEG"))))


def test_a_builtin_of_the_application_cannot_reach_what_xnnpack_lost(slim):
    module = slim(chain("NEG"))

    def register(address):
        negate = ctypes.c_void_p(module.kernels.Register_NEG())
        module.kernels.AddBuiltin(ctypes.c_void_p(address), schema.BuiltinOperator.TANH, negate, 1)

    with pytest.raises(ValueError, match="Regenerate"):
        module.InterpreterWithCustomOps([register], model_content=chain("TANH"))


DELEGATE = """
#include <stdlib.h>
#include <string.h>
int prepared, destroyed;
static int prepare(void* context, void* delegate) { return ++prepared, 0; }
void* tflite_plugin_create_delegate(char** keys, char** values, size_t n, void (*report)(char*)) {
  if (n != 1 || strcmp(keys[0], "level") || strcmp(values[0], "3"))
    return report("bad level"), NULL;
  void** delegate = calloc(16, sizeof(void*));
  return delegate[1] = prepare, delegate;
}
void tflite_plugin_destroy_delegate(void* delegate) { ++destroyed, free(delegate); }
void CountRegistration(void* resolver) { prepared += resolver ? 10 : 0; }
"""


@needs_compiler
def test_external_delegates_and_registerers_by_name(slim, save, tmp_path):
    library, module = str(tmp_path / "delegate.so"), slim(add())
    run("cc", "-shared", "-fPIC", save(DELEGATE, "delegate.c"), "-o", library)
    with pytest.raises(ValueError, match="bad level"):
        module.load_delegate(library)
    handle = ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
    delegates = [module.load_delegate(library, {"level": 3})]
    module.InterpreterWithCustomOps(
        ["CountRegistration"], model_content=add(), experimental_delegates=delegates
    )
    assert ctypes.c_int.in_dll(handle, "prepared").value == 11
    delegates.clear()
    gc.collect()
    assert ctypes.c_int.in_dll(handle, "destroyed").value == 1


def test_deleting_a_line_unregisters_its_op(slim_path):
    path = slim_path(chain("ABS", "NEG"))
    path.write_text(path.read_text().replace("resolver.AddBuiltin(Op.NEG", "# "))
    with pytest.raises(ValueError, match="NEG"):
        load(path).Interpreter(model_content=chain("ABS", "NEG"))


def test_a_missing_library_is_an_import_error(slim_path):
    path = slim_path(add())
    next(path.parent.glob("*.so")).unlink()
    assert "is missing, which is the library for" in run(sys.executable, path, expect=1).stderr
