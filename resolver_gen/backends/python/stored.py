"""Validates a `resolver.py` that was generated earlier, with its libraries, or a wheel of them."""

import ast
import base64
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from resolver_gen.backends.python.bundle import CLIENT, wheel_client
from resolver_gen.backends.python.minimal import check_lines
from resolver_gen.backends.runs import Runs
from resolver_gen.backends.workload import Workload, refuse_if_none_runs, stored_workloads
from resolver_gen.errors import ValidationError
from resolver_gen.existing.build_record import BuildRecord, library_name, read_record
from resolver_gen.existing.c_library import MOST_LIBRARY_BYTES
from resolver_gen.existing.python_resolver import registered_lines
from resolver_gen.existing.source import literal_table, parse_python, read_source
from resolver_gen.existing.wheel import is_wheel, resolver_among, wheel_files
from resolver_gen.litert.target import Target
from resolver_gen.model.records import Model
from resolver_gen.platforms import host_platform
from resolver_gen.platforms.platform import Platform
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
    if is_wheel(path):
        beside = PurePosixPath(resolver).with_name
        libraries = {p: files.get(str(beside(name)), b"") for p, name in record.libraries.items()}
    elif record.embedded:
        libraries = _embedded(module)
    else:
        libraries = _libraries_beside(
            path, record, None if target.python_command else host_platform()
        )
        files |= {record.libraries[platform]: content for platform, content in libraries.items()}
    folder = path if is_wheel(path) or record.embedded else path.resolve().parent
    for platform in record.libraries.keys() & libraries.keys():
        _refuse_damaged(libraries[platform], folder / record.libraries[platform])
    present = [each for each in record.libraries if each in libraries or record.embedded]

    def run_models(check: SlimCheck, _: Workload) -> Evidence:
        evidence = check.run(files)
        check_lines(lines, check.worker, evidence, record.spare_ops, all_models=False)
        return evidence

    workloads = stored_workloads(record, present, models, target, scratch)
    refuse_if_none_runs(workloads)
    client = wheel_client(resolver) if is_wheel(path) else CLIENT
    with Runs(workloads, client, options, scratch, substitute=False) as runs:
        evidence = runs.evidence(run_models, None, {})
    if len(libraries) > 1:
        evidence.checked.insert(0, f"the library for each of {listed(libraries)} matches its hash")
    absent = [platform for platform in record.libraries if platform not in present]
    evidence.limits += [f"the library for {each} is not beside the resolver" for each in absent]
    return evidence


def _embedded(module: ast.Module) -> dict[str, bytes]:
    """Unpack the libraries inside a resolver. One that is damaged comes out empty."""
    libraries = {}
    for platform, text in literal_table(module, "EMBEDDED_LIBRARIES").items():
        libraries[platform] = b""
        with suppress(ValueError, TypeError, zlib.error):
            libraries[platform] = zlib.decompressobj().decompress(
                base64.b64decode(text), MOST_LIBRARY_BYTES
            )
    return libraries


def _libraries_beside(path: Path, record: BuildRecord, needed: Platform | None) -> dict[str, bytes]:
    """Read a resolver's libraries. A packager may leave some out, but not the `needed` one."""
    paths = {each: path.resolve().with_name(name) for each, name in record.libraries.items()}
    wanted = [each for each in paths if paths[each].exists() or (needed and needed.name == each)]
    return {platform: _library(paths[platform]) for platform in wanted or paths}


def _library(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ValidationError(
            f"{printable(path)}: cannot read the resolver's library: {error.strerror}. "
            "Copy it along with the resolver, or regenerate both."
        ) from None


def _refuse_damaged(content: bytes, path: Path) -> None:
    if library_name(content) != path.name:
        raise ValidationError(
            f"{printable(path)}: it is damaged: its content does not match the hash in its name. "
            "Copy it again, or regenerate it."
        )
