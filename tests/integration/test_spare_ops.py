"""`--op`, and `inspect` on a build."""

import pytest
from support.bench import model_of, workload_of
from support.models import add, chain
from support.tool import ROOT, load, tool, tool_json
from zoo import CASES, stock

import resolver_gen
from resolver_gen import InputError, UnsupportedError
from resolver_gen.litert.cuts import facts_of, rules
from resolver_gen.model.spare import spare_ops
from resolver_gen.model.traits import words_for

pytestmark = pytest.mark.slow
TANH = {dtype: next(c for c in CASES if c.name == f"TANH-{dtype}").build() for dtype in
        ("float32", "int8", "int16")}  # fmt: skip


def runs(module, content):
    try:
        interpreter = module.Interpreter(model_content=content)
    except ValueError as error:
        assert "Regenerate" in str(error)  # noqa: PT017
        return False
    interpreter.allocate_tensors()
    found, wanted = stock.run(interpreter), stock.run(stock.load(content, xnnpack=True))
    assert [each.tobytes() for each in found] == [each.tobytes() for each in wanted]
    return True


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        (["TANH:float32"], {"float32"}),
        (["tanh: Float32, int8"], {"float32", "int8"}),
        (["TANH:int8", "TANH"], {*TANH}),
    ],
)
def test_a_spare_op_runs_in_its_types(save, tmp_path, flags, wanted):
    options = (word for flag in flags for word in ("--op", flag))
    report = tool_json(save(add()), "-o", output := tmp_path / "resolver.py", *options)
    assert (report["spare_ops"], report["validation"]["status"]) == (["TANH"], "passed")
    assert report["validation"]["not_checked"] == ["the spare ops were not run as such: TANH"]
    module = load(output)
    ran = {dtype for dtype, content in TANH.items() if runs(module, content)}
    assert (ran >= wanted, "int8" in ran) == (True, "int8" in wanted)
    assert resolver_gen.verify(output, save(add())).warnings == ()
    assert resolver_gen.check(save(add()), resolver=output).warnings == ()


def test_the_flag_has_every_trait_that_matters_to_a_node():
    needs = {need for rule in rules() for need in rule.needed_by}
    for case in CASES:
        traits = facts_of([model_of(case.build())])[case.op]
        matter = {trait for trait in traits if {(case.op, trait), ("*", trait)} & needs}
        flags = [f"{case.op}:{','.join(words_for(traits))}".removesuffix(":"), case.op]
        dtype, _, variant = case.name.removeprefix(f"{case.op}-").partition("-")
        if not variant and case.op not in ("CAST", "BITCAST", "QUANTIZE"):
            flags.append(f"{case.op}:{dtype.removeprefix('raw_')}")
        for flag in flags:
            assert matter <= {*spare_ops([flag])[0].traits()}, (case.name, flag)


def test_a_spare_op_keeps_its_fallback_kernel(save, tmp_path):
    model, output = save(chain("ABS", "NEG")), tmp_path / "a.so"
    report = resolver_gen.build(model, output, fallback=False, spare_ops=["NEG:float32"])
    assert report.footprint.without_fallback == ("ABS",)


@pytest.mark.parametrize(
    ("name", "wanted"),
    [("ops.cc", "Register_TANH(), 1, 3);"), ("resolver.h", "resolver.AddTanh()"), ("dist/", None)],
)
def test_every_format_takes_it_from_the_config_file(save, tmp_path, name, wanted):
    save(add())
    keys = f'models = ["model.tflite"]\noutput = "{name}"\nop = ["TANH:int8"]\nno-validate = true'
    save(f"[builds.a]\n{keys}", "resolver-gen.toml")
    assert "Spare        TANH" in tool(cwd=tmp_path).stdout
    if wanted:
        assert wanted in (tmp_path / name).read_text()
    else:
        (wheel,) = (tmp_path / name).iterdir()
        assert resolver_gen.check(save(TANH["int8"]), resolver=wheel).problems == ()


def test_micro_has_room_for_it_and_no_typed_registration(save, tmp_path):
    conv = next(case for case in CASES if case.name == "CONV_2D-int8").build()
    output, spare = tmp_path / "resolver.h", ["CONV_2D:float32", "TANH"]
    resolver_gen.write_micro(save(conv), output, spare_ops=spare, validation=None)
    assert "kNumberOperators = 2;" in output.read_text()
    assert "AddConv2D()" in output.read_text()


@pytest.mark.parametrize(
    ("flag", "error", "message"),
    [
        ("CONV2D", InputError, "no such op. The nearest are CONV_2D, "),
        ("TANH,ABS", InputError, "no such op. The nearest are TANH"),
        ("TANH:float", InputError, "'float' is no type. The nearest are float"),
        ("TANH:", InputError, "no type follows the colon"),
        ("MaxUnpooling2D", UnsupportedError, "only XNNPACK implements"),
        ("SignalRfft", UnsupportedError, "only TFLite Micro has"),
    ],
)
def test_a_wrong_flag(save, tmp_path, flag, error, message):
    with pytest.raises(error, match=message):
        resolver_gen.build(save(add()), tmp_path / "a.so", xnnpack=False, spare_ops=[flag])


def test_size_shows_what_each_costs(save):
    plain = resolver_gen.size(save(add()), xnnpack=False)
    report = tool_json("size", save(add()), "--no-xnnpack", "--op", "TANH:float32")
    assert report["spare_ops"] == [
        {"name": "TANH", "bytes": report["bytes"] - plain.bytes, "alone": None}
    ]


@pytest.mark.parametrize("name", ["resolver.py", "libtensorflowlite_c.so", "dist/"])
def test_inspect_lists_what_a_build_holds(save, tmp_path, name):
    flags = "--no-fallback", "--op", "TANH", "--no-validate"
    tool(save(add()), "-o", f"{tmp_path}/{name}", *flags)
    path = next(tmp_path.glob("dist/*.whl"), tmp_path / name)
    (build,) = tool_json("inspect", path)["builds"]
    workload = workload_of(add())
    assert (build["mode"], build["litert"]) == ("--no-fallback", workload.package.version)
    assert build["platform"] == workload.platform.name
    assert [
        (op["name"], op["versions"][0], op["types"], op["spare"], op["fallback"])
        for op in build["ops"]
    ] == [("ADD", 1, ["float32"], False, False), ("TANH", 1, ["any"], True, True)]
    assert "1 to 3" in tool("inspect", path, save(add())).stdout


def test_inspect_reads_the_builds_of_every_release():
    stored = (ROOT / "tests/released").rglob("*")
    paths = [p for p in stored if p.name in ("resolver.py", "libtensorflowlite_c.so")]
    assert len(paths) > 2
    for path in paths:
        (build,) = resolver_gen.inspect_build(path)
        assert build.platform.startswith("linux-")
        assert all(op.versions for op in build.ops)
