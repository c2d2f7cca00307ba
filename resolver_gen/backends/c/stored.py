"""Validates C libraries that were generated earlier."""

from collections.abc import Sequence
from pathlib import Path

from resolver_gen.backends.c.client import of_an_archive, with_archive_run
from resolver_gen.backends.checks import C_CLIENT, with_client
from resolver_gen.backends.runs import Runs
from resolver_gen.backends.workload import Workload, refuse_if_none_runs, stored_workloads
from resolver_gen.errors import InputError, ValidationError
from resolver_gen.existing.c_library import CLibrary
from resolver_gen.existing.compare import compare_resolver
from resolver_gen.link import LinkError
from resolver_gen.litert.linker import loadable
from resolver_gen.litert.target import Target
from resolver_gen.model.records import Model
from resolver_gen.platforms import platforms
from resolver_gen.text import listed, printable
from resolver_gen.validate.options import Validation
from resolver_gen.validate.slim import SlimCheck
from resolver_gen.validate.verdict import Evidence


def validate_stored(
    stored: Sequence[CLibrary],
    models: Sequence[Model],
    target: Target,
    options: Validation,
    scratch: Path,
    archives: Sequence[CLibrary] = (),
) -> Evidence:
    """Validate stored C libraries.

    `stored` are one build's libraries, and `archives` those that an SDK has besides.

    `models` may be only some of those that it is for.
    """
    record = stored[0].record
    by_platform = {library.record.platform: library for library in reversed(stored)}
    if len({platforms()[name].system for name in by_platform}) > 1:
        raise InputError(
            f"These libraries are for {listed(sorted(by_platform))}. Give one system's."
        )
    workloads = stored_workloads(record, [*by_platform], models, target, scratch)
    refuse_if_none_runs(workloads)
    workload = workloads[0]
    loadable_of = {library.path: _loadable(library) for library in stored}
    loadables = {name: loadable_of[library.path] for name, library in by_platform.items()}
    if unrun := [each for each in stored if platforms()[each.record.platform].ships_in_apps]:
        for library in unrun:
            _check_without_running(library, loadable_of[library.path], workload.models)

    def run_models(check: SlimCheck, workload: Workload) -> Evidence:
        platform = workload.platform
        evidence = check.run(with_client(loadables[platform.name]))
        if platform.linker_format.is_archive(by_platform[platform.name].content):
            evidence = of_an_archive(evidence)
        for archive in archives:
            evidence = with_archive_run(evidence, check.stock, _loadable(archive))
        return evidence

    with Runs(workloads, C_CLIENT, options, scratch, substitute=False) as runs:
        evidence = runs.evidence(run_models, None, loadables)
    if unrun:
        evidence.checked.insert(1, "it has the models' ops, versions and types")
    if unused := record.ops.keys() - {*workload.facts, *record.spare_ops}:
        evidence.warnings.append(f"these models do not use {listed(sorted(unused))}")
    return evidence


def _loadable(library: CLibrary) -> bytes:
    try:
        return loadable(library.content, platforms()[library.record.platform])
    except LinkError as error:
        raise ValidationError(
            f"{printable(library.path)}: {printable(error)}. Regenerate it."
        ) from None


def _check_without_running(library: CLibrary, content: bytes, models: Sequence[Model]) -> None:
    platform, path = platforms()[library.record.platform], library.path
    for cause in platform.objections(content):
        raise ValidationError(
            f"{printable(path)}: {platform.system} would not load it: {printable(cause)}. "
            "Regenerate it."
        )
    if problems := compare_resolver(models, library.as_resolver(), ()).problems:
        raise ValidationError(f"{printable(path)} cannot run these models:", problems)
