"""Repeats the validation of a resolver that was generated earlier."""

from dataclasses import replace
from pathlib import Path

from resolver_gen.api.plan import Plan
from resolver_gen.backends.python.bundle import read_record
from resolver_gen.errors import ValidationError
from resolver_gen.existing.python_resolver import read_python_resolver
from resolver_gen.existing.source import parse_python, read_source
from resolver_gen.litert.linker import library_name
from resolver_gen.litert.release import find_release
from resolver_gen.litert.target import Target
from resolver_gen.manifest import manifest
from resolver_gen.model.sources import Paths, StrPath, open_models
from resolver_gen.output.publish import scratch_folder
from resolver_gen.reports import Progress, quiet
from resolver_gen.text import listed, printable, source_text
from resolver_gen.validate.options import Validation, ValidationReport


def verify(
    resolver: StrPath,
    models: Paths,
    *,
    target: Target = Target(),
    validation: Validation = Validation(),
    progress: Progress = quiet,
) -> ValidationReport:
    """Validate a generated resolver and its library against the release that they came from.

    Of `target`, only `litert_wheel` and `python_command` count: the resolver records the rest.
    """
    path = Path(resolver)
    source = read_source(path)
    module = parse_python(source_text(source), path)
    record = read_record(module, path)
    loaded = open_models(models)
    files = {
        "resolver.py": source,
        record.library: _library(path.resolve().with_name(record.library)),
    }
    target = replace(
        target,
        platform=f"linux-{record.machine}",
        python_version=record.python,
        litert_version=record.litert,
    )
    delegated = {op.name for op in manifest().ops if op.xnnpack and record.xnnpack}
    with scratch_folder() as scratch:
        progress("Finding LiteRT")
        release = find_release(target, scratch)
        plan = Plan(
            loaded, release, record.xnnpack, not record.trimmed, {*record.custom_ops} - delegated
        )
        progress("Validating")
        with plan.validating(validation, target, scratch) as check:
            report = check.run(files, plan.users())
    # A resolver for several models may be verified with only some of them.
    spare = {entry.op for entry in read_python_resolver(module, path).entries} - {*plan.users()}
    if not spare:
        return report
    return replace(
        report, warnings=(*report.warnings, f"these models do not use {listed(sorted(spare))}")
    )


def _library(path: Path) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ValidationError(
            f"{printable(path)}: cannot read the resolver's library: {error.strerror}. "
            "Copy it along with the resolver, or regenerate both."
        ) from None
    if library_name(content) != path.name:
        raise ValidationError(
            f"{printable(path)}: it is damaged: its content does not match the hash in its name. "
            "Copy it again, or regenerate it."
        )
    return content
