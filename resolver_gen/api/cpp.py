"""Writes `RegisterSelectedOps` in C++."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from resolver_gen.api.plan import Plan
from resolver_gen.litert.release import find_release, installed, manifest_key
from resolver_gen.litert.target import Target, host_machine
from resolver_gen.manifest import LITERT_RELEASES
from resolver_gen.model.records import Model
from resolver_gen.model.sources import Paths, StrPath, input_files, open_models
from resolver_gen.output import cxx_names
from resolver_gen.output.publish import publish, refuse_bad_outputs, scratch_folder
from resolver_gen.output.render import render
from resolver_gen.reports import Progress, Report, quiet, selected_ops, written
from resolver_gen.selection import Runtime, Selection, select
from resolver_gen.text import listed
from resolver_gen.validate.options import NOT_VALIDATED, Validation, ValidationReport, skipped


def write_cpp(
    models: Paths,
    output: StrPath,
    *,
    namespace: str = "",
    tflite_path: str = "tensorflow/lite",
    header: StrPath | None = None,
    build_op_resolver: bool = False,
    custom_ops: Mapping[str, str | None] | None = None,
    litert_version: str | None = None,
    validation: Validation | None = Validation(),
    progress: Progress = quiet,
) -> Report:
    """Write a C++ resolver, and its header if `header` names one.

    `custom_ops` maps an op to the function that registers it, or to None if the application or a
    delegate adds the op by itself.
    """
    output, supplied = Path(output), custom_ops or {}
    target = Target(litert_version=litert_version)
    context: dict[str, object] = {
        "namespaces": cxx_names.qualified(namespace, "--namespace") if namespace else (),
        "tflite": cxx_names.include_path(tflite_path.rstrip("/"), "--tflite-path"),
        "header": header and cxx_names.include_path(Path(header).name, "--header"),
        "build_op_resolver": build_op_resolver,
    }
    progress("Reading the models")
    loaded = open_models(models)
    outputs = {Path(header): "selected_ops.h"} if header else {}
    inputs = input_files(models, loaded, validation.files if validation else ())
    refuse_bad_outputs([*outputs, output], inputs)
    local = installed()
    version = litert_version or (local.version if local else LITERT_RELEASES[-1])
    runtime = Runtime(manifest_key(version), supplied=supplied)
    selection = select(loaded, runtime)
    own = [
        (op, cxx_names.function(name)) for op in selection.supplied if (name := supplied[op.name])
    ]
    stock = [
        (op, cxx_names.function(f"tflite::ops::custom::{op.kernel}")) for op in selection.customs
    ]
    external = [op.name for op in selection.supplied if not supplied[op.name]]
    context |= {"selection": selection, "own": own, "stock": stock, "external": external}
    context["declarations"] = list(dict.fromkeys(function for _, function in stock + own))
    context["models"] = sorted({model.name for model in loaded})
    files = {
        path: render(template, **context)
        for path, template in (outputs | {output: "selected_ops.cc"}).items()
    }
    progress("Validating")
    result = (
        _validate(loaded, selection, target, validation) if validation else skipped(NOT_VALIDATED)
    )
    publish(files)
    warnings = []
    if selection.delegated:
        names = listed(op.name for op in selection.delegated)
        warnings.append(f"only XNNPACK implements {names}, so the application must apply it")
    if external:
        warnings.append(f"no line registers {listed(external)}: the application or a delegate must")
    labels = tuple(model.label for model in loaded)
    ops = selected_ops(selection)
    return Report("cpp", labels, written(files), ops, runtime.op_count, result, tuple(warnings))


def _validate(
    models: Sequence[Model], selection: Selection, target: Target, options: Validation
) -> ValidationReport:
    """Link the same selection from the official library, and validate that."""
    if not host_machine() or not (installed() or target.litert_version):
        return skipped("the selection was not run: that needs ai-edge-litert on Linux")
    with scratch_folder() as scratch:
        # A plain MutableOpResolver applies no XNNPACK, and a C++ build keeps every type.
        supplied = [op.name for op in selection.supplied]
        plan = Plan(
            models, find_release(target, scratch), bool(selection.delegated), True, supplied
        )
        with plan.validating(options, target, scratch, lenient=True) as check:
            report = check.run(plan.bundle().files("resolver.py"), plan.users())
    caveat = (
        "the C++ text was not compiled: the same selection was linked from LiteRT's own library"
    )
    return replace(report, not_checked=(*report.not_checked, caveat))
