"""Generated C++, compiled against real TFLite headers and run on the real library."""

import re
import shutil

import numpy as np
import pytest
from support.models import add, chain
from support.needs import require
from support.tool import ROOT, run, tool, tool_json
from zoo import APPS, stock

import resolver_gen

SDK = ROOT / "build/tflite-sdk"
MODELS = ["cnn_float", "cnn_int8", "cnn_uint8", "mlp_hybrid", "lstm_stateful", "loop", "detection"]
AWKWARD = 'a"b\\c*/\n??/é'

MAIN = """
#include <cstring>
#include <fstream>
#include <iostream>
#include "ops.h"
#include "tensorflow/lite/interpreter.h"
#include "tensorflow/lite/interpreter_builder.h"
#include "tensorflow/lite/kernels/builtin_op_kernels.h"
#include "tensorflow/lite/model.h"

namespace mine { TfLiteRegistration* Negate() { return tflite::ops::builtin::Register_NEG(); } }

int main(int, char** argv) {
  auto model = tflite::FlatBufferModel::BuildFromFile(argv[1]);
  auto resolver = app::ops::BuildOpResolver([](tflite::MutableOpResolver* resolver) {
    resolver->AddCustom("Hooked", mine::Negate());
  });
  std::unique_ptr<tflite::Interpreter> interpreter;
  if (tflite::InterpreterBuilder(*model, *resolver)(&interpreter) != kTfLiteOk) return 3;
  if (interpreter->AllocateTensors() != kTfLiteOk) return 4;
  std::ifstream in(argv[2]);
  for (int i : interpreter->inputs())
    in.read(interpreter->tensor(i)->data.raw, interpreter->tensor(i)->bytes);
  if (interpreter->Invoke() != kTfLiteOk) return 5;
  auto* output = interpreter->output_tensor(0);
  std::ofstream(argv[3]).write(output->data.raw, output->bytes);
}
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A generated resolver, and a function that compiles a program around some version of it."""
    require(
        shutil.which("g++") and (SDK / "complete").exists(), "g++ and scripts/make_tflite_sdk.sh"
    )
    folder = tmp_path_factory.mktemp("cpp")
    models = {name: APPS[name]() for name in MODELS}
    models |= {
        "unused": add(op="SUB", unused=[("GELU", 2), ("SUB", 3)]),
        "own": chain(AWKWARD, "Hooked", "ABS"),
    }
    for name, content in models.items():
        (folder / f"{name}.tflite").write_bytes(content)
    tool(
        *(
            folder,
            "-o",
            folder / "out/ops.cc",
            "--header",
            folder / "out/ops.h",
            "--namespace",
            "app::ops",
        ),
        *("--build-op-resolver", f"--custom-op={AWKWARD}=mine::Negate", "--custom-op=Hooked"),
    )
    (folder / "main.cc").write_text(MAIN)
    flags = ["-std=c++17", "-isystem", SDK / "usr/include", "-I", folder / "out"]
    run("g++", *flags, "-c", folder / "main.cc", "-o", folder / "main.o")
    (libraries,) = SDK.glob("usr/lib/*-linux-gnu")
    (loader,) = libraries.glob("ld-linux-*")

    def compile_program(source, *defines):
        (folder / "edited.cc").write_text(source)
        run(
            *(
                "g++",
                *flags,
                *defines,
                "-Wall",
                "-Wextra",
                "-Werror",
                folder / "edited.cc",
                folder / "main.o",
            ),
            *(
                libraries / "libtensorflow-lite.so",
                "-o",
                folder / "program",
                "-Wl,--allow-shlib-undefined",
            ),
            f"-Wl,--disable-new-dtags,-rpath,{libraries},--dynamic-linker,{loader}",
        )

    return folder, compile_program


def outputs(folder, name, equivalent=None, expect=0):
    """Run a model in the program and on LiteRT, and give the first output of each."""
    litert = stock.load(equivalent or (folder / f"{name}.tflite").read_bytes(), xnnpack=False)
    rng = np.random.default_rng(0)
    with (folder / "in").open("wb") as file:
        for tensor in litert.get_input_details():
            dtype = np.dtype(tensor["dtype"])
            value = rng.uniform(0.1, 1 if dtype.kind == "f" else 100, tensor["shape"]).astype(dtype)
            litert.set_tensor(tensor["index"], value)
            file.write(value.tobytes())
    litert.invoke()
    wanted = litert.get_tensor(litert.get_output_details()[0]["index"])
    done = run(
        folder / "program",
        folder / f"{name}.tflite",
        folder / "in",
        folder / "result",
        expect=expect,
    )
    return done.stderr if expect else (np.fromfile(folder / "result", wanted.dtype), wanted.ravel())


@pytest.mark.slow
def test_models_give_litert_s_outputs(project):
    folder, compile_program = project
    compile_program((folder / "out/ops.cc").read_text())
    for name in [*MODELS, "unused"]:
        found, wanted = outputs(folder, name)
        np.testing.assert_allclose(
            found.astype(float), wanted, atol=1e-4 if wanted.dtype.kind == "f" else 1
        )
    np.testing.assert_equal(*outputs(folder, "own", chain("ABS")))


@pytest.mark.slow
def test_with_one_op_removed_the_run_fails_unless_the_full_resolver_is_chosen(project):
    folder, compile_program = project
    source = re.sub(
        r"  resolver->AddBuiltin\(::tflite::BuiltinOperator_SOFTMAX,[^;]*;",
        "",
        (folder / "out/ops.cc").read_text(),
    )
    compile_program(source)
    assert "Didn't find op for builtin opcode 'SOFTMAX'" in outputs(folder, "cnn_float", expect=3)
    compile_program(source, "-DRESOLVER_GEN_FULL_RESOLVER")
    np.testing.assert_allclose(*outputs(folder, "cnn_float"), atol=1e-4)


def test_the_default_is_global_and_the_summary_says_what_was_checked(save, tmp_path):
    summary = tool(save(add()), "-o", tmp_path / "ops.cc", "--tflite-path", "tflite").stdout
    source = (tmp_path / "ops.cc").read_text()
    assert "\nvoid RegisterSelectedOps(::tflite::MutableOpResolver* resolver) {" in source
    assert "namespace" not in source
    assert '#include "tflite/mutable_op_resolver.h"' in source
    assert "bit-identical" in summary
    assert "was not compiled" in summary


def test_a_model_that_litert_cannot_run_is_reported_as_unchecked(save, tmp_path):
    report = resolver_gen.write_cpp(save(chain("SIN", dtype="bool")), tmp_path / "ops.cc")
    assert report.validation.status == "skipped"
    assert "cannot run it" in report.validation.not_checked[0]


@pytest.mark.slow
def test_flex_ops_and_bad_names_are_refused(save, tmp_path):
    assert "FlexErf" in tool(save(chain("FlexErf")), "-o", tmp_path / "ops.cc", expect=1).stderr
    for flag in (
        "--namespace=a;b",
        "--namespace=class",
        "--custom-op=Mine=f();g",
        '--tflite-path=a"b',
    ):
        tool(save(chain("Mine")), "-o", tmp_path / "ops.cc", "--custom-op=Mine", flag, expect=2)


def test_upstream_s_flags(save, tmp_path):
    models = f"{save(add(), 'a.tflite')},{save(chain('ethos-u', 'myOp', 'FlexErf'), 'b.tflite')}"
    output = tmp_path / "x.cc"
    report = tool_json(
        f"--input_models={models}",
        f"--output_registration={output}",
        "--namespace=n",
        "--tflite_path=p",
    )
    source = output.read_text()
    assert 'AddCustom("ethos-u", ::tflite::ops::custom::Register_ETHOS_U(), 1, 1);' in source
    assert "::tflite::ops::custom::Register_MY_OP()" in source
    assert "namespace n {" in source
    assert '"p/kernels/' in source
    assert "FlexErf" in report["warnings"][0]


@pytest.mark.slow
@pytest.mark.parametrize("for_micro", ["false", "0", "true", "1"])
def test_upstream_s_positional_models_and_for_micro(save, tmp_path, for_micro):
    flags = f"--output_registration={tmp_path}/x.cc", "--namespace=", f"--for_micro={for_micro}"
    models = save(chain("TANH"), "b.tflite"), save(chain("ABS"), "c.tflite")
    report = tool_json(*flags, f"--input_models={save(add())}", *models, "--no-validate")
    assert [op["name"] for op in report["ops"]] == ["ABS", "ADD", "TANH"]
    assert report["format"] == ("micro" if for_micro in ("true", "1") else "cpp")
    assert tool_json(*flags)["ops"] == []  # As Bazel's rule calls it by default.
    assert "RegisterSelectedOps" in (tmp_path / "x.cc").read_text()
