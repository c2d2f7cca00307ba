"""`--no-fallback`: what is dropped, and what happens to a node that needs it."""

import numpy as np
import pytest
from support.bench import linker_of
from support.machines import OTHER, release_for
from support.models import add, chain, needs_length
from support.tool import load, tool, tool_json
from zoo import APPS, Graph, Spec, layers

import resolver_gen
from resolver_gen import InputError, Target, ValidationError
from resolver_gen.link import MACHINES
from resolver_gen.litert.cuts import short_name
from resolver_gen.manifest import LITERT_RELEASES
from resolver_gen.shipped.c_client import CClient

ADVICE = "Regenerate it without --no-fallback"


def convolution(constant=True):
    """XNNPACK takes only one whose weights are constant."""
    g = Graph()
    x, shape = g.input("float32", [1, 6, 6, 2]), [3, 3, 3, 2]
    weights = g.constant(Spec("float32", shape)) if constant else g.input("float32", shape)
    inputs = [x, weights, g.constant(Spec("float32", [3]))]
    strides = {"stride_w": 1, "stride_h": 1, "dilation_w_factor": 1, "dilation_h_factor": 1}
    return g.build(g.op("CONV_2D", inputs, Spec("float32", [1, 6, 6, 3]), **strides))


@pytest.fixture
def build(save, tmp_path):
    def build(*contents, name="resolver.py", **options):
        models = [save(content, f"{number}.tflite") for number, content in enumerate(contents)]
        return resolver_gen.build(models, tmp_path / "out" / name, fallback=False, **options)

    return build


@pytest.mark.slow
def test_the_builtin_code_goes_and_the_outputs_stay(save, tmp_path):
    model, flags = save(APPS["cnn_float"]()), ("-o", tmp_path / "r.py", "--link-map")
    whole = tool_json(model, *flags, tmp_path / "whole", "--no-validate")["footprint"]
    report = tool_json(model, *flags, tmp_path / "less", "--no-fallback")
    assert report["validation"]["status"] == "passed"
    assert report["footprint"]["without_fallback"] == sorted(op["name"] for op in report["ops"])
    assert report["footprint"]["bytes"] < whole["bytes"] - 100_000
    maps = [(tmp_path / name).read_text() for name in ("whole", "less")]
    assert ["conv::EvalFloat" in text for text in maps] == [True, False]
    assert "No fallback  AVERAGE_POOL_2D" in tool(model, *flags[:2], "--no-fallback").stdout


@pytest.mark.slow
def test_an_op_stays_if_any_node_of_any_model_or_subgraph_needs_it(build):
    report = build(convolution(), convolution(constant=False), chain("TANH"), add())
    assert report.footprint.without_fallback == ("ADD", "TANH")
    report = build(APPS["loop"](), chain("TANH"), add())  # Its loop counts in int32.
    assert "TANH" in report.footprint.without_fallback
    assert {"ADD", "WHILE"}.isdisjoint(report.footprint.without_fallback)
    assert report.validation.status == "passed"


@pytest.mark.slow
def test_every_signature_counts(build):
    report = build(APPS["two_signatures"]())
    assert report.footprint.without_fallback == tuple(sorted(op.name for op in report.ops))
    assert report.validation.status == "passed"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (chain("ABS", dtype="float16"), "half precision"),
        (needs_length(64), "cannot be prepared"),
        (add("int32"), "saves nothing"),
    ],
    ids=["half", "unprepared", "not taken"],
)
def test_where_nothing_can_be_dropped_the_build_says_why(build, content, warning):
    report = build(content, validation=None)
    assert report.footprint.without_fallback == ()
    assert [warning in text for text in report.warnings] == [True]


def invoked(interpreter):
    interpreter.allocate_tensors()
    interpreter.invoke()
    return interpreter


def test_a_node_that_lands_on_a_dropped_kernel_is_an_error(build, save, tmp_path):
    build(convolution(), validation=None)
    resolver = load(tmp_path / "out/resolver.py")
    with pytest.raises(RuntimeError, match=f"{ADVICE}.*CONV_2D"):
        invoked(resolver.Interpreter(model_content=convolution(constant=False)))
    off = resolver.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    plain = resolver.Interpreter(model_content=convolution(), experimental_op_resolver_type=off)
    for _ in range(2):  # It is no fault of the interpreter, which goes on answering.
        with pytest.raises(RuntimeError, match=ADVICE):
            invoked(plain)
    other = save(convolution(constant=False))
    with pytest.raises(ValidationError, match=f"{ADVICE}(?!.*keep-all-types)"):
        resolver_gen.verify(tmp_path / "out/resolver.py", other)
    (problem,) = resolver_gen.check(other, resolver=tmp_path / "out/resolver.py").problems
    assert problem.op == "CONV_2D"


@pytest.mark.slow
def test_a_resize_runs_while_xnnpack_takes_it_and_is_an_error_beyond(build, tmp_path):
    g = Graph()
    content = g.build(layers.unary(g, "TANH", g.input("float32", [1, 4])))
    build(content, validation=None)
    interpreter = load(tmp_path / "out/resolver.py").Interpreter(model_content=content)
    interpreter.resize_tensor_input(0, [3, 4])
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, np.zeros((3, 4), "float32"))
    interpreter.invoke()
    assert interpreter.get_tensor(1).tolist() == [[0] * 4] * 3
    interpreter = load(tmp_path / "out/resolver.py").Interpreter(model_content=content)
    interpreter.resize_tensor_input(0, [1] * 7)
    with pytest.raises(RuntimeError, match=ADVICE):
        invoked(interpreter)


def test_the_c_library_too(build, save, tmp_path):
    assert build(convolution(), name="lib.so").validation.status == "passed"
    other = save(convolution(constant=False))
    inputs = [("", ("f4", s, bytes(4 * np.prod(s)))) for s in ((1, 6, 6, 2), (3, 3, 3, 2))]
    with pytest.raises(RuntimeError, match=ADVICE):
        CClient(str(tmp_path / "out/lib.so"), str(other)).call(None, inputs, [(0, "")])
    assert resolver_gen.check(other, resolver=tmp_path / "out/lib.so").problems


@pytest.mark.slow
def test_a_cross_build_asks_the_same_release_here(build):
    target = Target(f"linux-{OTHER}", litert_version=LITERT_RELEASES[0])
    report = build(convolution(), target=target, validation=None)
    assert report.footprint.without_fallback == ("CONV_2D",)


def test_flags_that_leave_it_no_meaning(build, save, tmp_path):
    with pytest.raises(InputError, match="leaves no kernel"):
        build(add(), xnnpack=False)
    said = tool(save(add()), "-o", tmp_path / "r.h", "--no-fallback", expect=2).stderr
    assert "--no-fallback" in said


@pytest.mark.slow
@pytest.mark.matrix
@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize("version", LITERT_RELEASES)
def test_the_delegate_never_looks_at_the_cpu(machine, version):
    program = linker_of(release_for(machine, version)).binary
    delegate = [
        function
        for function in program.functions.values()
        if short_name(program.name(function)).startswith(("xnnpack::Subgraph", "xnnpack::Delegate"))
    ]
    refs = (ref for atom in delegate for ref in program.references(atom))
    named = {program.name(program.resolve_got(ref).atom) for ref in refs}
    assert "xnn_define_convolution_2d" in named
    assert [name for name in named if "cpuinfo" in name or "hardware" in name] == []
