"""Each scenario runs on stock and on a generated resolver, and a caller must see no difference.

Calls that crash stock, or that make it read unset memory, are left out. What a slim build refuses
on purpose is in test_interpreter.py and test_memory_safety.py.
"""

import array
import ast
import ctypes
import functools
import gc
import inspect
import os
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import interpreter as stock
from support.bench import workload_of
from support.hazards import where
from support.machines import HOST
from support.models import add, always_empty, chain, echo, needs_values
from support.tool import load
from support.transcript import Transcript
from zoo import APPS, Graph, Spec, layers
from zoo.stock import run as invoke
from zoo.tensors import numpy_type, random_values

TYPES = [
    "float32", "float16", "float64", "bfloat16", "float8_e4m3fn", "float8_e5m2", "complex64",
    "complex128", "bool", "int2", "int4", "uint4", "int8", "uint8", "int16", "uint16", "int32",
    "uint32", "int64", "uint64", "string",
]  # fmt: skip
INDICES = [
    0, 1, -1, -2, 99, 2**31, 2**32, 2**64, True, np.int32(1), np.int64(1), np.uint8(1),
    np.array(1), np.array([1, 1]), 1.0, None, "1", b"1", [1],
]  # fmt: skip
VALUES = np.arange(6, dtype=np.float32).reshape(2, 3)
RESIZES_SCALARS = HOST == "x86_64"  # It crashes stock on aarch64.
# On Windows, stock refuses an array of C's int and a path beyond ASCII. A slim build takes both.
INT32, FILE_NAME = ("l", "model.tflite") if os.name == "nt" else ("i", "modèle.tflite")


def dense(**style):
    g = Graph()
    return g.build(layers.dense(g, g.input("float32", [1, 64]), 8, style=layers.Weights(**style)))


def interleaved():
    """XNNPACK takes each ABS, and can join them only by reordering the nodes."""
    g = Graph()
    x = g.input("float32", [1, 4])
    return g.build([g.op(op, x) for op in ("ABS", "ZEROS_LIKE", "ABS", "ZEROS_LIKE", "ABS")])


def count_to_input():
    """Runs for as long as it is told to."""
    g = Graph()
    count = Spec("int32", [1])
    condition, body = g.subgraph(), g.subgraph()
    ends = [condition.input(count), condition.input(count)]
    condition.finish(condition.op("LESS", ends, Spec("bool", [1])))
    body.finish([body.op("ADD", [body.input(count), body.constant([1])]), body.input(count)])
    subgraphs = {"cond_subgraph_index": condition.index, "body_subgraph_index": body.index}
    start = [g.input(count.like(name=name)) for name in ("count", "limit")]
    return g.build(g.op("WHILE", start, [count, count], **subgraphs), signature="count")


MODELS = {name: build() for name, build in APPS.items()} | {
    "add": add(),
    "chain": chain("ABS", "NEG", "ABS", "NEG"),
    "odd_name": chain("ABS", name="é \U0001f600%s"),
    "blockwise": dense(dtype="int4", block_size=32),
    "per_channel": dense(dtype="int8", per_channel=True),
    "sparse": dense(sparse_block=1),
    "sparse_blocks": dense(sparse_block=4),
    "interleaved": interleaved(),
}
SPECIAL = [where(), always_empty(), needs_values(), count_to_input()]


@pytest.fixture(scope="module")
def ours(tmp_path_factory, pytestconfig):
    if pytestconfig.option.resolver:
        return load(pytestconfig.option.resolver)
    folder = tmp_path_factory.mktemp("parity")
    workload = workload_of(*MODELS.values(), *SPECIAL, keep_all_types=True)
    for name, content in workload.files().items():
        (folder / name).write_bytes(content)
    return load(folder / "resolver.py")


def parity(scenario):
    """Make a test of a function that takes a module and a transcript, and then its fixtures."""

    @functools.wraps(scenario)
    def test(ours, **fixtures):
        wanted, found = Transcript(), Transcript()
        scenario(stock, wanted, **fixtures)
        scenario(ours, found, **fixtures)
        assert wanted
        assert not (differences := found.differences(wanted)), "\n".join(differences)

    signature = inspect.signature(scenario)
    module, _, *fixtures = signature.parameters.values()
    test.__signature__ = signature.replace(parameters=[module.replace(name="ours"), *fixtures])
    return test


def ready(module, content, **options):
    interpreter = module.Interpreter(model_content=content, **options)
    interpreter.allocate_tensors()
    return interpreter


def plain(module):
    kind = module.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    return {"experimental_op_resolver_type": kind}


def filled(module):
    interpreter = ready(module, add(), experimental_preserve_all_tensors=True, **plain(module))
    invoke(interpreter)
    return interpreter


def see_details(see, interpreter):
    see(interpreter.get_input_details)
    see(interpreter.get_output_details)
    see(interpreter.get_signature_list)
    see(interpreter._get_full_signature_list)
    see(interpreter.num_subgraphs)
    see(interpreter._get_ops_details)
    see(interpreter.get_tensor_details)
    for subgraph in range(interpreter.num_subgraphs()):
        see(interpreter.get_tensor_details, subgraph_index=subgraph)


@pytest.mark.parametrize("name", ["Interpreter", "InterpreterWithCustomOps", "SignatureRunner"])
def test_every_public_name_and_argument_of_stock_is_used_here(name):
    nodes = [*ast.walk(ast.parse(Path(__file__).read_text()))]
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    keywords = {node.arg for node in nodes if isinstance(node, ast.keyword)}
    theirs = getattr(stock, name)
    assert {member for member in dir(theirs) if not member.startswith("_")} <= attributes
    assert inspect.signature(theirs).parameters.keys() - {"kwargs"} <= keywords


@pytest.mark.parametrize("xnnpack", [True, False])
@pytest.mark.parametrize("name", MODELS)
@parity
def test_details_and_outputs(module, see, name, xnnpack):
    options = {} if xnnpack else plain(module)
    interpreter = module.Interpreter(model_content=MODELS[name], **options)
    see_details(see, interpreter)
    see.value(interpreter.allocate_tensors())
    see_details(see, interpreter)
    see.value([invoke(interpreter, seed) for seed in range(2)])
    see_details(see, interpreter)
    see(interpreter.reset_all_variables)
    see.value(invoke(interpreter))


@parity
def test_details_are_the_caller_s_to_change(module, see):
    interpreter = ready(module, MODELS["cnn_int8"])
    (details,) = interpreter.get_input_details()
    details["shape"][0] = details["quantization_parameters"]["scales"][0] = 7
    details.clear()
    interpreter.get_signature_list()["serving_default"]["inputs"].clear()
    interpreter._get_full_signature_list()["serving_default"]["inputs"].clear()
    interpreter._get_op_details(0)["inputs"][0] = 7
    see_details(see, interpreter)


@pytest.mark.parametrize("name", ["blockwise", "per_channel", "sparse", "sparse_blocks"])
@parity
def test_constants_are_readable(module, see, name):
    interpreter = module.Interpreter(model_content=MODELS[name])
    for details in interpreter.get_tensor_details():
        see(interpreter.get_tensor, details["index"])


@pytest.mark.parametrize("shape", [(), (1,), (3, 5), (0,), (2, 0)], ids=str)
@pytest.mark.parametrize("dtype", TYPES)
@parity
def test_each_type_goes_in_and_comes_out(module, see, dtype, shape):
    interpreter = ready(module, echo(dtype, shape))
    see_details(see, interpreter)
    value = random_values(np.random.default_rng(0), dtype, shape)
    if dtype == "string":
        value = value.astype("S")
    elif dtype.startswith("float8"):
        value = value.view(np.int8)
    see(interpreter.set_tensor, 0, value)
    see(interpreter.invoke)
    if dtype != "int2":  # Stock cannot set it.
        see(interpreter.get_tensor, 0)
    if dtype not in ("int2", "int4", "uint4", "string"):  # Their views are not of their values.
        see(interpreter.tensor(0))
    if shape or RESIZES_SCALARS:
        see(interpreter.get_signature_runner().__call__, x=value)


@parity
def test_two_bit_constants_are_unpacked(module, see):
    g = Graph()
    see.value(ready(module, g.build(g.constant(Spec("int2", [3, 5])))).get_tensor(0))


@pytest.mark.parametrize("dtype", TYPES)
@parity
def test_which_types_a_tensor_takes(module, see, dtype):
    interpreter = ready(module, echo(dtype, [2]))
    others = ["q", "Q", "g", ">f4", ">i4", "S1", "U1", "V2", "M8[s]"]
    for given in [*map(numpy_type, TYPES), *others]:
        see(interpreter.set_tensor, 0, np.ones(2, given))


@parity
def test_layouts_and_containers_of_an_input(module, see):
    interpreter = filled(module)
    read_only = np.frombuffer(VALUES.tobytes(), np.float32).reshape(2, 3)
    unaligned = np.frombuffer(b"." + VALUES.tobytes(), np.float32, offset=1).reshape(2, 3)
    for value in (
        np.asfortranarray(VALUES), VALUES[::-1, ::-1], np.tile(VALUES, 2)[:, ::2], read_only,
        unaligned, np.broadcast_to(np.float32(4), (2, 3)), np.ma.array(VALUES), memoryview(VALUES),
        VALUES.astype(">f4"), list(VALUES), tuple(map(list, VALUES)), VALUES.tolist(),
        VALUES.ravel(), VALUES.T, VALUES[None], VALUES[:1], VALUES.tobytes(), np.float32(1), None,
        array.array("f", range(6)), [[1.0], [1.0, 2.0]], [], "text", {}, object(),
    ):  # fmt: skip
        interpreter.set_tensor(0, -VALUES)
        see(interpreter.set_tensor, tensor_index=0, value=value)
        see(interpreter.get_tensor, tensor_index=0)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64", "bool", "int4", "uint8"])
@pytest.mark.parametrize("shape", [(), (2,)], ids=str)
@parity
def test_python_values_as_inputs(module, see, dtype, shape):
    interpreter = ready(module, echo(dtype, shape))
    interpreter.set_tensor(0, np.zeros(shape, numpy_type(dtype)))
    for value in (
        1, 1.5, True, np.float32(2), np.int32(3), np.int8(-3), [1, 2], [1.5, 2], [True, False],
        range(2), bytearray(b"ab"), b"ab", array.array(INT32, [4, 5]), np.int8([[100], [-9]]),
    ):  # fmt: skip
        see(interpreter.set_tensor, 0, value)
        see(interpreter.get_tensor, 0)


@pytest.mark.parametrize("shape", [(), (2,)], ids=str)
@parity
def test_strings(module, see, shape):
    interpreter = ready(module, echo("string", shape))
    interpreter.set_tensor(0, np.full(shape, b"first"))
    for value in (
        np.array([b"a\0b", b"long\0"]), np.array([b"", b"end\0"], object), np.array(["é", "€uro"]),
        np.array(["é", b"\xff"], object), np.array([b"a", b"b", b"c"])[::-2], np.array([b"a"] * 3),
        np.array([b"a", 1], object), np.array([None, None]), np.array([b"x" * 10**5, b""]),
        [b"a", b"b"], ["a", "b"], b"bare", "bare", np.bytes_(b"bare"), np.array(b"scalar"),
        np.array(b"pad", "S8"), np.array("é"),
    ):  # fmt: skip
        see(interpreter.set_tensor, 0, value)
        see(interpreter.get_tensor, 0)


@pytest.mark.parametrize("index", INDICES, ids=repr)
@parity
def test_indices(module, see, index):
    interpreter = filled(module)
    see(interpreter.get_tensor, index)
    see(interpreter.get_tensor, 0, index)
    see(interpreter.set_tensor, index, VALUES)
    see(interpreter.tensor, index)
    see(interpreter.tensor(index))
    see(interpreter.get_tensor_details, index)
    see(interpreter._get_tensor_details, index, 0)
    see(interpreter._get_op_details, index)
    see(interpreter.resize_tensor_input, index, [4, 3])
    see(interpreter.get_input_details)


@parity
def test_calls_before_allocation(module, see):
    interpreter = module.Interpreter(model_content=add())
    for _ in range(2):
        see(interpreter.invoke)
        see(interpreter.reset_all_variables)
        see(interpreter.set_tensor, 0, VALUES)
        see(interpreter.get_tensor, 99)
        interpreter.allocate_tensors()
        see.value(invoke(interpreter))
        interpreter.resize_tensor_input(0, [1, 3])
    fresh = module.Interpreter(model_content=add())
    see(fresh.get_tensor, 0)
    see(fresh.tensor(2))


@pytest.mark.parametrize("strict", [False, True, 1, None, "yes"])
@parity
def test_resizing(module, see, strict):
    for size in (
        [3, 12, 12, 3], (2, 12, 12, 3), np.int64([4, 12, 12, 3]), [2.0, 12, 12, 3], [1, 24, 12, 3],
        [0, 12, 12, 3], [12, 3], range(1, 5), [[1, 12, 12, 3]], 3, None, "four", [None], [2**40],
    ):  # fmt: skip
        interpreter = ready(module, MODELS["cnn_float"], **plain(module))
        see(interpreter.resize_tensor_input, input_index=0, tensor_size=size, strict=strict)
        see(interpreter.get_input_details)
        see(interpreter.allocate_tensors)
        see(interpreter.get_output_details)


@parity
def test_a_batch_grows_and_shrinks(module, see):
    interpreter = ready(module, MODELS["cnn_float"])
    for batch in (1, 40, 2, 2, 90):
        interpreter.resize_tensor_input(0, [batch, 12, 12, 3])
        interpreter.allocate_tensors()
        see.value(invoke(interpreter, batch))


@parity
def test_a_dynamic_output_moves_between_calls(module, see):
    interpreter = module.Interpreter(model_content=where())
    interpreter.resize_tensor_input(0, [50_000])
    interpreter.allocate_tensors()
    view, kept = interpreter.tensor(1), []
    see(interpreter.get_tensor, 1)
    for count in (1, 50_000, 3, 0, 20_000):
        interpreter.set_tensor(0, np.arange(50_000) < count)
        interpreter.invoke()
        see(interpreter.get_tensor, 1)
        see(view)
        see(interpreter.get_output_details)
        if count:
            kept.append(interpreter.get_tensor(1))
    see.value(kept)


@parity
def test_an_empty_output_and_a_failing_kernel(module, see):
    see(invoke, ready(module, always_empty()))
    interpreter = ready(module, needs_values())
    interpreter.set_tensor(0, np.arange(77, dtype=np.float32))
    for shape in ([7, 11], [2, 2], [11, 7]):
        interpreter.set_tensor(1, np.int32(shape))
        see(interpreter.invoke)
    see.value(interpreter.get_tensor(2))


@parity
def test_a_view_is_the_tensor_and_a_result_is_a_copy(module, see):
    interpreter = filled(module)
    view = interpreter.tensor(tensor_index=0)
    view()[...] = VALUES
    interpreter.get_tensor(0)[...] = 9
    interpreter.invoke()
    see.value([view(), interpreter.tensor(2)(), np.shares_memory(view(), view())])


@pytest.mark.parametrize(
    "hold",
    [
        lambda interpreter: interpreter.tensor(0),
        lambda interpreter: interpreter.tensor(0)(),
        lambda interpreter: interpreter.tensor(0)()[1:, 0],
        lambda interpreter: interpreter.tensor(0)()[0, 0, 0, 0],
        lambda interpreter: interpreter.tensor(0)().copy(),
        lambda interpreter: memoryview(interpreter.tensor(0)()),
        lambda interpreter: interpreter.get_tensor(0),
        lambda interpreter: interpreter.get_tensor_details(),
        lambda interpreter: interpreter.get_signature_runner(),
    ],
    ids=["function", "view", "slice", "item", "copy", "buffer", "result", "details", "runner"],
)
@parity
def test_what_blocks_the_calls_that_move_tensors(module, see, hold):
    interpreter, image = ready(module, MODELS["cnn_float"]), np.ones((1, 12, 12, 3), np.float32)
    held = [hold(interpreter)]
    for _ in range(2):
        see(interpreter.set_tensor, 0, image)
        see(interpreter.get_tensor, 0)
        see(interpreter.invoke)
        see(interpreter.allocate_tensors)
        see(interpreter.resize_tensor_input, 0, image.shape)
        see(interpreter.reset_all_variables)
        see(interpreter.get_signature_runner().__call__, image=image)
        held.clear()


@parity
def test_views_and_runners_outlive_their_interpreter(module, see):
    # So large that the memory is unmapped when it is freed.
    interpreter = ready(module, echo("float32", [10**7]))
    view = interpreter.tensor(0)()
    view[-3:] = 1, 2, 3
    function = filled(module).tensor(2)
    runner = ready(module, MODELS["two_signatures"]).get_signature_runner("decode")
    del interpreter
    gc.collect()
    see.value([view[-3:], function(), runner(code=np.ones((1, 4), np.float32))])


@parity
def test_signature_runners(module, see):
    interpreter = module.Interpreter(model_content=MODELS["two_signatures"])
    for key in (None, "", "missing", b"encode", 0, ["encode"], "encode"):
        see(interpreter.get_signature_runner, signature_key=key)
        see(module.SignatureRunner, interpreter=interpreter, signature_key=key)
    see(module.SignatureRunner, signature_key="encode")
    see(ready(module, add()).get_signature_runner)
    encode, decode = map(interpreter.get_signature_runner, ["encode", "decode"])
    for batch in (1, 5, 2):
        see.value([decode.get_input_details(), decode.get_output_details()])
        x = np.linspace(0, 1, batch * 16, dtype=np.float32).reshape(batch, 16)
        see.value(decode(**encode(x=x)))
        see(interpreter.get_tensor, decode.get_output_details()["x"]["index"], subgraph_index=1)
    for inputs in (
        {}, {"y": x}, {"x": x, "y": x}, {"x": x.astype(float)}, {"x": x.tolist()}, {"x": None},
        {"x": x[:, :3]}, {"x": x[::-1]}, {"x": memoryview(x)}, {"x": x},
    ):  # fmt: skip
        see(encode.__call__, **inputs)
    see(encode.__call__, x)


@parity
def test_a_runner_with_a_dynamic_output(module, see):
    runner = module.Interpreter(model_content=where()).get_signature_runner()
    for size in (3, 40_000, 1, 7):
        see(runner.__call__, mask=np.arange(size) % 2 == 1)
        see(runner.get_output_details)


@pytest.mark.slow
@parity
def test_ways_to_give_a_model(module, see, save, tmp_path):
    content, path = add(), save(add(), FILE_NAME)

    def outputs(*arguments, **keywords):
        interpreter = module.Interpreter(*arguments, **keywords)
        gc.collect()
        interpreter.allocate_tensors()
        return invoke(interpreter)

    for given in (
        content, bytearray(content), memoryview(content), np.frombuffer(content, np.uint8),
        content + b"trailer", content[:-40], content[:7], b"", b"not a model at all", "text", 3,
        [1], None,
    ):  # fmt: skip
        see(outputs, model_content=given)
    for given in (
        path, str(path), os.fsencode(path), tmp_path, tmp_path / "missing", save(b"", "empty"),
        save(b"not a model at all", "text"), "", 3.5,
    ):  # fmt: skip
        see(outputs, model_path=given)
    see(outputs, path, content)
    see(outputs, path, b"")


@pytest.mark.parametrize("count", [None, 1, 2, True, 0, -1, 1.0, "2", np.int32(2), 2**40], ids=repr)
@parity
def test_num_threads(module, see, count):
    see(lambda: invoke(ready(module, MODELS["cnn_float"], num_threads=count)))


@parity
def test_op_resolver_types(module, see):
    kinds = module.OpResolverType
    see.value({kind.name: kind.value for kind in kinds})
    for kind in (*(kind for kind in kinds if kind != kinds.BUILTIN_REF), None, 1, "AUTO"):
        options = {"model_content": add(), "experimental_op_resolver_type": kind}
        see(module.Interpreter, **options)
        see(module.Interpreter, **options, experimental_preserve_all_tensors=True)
        see(
            lambda k: ready(module, add(), experimental_op_resolver_type=k)._get_ops_details(), kind
        )


@pytest.mark.filterwarnings("ignore:.*intended for debugging")
@pytest.mark.parametrize("preserve", [False, True])
@parity
def test_intermediate_tensors(module, see, preserve):
    for options in ({}, plain(module)):
        interpreter = ready(
            module, MODELS["chain"], experimental_preserve_all_tensors=preserve, **options
        )
        invoke(interpreter)
        for index in range(5):
            see(interpreter.get_tensor, index)


@pytest.mark.parametrize("name", ["interleaved", "cnn_int8", "per_channel", "attention"])
@pytest.mark.parametrize(
    "options",
    [
        dict(experimental_disable_delegate_clustering=True),  # noqa: C408
        dict(experimental_default_delegate_latest_features=True),  # noqa: C408
        dict(experimental_compress_quantization_zero_points=True),  # noqa: C408
        dict(experimental_disable_delegate_node_fusion=True),  # noqa: C408
        dict(experimental_force_delegate_node_profiling=True),  # noqa: C408
    ],
    ids="".join,
)
@parity
def test_experimental_arguments(module, see, name, options):
    for kind in ({}, plain(module)):
        interpreter = module.Interpreter(model_content=MODELS[name], **options, **kind)
        see_details(see, interpreter)
        interpreter.allocate_tensors()
        see_details(see, interpreter)
        see.value(invoke(interpreter))
    see.value(interpreter.experimental_compress_quantization_zero_points)
    see(module.Interpreter, model_content=add(), **dict.fromkeys(options, "yes"))


class Refusal(Exception):
    pass


@pytest.mark.parametrize("kind", [Refusal, IndexError, ValueError, KeyboardInterrupt])
@parity
def test_a_registerer_s_exception_comes_through(module, see, kind):
    error, later = kind("mine"), []

    def register(_):
        raise error

    with pytest.raises(BaseException) as caught:  # noqa: PT011
        module.InterpreterWithCustomOps([register, later.append], model_content=add())
    see.value([caught.value is error, later])


@parity
def test_registerers(module, see):
    addresses = []
    for given in (None, [], [addresses.append] * 2, ["NoSuchSymbol"], [3], 3):
        see(module.InterpreterWithCustomOps, custom_op_registerers=given, model_content=add())
    see.value([[*map(type, addresses)], len({*addresses}), all(addresses)])
    see(module.InterpreterWithCustomOps, [], add())
    interpreter = module.InterpreterWithCustomOps(model_content=add(), num_threads=2)
    interpreter.allocate_tensors()
    see.value([isinstance(interpreter, module.Interpreter), invoke(interpreter)])


class IdleDelegate:
    """Takes no node, and answers with a given status."""

    def __init__(self, status):
        self.calls = []
        callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
        self._prepare = callback(lambda *_: self.calls.append(status) or status)
        self._struct = (ctypes.c_void_p * 16)(None, ctypes.cast(self._prepare, ctypes.c_void_p))

    def _get_native_delegate_pointer(self):
        return ctypes.addressof(self._struct)


@parity
def test_delegates(module, see):
    working, failing = IdleDelegate(0), IdleDelegate(1)
    for given in (None, [], [working], (working, working), [failing], [None], working):
        see(lambda given: invoke(ready(module, add(), experimental_delegates=given)), given)
    see.value([working.calls, failing.calls])


@parity
def test_the_native_handle_is_a_steady_address(module, see):
    first, second = ready(module, add()), ready(module, add())
    handles = [interpreter._native_handle() for interpreter in (first, first, second)]
    see.value([[*map(type, handles)], all(handles), len({*handles})])


@pytest.mark.parametrize("through", ["invoke", "runner"])
@parity
def test_other_threads_run_while_it_invokes(module, see, through):
    interpreter = ready(module, count_to_input())
    inputs = {"count": np.int32([0]), "limit": np.int32([200_000])}
    for index, value in enumerate(inputs.values()):
        interpreter.set_tensor(index, value)
    runner = through == "runner" and interpreter.get_signature_runner()
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    interval = sys.getswitchinterval()
    # No thread is then made to give up the GIL, so the other runs only if a call releases it.
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        for _ in range(100):
            runner(**inputs) if runner else interpreter.invoke()
            if ran:
                break
        see.value(ran)
    finally:
        sys.setswitchinterval(interval)
        other.join()
