"""Validates a C library that was generated earlier."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from resolver_gen.backends.workload import stored_workload
from resolver_gen.existing.c_library import LIBRARY_NAME, read_library_record
from resolver_gen.litert.target import Target
from resolver_gen.model.records import Model
from resolver_gen.output.render import shipped
from resolver_gen.text import listed
from resolver_gen.validate.options import Validation
from resolver_gen.validate.slim import Client, SlimCheck
from resolver_gen.validate.verdict import Evidence

CLIENT = Client("c", ("c_client",))


def with_client(library: bytes) -> dict[str, bytes]:
    """The files that a worker needs in order to call a library."""
    return {LIBRARY_NAME: library, "c_client.py": shipped("c_client.py").encode()}


def validate_stored(
    library: Path, models: Sequence[Model], target: Target, options: Validation, scratch: Path
) -> Evidence:
    """`models` may be only some of those that it was made for."""
    record = read_library_record(library)
    target = replace(target, python_version=None)  # Any Python can call it.
    workload, target = stored_workload(record, models, target, scratch)
    with workload.stock(options, target, scratch) as stock, SlimCheck(stock, CLIENT) as check:
        evidence = check.run(with_client(library.read_bytes()))
    if unused := record.ops.keys() - workload.facts.keys():
        evidence.warnings.append(f"these models do not use {listed(sorted(unused))}")
    return evidence
