"""Java programs on a Linux library, with the JVM's own checks of JNI."""

import re

import pytest
from support.android import library_for
from support.c_programs import compare_with_stock
from support.java import HERE, compiled, edited, java
from support.machines import HOST
from support.models import add, chain, echo, endless
from support.tool import CORPUS, ROOT, run, tool_json
from zoo import APPS, CASES, Graph, Spec

import resolver_gen
from resolver_gen.link.formats.elf.reader import SharedObject
from resolver_gen.platforms.java import JNI_LIBRARY

pytestmark = pytest.mark.slow
LINUX = f"linux-{HOST}"
ZOO = {name: app() for name, app in APPS.items()}
REFUSED = r"IllegalArgumentException: .*Regenerate"


def runs_as_stock(path, contents, xnnpack=True):
    flags = "-Xcheck:jni", f"-Dbuiltin={not xnnpack}", "org.tensorflow.lite.Runner"
    runner = java(library_for(LINUX, *contents), compiled(HERE / "Runner.java"), *flags)
    return compare_with_stock(path, None, xnnpack, runner=runner) > 0


@pytest.mark.matrix
@pytest.mark.parametrize("xnnpack", [True, False], ids=["xnnpack", "builtin"])
@pytest.mark.parametrize("name", ZOO)
def test_zoo_apps(save, name, xnnpack):
    assert runs_as_stock(save(ZOO[name]), ZOO.values(), xnnpack)


@pytest.mark.matrix
@pytest.mark.parametrize("path", sorted(CORPUS.glob("apps/*.tflite")), ids=lambda path: path.stem)
def test_public_apps(path):
    assert runs_as_stock(path, [path.read_bytes()])


def reshaped_by_its_input():
    g = Graph()
    inputs = [g.input("float32", [4]), g.input("int32", [2])]
    return g.build(g.op("RESHAPE", inputs, Spec("float32", [4])))


KEPT = chain("ABS", "NEG"), endless(), ZOO["two_signatures"], reshaped_by_its_input()


@pytest.fixture
def outcome(save):
    def outcome(case, model, *flags, **options):
        library = library_for(LINUX, *(KEPT[:1] if options else KEPT), **options)
        command = java(library, compiled(HERE / "Cases.java"), "-Xcheck:jni", *flags)
        done = run(*command, "org.tensorflow.lite.Cases", case, save(model), timeout=120)
        assert "WARNING in native" not in done.stdout + done.stderr
        return done.stdout.strip() + "\nNNAPI" * ("has no NNAPI" in done.stderr)

    return outcome


def custom_op_of_litert():
    return next(case for case in CASES if case.op == "Mfcc").build()


@pytest.mark.parametrize(
    ("case", "model", "wanted"),
    [
        ("plain", chain("ABS"), r"^\[1.0, 2.0, 3.0, 4.0\]$"),
        ("nnapi", chain("ABS"), r"^\[1.0, 2.0, 3.0, 4.0\]\nNNAPI$"),
        ("planLengths", chain("ABS", "NEG", "ABS"), "^1 3$"),
        ("plain", chain("SIN"), REFUSED),
        ("plain", chain("ABS", dtype="int8"), REFUSED),
        ("plain", custom_op_of_litert(), REFUSED),
        ("plain", chain("Mine"), "IllegalStateException: .*unresolved custom op: Mine"),
        ("delegate", chain("Mine"), r"^\[7.0, 7.0, 7.0, 7.0\]$"),
        ("cancelFromAnotherThread", endless(), "IllegalArgumentException: .*requested cancel"),
        ("strings", echo("string", [2, 2]), "^true$"),
        ("nullString", echo("string", [2, 2]), "NullPointerException"),
        ("damagedStrings", echo("string", [2, 2]), "IllegalStateException: .*does not fit"),
        ("outputOfAnotherRank", reshaped_by_its_input(), "IllegalStateException: .*does not fit"),
        ("closedTensor", chain("ABS"), "IllegalArgumentException: .*invalid handle"),
        ("longPath", chain("ABS"), "IllegalArgumentException: Contents of"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isalpha() else "",
)
def test_cases(outcome, case, model, wanted):
    assert re.search(wanted, outcome(case, model))


def test_a_kernel_that_was_dropped_gives_the_advice(outcome):
    assert re.search(REFUSED, outcome("builtin", chain("ABS"), fallback=False))


@pytest.mark.parametrize("case", ["growthByRounds", "growthByCalls"])
def test_10000_rounds_leave_nothing(outcome, case):
    """The least leak would be 320,000 bytes. The JVM's compiler allocates too, so it is off."""
    assert int(outcome(case, ZOO["two_signatures"], "-Xint")) < 100_000


def test_the_example(tmp_path):
    model, library = ROOT / "generated/example.tflite", tmp_path / JNI_LIBRARY
    report = tool_json(model, "-o", library)["validation"]
    assert "Java's natives were not called" in report["not_checked"][0]
    command = java(library, compiled(ROOT / "examples/java/Classify.java"), "Classify", model)
    assert re.fullmatch(r"class \d+\n", run(*command).stdout)


@pytest.mark.parametrize("platform", [LINUX, "android-arm64", "android-x86_64"])
def test_only_that_name_pays_for_the_natives(save, tmp_path, platform):
    def built(name):
        target = resolver_gen.Target(platform)
        resolver_gen.build(save(add()), tmp_path / name, target=target, validation=None)
        content = (tmp_path / name).read_bytes()
        return content, {n for n in SharedObject(content).exports if n.startswith("Java_")}

    (plain, none), (jni, natives) = built("libtensorflowlite_c.so"), built(JNI_LIBRARY)
    assert (none, b"java/" in plain) == (set(), False)
    assert 0 < len(jni) - len(plain) <= 30_000
    assert natives == {*SharedObject(library_for(LINUX, add()).read_bytes()).exports} - {
        *SharedObject(plain).exports
    }


def test_the_flex_delegate_is_not_loaded(save):
    library = library_for(LINUX, chain("FlexErf"), custom_ops=("FlexErf",))
    classes = compiled(HERE / "Cases.java", HERE / "flex/FlexDelegate.java")
    done = run(
        *java(library, classes), "org.tensorflow.lite.Cases", "plain", save(chain("FlexErf"))
    )
    assert "was loaded" not in done.stdout
    assert "Convert to builtin ops only" in done.stdout


def test_classes_that_load_litert_2_s_name(save, tmp_path):
    library, model = tmp_path / "lib/libLiteRt.so", save(chain("ABS"))
    resolver_gen.build(model, library, validation=None)
    loader = edited("TensorFlowLite", ('"tensorflowlite_jni"', '"LiteRt"')).partition(":")[0]
    command = java(library, f"{loader}:{compiled(HERE / 'Cases.java')}", "-Xcheck:jni")
    assert (
        run(*command, "org.tensorflow.lite.Cases", "plain", model).stdout
        == "[1.0, 2.0, 3.0, 4.0]\n"
    )
