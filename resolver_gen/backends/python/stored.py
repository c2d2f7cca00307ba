"""Validates a `resolver.py` that was generated earlier, with its libraries, or a wheel of them."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from resolver_gen.backends.python.bundle import CLIENT, wheel_client
from resolver_gen.backends.python.minimal import check_lines
from resolver_gen.backends.runs import Runs
from resolver_gen.backends.workload import Workload, refuse_if_none_runs, stored_workloads
from resolver_gen.errors import ValidationError
from resolver_gen.existing.build_record import library_name, read_record
from resolver_gen.existing.python_resolver import registered_lines
from resolver_gen.existing.source import parse_python, read_source
from resolver_gen.existing.wheel import is_wheel, resolver_among, wheel_files
from resolver_gen.litert.target import Target
from resolver_gen.model.records import Model
from resolver_gen.platforms import host_platform
from resolver_gen.text import listed, printable, source_text
from resolver_gen.validate.options import Validation
from resolver_gen.validate.slim import SlimCheck
from resolver_gen.validate.verdict import Evidence


def validate_stored(
    path: Path, models: Sequence[Model], target: Target, options: Validation, scratch: Path
) -> Evidence:
    """Validate a stored Python build. `models` may be only some of those that it was made for."""
    files = wheel_files(path) if is_wheel(path) else {"resolver.py": read_source(path)}
    resolver = resolver_among(files) if is_wheel(path) else "resolver.py"
    module = parse_python(source_text(files[resolver]), path)
    record, lines = read_record(module, path), registered_lines(module, path)
    absent = []
    for platform, name in record.libraries.items():
        beside = path.resolve().with_name(name)
        if is_wheel(path):
            content = files.get(str(PurePosixPath(resolver).with_name(name)), b"")
            _refuse_damaged(content, path / name)
        elif not record.embedded and record.libraries.keys() != {platform} and not beside.exists():
            absent.append(platform)  # A packager may leave the other systems' libraries out.
        elif not record.embedded:
            files[name] = _library(beside)
    present = [platform for platform in record.libraries if platform not in absent]
    host = None if target.python_command else host_platform()
    for platform in absent:
        if not present or (host and host.name == platform):
            _library(
                path.resolve().with_name(record.libraries[platform])
            )  # It says what is missing.

    def run_models(check: SlimCheck, _: Workload) -> Evidence:
        evidence = check.run(files)
        check_lines(lines, check.worker, evidence, record.spare_ops, all_models=False)
        return evidence

    workloads = stored_workloads(record, present, models, target, scratch)
    refuse_if_none_runs(workloads)
    client = wheel_client(resolver) if is_wheel(path) else CLIENT
    with Runs(workloads, client, options, scratch, substitute=False) as runs:
        evidence = runs.evidence(run_models, None, {})
    if present[1:] and not record.embedded:
        evidence.checked.insert(0, f"the library for each of {listed(present)} matches its hash")
    evidence.limits += [
        f"the library for {platform} is not beside the resolver" for platform in absent
    ]
    return evidence


def _library(path: Path) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ValidationError(
            f"{printable(path)}: cannot read the resolver's library: {error.strerror}. "
            "Copy it along with the resolver, or regenerate both."
        ) from None
    _refuse_damaged(content, path)
    return content


def _refuse_damaged(content: bytes, path: Path) -> None:
    if library_name(content) != path.name:
        raise ValidationError(
            f"{printable(path)}: it is damaged: its content does not match the hash in its name. "
            "Copy it again, or regenerate it."
        )
