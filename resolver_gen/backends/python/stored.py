"""Validates a `resolver.py` that was generated earlier, with its library, or a wheel of them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from resolver_gen.backends.python.bundle import CLIENT, wheel_client
from resolver_gen.backends.python.minimal import check_lines
from resolver_gen.backends.python.record import library_name, python_of, read_record
from resolver_gen.backends.workload import stored_workload
from resolver_gen.errors import ValidationError
from resolver_gen.existing.python_resolver import registered_lines
from resolver_gen.existing.source import parse_python, read_source
from resolver_gen.existing.wheel import is_wheel, resolver_among, wheel_files
from resolver_gen.litert.target import Target
from resolver_gen.model.records import Model
from resolver_gen.text import printable, source_text
from resolver_gen.validate.options import Validation
from resolver_gen.validate.slim import SlimCheck
from resolver_gen.validate.verdict import Evidence


def validate_stored(
    path: Path, models: Sequence[Model], target: Target, options: Validation, scratch: Path
) -> Evidence:
    """`models` may be only some of those that it was made for."""
    files = wheel_files(path) if is_wheel(path) else {"resolver.py": read_source(path)}
    resolver = resolver_among(files) if is_wheel(path) else "resolver.py"
    module = parse_python(source_text(files[resolver]), path)
    record, lines = read_record(module, path), registered_lines(module, path)
    if is_wheel(path):
        content = files.get(str(PurePosixPath(resolver).with_name(record.library)), b"")
        _refuse_damaged(content, path / record.library)
    elif not record.embedded:
        files[record.library] = _library(path.resolve().with_name(record.library))
    client = wheel_client(resolver) if is_wheel(path) else CLIENT
    target = replace(target, python_version=python_of(module))
    workload, target = stored_workload(record, models, target, scratch)
    with workload.stock(options, target, scratch) as stock, SlimCheck(stock, client) as check:
        evidence = check.run(files)
        check_lines(lines, check.worker, evidence, record.spare_ops, all_models=False)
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
