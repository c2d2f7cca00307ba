"""Says whether models will run on a runtime, or with an existing resolver."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from resolver_gen.errors import InputError, Problem
from resolver_gen.existing.compare import compare_resolver, unchecked
from resolver_gen.existing.read import read_resolver
from resolver_gen.litert.package import installed
from resolver_gen.manifest import LITERT_RELEASES
from resolver_gen.model.sources import Paths, StrPath, open_models
from resolver_gen.selection import MICRO, TFLITE, Runtime
from resolver_gen.stages import stage
from resolver_gen.text import listed, printable
from resolver_gen.validate.options import Validation
from resolver_gen.validate.runtime_check import check_runtime

RUNTIMES = ("litert", MICRO, TFLITE)


@dataclass(frozen=True)
class CheckReport:
    """The models pass if there are no `problems`. `against` names what they were held against."""

    against: tuple[str, ...]
    problems: tuple[Problem, ...]
    warnings: tuple[str, ...] = ()
    not_checked: tuple[str, ...] = ()


def check(
    models: Paths,
    *,
    runtime: str | None = None,
    resolver: StrPath | None = None,
    xnnpack: bool = True,
    custom_ops: Collection[str] = (),
    inputs: StrPath | None = None,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
) -> CheckReport:
    """Hold models against a runtime, a resolver file, or both. With neither, against LiteRT.

    `runtime` is `litert`, `micro` or `tflite-2.14`. The resolver file is read, never run.
    `inputs` and `input_shapes` are as in `Validation`, for a model whose inputs cannot be guessed.
    """
    if runtime not in (None, *RUNTIMES):
        raise InputError(
            f"--runtime {printable(runtime)} is unknown. Use one of {listed(RUNTIMES)}."
        )
    runtime = runtime or (None if resolver else "litert")
    if inputs and runtime in (None, TFLITE):
        raise InputError("--inputs has no meaning where nothing is run. Add --runtime litert.")
    if input_shapes and runtime != "litert":
        raise InputError("--input-shape needs a runtime that resizes inputs. Add --runtime litert.")
    with stage("Reading the models"):
        loaded = open_models(models)
    report = CheckReport((), ())
    if runtime == "litert":
        local = installed()
        runtime = local.release.manifest_key if local else LITERT_RELEASES[-1]
    if runtime:
        against = Runtime(runtime, xnnpack, custom_ops)
        with stage(f"Running on {against}"):
            options = Validation(inputs, input_shapes=input_shapes or {})
            found = check_runtime(loaded, against, options)
        report = CheckReport((str(against),), tuple(found.problems), (), tuple(found.not_checked))
    if not resolver:
        return report
    with stage("Reading the resolver"):
        existing = read_resolver(Path(resolver))
        problems, warnings = compare_resolver(loaded, existing, custom_ops)
    return CheckReport(
        (*report.against, str(resolver)),
        (*report.problems, *problems),
        tuple(warnings),
        (*report.not_checked, *unchecked(loaded, existing)),
    )
