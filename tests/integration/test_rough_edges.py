"""The command line in unkind surroundings, and mistakes in what it is given."""

import io
import json
import os
import re
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from support.models import add, chain, echo
from support.tool import COMMAND, ROOT, run, tool
from zoo import Graph, Spec

import resolver_gen
from resolver_gen import InputError, Validation
from resolver_gen.cli.options import byte_count
from resolver_gen.selection import Runtime


@pytest.fixture
def build(save, tmp_path):
    def build(name="r.py", content=None, **options):
        options = {"xnnpack": False, "validation": None} | options
        return resolver_gen.build(save(content or add()), tmp_path / name, **options)

    return build


@pytest.mark.slow
def test_the_timeout_is_for_each_call(build, tmp_path):
    g = Graph()
    x, side = g.input("float32", [1], "x"), 100
    square = g.op(
        "FILL", [g.constant([side, side]), g.constant(np.float32(0))], Spec("float32", [side] * 2)
    )
    square = g.op("ADD", [square, x])
    product = g.op("BATCH_MATMUL", [square, square])
    content = g.build(g.op("SUM", [product, g.constant([0, 1])], Spec("float32", [])))
    np.savez(tmp_path / "x.npz", x=np.ones((1000, 1), "float32"))
    report = build(content=content, validation=Validation(tmp_path / "x.npz", timeout=1.5))
    assert report.validation.outputs > 1000


@pytest.mark.parametrize("name", ["numpy.py", "enum.py", "ctypes.py", "sys.py", "a.b.py"])
def test_a_name_that_cannot_be_imported_is_refused(build, tmp_path, name):
    with pytest.raises(InputError, match=f"{name}: Python cannot import it, since"):
        build(name)
    assert os.listdir(tmp_path) == ["model.tflite"]


def test_other_names_work_or_get_a_warning(build, save, tmp_path):
    save("", "package/__init__.py")
    build("package/enum.py")
    run(sys.executable, "-c", "from package.enum import Interpreter", cwd=tmp_path)
    for name in ("my-resolver.py", "class.py"):
        assert "importlib.import_module" in build(name).warnings[0]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["r.py", "lib.so"])
def test_a_symlinked_output_is_written_through(build, save, tmp_path, name):
    build(f"real/{name}")
    (link := tmp_path / name).symlink_to(f"real/{name}")
    build(name, chain("TANH"))
    assert link.is_symlink()
    assert not resolver_gen.check(save(chain("TANH")), resolver=tmp_path / "real" / name).problems
    assert resolver_gen.verify(link, save(chain("TANH"))).status == "passed"
    assert len([*tmp_path.rglob("*.so")]) == 1 + (name == "lib.so")


@pytest.mark.slow
def test_closed_streams_change_nothing_else(save, tmp_path):
    def shell(redirection, *arguments, **options):
        return run("sh", "-c", f'"$@" {redirection}', "sh", *COMMAND, *arguments, **options)

    flags = save(add()), "-o", tmp_path / "r.py", "--no-xnnpack", "--json", "-v"
    assert json.loads(shell("2>&- <&-", *flags).stdout)["validation"]["status"] == "passed"
    assert shell("2>&-", "inspect", tmp_path / "absent", expect=2).stdout == ""
    shell("2>/dev/full", "inspect", tmp_path / "absent", expect=2)
    assert shell(">&-", "inspect", save(add())).stderr == ""
    for arguments in (("inspect", save(add())), ("inspect", save(add()), "--json"), ("--help",)):
        said = shell(">/dev/full", *arguments, expect=2).stderr
        assert said.startswith("error: cannot write to standard output: No space left")
        assert said.count("\n") == 1


def test_a_reader_that_has_left_is_no_news(save):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [*COMMAND, "inspect", save(add())], stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, b"")


def zipped(name, content, method):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        archive.writestr(name, content)
    return packed.getvalue()


def with_a_broken_stream(name, content, method):
    packed = bytearray(zipped(name, content, method))
    start = 30 + len(name) + 4
    packed[start : start + 20] = b"\xff" * 20
    return bytes(packed)


def npy(header):
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header


BROKEN = [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]
HEADERS = [b"{'descr': '<f4', (", b"{[]: 1}", b"{'descr': 5, 'fortran_order': False, 'shape': ()}"]


@pytest.mark.parametrize(
    "content",
    [
        *(
            with_a_broken_stream("a.npy", npy(b"{}") + bytes(range(200)), method)
            for method in BROKEN
        ),
        *(zipped("a.npy", npy(header), zipfile.ZIP_STORED) for header in HEADERS),
    ],
    ids=["deflate", "bzip2", "lzma", "open bracket", "list as key", "number as type"],
)
def test_a_broken_npz_is_named_with_its_cause(save, content):
    with pytest.raises(InputError, match=r"x\.npz: cannot use it: (?!None).*np\.savez"):
        resolver_gen.check(save(add()), inputs=save(content, "x.npz"))


@pytest.mark.parametrize("method", BROKEN)
def test_so_is_a_broken_bundle_or_wheel(save, build, method):
    with pytest.raises(
        InputError, match=r"m\.task/m\.tflite: the archive cannot be read: (?!None)"
    ):
        resolver_gen.inspect(save(with_a_broken_stream("m.tflite", add(), method), "m.task"))
    wheel = with_a_broken_stream("ai_edge_litert-2.4.1.dist-info/WHEEL", bytes(range(200)), method)
    with pytest.raises(InputError, match=r"w\.whl: cannot use it: (?!None)"):
        build(target=resolver_gen.Target(litert_wheel=save(wheel, "w.whl")))


@pytest.mark.parametrize(
    "arrays",
    [
        {"a": np.zeros(9, "float32"), "b": np.zeros((2, 3))},
        {"a": np.zeros((2, 3), "int8"), "b": np.zeros((2, 3))},
        {"a": np.zeros((2, 3))},
        {"c": np.zeros(1)},
    ],
    ids=["shape", "type", "missing", "unknown"],
)
def test_an_inputs_error_names_the_model(save, tmp_path, arrays):
    np.savez(tmp_path / "x.npz", **arrays)
    with pytest.raises(InputError, match=r"adder\.tflite") as caught:
        resolver_gen.check(save(add(), "adder.tflite"), inputs=tmp_path / "x.npz")
    assert "x.npz" in str(caught.value)


def test_too_many_axes_are_called_that(build):
    with pytest.raises(InputError, match="has 33 axes, which is past the limit of 32"):
        build(content=echo("float32", [1] * 33), validation=Validation())


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("1500000", 1_500_000),
        ("1,500,000", 1_500_000),
        ("1_500_000", 1_500_000),
        ("1.5MB", 1_500_000),
        (" 1.5 mb", 1_500_000),
        ("1.1M", 1_100_000),
        (".5MB", 500_000),
        ("640KiB", 655_360),
        ("700 kB", 700_000),
        ("900 bytes", 900),
        ("0", 0),
    ],
)
def test_sizes(text, count):
    assert byte_count(text) == count


@pytest.mark.parametrize("text", ["", "MB", "-1", "1,5MB", "1,500 MB", "1.5", "1 TB", "1e6"])
def test_a_size_that_is_none_or_could_be_two(text):
    with pytest.raises(InputError, match="write it as"):
        byte_count(text)


def test_the_help_is_grouped_and_shows_no_python_types():
    text = tool("build", "--help").stdout
    assert re.findall(r"^(\w.*):$", text, re.MULTILINE)[:3] == [
        "Arguments",
        "Common options",
        "What is written",
    ]
    for command in ("build", "inspect", "verify", "check", "size"):
        text = tool(command, "--help").stdout
        assert "MODEL..." in text.splitlines()[0]
        assert not re.search(r"list\[|<Path>|\{MODEL", text)


def test_the_docs_give_the_tool_s_count_of_kernels():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    counts = [
        n for page in pages for n in re.findall(r"(\d+) (?:kernels|builtins)", page.read_text())
    ]
    assert counts == [str(Runtime().op_count)]
