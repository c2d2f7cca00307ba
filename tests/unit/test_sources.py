"""Models as people hold them, and files that are not models."""

import gzip
import os
import random
import resource
import struct
import sys
import zipfile
from functools import reduce

import pytest
from support.apps import zipped
from support.fuzz import mutated
from support.models import add, chain
from support.tool import c_array, run, tool
from zoo import APPS, Graph, Spec

from resolver_gen import InputError, inspect
from resolver_gen.litert.cuts import facts_of
from resolver_gen.model.flatbuffer import Table
from resolver_gen.model.reader import read_model
from resolver_gen.model.sources import open_models

MODEL = add()
XXD = c_array(MODEL)


def elements(form):
    return "alignas(16) const char g[] = {" + ",".join(map(form, MODEL)) + ",};"


FORMS = {
    "xxd.cc": XXD,
    "windows.h": XXD.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell.cc": XXD.encode("utf-16"),
    "latin1.cc": f"// \xe9\n{XXD}".encode("latin-1"),
    "comments.cc": "/* old[] = {1}; */\nint other[] = {1, 2};\n"
    + XXD.replace(",\n", ", // 0x00, }\n"),
    "namespace.cpp": f'#include "a.h"\nnamespace app {{\n{XXD}}}\n',
    "decimal.h": elements(str),
    "signed.h": elements(lambda byte: str(byte - 256 * (byte > 127))),
    "octal.h": elements(lambda byte: f"(unsigned char)0{byte:o}u"),
    "characters.h": elements(lambda byte: f"'\\x{byte:02X}'"),
    "array.hpp": "constexpr std::array<uint8_t, 9> g{{" + ",".join(map(hex, MODEL)) + "}};",
    "string.cc": 'const char g[] =\n"' + '"\n"'.join(f"\\x{byte:02x}" for byte in MODEL) + '";',
    "bundle.task": b"\0\0" + zipped({"a.tflite": MODEL, "labels.txt": "x"}),
    "nested.task": zipped({"inner.task": zipped({"UNNAMED": MODEL}), "__MACOSX/._a.tflite": "x"}),
    "folder/a.tflite": MODEL,
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_model(save, name):
    path = save(FORMS[name], name)
    (model,) = open_models(path.parent if "/" in name else path)
    assert model.data[:] == MODEL


def test_containers_may_hold_several_models(save, tmp_path):
    save(c_array(MODEL, "first") + c_array(chain("ABS"), "second"), "two.cc")
    save(zipped({"a.tflite": chain("NEG")}), "deep/er.task")
    save("int main() {}", "main.cc"), save("junk", ".git/x.tflite")
    assert [info.ops[0].name for info in inspect(tmp_path)] == ["NEG", "ADD", "ABS"]


def test_a_folder_may_hold_more_models_than_the_limit_on_open_files(save, tmp_path):
    for index in range(100):
        save(MODEL, f"{index}.tflite")
    limits = 50, resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    done = tool(
        "inspect", tmp_path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    )
    assert done.stdout.count("ADD") == 100


BUNDLED = {
    "models": MODEL,
    "models with labels": MODEL + zipped({"labels.txt": "cat"}),
    "bundles": b"\0\0" + zipped({"inner.tflite": MODEL}),
}


@pytest.mark.parametrize("zeros", [0, 2, 4096])
@pytest.mark.parametrize("members", BUNDLED)
def test_a_bundle_that_is_cut_short_anywhere_says_so(save, members, zeros):
    files = dict.fromkeys(["a.task", "b.task"], BUNDLED[members])
    whole = bytes(zeros) + zipped(files, zipfile.ZIP_STORED)
    assert len(open_models(save(whole, "x.task"))) == 2
    for length in range(zeros + 1, len(whole), 7):
        with pytest.raises(InputError, match=r"x\.task: .*cut short"):
            open_models(save(whole[:length], "x.task"))


def test_a_bundle_that_is_cut_short_is_named_in_a_folder_and_in_another_bundle(save):
    cut = FORMS["bundle.task"][:100]
    for path in (save(cut, "folder/cut.task").parent, save(zipped({"cut.task": cut}), "a.task")):
        assert (
            "/cut.task: it is a zip archive that is cut" in tool("inspect", path, expect=2).stderr
        )


def test_an_appended_zip_is_ignored(save):
    assert inspect(save(MODEL + zipped({"other.tflite": chain("ABS")})))[0].ops[0].name == "ADD"


@pytest.mark.parametrize("field", ["builtinCode", "deprecatedBuiltinCode"])
def test_an_opcode_may_be_in_either_field(field):
    g = Graph()
    y = g.op("ABS", [g.input("float32", [1])])
    setattr(g.model.operatorCodes[0], field, 0)
    assert read_model(g.build(y), "", "").opcodes[0].name == "ABS"


@pytest.mark.parametrize(
    ("damage", "name"),
    [({}, "b.bin"), ({"group": 0}, "a.bin"), ({"group": 99}, ""), ({"id": 99}, "")],
)
def test_an_external_tensor_names_its_file(damage, name):
    g = Graph()
    y = g.op("ADD", [g.external(Spec("float32", [4]), file) for file in ("a.bin", "b.bin")])
    vars(g.model.externalBuffers[1]).update(damage)
    g.model.externalBuffers.reverse()  # A tensor gives an id, not a position.
    tensors = read_model(g.build(y), "", "").tensors()
    assert [tensor.external for tensor in tensors] == ["a.bin", name, None]


@pytest.mark.usefixtures("tensorflow")
@pytest.mark.slow
def test_saved_models_and_keras_files(tmp_path):
    script = (
        "import tensorflow as tf; m = tf.keras.Sequential([tf.keras.Input((3,)), "
        "tf.keras.layers.Dense(2)]);"
        "m.save('m.keras'); m.export('saved')"
    )
    run(sys.executable, "-c", script, cwd=tmp_path)
    for info in inspect([tmp_path / "m.keras", tmp_path / "saved"]):
        assert [op.name for op in info.ops] == ["FULLY_CONNECTED"]


def lying_count():
    content = bytearray(MODEL)
    struct.pack_into("<I", content, Table(MODEL).vector(2).start - 4, 0x3FFFFFFF)
    return bytes(content)


def one_subgraph_named_many_times():
    g = Graph()
    for _ in range(2000):
        g.subgraph()
    content = bytearray(g.build([g.input("float32", [1] * 5000)]))
    links = Table(content).vector(2)
    main = Table(content, links[0]).at
    for link in links:
        struct.pack_into("<I", content, link, main - link)
    return bytes(content)


BAD = {
    "empty.tflite": (b"", "it is empty"),
    "short.tflite": (APPS["cnn_float"]()[:-900], "damaged or cut short"),
    "count.tflite": (lying_count(), "runs past the end"),
    "aliased.tflite": (one_subgraph_named_many_times(), "far more than the file holds"),
    "lfs.tflite": (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
    "page.tflite": (b"\n\n<!DOCTYPE html><html>", "an HTML page"),
    "onnx.tflite": (b"\x08\x07\x12\x07pytorch", "an ONNX model"),
    "keras.h5": (b"\x89HDF\r\n\x1a\n" + bytes(50), "HDF5"),
    "packed.tflite": (gzip.compress(MODEL)[:-30], "cannot be read"),
    "text.tflite": (b"hello, world", "not a TensorFlow Lite model"),
    "labels.task": (zipped({"labels.txt": "x"}), "holds no model"),
    "short.task": (zipped({"a.tflite": MODEL})[:-30], "cut short"),
    "lfs.task": (zipped({"a.tflite": b""}), "a.tflite: it is empty"),
    "bomb.task": (zipped({"a.tflite": MODEL + bytes(90_000_000)}), "past the limits"),
    "deep.task": (
        reduce(lambda inner, _: zipped({"a": inner}), range(9), MODEL),
        "past the limits",
    ),
    "declared.h": (b"extern const unsigned char g_model[];", "only declares them"),
    "open.cc": (XXD[:400], "never ends"),
    "typo.cc": (XXD.replace(",\n  0x", ",\n  0xZ", 1), "on line 3, which is not a byte"),
    "gap.cc": (XXD.replace("0x00, 0x00,\n", "\n", 1), "stated length"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_input_is_named_for_what_it_is(save, name):
    content, cause = BAD[name]
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        inspect(save(content, name))


@pytest.mark.slow
@pytest.mark.parametrize("command", ["build", "inspect", "check", "size"])
def test_unreadable_input_exits_2(tmp_path, command):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in (("missing.tflite", "No such file"), ("pipe", "a pipe"), (".", "holds no")):
        assert cause in tool(command, name, cwd=tmp_path, expect=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize("app", ["cnn_int8", "counter", "cnn_sparse"])
def test_fuzzed_models_are_read_or_refused(app):
    rng, content, refused = random.Random(0), APPS[app](), 0
    for _ in range(1500):
        try:
            facts_of([read_model(mutated(rng, content), "fuzzed", "fuzzed")])
        except InputError:
            refused += 1
    assert 0 < refused < 1500


@pytest.mark.parametrize("name", ["comments.cc", "string.cc", "characters.h", "nested.task"])
def test_fuzzed_containers_are_read_or_refused(save, name):
    rng, content, refused = random.Random(0), save(FORMS[name], name).read_bytes(), 0
    for _ in range(400):
        try:
            open_models(save(mutated(rng, content), name))
        except InputError:
            refused += 1
    assert 0 < refused < 400
