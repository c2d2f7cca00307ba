"""Interrupts, threads, finalizers and runners leave nothing dangling, in any Python.

Each program runs in a process of its own, on a heap where a stale pointer shows.
"""

import ast
import sys
from textwrap import dedent

import pytest
from support import hazards
from support.bench import workload_of
from support.pythons import python_of
from support.tool import ROOT, run
from zoo import APPS, Graph

pytestmark = pytest.mark.slow


def many_signatures(count):
    main = Graph()
    for number in range(1, count):
        g = main.subgraph()
        g.finish(g.op("NEG", g.input("float32", [1], name="x")), signature=f"s{number}")
    return main.build(main.op("NEG", main.input("float32", [1], name="x")), signature="s0")


MODELS = {
    "where": hazards.where(),
    "filler": hazards.filler(),
    "fan": hazards.fan(),
    "wide_fan": hazards.fan(200),
    "tally": hazards.tally(),
    "two_signatures": APPS["two_signatures"](),
    "three": many_signatures(3),
    "hundred": many_signatures(100),
}
PRELUDE = """
import array, ctypes, gc, itertools, os, signal, sys, threading, time
sys.path[:0] = "", {support!r}
from interrupts import Interrupt, break_in, interrupt
from resolver import Interpreter, load_delegate, np

def ready(name, length=None, **options):
    interpreter = Interpreter(model_path=name + ".tflite", **options)
    if length:
        interpreter.resize_tensor_input(0, [length])
    interpreter.allocate_tensors()
    return interpreter

def vector(values, code="f"):
    return np.array(values, code) if np else list(values)

def mask(length, true):
    data = bytes([1]) * true + bytes(length - true)
    return np.frombuffer(data, bool) if np else data

def output(interpreter, position=0):
    return interpreter.get_tensor(interpreter.get_output_details()[position]["index"])

def infer(interpreter, value):
    interpreter.set_tensor(0, value)
    interpreter.invoke()
    return output(interpreter).tolist()

def infer_anew(interpreter, values):
    interpreter.resize_tensor_input(0, [len(values)])
    interpreter.allocate_tensors()
    return infer(interpreter, vector(values))

def raised(function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except Exception as error:
        return type(error).__name__

def collect():
    for _ in range(5):  # PyPy finalizes one link of a chain each time.
        gc.collect()

def in_threads(*functions):
    sys.setswitchinterval(1e-5)
    threads = [threading.Thread(target=function) for function in functions]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()

class Finalizer:
    def __init__(self, function):
        self.cycle, self.function = self, function

    def __del__(self):
        print(self.function())
"""
DELEGATE = """
#include <stdlib.h>
int alive;
static int prepare(void* context, void* delegate) { return 0; }
void* tflite_plugin_create_delegate() {
  void** delegate = calloc(16, sizeof(void*));
  return ++alive, delegate[1] = prepare, delegate;
}
void tflite_plugin_destroy_delegate(void* delegate) { --alive, free(delegate); }
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("memory_safety")
    models = {f"{name}.tflite": content for name, content in MODELS.items()}
    for name, content in (workload_of(*MODELS.values()).files() | models).items():
        (folder / name).write_bytes(content)
    return folder


@pytest.fixture(params=["with-numpy", "bare-3.9", "bare-3.14t", "bare-pypy"])
def printed(request, folder):
    """Run a program, and give the literal on each line that it prints."""
    python = sys.executable if request.param == "with-numpy" else python_of(request.param)
    prelude = PRELUDE.format(support=str(ROOT / "tests/support"))

    def printed(body):
        options = {"cwd": folder, "env": hazards.PERTURBED_HEAP, "timeout": 300}
        done = run(python, "-c", prelude + dedent(body), **options)
        assert "Traceback" not in done.stderr
        return [*map(ast.literal_eval, done.stdout.splitlines())]

    return printed


def test_an_alarm_during_invoke_leaves_no_stale_shape(printed):
    body = """
        size = 4_000_000
        interpreter = ready("where", size)
        print(infer(interpreter, mask(size, 3)))
        signal.signal(signal.SIGALRM, lambda *_: interrupt())
        interpreter.set_tensor(0, mask(size, size))
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.002)
            while True:
                interpreter.invoke()
        except Interrupt:
            print(infer(interpreter, mask(size, 5)))
    """
    assert printed(body) == [[[n] for n in range(count)] for count in (3, 5)]


def test_an_exception_at_any_bytecode_changes_no_later_result(printed):
    body = """
        interpreter = ready("where", 9)
        calls = (
            interpreter.invoke,
            lambda: interpreter.get_tensor(1),
            lambda: interpreter.set_tensor(0, mask(9, 1)),
            lambda: interpreter.tensor(0)().shape,
            lambda: len(interpreter.get_signature_runner()(mask=vector([True] * 9, "?"))),
        )
        for call in calls:
            results = set()
            for step in itertools.count():
                infer(interpreter, mask(9, 3))
                interpreter.set_tensor(0, mask(9, 9))
                if not break_in(call, interrupt, step if step < 40 else 13 * step - 480)[0]:
                    break
                results.add(str(infer(interpreter, mask(9, 2))))
            print([*results])
    """
    assert printed(body) == [["[[0], [1]]"]] * 5


def test_a_handler_may_move_the_tensors_at_any_bytecode_of_a_read_or_a_write(printed):
    body = """
        interpreter, small, large = ready("fan"), [1.0, 2.0], [3.0] * 9000
        def grow():
            infer_anew(interpreter, large)
        def read():
            return interpreter.get_tensor(2).tolist()
        def write():
            return raised(interpreter.set_tensor, 0, vector(small))
        for call, allowed in ((read, [small, large]), (write, [None, "ValueError"])):
            seen = set()
            for step in itertools.count():
                interpreter = ready("fan")
                infer_anew(interpreter, small)
                reached, result = break_in(call, grow, step if step < 60 else 7 * step - 360)
                if not reached:
                    break
                seen.add(allowed.index(result))
                assert interpreter.get_tensor(0).tolist() == large
            print(seen)
    """
    assert all(1 in seen for seen in printed(body))


def test_a_failed_call_for_a_view_holds_nothing_while_its_error_is_handled(printed):
    body = """
        interpreter = ready("fan")
        interpreter.resize_tensor_input(0, [2])
        try:
            interpreter.tensor(0)()
        except ValueError:
            print(infer_anew(interpreter, [1.0, 2.0]))
    """
    assert printed(body) == [[1, 2]]


def test_threads_read_different_outputs(printed):
    body = """
        wrong = []
        for _ in range(3 if hasattr(sys, "pypy_version_info") else 40):
            interpreter = ready("wide_fan")
            infer(interpreter, vector([0.5]))
            ends = [details["index"] for details in interpreter.get_output_details()]
            start = threading.Barrier(4)
            def reader(first):
                def read():
                    start.wait()
                    for n in range(first, len(ends), 4):
                        if interpreter.get_tensor(ends[n]).tolist() != [n + 0.5]:
                            wrong.append(n)
                return read
            in_threads(*map(reader, range(4)))
        print(wrong)
    """
    assert printed(body) == [[]]


def test_threads_read_and_write_while_another_moves_the_tensors(printed):
    body = """
        interpreter, lengths, done = ready("fan"), (3, 20_000, 50), threading.Event()
        def move():
            try:
                for length in lengths * 100:
                    interpreter.resize_tensor_input(0, [length])
                    interpreter.allocate_tensors()
                    interpreter.invoke()
            finally:
                done.set()
        def use():
            values = [vector([1.0] * length) if np else bytes(4 * length) for length in lengths]
            for value in itertools.cycle(values):
                assert raised(interpreter.set_tensor, 0, value) in (None, "ValueError")
                assert raised(interpreter.get_tensor, 2) in (None, "ValueError")
                assert interpreter.get_output_details()[0]["shape"][0] in (1, *lengths)
                if done.is_set():
                    return
        in_threads(move, use, use)
        print(infer_anew(interpreter, [4.0]))
    """
    assert printed(body) == [[4]]


def test_threads_share_a_runner_while_another_takes_views(printed):
    body = """
        interpreter = ready("fan")
        runner, errors = interpreter.get_signature_runner(), set()
        def call():
            for length in (2, 9000, 30) * 15:
                errors.add(raised(runner, x=vector([1.0] * length)))
        def look():
            for _ in range(200):
                errors.add(raised(lambda: interpreter.tensor(0)().tobytes()))
        in_threads(call, call, look)
        print((errors - {None, "ValueError", "RuntimeError"}) or 0)
        print(runner(x=vector([4.0]))["y0"].tolist())
    """
    assert printed(body) == [0, [4]]


def test_a_thread_that_invokes_in_a_loop_starves_no_reader_and_lets_the_process_end(printed):
    body = """
        interpreter, invokes = ready("where", 500_000), [0]
        infer(interpreter, mask(500_000, 2))
        def loop():
            while True:
                interpreter.invoke()
                invokes[0] += 1
        threading.Thread(target=loop, daemon=True).start()
        while invokes[0] < 3:
            time.sleep(0.001)
        print([output(interpreter).tolist() for _ in range(10)])
    """
    assert printed(body) == [[[[0], [1]]] * 10]


@pytest.mark.parametrize(
    "use",
    [
        "lambda it=ready('fan'): infer_anew(it, [2.0])",
        "lambda run=ready('fan').get_signature_runner(): run(x=vector([2.0]))['y0'].tolist()",
        "lambda it=Interpreter(model_content=open('fan.tflite', 'rb').read()): infer_anew(it, [2])",
        "lambda view=filled().tensor(0)(): view[-1:].tolist()",
    ],
    ids=["interpreter", "runner", "content", "view"],
)
def test_a_finalizer_in_a_cycle_finds_everything_alive(printed, use):
    body = f"""
        def filled():
            interpreter = ready("fan")
            infer_anew(interpreter, [2.0] * 20_000)
            return interpreter
        gc.disable()  # So that the finalizers run in the order in which their objects were made.
        Finalizer({use})
        collect()
    """
    assert printed(body) == [[2]]


def test_a_finalizer_s_view_is_still_a_loan(printed):
    body = """
        def make():
            interpreter = ready("fan")
            view = interpreter.tensor(0)()
            view[0] = 2.0
            Finalizer(lambda: (raised(infer_anew, interpreter, [0.0] * 20_000), view.tolist()))
        make()
        collect()
    """
    assert printed(body) == [("RuntimeError", [2])]


def test_a_generator_s_finally_may_invoke_at_exit(printed):
    body = """
        def results(interpreter):
            try:
                yield
            finally:
                print(infer_anew(interpreter, [2.0]))
        pending = results(ready("fan"))
        next(pending)
        if hasattr(sys, "pypy_version_info"):  # It finalizes nothing at exit.
            del pending
            collect()
    """
    assert printed(body) == [[2]]


@pytest.mark.usefixtures("c_compiler")
def test_a_delegate_outlives_the_finalizers_and_no_more(printed, save, tmp_path):
    library = str(tmp_path / "delegate.so")
    run("cc", "-shared", "-fPIC", save(DELEGATE, "delegate.c"), "-o", library)
    body = f"""
        library = ctypes.CDLL({library!r})
        alive = ctypes.c_int.in_dll(library, "alive")
        def make():
            interpreter = ready("fan", experimental_delegates=[load_delegate({library!r})])
            Finalizer(lambda: (alive.value, infer_anew(interpreter, [2.0])))
        gc.disable()
        make()
        collect()
        collect()
        print(alive.value)
    """
    assert printed(body) == [(1, [2]), 0]


@pytest.mark.parametrize(
    ("model", "first", "second"),
    [
        ("fan", "x=vector([1])", "x=vector([7] * 50_000)"),
        ("filler", "size=vector([1], 'i')", "size=vector([50_000], 'i')"),
    ],
    ids=["larger_input", "dynamic_tensor"],
)
def test_a_runner_raises_rather_than_move_a_view(printed, model, first, second):
    body = f"""
        interpreter = ready({model!r})
        runner = interpreter.get_signature_runner()
        runner({first})
        view = interpreter.tensor(0)()
        print((raised(runner, {second}), view.tolist()))
        del view
        print([len(value) for value in runner({second}).values()])
    """
    assert printed(body) == [("RuntimeError", [1]), [50_000]]


def test_a_runner_raises_rather_than_finish_a_resize_under_a_view(printed):
    body = """
        interpreter = ready("fan")
        infer(interpreter, vector([2.0]))
        interpreter.resize_tensor_input(0, [50_000])
        view = interpreter.tensor(2)()
        print((raised(interpreter.get_signature_runner(), x=vector([7] * 50_000)), view.tolist()))
    """
    assert printed(body) == [("RuntimeError", [2])]


def test_a_runner_that_moves_no_view_runs(printed):
    body = """
        interpreter = ready("fan")
        constant, runner = interpreter.tensor(1)(), interpreter.get_signature_runner()
        runner(x=vector([1, 2]))
        view = interpreter.tensor(2)()
        print((runner(x=vector([3, 4]))["y0"].tolist(), view.tolist()))

        interpreter = ready("two_signatures")
        view = interpreter.tensor(0)()
        print(len(interpreter.get_signature_runner("decode")(code=vector([[0] * 4] * 9))["x"]))

        interpreter = ready("tally")
        before, runner = infer(interpreter, vector([0] * 4)), interpreter.get_signature_runner()
        view = interpreter.tensor(0)()
        print(runner(step=vector([0] * 4))["total"].tolist() == before)
    """
    assert printed(body) == [([3, 4], [3, 4]), 9, True]


@pytest.mark.parametrize("source", ["'fan.tflite'", "None, open('fan.tflite', 'rb').read()"])
def test_the_view_of_a_constant_is_read_only(printed, source):
    body = f"""
        view = Interpreter({source}).tensor(1)()
        collect()
        print((raised(view.__setitem__, 0, 5.0) == ("ValueError" if np else "TypeError")))
        print(view.tolist())
    """
    assert printed(body) == [True, [0]]


def test_a_callback_may_read_but_not_move_what_its_caller_is_using(printed):
    body = """
        interpreter = ready("fan")
        @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
        def prepare(*_):
            resize = raised(interpreter.resize_tensor_input, 0, [9])
            print((interpreter.get_tensor(1).tolist(), resize))
            return 0
        delegate = (ctypes.c_void_p * 16)(None, ctypes.cast(prepare, ctypes.c_void_p))
        interpreter._interpreter.ModifyGraphWithDelegate(ctypes.addressof(delegate))
    """
    assert printed(body) == [([0], "RuntimeError")]


def test_getting_a_runner_takes_the_same_steps_however_many_signatures_there_are(printed):
    body = """
        for name in ("three", "hundred"):
            interpreter = Interpreter(name + ".tflite")
            def get():
                return interpreter.get_signature_runner("s1")
            get()
            print(next(n for n in range(500) if not break_in(get, int, n, "line")[0]))
    """
    few, many = printed(body)
    assert 0 < few == many
