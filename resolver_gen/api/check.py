"""Says whether models will run on a runtime, or with an existing resolver."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from resolver_gen.api.app_check import Answer, about_found_models, check_apps
from resolver_gen.api.compatibility import Compatibility
from resolver_gen.api.runtimes import RuntimeInfo, runtimes_of
from resolver_gen.errors import InputError, Problem
from resolver_gen.existing.app.inventory import Inventory, take_inventory
from resolver_gen.existing.compare import Findings, compare_resolver
from resolver_gen.existing.entries import Flags
from resolver_gen.existing.read import read_resolvers
from resolver_gen.litert.package import installed
from resolver_gen.manifest import LITERT_RELEASES
from resolver_gen.model.micro_types import unconfirmed
from resolver_gen.model.records import Model
from resolver_gen.model.search import Doubt
from resolver_gen.model.signatures import chosen
from resolver_gen.model.sources import Found, Paths, StrPath, find_models, is_app
from resolver_gen.scratch import scratch_folder
from resolver_gen.selection import MICRO, TFLITE, Runtime
from resolver_gen.stages import stage
from resolver_gen.text import listed, printable
from resolver_gen.validate.options import Validation
from resolver_gen.validate.runtime_check import check_runtime
from resolver_gen.validate.scenario import entries
from resolver_gen.validate.shapes import shaped_entries
from resolver_gen.validate.user_inputs import user_scenarios

RUNTIMES = ("litert", MICRO, TFLITE)


@dataclass(frozen=True)
class CheckReport:
    """The models pass if there are no `problems`. `against` names what they were checked against.

    `models` has all that were found, and `excluded` the files that were left out. For an app,
    `runtimes` has those of each ABI, and `answers` has one for each model and runtime.
    """

    against: tuple[str, ...]
    problems: tuple[Problem, ...]
    warnings: tuple[str, ...] = ()
    not_checked: tuple[str, ...] = ()
    lines_to_add: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    runtimes: tuple[RuntimeInfo, ...] = ()
    answers: tuple[Answer, ...] = ()
    excluded: tuple[str, ...] = ()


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
    exclude: Collection[str] = (),
) -> CheckReport:
    """Check models against a runtime, a resolver file, or both. With neither, against LiteRT.

    An app among the models also brings the runtimes that it holds. `exclude` has the patterns of
    `--exclude`.

    `runtime` is `litert`, `micro` or `tflite-2.14`. The resolver file is read, never run.
    `inputs` and `input_shapes` are as in `Validation`, for a model whose inputs cannot be guessed.
    `defines`, `undefines` and `include_paths` are a compiler's -D, -U and -I, for a C++ resolver.
    With `signatures`, only what those reach counts.
    """
    if runtime not in (None, *RUNTIMES):
        raise InputError(
            f"--runtime {printable(runtime)} is unknown. Use one of {listed(RUNTIMES)}."
        )
    with stage("Reading the models"):
        found = find_models(models, exclude)
        if not found.apps:  # An app is checked as it is, with all that is wrong with it.
            found.refuse(Doubt.BROKEN)
        whole = found.models if found.apps or found.unread else found.all_models()
        loaded = chosen(whole, signatures)
    with stage("Reading the apps"):
        apps = _apps(
            found, Path(resolver) if resolver else None, has_target=bool(runtime or resolver)
        )
    if not apps and not found.unread:
        found.all_models()
    runtime = runtime or (None if resolver or apps else "litert")
    flags = _flags(defines, undefines, include_paths)
    if flags != Flags() and not resolver:
        raise InputError("-D, -U and -I have no meaning without --resolver. Add it, or drop them.")
    with stage("Reading the resolver"):
        is_file = resolver and not is_app(Path(resolver))
        files = read_resolvers(Path(resolver), flags) if resolver and is_file else []
    options = Validation(inputs, input_shapes=input_shapes or {})
    _refuse_unused_inputs(
        options, loaded, runtime, has_builds=bool(apps) or any(f.build for f in files)
    )
    report = CheckReport((), (), not_checked=(*found.not_read(),))
    if runtime == "litert":
        local = installed()
        runtime = local.release.manifest_key if local else LITERT_RELEASES[-1]
    against, held = list[str](), list[Findings]()
    if runtime:
        stock = Runtime(runtime, xnnpack, custom_ops)
        with stage(f"Running on {stock}"):
            ran = check_runtime(loaded, stock, options)
        against.append(str(stock))
        held.append(Findings(ran.problems, not_checked=ran.not_checked))
    with stage("Comparing with the resolver"):
        held += [compare_resolver(loaded, file, custom_ops) for file in files if not file.build]
    with stage("Asking stock about the build"), scratch_folder() as scratch:
        compatibility = Compatibility(signatures, custom_ops, options, scratch)
        for file in (file for file in files if file.build):
            held += [compatibility.check(model, file) for model in whole]
            held.append(Findings(warnings=compatibility.warnings(whole, file)))
        of_apps = check_apps(apps, whole, compatibility)
    for findings in [*(about_found_models(each, whole) for each in held), *of_apps.findings]:
        report = _with(report, findings, runtime)
    return replace(
        report,
        against=(*against, *of_apps.against, *[str(resolver)] * bool(is_file)),
        warnings=(*report.warnings, *found.exclusions.warnings()),
        models=tuple(model.label for model in whole),
        runtimes=tuple(runtimes_of(apps)),
        answers=tuple(of_apps.answers),
        excluded=found.exclusions.labels,
    )


def _refuse_unused_inputs(
    options: Validation, models: Sequence[Model], runtime: str | None, *, has_builds: bool
) -> None:
    if has_builds:  # Stock runs the models one by one, so the inputs are checked against them all.
        shaped_entries(models, options.input_shapes)
        user_scenarios([(model, entry) for model in models for entry in entries(model)], options)
    elif options.inputs and runtime in (None, TFLITE):
        raise InputError("--inputs has no meaning where nothing is run. Add --runtime litert.")
    elif options.input_shapes and runtime != "litert":
        raise InputError("--input-shape needs a runtime that resizes inputs. Add --runtime litert.")


def _apps(found: Found, resolver: Path | None, *, has_target: bool) -> list[Inventory]:
    """Return the apps to judge.

    If another target is given, an app with no slim library only brings models.
    """

    def is_slim(app: Inventory) -> bool:
        return any(library.kind == "slim" for library in app.runtimes)

    apps = [take_inventory(path, found.exclusions) for path in found.apps if path != resolver]
    apps = [*filter(is_slim, apps)] if has_target else apps
    if resolver and is_app(resolver):
        apps.append(given := take_inventory(resolver, found.exclusions))
        if not is_slim(given) and not any(library.fault for library in given.runtimes):
            raise InputError(
                f"{printable(resolver)}: it holds no slim library. Give one that does."
            )
    return apps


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
