"""Says whether models will run on a runtime, or with an existing resolver."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from resolver_gen.api.gate import hold_against_builds
from resolver_gen.errors import InputError, Problem
from resolver_gen.existing.app import page_warnings
from resolver_gen.existing.c_library import libraries_in
from resolver_gen.existing.compare import Findings, compare_resolver
from resolver_gen.existing.entries import Flags
from resolver_gen.existing.read import read_resolvers
from resolver_gen.litert.package import installed
from resolver_gen.manifest import LITERT_RELEASES
from resolver_gen.model.micro_types import unconfirmed
from resolver_gen.model.signatures import chosen
from resolver_gen.model.sources import Paths, StrPath, as_paths, is_app, open_models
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
    lines_to_add: tuple[str, ...] = ()


def check(
    models: Paths,
    *,
    runtime: str | None = None,
    resolver: StrPath | None = None,
    xnnpack: bool = True,
    custom_ops: Collection[str] = (),
    inputs: StrPath | None = None,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    defines: Sequence[str] = (),
    undefines: Sequence[str] = (),
    include_paths: Sequence[StrPath] = (),
    signatures: Collection[str] = (),
) -> CheckReport:
    """Hold models against a runtime, a resolver file, or both. With neither, against LiteRT.

    An APK, an app bundle or an AAR among the models also brings the slim libraries that it holds.

    `runtime` is `litert`, `micro` or `tflite-2.14`. The resolver file is read, never run.
    `inputs` and `input_shapes` are as in `Validation`, for a model whose inputs cannot be guessed.
    `defines`, `undefines` and `include_paths` are a compiler's -D, -U and -I, for a C++ resolver.
    With `signatures`, only what those reach counts.
    """
    if runtime not in (None, *RUNTIMES):
        raise InputError(
            f"--runtime {printable(runtime)} is unknown. Use one of {listed(RUNTIMES)}."
        )
    apps = [*filter(is_app, as_paths(models))]
    with stage("Reading the apps"):
        inside = [library for app in apps for library in libraries_in(app)]
    runtime = runtime or (None if resolver or inside else "litert")
    if inputs and runtime in (None, TFLITE):
        raise InputError("--inputs has no meaning where nothing is run. Add --runtime litert.")
    if input_shapes and runtime != "litert":
        raise InputError("--input-shape needs a runtime that resizes inputs. Add --runtime litert.")
    flags = _flags(defines, undefines, include_paths)
    if flags != Flags() and not resolver:
        raise InputError("-D, -U and -I have no meaning without --resolver. Add it, or drop them.")
    with stage("Reading the models"):
        loaded = chosen(open_models(models), signatures)
    report = CheckReport((), ())
    if runtime == "litert":
        local = installed()
        runtime = local.release.manifest_key if local else LITERT_RELEASES[-1]
    if runtime:
        stock = Runtime(runtime, xnnpack, custom_ops)
        with stage(f"Running on {stock}"):
            options = Validation(inputs, input_shapes=input_shapes or {})
            found = check_runtime(loaded, stock, options)
        report = CheckReport((str(stock),), tuple(found.problems), (), tuple(found.not_checked))
    with stage("Reading the resolver"):
        files = [library.as_resolver() for library in inside]
        against = (*report.against, *(str(file.path) for file in files))
        if resolver:
            files += read_resolvers(Path(resolver), flags)
            apps += filter(is_app, [Path(resolver)])
            against += (str(resolver),)
        held = [compare_resolver(loaded, file, custom_ops) for file in files if not file.build]
    with stage("Asking stock about the build"):
        for findings in held + hold_against_builds(loaded, files, custom_ops):
            report = _with(report, findings, runtime)
    warnings = [text for app in dict.fromkeys(apps) for text in page_warnings(app)]
    warnings += [f"{printable(app)} holds no slim library" for app in apps if not files]
    return replace(report, against=against, warnings=(*report.warnings, *warnings))


def _with(report: CheckReport, held: Findings, runtime: str | None) -> CheckReport:
    reported = {(p.model, p.subgraph, p.node, p.op, p.reason) for p in report.problems}
    types = unconfirmed(held.for_micro, {p.op for p in held.problems}) if runtime != MICRO else ()
    return CheckReport(
        report.against,
        (
            *report.problems,
            *(
                p
                for p in held.problems
                if (p.model, p.subgraph, p.node, p.op, p.reason) not in reported
            ),
        ),
        (*report.warnings, *(text for text in held.warnings if text not in report.warnings)),
        tuple(dict.fromkeys([*report.not_checked, *held.not_checked, *types])),
        tuple(dict.fromkeys([*report.lines_to_add, *held.lines_to_add])),
    )


def _flags(defines: Sequence[str], undefines: Sequence[str], folders: Sequence[StrPath]) -> Flags:
    if any(isinstance(given, str) for given in (defines, undefines, folders)):
        raise InputError("defines, undefines and include_paths are lists. Put the string in one.")
    for flag, given, form in (("-D", defines, r"(\([\w\s,.]*\))?(=.*)?"), ("-U", undefines, "")):
        for text in given:
            if not re.fullmatch(rf"[A-Za-z_]\w*{form}", text, re.ASCII):
                example = "NAME or NAME=VALUE" if form else "NAME"
                raise InputError(f"{flag} {printable(text)}: write it as {example}.")
    for folder in folders:
        if not os.path.isdir(folder):
            raise InputError(f"-I {printable(folder)}: it is not a folder. Check the path.")
    return Flags((*defines,), (*undefines,), (*map(Path, folders),))
