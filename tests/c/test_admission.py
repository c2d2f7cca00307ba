"""The library refuses what it cannot run, and nothing that it is given ends the host program."""

import ctypes
import inspect
import random
import re
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from support.bench import Bench, model_of
from support.c_programs import IN_SDK
from support.fuzz import mutated
from support.models import add, chain
from support.tool import ROOT, run
from zoo import APPS, CASES, Graph, Spec

import resolver_gen
from resolver_gen import ValidationError
from resolver_gen.existing.compare import compare_resolver
from resolver_gen.existing.read import read_resolvers
from resolver_gen.litert import cuts
from resolver_gen.model import fields
from resolver_gen.model.flatbuffer import Table
from resolver_gen.model.tensor_types import TYPES
from resolver_gen.model.traits import (
    type_name,
)
from resolver_gen.shipped.c_client import CClient

pytestmark = pytest.mark.slow


@cache
def zoo():
    return {case.name: case.build() for case in CASES}


def floats(shape, value=1):
    """An input for `CClient`."""
    return "", ("f4", tuple(shape), np.full(shape, value, "f4").tobytes())


def refusal(folder, path):
    try:
        CClient(str(folder / IN_SDK), str(path))
    except RuntimeError as error:
        return str(error)


def mistyped(content, rng):
    """The same model, with another type for one tensor."""
    changed = bytearray(content)
    graph = Table(content).tables(fields.MODEL_SUBGRAPHS)[0]
    places = [t.find(fields.TENSOR_TYPE) for t in graph.tables(fields.SUBGRAPH_TENSORS)]
    for place in rng.sample([*filter(None, places)], any(places)):
        changed[place] = rng.randrange(len(TYPES))
    return bytes(changed)


@pytest.mark.parametrize("xnnpack", [True, False])
@pytest.mark.matrix
def test_the_native_check_agrees_with_the_facts_of_the_build(sdk, save, xnnpack):
    only_xnnpack = {case.op for case in CASES if case.xnnpack_only}
    firsts = {c.op: zoo()[c.name] for c in reversed(CASES) if xnnpack or c.op not in only_xnnpack}
    folder, rng, reasons = sdk(*firsts.values(), xnnpack=xnnpack), random.Random(0), set()
    (resolver,) = read_resolvers(folder)
    for name, original in zoo().items():
        for content in (original, mistyped(original, rng)):
            problems = compare_resolver([model_of(content)], resolver, ()).problems
            said = refusal(folder, save(content)) or ""
            if content is original or "Didn't find op" in said or not said:
                assert ("Regenerate the library" in said) == bool(problems), (name, said)
            if trait := re.search(r"' for (.*)\. Regen", said):
                assert any(trait[1] in problem.reason for problem in problems), (name, said)
                reasons.add(re.sub(r"u?int\d+|b?float\d+", "TYPE", trait[1]))
    assert {"TYPE", "hybrid", "output not as input 0", "output not TYPE"} <= reasons


def dense(sparse=False, metadata=None):
    g = Graph()
    matrix = g.constant(np.eye(4, dtype="float32"), sparse_block=1 if sparse else None)
    if metadata:
        g.model.metadata = [schema.MetadataT(metadata, 0)]
    return g.build(g.op("FULLY_CONNECTED", [g.input("float32", [1, 4]), matrix, None]))


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (add("int8", op="MUL"), "opcode 'MUL' version '1'"),
        (add(op="MUL", unused=[("MUL", 2)]), "opcode 'MUL'"),
        (chain("ABS", version=99), "opcode 'ABS' version '99'"),
        (add("int8"), "'ADD' for int8"),
        (chain("Mine"), "'Mine', version 1"),
        (chain("MaxUnpooling2D"), "'MaxUnpooling2D'"),
        (dense(sparse=True), "for sparse"),
        (dense(metadata="reduced_precision_support"), "for reduced precision"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_was_left_out_is_named(sdk, save, content, named):
    said = refusal(sdk(add(), chain("ABS"), dense()), save(content))
    assert re.search(f"{named}.*Regenerate the library with resolver-gen", said)


def test_a_name_stays_text_in_a_message(sdk, save):
    assert "'100%s %n'" in refusal(sdk(add()), save(chain("100%s %n")))


def test_an_svdf_that_would_overrun_the_heap_is_refused(sdk, save):
    content = next(zoo()[c.name] for c in CASES if c.op == "SVDF" and c.name.endswith("-int8"))
    assert not refusal(sdk(content), save(content))
    narrow = bytearray(content)
    for tensor in Table(content).tables(fields.MODEL_SUBGRAPHS)[0].tables(0):
        if type_name(tensor) == "int16":
            narrow[tensor.find(fields.TENSOR_TYPE)] = TYPES.index("int8")
    assert "needs int16 state" in refusal(sdk(content), save(bytes(narrow)))


def test_an_unused_operator_code_needs_no_kernel(sdk, save):
    assert not refusal(sdk(add()), save(add(unused=[("CONV_2D", 3), ("ADD", 4), ("Odd", 1, True)])))


def test_a_file_that_is_overwritten_after_loading_changes_nothing(sdk, save):
    content = APPS["cnn_float"]()
    library, path = str(sdk(content) / IN_SDK), save(content)
    (tensor,) = model_of(content).subgraphs[0].inputs
    arguments = None, [floats(tensor.shape)], [(0, "")]
    wanted, client = CClient(library, str(path)).call(*arguments), CClient(library, str(path))
    path.write_bytes(APPS["cnn_int8"]())
    assert client.call(*arguments) == wanted


LOAD_ALL = """
import pathlib, sys
from resolver_gen.shipped.c_client import CClient
for path in pathlib.Path(sys.argv[2]).iterdir():
    try:
        CClient(sys.argv[1], str(path))
    except RuntimeError as error:
        print(ascii(str(error)))
"""


@pytest.mark.parametrize("name", ["cnn_int8", "two_signatures", "loop"])
def test_damaged_models_are_loaded_or_refused_with_a_message(sdk, save, tmp_path, name):
    content, rng = APPS[name](), random.Random(0)
    for number in range(600):
        save(mutated(rng, content), f"{number}.tflite")
    save(b"", "empty.tflite")
    (tmp_path / "folder").mkdir()
    said = run(sys.executable, "-c", LOAD_ALL, sdk(content) / IN_SDK, tmp_path).stdout
    assert 50 < said.count("damaged or cut short") < said.count("\n") < 600
    assert "Is a directory" in said
    assert "gave NULL" not in said


@pytest.mark.parametrize("xnnpack", [True, False])
def test_an_unsound_cut_is_an_error_and_no_crash(save, tmp_path, monkeypatch, xnnpack):
    always = [replace(rule, needed_by=frozenset()) for rule in cuts.rules()]
    monkeypatch.setattr(cuts, "rules", lambda: always)
    monkeypatch.setattr(cuts.Policy, "left_out", lambda _: {})
    with pytest.raises(
        ValidationError, match=r"inputs: (?!it crashed).*reached code that resolver-gen"
    ):
        resolver_gen.build(save(APPS["cnn_int8"]()), tmp_path / "lib.so", xnnpack=xnnpack)


@pytest.mark.parametrize("keep_all_types", [False, True])
def test_a_client_s_own_builtin_with_options_needs_all_types(sdk, save, capfd, keep_all_types):
    g = Graph()
    model = save(g.build(g.op("SOFTMAX", [g.input("float32", [1, 4])], beta=2.0)))
    library = ctypes.CDLL(str(sdk(add(), xnnpack=False, keep_all_types=keep_all_types) / IN_SDK))

    def call(name, *arguments):
        function = library[name]
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments))

    options, kernel = call("TfLiteInterpreterOptionsCreate"), bytes(128)
    call(
        "TfLiteInterpreterOptionsAddBuiltinOp",
        options,
        schema.BuiltinOperator.SOFTMAX,
        kernel,
        1,
        1,
    )
    loaded = call("TfLiteModelCreateFromFile", bytes(model))
    assert bool(call("TfLiteInterpreterCreate", loaded, options)) == keep_all_types
    assert ("has options that were cut" in capfd.readouterr().err) != keep_all_types


def test_an_assertion_in_a_kernel_is_an_error_and_ends_only_that_interpreter(sdk, save):
    g = Graph()
    shapes = [1] * 9 + [2], [2] + [1] * 9
    content = g.build(g.op("MAXIMUM", [g.input("float32", shape) for shape in shapes]))
    library = str(sdk(content, add(), xnnpack=False) / IN_SDK)
    client = CClient(library, str(save(content)))
    for message in ("An assertion in LiteRT failed", "failed for good"):
        with pytest.raises(RuntimeError, match=message):
            client.call(None, [*map(floats, shapes)], [(0, "")])
    (total,) = CClient(library, str(save(add()))).call(None, [floats((2, 3), 3)] * 2, [(0, "")])
    assert total == floats((2, 3), 6)[1]


def test_a_lack_of_memory_is_an_error(sdk, save):
    g = Graph()
    words = g.input("string", [1])
    content = g.build(
        g.op("TILE", [words, g.input("int64", [1])], Spec("string", [1], dynamic=(0,)))
    )
    script = (
        "import resource, sys; from resolver_gen.shipped.c_client import CClient;"
        "client = CClient(*sys.argv[1:]);"
        "resource.setrlimit(resource.RLIMIT_DATA, (5 * 10**8,) * 2);"
        "words, times = ('S', (1,), [b'x' * 10**6]), ('i8', (1,), (2000).to_bytes(8, 'little'));"
        "client.call(None, [('', words), ('', times)], [])"
    )
    library = sdk(content, xnnpack=False) / IN_SDK
    error = run(sys.executable, "-c", script, library, save(content), expect=1).stderr
    assert "RuntimeError: LiteRT ran out of memory" in error


def test_the_shim_s_field_numbers_are_the_schema_s():
    source = (ROOT / "resolver_gen/shipped/shim/api/flatbuffer.h").read_text()
    numbers = re.findall(r"^  k(\w+) = (\d+),", source, re.MULTILINE)
    assert len(numbers) > 20
    for name, number in numbers:
        (adder,) = (
            f for key, f in vars(schema).items() if key.replace("Add", "", 1) == name != key
        )
        assert f"Slot({number}, " in inspect.getsource(adder), name


@pytest.mark.parametrize("xnnpack", [True, False])
@pytest.mark.matrix
def test_every_op_matches_stock_through_the_c_api(sdk, tmp_path, subtests, xnnpack):
    cases = [case for case in CASES if xnnpack or not case.xnnpack_only]
    # Each op once, and each type of input and output through an op that takes them all.
    chosen = {case.name if case.op in ("CAST", "QUANTIZE") else case.op: case for case in cases}
    contents = [zoo()[case.name] for case in chosen.values()]
    with Bench(tmp_path, library=sdk(*contents, xnnpack=xnnpack) / IN_SDK) as bench:
        for name, content in zip(chosen, contents, strict=True):
            with subtests.test(name):
                bench.compare_once(content, xnnpack)
