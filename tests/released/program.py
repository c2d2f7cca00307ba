"""A program that uses all of the API of release 0.1.0, after the changelog's upgrade steps."""

import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np

import resolver_gen
from resolver_gen import (
    InputError,
    Problem,
    ResolverGenError,
    Target,
    UnsupportedError,
    Validation,
    ValidationError,
)

model, steps = Path(sys.argv[1]), []
(info,) = resolver_gen.inspect(model)
assert info.inputs[0].shape == (1, 32, 32, 3)
assert "CONV_2D" in [op.name for op in info.ops]
np.savez("in.npz", np.ones(info.inputs[0].shape))
validation = Validation("in.npz", None, False, 60)
assert validation.files == [Path("in.npz")]
assert len({validation, Validation(), Target()}) == 3

for _ in range(2):  # The second build replaces the first.
    report = resolver_gen.build(
        [model],
        "out/resolver.py",
        xnnpack=False,
        keep_all_types=False,
        custom_ops=["Spare"],
        target=Target(None),
        validation=validation,
        self_test=True,
        max_bytes=2_000_000,
        link_map="out/map.txt",
        progress=steps.append,
    )
assert (report.format, report.validation.status) == ("python", "passed")
assert report.warnings == ("no model uses the custom op 'Spare'",)
assert report.files[-1].path == "out/resolver.py"
assert report.footprint.bytes < report.footprint.stock_bytes
assert asdict(report.ops[0]) == {
    "name": "CONV_2D",
    "source": "builtin",
    "min_version": 1,
    "max_version": 1,
}
assert {"Reading the models", "Linking", "Validating"} <= {*steps}

verified = resolver_gen.verify(
    "out/resolver.py", model, target=Target(), validation=Validation(), progress=steps.append
)
assert verified.status == "passed"
wheel = resolver_gen.build(model, "dist", format="wheel", xnnpack=False, validation=None)
assert (wheel.format, wheel.validation.status) == ("wheel", "skipped")
cpp = resolver_gen.write_cpp(
    model,
    "ops.cc",
    namespace="app",
    tflite_path="tflite",
    header="ops.h",
    build_op_resolver=True,
    custom_ops={"Spare": None},
    litert_version="2.3.0",
    validation=None,
    progress=steps.append,
)
assert [file.path for file in cpp.files] == ["ops.h", "ops.cc"]
micro = resolver_gen.write_micro(
    model,
    "micro.h",
    namespace="app",
    tflite_path="tflite",
    custom_ops={},
    validation=Validation(tensorflow=True),
    progress=steps.append,
)
assert (micro.format, micro.footprint) == ("micro", None)
checked = resolver_gen.check(
    model, runtime="litert", resolver="ops.cc", xnnpack=True, custom_ops=()
)
assert (checked.problems, checked.against[1]) == ((), "ops.cc")
why = resolver_gen.size(
    model,
    xnnpack=False,
    keep_all_types=False,
    custom_ops=(),
    target=Target(),
    why="Register_SOFTMAX",
    progress=steps.append,
)
assert (why.bytes, why.parts) == (report.footprint.bytes, ())


def error_of(function, *arguments, **options):
    try:
        function(*arguments, **options)
    except ResolverGenError as error:
        return type(error), error.exit_code


assert error_of(resolver_gen.inspect, "missing.tflite") == (InputError, 2)
assert error_of(Target, "freebsd") == (InputError, 2)
small = {"xnnpack": False, "validation": None, "max_bytes": 1}
assert error_of(resolver_gen.build, model, "r.py", **small) == (ValidationError, 1)
assert UnsupportedError("no", [Problem("m", 0, 1, "n", "OP", "why", "do")]).problems[0].node == 1
print("done")
