"""Writes a header with a `MicroMutableOpResolver` for TFLite Micro."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from resolver_gen.api.check import runtime_problems
from resolver_gen.errors import UnsupportedError
from resolver_gen.model.micro_kernels import typed_registration
from resolver_gen.model.records import Model, Node
from resolver_gen.model.sources import Paths, StrPath, input_files, open_models
from resolver_gen.output import cxx_names
from resolver_gen.output.publish import publish, refuse_bad_outputs, scratch_folder
from resolver_gen.output.render import render
from resolver_gen.reports import Progress, Report, quiet, selected_ops, written
from resolver_gen.selection import MICRO, Runtime, Selection, select
from resolver_gen.text import counted
from resolver_gen.validate.micro import validate_micro
from resolver_gen.validate.options import NOT_VALIDATED, Validation, skipped


def write_micro(
    models: Paths,
    output: StrPath,
    *,
    namespace: str = "",
    tflite_path: str = "tensorflow/lite",
    custom_ops: Mapping[str, str | None] | None = None,
    validation: Validation | None = Validation(),
    progress: Progress = quiet,
) -> Report:
    """Write a header for TFLite Micro.

    `custom_ops` maps an op to a function that returns its `TFLMRegistration*`, or to None to leave
    room for the application to add it.
    """
    output, supplied = Path(output), custom_ops or {}
    namespaces = cxx_names.qualified(namespace, "--namespace") if namespace else ()
    tflite = cxx_names.include_path(tflite_path.rstrip("/"), "--tflite-path")
    progress("Reading the models")
    loaded = open_models(models)
    refuse_bad_outputs(
        [output], input_files(models, loaded, validation.files if validation else ())
    )
    runtime = Runtime(MICRO, supplied=supplied)
    selection = _select(loaded, runtime, probe=validation is not None)
    own = [
        (op, cxx_names.function(name)) for op in selection.supplied if (name := supplied[op.name])
    ]
    progress("Running on TFLite Micro")
    with scratch_folder() as scratch:
        result, arena = (
            validate_micro(loaded, runtime, validation, scratch)
            if validation
            else (skipped(NOT_VALIDATED), None)
        )
    nodes: dict[int | str, list[Node]] = defaultdict(list)
    for node in (node for model in loaded for node in model.nodes()):
        nodes[node.opcode.key].append(node)
    calls = [
        (op.opcode.known, typed_registration(nodes[op.opcode.key])) for op in selection.registered
    ]
    header = render(
        "micro_resolver.h",
        models=sorted({model.name for model in loaded}),
        namespaces=namespaces,
        tflite=tflite,
        headers=sorted(
            {op.micro_header for op, typed in calls if op and op.micro_header and typed}
        ),
        count=len(nodes),
        calls=calls,
        own=own,
        declarations=list(dict.fromkeys(function for _, function in own)),
        external=[op.name for op in selection.supplied if not supplied[op.name]],
        arena=arena,
        variables=max(len({node.resource for node in m.nodes()} - {None}) for m in loaded),
    )
    publish({output: header})
    labels, files = tuple(model.label for model in loaded), written({output: header})
    return Report(
        "micro", labels, files, selected_ops(selection), runtime.op_count, result, arena_bytes=arena
    )


def _select(models: Sequence[Model], runtime: Runtime, *, probe: bool) -> Selection:
    try:
        return select(models, runtime)
    except UnsupportedError:
        if not probe:
            raise
    # Some op has no kernel. Say at once what the other kernels would reject.
    problems = runtime_problems(models, runtime).problems
    raise UnsupportedError(f"{runtime} cannot run {counted(len(problems), 'node')}:", problems)
