"""What a host program may do around `resolver.py`: fork, subclass, close files, and load a lot."""

import inspect
import re
import sys
from functools import partial

import pytest
from ai_edge_litert import compiled_model, interpreter, tensor_buffer
from support.models import add, chain, endless
from support.tool import run
from zoo import Graph

import resolver_gen

pytestmark = pytest.mark.slow
FORK = """
import os, signal, threading, time
from resolver import Interpreter
busy, idle = Interpreter("endless.tflite"), Interpreter("add.tflite")
busy.allocate_tensors()
threading.Thread(target=busy.invoke, daemon=True).start()
time.sleep(0.2)
if not os.fork():
    signal.alarm(20)
    reader = threading.Thread(target=lambda: print(busy.get_input_details()[0]["shape"]))
    reader.start(), reader.join()
    try:
        busy.invoke()
    except RuntimeError as error:
        print(error)
    idle.allocate_tensors(), idle.invoke()
    print("the other runs", flush=True)
    os._exit(0)
os._exit(bool(os.wait()[1]))
"""


def test_a_fork_while_another_thread_invokes(slim_path):
    folder = slim_path(endless(), add()).parent
    (folder / "endless.tflite").write_bytes(endless())
    (folder / "add.tflite").write_bytes(add())
    shape, error, end = run(sys.executable, "-c", FORK, cwd=folder).stdout.splitlines()
    assert (shape, end) == ("[1]", "the other runs")
    assert "when the process forked" in error


def private_names(kind):
    return {*re.findall(r"(?:self\.|def )(_[a-z]\w*)", inspect.getsource(kind))}


def test_only_stock_s_own_names_can_collide_with_a_subclass_s(slim):
    module = slim(content := add())
    compiled = module.CompiledModel.from_buffer(content)
    ours = {
        interpreter.Interpreter: module.Interpreter(model_content=content),
        compiled_model.CompiledModel: compiled,
        tensor_buffer.TensorBuffer: compiled.create_input_buffers(0)[0],
    }
    for stock, instance in ours.items():
        private = {name for name in dir(instance) if re.match("_[a-z]", name)}
        assert private - private_names(stock) == set()

    class Mine(module.Interpreter):
        def __init__(self):
            super().__init__(model_content=content)
            self._state = self._invoke = self._guesses = "mine"

    mine = Mine()
    mine.allocate_tensors()
    mine.invoke()
    assert mine.get_tensor(2).shape == (2, 3)


def test_two_embedded_libraries_with_descriptors_closed_between(save, tmp_path):
    for name, op in (("first", "ABS"), ("second", "NEG")):
        model = save(chain(op), f"{name}.tflite")
        resolver_gen.build(
            model, tmp_path / f"{name}.py", embed=True, xnnpack=False, validation=None
        )
    code = """if True:
        import os, first
        os.closerange(3, 100)
        import second
        first.Interpreter("first.tflite"), second.Interpreter("second.tflite")
        print(first.kernels._handle != second.kernels._handle)
    """
    assert run(sys.executable, "-c", code, cwd=tmp_path).stdout == "True\n"


def many_signatures(count):
    main = Graph()
    for number in range(1, count):
        g = main.subgraph()
        g.finish(g.op("ABS", [g.input("float32", [1], "x")], name="y"), f"s{number}")
    return main.build(main.op("ABS", [main.input("float32", [1], "x")], name="y"), "s0")


def many_partitions(count):
    return chain(*["ABS", "ZEROS_LIKE"] * count)


def lines_run(work):
    count = 0

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(None)
    return count


@pytest.mark.parametrize("model", [many_signatures, many_partitions])
def test_compiled_model_s_work_is_in_line_with_the_model(slim, model):
    module = slim(many_partitions(1))

    def use(content):
        compiled = module.CompiledModel.from_buffer(content)
        compiled.is_fully_accelerated()
        for index in range(compiled.get_num_signatures()):
            key = compiled.get_signature_by_index(index)["key"]
            compiled.get_input_tensor_details(key)
            compiled.resize_input_tensor_by_name(key, "x", [1, 4], strict=False)

    small, large = (lines_run(partial(use, model(n))) for n in (100, 400))
    assert large < 4.3 * small
